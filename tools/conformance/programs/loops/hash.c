/* A hash of each element, by multiplications and shifts. */
#include "arrays.h"

NOINLINE void hash_each(uint32_t *out, const uint32_t *keys, unsigned n) {
  for (unsigned i = 0; i < n; i++) {
    uint32_t hash = keys[i];
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    out[i] = hash ^ hash >> 16;
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(3000, size);
  uint32_t *keys = random_array(n, sizeof *keys, 1);
  uint32_t *out = allocate(n, sizeof *out);
  for (long call = 0; call < size; call++) {
    hash_each(out, keys, n);
    keys[spot(call)] += out[n - 1 - spot(call)];
  }
  printf("%08" PRIx32 "\n", checksum(1, out, n * sizeof *out));
  free(out);
  free(keys);
  return 0;
}
