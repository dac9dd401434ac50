/* Compresses and restores SIZE KiB with the fast compressor, and less with the thorough one. */
#include "codec.h"
#include <lz4.h>
#include <lz4hc.h>

static size_t pack(uint8_t *out, size_t room, uint8_t *in, size_t size, int level) {
  if (level == 0) {
    return LZ4_compress_default((char *)in, (char *)out, (int)size, (int)room);
  }
  return LZ4_compress_HC((char *)in, (char *)out, (int)size, (int)room, level);
}

static size_t unpack(uint8_t *out, size_t room, uint8_t *in, size_t size) {
  int written = LZ4_decompress_safe((char *)in, (char *)out, (int)size, (int)room);
  return written < 0 ? 0 : written;
}

int main(int argc, char **argv) {
  size_t size = prepare(argc, argv);
  exercise(size, 0);
  exercise(size / 16, LZ4HC_CLEVEL_DEFAULT);
  exercise(size / 64, LZ4HC_CLEVEL_MAX);
  return 0;
}
