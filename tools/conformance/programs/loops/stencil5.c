/* A stencil of five ints, in two dimensions. */
#include "arrays.h"

NOINLINE void laplace(int *out, const int *in, int width, int height) {
  for (int y = 1; y < height - 1; y++) {
    for (int x = 1; x < width - 1; x++) {
      int at = y * width + x;
      out[at] = in[at - width] + in[at - 1] + in[at + 1] + in[at + width] - 4 * in[at];
    }
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(150, size);
  int *in = random_array(n * n, sizeof *in, 1);
  int *out = allocate(n * n, sizeof *out);
  for (int i = 0; i < n * n; i++) {
    in[i] /= 16;
  }
  for (long call = 0; call < size; call++) {
    laplace(out, in, n, n);
    in[spot(call)]++;
  }
  printf("%08" PRIx32 "\n", checksum(1, out, n * n * sizeof *out));
  free(out);
  free(in);
  return 0;
}
