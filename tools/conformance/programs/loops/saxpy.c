/* Adds a multiple of one array of floats to another. */
#include "arrays.h"

NOINLINE void saxpy(int n, float a, const float *restrict x, float *restrict y) {
  for (int i = 0; i < n; i++) {
    y[i] += a * x[i];
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(3000, size);
  float *x = random_floats(n, 1);
  float *y = random_floats(n, 2);
  for (long call = 0; call < size; call++) {
    saxpy(n, call % 2 ? 0.5f : -0.375f, x, y);
  }
  printf("%08" PRIx32 "\n", checksum(1, y, n * sizeof *y));
  free(y);
  free(x);
  return 0;
}
