/* A binomial filter of five 16-bit samples. */
#include "arrays.h"

NOINLINE void blur(uint16_t *out, const uint16_t *in, unsigned n) {
  for (unsigned i = 2; i + 2 < n; i++) {
    out[i] = (in[i - 2] + 4 * in[i - 1] + 6 * in[i] + 4 * in[i + 1] + in[i + 2] + 8) >> 4;
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(6000, size);
  uint16_t *in = random_array(n, sizeof *in, 1);
  uint16_t *out = allocate(n, sizeof *out);
  for (long call = 0; call < size; call++) {
    blur(out, in, n);
    in[spot(call)]++;
  }
  printf("%08" PRIx32 "\n", checksum(1, out, n * sizeof *out));
  free(out);
  free(in);
  return 0;
}
