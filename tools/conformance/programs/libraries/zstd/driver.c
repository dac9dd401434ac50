/* Compresses and restores SIZE KiB at the default level, and less at the slower ones. */
#include "codec.h"
#include <zstd.h>

static size_t pack(uint8_t *out, size_t room, uint8_t *in, size_t size, int level) {
  static ZSTD_CCtx *context;
  context = context ? context : ZSTD_createCCtx();
  size_t written = ZSTD_compressCCtx(context, out, room, in, size, level);
  return ZSTD_isError(written) ? 0 : written;
}

static size_t unpack(uint8_t *out, size_t room, uint8_t *in, size_t size) {
  size_t written = ZSTD_decompress(out, room, in, size);
  return ZSTD_isError(written) ? 0 : written;
}

int main(int argc, char **argv) {
  size_t size = prepare(argc, argv);
  exercise(size, 1);
  exercise(size, 3);
  exercise(size / 4, 9);
  exercise(size / 64, 19);
  return 0;
}
