/* The greatest less the least of each pixel and its four neighbours. */
#include "arrays.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

NOINLINE void outline(uint8_t *out, const uint8_t *above, const uint8_t *row, const uint8_t *below,
                      int width) {
  for (int x = 1; x < width - 1; x++) {
    uint8_t low = MIN(MIN(row[x - 1], row[x + 1]), MIN(above[x], below[x]));
    uint8_t high = MAX(MAX(row[x - 1], row[x + 1]), MAX(above[x], below[x]));
    out[x] = MAX(high, row[x]) - MIN(low, row[x]);
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int width = length_near(4000, size);
  uint8_t *above = random_array(width, sizeof *above, 1);
  uint8_t *row = random_array(width, sizeof *row, 2);
  uint8_t *below = random_array(width, sizeof *below, 3);
  uint8_t *out = allocate(width, sizeof *out);
  for (long call = 0; call < size; call++) {
    outline(out, above, row, below, width);
    row[spot(call)]++;
  }
  printf("%08" PRIx32 "\n", checksum(1, out, width * sizeof *out));
  free(out);
  free(below);
  free(row);
  free(above);
  return 0;
}
