/* Compresses and restores SIZE KiB with the largest blocks, and a quarter of it with the smallest. */
#include "codec.h"
#include <bzlib.h>

static size_t pack(uint8_t *out, size_t room, uint8_t *in, size_t size, int level) {
  unsigned written = room;
  int status = BZ2_bzBuffToBuffCompress((char *)out, &written, (char *)in, size, level, 0, 0);
  return status == BZ_OK ? written : 0;
}

static size_t unpack(uint8_t *out, size_t room, uint8_t *in, size_t size) {
  unsigned written = room;
  int status = BZ2_bzBuffToBuffDecompress((char *)out, &written, (char *)in, size, 0, 0);
  return status == BZ_OK ? written : 0;
}

int main(int argc, char **argv) {
  size_t size = prepare(argc, argv);
  exercise(size, 9);
  exercise(size / 4, 1);
  return 0;
}
