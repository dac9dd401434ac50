/* The least and the greatest of an array of ints. */
#include "arrays.h"

NOINLINE void extremes(const int *values, int n, int *least, int *greatest) {
  int low = values[0];
  int high = values[0];
  for (int i = 1; i < n; i++) {
    if (values[i] < low) {
      low = values[i];
    }
    if (values[i] > high) {
      high = values[i];
    }
  }
  *least = low;
  *greatest = high;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(4000, size);
  int *values = random_array(n, sizeof *values, 1);
  uint64_t total = 0;
  for (long call = 0; call < size; call++) {
    int least = 0;
    int greatest = 0;
    extremes(values, n, &least, &greatest);
    total += (int64_t)greatest - least;
    values[spot(call)] ^= (int)call;
  }
  printf("%016" PRIx64 "\n", total);
  free(values);
  return 0;
}
