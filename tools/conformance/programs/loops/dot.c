/* The dot product of two arrays of shorts. */
#include "arrays.h"

NOINLINE int dot(const short *a, const short *b, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    sum += a[i] * b[i];
  }
  return sum;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(4000, size);
  short *a = random_array(n, sizeof *a, 1);
  short *b = random_array(n, sizeof *b, 2);
  /* Small enough that the sum cannot overflow. */
  for (int i = 0; i < n; i++) {
    a[i] /= 64;
    b[i] /= 64;
  }
  uint64_t total = 0;
  for (long call = 0; call < size; call++) {
    total += dot(a, b, n);
    a[spot(call)] ^= 1;
  }
  printf("%016" PRIx64 "\n", total);
  free(b);
  free(a);
  return 0;
}
