/* A choice by if and else, on more random numbers than most branch predictors can learn. */
#include "arrays.h"

NOINLINE void reflect(int64_t *out, const int64_t *in, size_t n, int64_t wall) {
  for (size_t i = 0; i < n; i++) {
    if (in[i] > wall) {
      out[i] = wall - (in[i] - wall) / 4;
    } else {
      out[i] = in[i] * 5 + 7;
    }
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(30000, size);
  int64_t *in = random_array(n, sizeof *in, 1);
  int64_t *out = allocate(n, sizeof *out);
  for (int i = 0; i < n; i++) {
    in[i] /= 8;
  }
  for (long call = 0; call < size; call++) {
    reflect(out, in, n, call);
  }
  printf("%08" PRIx32 "\n", checksum(1, out, n * sizeof *out));
  free(out);
  free(in);
  return 0;
}
