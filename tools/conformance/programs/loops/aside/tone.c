/* Turns packed pixels of 32 bits into grey bytes. */
#include "arrays.h"

NOINLINE void to_grey(uint8_t *out, const uint32_t *pixels, size_t n) {
  for (size_t i = 0; i < n; i++) {
    unsigned red = pixels[i] >> 16 & 0xff;
    unsigned green = pixels[i] >> 8 & 0xff;
    unsigned blue = pixels[i] & 0xff;
    out[i] = (77 * red + 150 * green + 29 * blue + 128) >> 8;
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(4000, size);
  uint32_t *pixels = random_array(n, sizeof *pixels, 1);
  uint8_t *out = allocate(n, sizeof *out);
  for (long call = 0; call < size; call++) {
    to_grey(out, pixels, n);
    pixels[spot(call)] += 0x010203;
  }
  printf("%08" PRIx32 "\n", checksum(1, out, n * sizeof *out));
  free(out);
  free(pixels);
  return 0;
}
