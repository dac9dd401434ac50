/* The sum of an array of bytes. */
#include "arrays.h"

NOINLINE unsigned sum_bytes(const uint8_t *next, const uint8_t *end) {
  unsigned sum = 0;
  while (next != end) {
    sum += *next++;
  }
  return sum;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(16000, size);
  uint8_t *bytes = random_array(n, sizeof *bytes, 1);
  uint64_t total = 0;
  for (long call = 0; call < size; call++) {
    total += sum_bytes(bytes, bytes + n);
    bytes[spot(call)]++;
  }
  printf("%016" PRIx64 "\n", total);
  free(bytes);
  return 0;
}
