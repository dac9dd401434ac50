/* What the drivers of compressors share: round trips through the corpus. */
#ifndef CODEC_H
#define CODEC_H

#include "corpus.h"
#include "picture.h"
#include <string.h>

/* The driver defines these. They return the size of what they wrote, or 0 if they failed. */
static size_t pack(uint8_t *out, size_t room, uint8_t *in, size_t size, int level);
static size_t unpack(uint8_t *out, size_t room, uint8_t *in, size_t size);

/* A larger workload goes over the same data again, so that making it takes little of the time. */
enum { PIECE = 1 << 20, ROOM = 2 * PIECE };

static uint8_t corpus[PIECE + SLACK];
static uint8_t packed[ROOM];
static uint8_t restored[PIECE];

/* Makes the corpus, and returns SIZE KiB in bytes. */
static size_t prepare(int argc, char **argv) {
  size_t size = (size_t)size_argument(argc, argv) * 1024;
  generate(corpus, size < PIECE ? size : PIECE);
  return size;
}

static size_t round_trip(size_t size, int level) {
  size_t packed_size = pack(packed, ROOM, corpus, size, level);
  if (unpack(restored, PIECE, packed, packed_size) != size || memcmp(corpus, restored, size) != 0) {
    printf("level %d does not restore %zu bytes\n", level, size);
    exit(1);
  }
  return packed_size;
}

/* Packs and restores `size` bytes, and then tries the last piece cut short. */
static void exercise(size_t size, int level) {
  size_t last = round_trip((size - 1) % PIECE + 1, level);
  size_t total = last;
  for (size_t left = (size - 1) / PIECE; left > 0; left--) {
    last = round_trip(PIECE, level);
    total += last;
  }
  printf("level %d: %zu bytes to %zu, %08" PRIx32 "; cut short, %zu\n", level, size, total,
         checksum(1, packed, last), unpack(restored, PIECE, packed, last / 8));
}

#endif
