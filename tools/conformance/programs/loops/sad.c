/* The sum of the absolute differences of two arrays of bytes. */
#include "arrays.h"

NOINLINE int sad(const uint8_t *a, const uint8_t *b, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    sum += abs(a[i] - b[i]);
  }
  return sum;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(8000, size);
  uint8_t *a = random_array(n, sizeof *a, 1);
  uint8_t *b = random_array(n, sizeof *b, 2);
  uint64_t total = 0;
  for (long call = 0; call < size; call++) {
    total += sad(a, b, n);
    a[spot(call)]++;
  }
  printf("%016" PRIx64 "\n", total);
  free(b);
  free(a);
  return 0;
}
