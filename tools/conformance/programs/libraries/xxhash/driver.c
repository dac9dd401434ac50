/* Hashes each length up to SIZE in all of xxHash's ways, and SIZE times 64 bytes in pieces. */
#define XXH_STATIC_LINKING_ONLY
#include "driver.h"
#include <xxhash.h>

enum { SECRET_SIZE = 200, OFFSETS = 16 };

static uint64_t seed = 1;

static uint64_t fold(uint64_t sum, uint64_t hash) { return (sum << 7 | sum >> 57) ^ hash; }

static uint64_t fold_wide(uint64_t sum, XXH128_hash_t hash) {
  return fold(fold(sum, hash.low64), hash.high64);
}

static void hash_each_length(const uint8_t *data, size_t limit) {
  uint8_t secret[SECRET_SIZE];
  XXH3_generateSecret(secret, sizeof secret, "irtool", 6);
  uint64_t classic = 0;
  uint64_t narrow = 0;
  uint64_t wide = 0;
  for (size_t length = 0; length <= limit; length++) {
    const uint8_t *start = data + length % OFFSETS;
    classic = fold(classic, XXH32(start, length, (uint32_t)length));
    classic = fold(classic, XXH64(start, length, length));
    narrow = fold(narrow, XXH3_64bits(start, length));
    narrow = fold(narrow, XXH3_64bits_withSeed(start, length, classic));
    narrow = fold(narrow, XXH3_64bits_withSecret(start, length, secret, sizeof secret));
    wide = fold_wide(wide, XXH3_128bits(start, length));
    wide = fold_wide(wide, XXH3_128bits_withSeed(start, length, narrow));
  }
  printf("classic %016" PRIx64 ", 64 bits %016" PRIx64 ", 128 bits %016" PRIx64 "\n", classic,
         narrow, wide);
}

static int hash_in_pieces(const uint8_t *data, size_t size) {
  XXH3_state_t *state = XXH3_createState();
  XXH3_128bits_reset_withSeed(state, 42);
  for (size_t done = 0; done < size;) {
    size_t piece = next_random(&seed) % 3000;
    piece = piece < size - done ? piece : size - done;
    XXH3_128bits_update(state, data + done, piece);
    done += piece;
  }
  XXH128_hash_t hash = XXH3_128bits_digest(state);
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, hash);
  for (size_t i = 0; i < sizeof canonical.digest; i++) {
    printf("%02x", canonical.digest[i]);
  }
  printf(" in pieces; a short secret gives %d\n", XXH3_64bits_reset_withSecret(state, data, 10));
  XXH3_freeState(state);
  return XXH128_isEqual(hash, XXH3_128bits_withSeed(data, size, 42));
}

int main(int argc, char **argv) {
  size_t limit = (size_t)size_argument(argc, argv);
  size_t size = limit * 64;
  uint8_t *data = allocate(size, 1);
  for (size_t i = 0; i < size; i++) {
    data[i] = (uint8_t)next_random(&seed);
  }
  hash_each_length(data, limit);
  int agrees = hash_in_pieces(data, size);
  free(data);
  return agrees ? 0 : 1;
}
