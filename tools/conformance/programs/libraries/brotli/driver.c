/* Compresses and restores SIZE KiB at a fast level, and less at the slower ones. */
#include "codec.h"
#include <brotli/decode.h>
#include <brotli/encode.h>

static size_t pack(uint8_t *out, size_t room, uint8_t *in, size_t size, int level) {
  int window = BROTLI_DEFAULT_WINDOW;
  return BrotliEncoderCompress(level, window, BROTLI_MODE_GENERIC, size, in, &room, out) ? room : 0;
}

static size_t unpack(uint8_t *out, size_t room, uint8_t *in, size_t size) {
  return BrotliDecoderDecompress(size, in, &room, out) == BROTLI_DECODER_RESULT_SUCCESS ? room : 0;
}

int main(int argc, char **argv) {
  size_t size = prepare(argc, argv);
  exercise(size, 1);
  exercise(size / 2, 5);
  exercise(size / 8, 9);
  exercise(size / 128, 11);
  return 0;
}
