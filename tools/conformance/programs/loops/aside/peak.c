/* The greatest distance between two arrays of 16-bit samples. */
#include "arrays.h"

NOINLINE int peak_error(const int16_t *a, const int16_t *b, long n) {
  int peak = 0;
  for (long i = 0; i < n; i++) {
    int error = a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
    peak = error > peak ? error : peak;
  }
  return peak;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(6000, size);
  int16_t *a = random_array(n, sizeof *a, 1);
  int16_t *b = random_array(n, sizeof *b, 2);
  uint64_t total = 0;
  for (long call = 0; call < size; call++) {
    total += peak_error(a, b, n);
    a[spot(call)] ^= (int16_t)(call & 0x7fff);
  }
  printf("%016" PRIx64 "\n", total);
  free(b);
  free(a);
  return 0;
}
