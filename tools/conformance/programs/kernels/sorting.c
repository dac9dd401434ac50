/* Unpredictable branches: quicksort of SIZE numbers, with insertion sort for short ranges. */
#include "driver.h"

static void insertion_sort(uint32_t *values, long count) {
  for (long i = 1; i < count; i++) {
    uint32_t value = values[i];
    long hole = i;
    for (; hole > 0 && values[hole - 1] > value; hole--) {
      values[hole] = values[hole - 1];
    }
    values[hole] = value;
  }
}

static void quicksort(uint32_t *values, long count) {
  while (count > 16) {
    uint32_t pivot = values[count / 2];
    long low = 0;
    for (long high = count - 1;; low++, high--) {
      while (values[low] < pivot) {
        low++;
      }
      while (values[high] > pivot) {
        high--;
      }
      if (low >= high) {
        break;
      }
      uint32_t swapped = values[low];
      values[low] = values[high];
      values[high] = swapped;
    }
    quicksort(values, low);
    values += low;
    count -= low;
  }
  insertion_sort(values, count);
}

int main(int argc, char **argv) {
  long count = size_argument(argc, argv);
  uint32_t *values = allocate((size_t)count, sizeof *values);
  uint64_t seed = 1;
  for (long i = 0; i < count; i++) {
    values[i] = next_random(&seed);
  }
  quicksort(values, count);
  uint64_t digest = 0;
  for (long i = 0; i < count; i++) {
    digest = digest * 31 + values[i];
  }
  printf("%016" PRIx64 "\n", digest);
  free(values);
  return 0;
}
