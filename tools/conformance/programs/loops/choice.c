/* A choice between two arms, on more random numbers than a branch predictor can learn. */
#include "arrays.h"

NOINLINE void step_each(long *out, const long *in, int count) {
  for (int i = 0; i < count; i++) {
    long n = in[i];
    out[i] = n % 2 ? 3 * n + 1 : n / 2;
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(30000, size);
  long *in = random_array(n, sizeof *in, 1);
  long *out = allocate(n, sizeof *out);
  for (int i = 0; i < n; i++) {
    in[i] /= 8;
  }
  for (long call = 0; call < size; call++) {
    step_each(out, in, n);
    in[spot(call)]++;
  }
  printf("%08" PRIx32 "\n", checksum(1, out, n * sizeof *out));
  free(out);
  free(in);
  return 0;
}
