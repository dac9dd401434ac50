/* The sum of the squares of 16-bit samples around an offset, in 64 bits. */
#include "arrays.h"

NOINLINE int64_t energy(const int16_t *samples, size_t n, int16_t offset) {
  int64_t sum = 0;
  for (size_t i = 0; i < n; i++) {
    int sample = samples[i] - offset;
    sum += (int64_t)sample * sample;
  }
  return sum;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(6000, size);
  int16_t *samples = random_array(n, sizeof *samples, 1);
  uint64_t total = 0;
  for (long call = 0; call < size; call++) {
    total += energy(samples, n, (int16_t)spot(call));
    samples[spot(call)] ^= (int16_t)(call & 0x7fff);
  }
  printf("%016" PRIx64 "\n", total);
  free(samples);
  return 0;
}
