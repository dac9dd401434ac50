/* Compresses and restores SIZE KiB of prose, log lines, binary records, runs and noise. */
#include "corpus.h"
#include "zlib.h"

int main(int argc, char **argv) {
  uLong size = (uLong)size_argument(argc, argv) * 1024;
  uLong packed_size = compressBound(size);
  uLong restored_size = size;
  Bytef *data = allocate(size + SLACK, 1);
  Bytef *packed = allocate(packed_size, 1);
  Bytef *restored = allocate(size, 1);
  generate(data, size);

  int ok = compress(packed, &packed_size, data, size) == Z_OK &&
           uncompress(restored, &restored_size, packed, packed_size) == Z_OK;
  uLong before = crc32(0, data, (uInt)size);
  uLong after = crc32(0, restored, (uInt)restored_size);
  printf("original %lu bytes, crc32 %08lx\n", size, before);
  printf("compressed %lu bytes, adler32 %08lx\n", packed_size,
         adler32(1, packed, (uInt)packed_size));
  printf("restored %lu bytes, crc32 %08lx\n", restored_size, after);
  free(data);
  free(packed);
  free(restored);
  return ok && before == after ? 0 : 1;
}
