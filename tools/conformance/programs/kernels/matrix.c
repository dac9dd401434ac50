/* Floating point in nested loops: multiplies two SIZE by SIZE matrices. */
#include "driver.h"

static void multiply(long n, const double *a, const double *b, double *product) {
  for (long row = 0; row < n; row++) {
    for (long column = 0; column < n; column++) {
      double sum = 0;
      for (long k = 0; k < n; k++) {
        sum += a[row * n + k] * b[k * n + column];
      }
      product[row * n + column] = sum;
    }
  }
}

int main(int argc, char **argv) {
  long n = size_argument(argc, argv);
  double *a = allocate((size_t)(3 * n * n), sizeof *a);
  double *b = a + n * n;
  double *product = b + n * n;
  uint64_t seed = 1;
  for (long i = 0; i < 2 * n * n; i++) {
    a[i] = next_random(&seed) / 4294967296.0 - 0.5;
  }
  multiply(n, a, b, product);
  double norm = 0;
  for (long i = 0; i < n * n; i++) {
    norm += product[i] * product[i];
  }
  printf("%.9f\n", norm);
  free(a);
  return 0;
}
