/* Adds to each byte, with saturation. */
#include "arrays.h"

NOINLINE void brighten(uint8_t *out, const uint8_t *in, size_t n, uint8_t amount) {
  for (size_t i = 0; i < n; i++) {
    int value = in[i] + amount;
    out[i] = value > 255 ? 255 : value;
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(12000, size);
  uint8_t *in = random_array(n, sizeof *in, 1);
  uint8_t *out = allocate(n, sizeof *out);
  for (long call = 0; call < size; call++) {
    brighten(out, in, n, 40 + call % 64);
  }
  printf("%08" PRIx32 "\n", checksum(1, out, n * sizeof *out));
  free(out);
  free(in);
  return 0;
}
