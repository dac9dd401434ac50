/* Hashes each word with its position, and combines the hashes. */
#include "arrays.h"

NOINLINE uint32_t fingerprint(const uint32_t *words, size_t n, uint32_t salt) {
  uint32_t result = 0;
  for (size_t i = 0; i < n; i++) {
    uint32_t hash = words[i] + salt + (uint32_t)i;
    hash += hash << 10;
    hash ^= hash >> 6;
    hash = (hash << 13 | hash >> 19) * 9;
    result ^= hash;
  }
  return result;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(4000, size);
  uint32_t *words = random_array(n, sizeof *words, 1);
  uint64_t total = 0;
  for (long call = 0; call < size; call++) {
    total += fingerprint(words, n, (uint32_t)call);
    words[spot(call)]++;
  }
  printf("%016" PRIx64 "\n", total);
  free(words);
  return 0;
}
