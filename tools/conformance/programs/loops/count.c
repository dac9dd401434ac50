/* Counts the ints above a limit. */
#include "arrays.h"

NOINLINE size_t count_above(const int *values, size_t n, int limit) {
  size_t count = 0;
  for (const int *value = values; value < values + n; value++) {
    if (*value > limit) {
      count++;
    }
  }
  return count;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(4000, size);
  int *values = random_array(n, sizeof *values, 1);
  uint64_t total = 0;
  for (long call = 0; call < size; call++) {
    total += count_above(values, n, (spot(call) - 512) * 1000000);
    values[spot(call)] ^= 1;
  }
  printf("%016" PRIx64 "\n", total);
  free(values);
  return 0;
}
