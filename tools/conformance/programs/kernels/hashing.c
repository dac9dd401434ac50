/* Bit mixing and probing: counts SIZE random keys in an open-addressed table. */
#include "driver.h"

enum { SLOTS = 1 << 16, KEYS = 45000 };

static struct {
  uint32_t key, count;
} table[SLOTS];

static uint32_t hash(uint32_t key) {
  uint32_t state = 0x811c9dc5;
  for (int shift = 0; shift < 32; shift += 8) {
    state = (state ^ ((key >> shift) & 0xff)) * 0x01000193;
    state = state << 13 | state >> 19;
  }
  return state ^ state >> 16;
}

int main(int argc, char **argv) {
  uint64_t seed = 1;
  uint64_t probes = 0;
  for (long left = size_argument(argc, argv); left > 0; left--) {
    uint32_t key = next_random(&seed) % KEYS * 7919;
    uint32_t slot = hash(key) % SLOTS;
    for (; table[slot].count != 0 && table[slot].key != key; probes++) {
      slot = (slot + 1) % SLOTS;
    }
    table[slot].key = key;
    table[slot].count++;
  }
  uint32_t digest = 0;
  for (int slot = 0; slot < SLOTS; slot++) {
    digest = digest * 31 + (table[slot].key ^ table[slot].count);
  }
  printf("%" PRIu64 " probes, digest %08" PRIx32 "\n", probes, digest);
  return 0;
}
