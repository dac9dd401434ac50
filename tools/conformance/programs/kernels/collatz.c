/* Branchy arithmetic: the longest Collatz chain that starts below SIZE. */
#include "driver.h"

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  long best_start = 1;
  long best_steps = 0;
  for (long start = 1; start < size; start++) {
    long steps = 0;
    for (uint64_t n = (uint64_t)start; n != 1; steps++) {
      if (n % 2 == 0) {
        n /= 2;
      } else {
        n = 3 * n + 1;
      }
    }
    if (steps > best_steps) {
      best_steps = steps;
      best_start = start;
    }
  }
  printf("%ld takes %ld steps\n", best_start, best_steps);
  return 0;
}
