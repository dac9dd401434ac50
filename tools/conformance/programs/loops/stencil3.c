/* A stencil of three floats. */
#include "arrays.h"

NOINLINE void smooth(float *out, const float *in, int n) {
  for (int i = 1; i < n - 1; i++) {
    out[i] = 0.25f * in[i - 1] + 0.5f * in[i] + 0.25f * in[i + 1];
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(3000, size);
  float *in = random_floats(n, 1);
  float *out = allocate(n, sizeof *out);
  for (long call = 0; call < size; call++) {
    smooth(out, in, n);
    in[spot(call)] += 0.125f;
  }
  printf("%08" PRIx32 "\n", checksum(1, out, n * sizeof *out));
  free(out);
  free(in);
  return 0;
}
