/* A sum of one of two arms, on more random numbers than a branch predictor can learn. */
#include "arrays.h"

NOINLINE long balance(const int *amounts, const uint8_t *flags, int n, int fee) {
  long sum = 0;
  for (int i = 0; i < n; i++) {
    sum += flags[i] & 1 ? amounts[i] - amounts[i] / 16 : -2 * amounts[i] - fee;
  }
  return sum;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(40000, size);
  int *amounts = random_array(n, sizeof *amounts, 1);
  uint8_t *flags = random_array(n, sizeof *flags, 2);
  for (int i = 0; i < n; i++) {
    amounts[i] /= 8;
  }
  uint64_t total = 0;
  for (long call = 0; call < size; call++) {
    total += balance(amounts, flags, n, spot(call));
    flags[spot(call)]++;
  }
  printf("%016" PRIx64 "\n", total);
  free(flags);
  free(amounts);
  return 0;
}
