/* Memory-bound: the primes below SIZE, with a byte for each number. */
#include "driver.h"

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  unsigned char *composite = allocate((size_t)size, 1);
  long count = 0;
  long last = 0;
  for (long n = 2; n < size; n++) {
    if (!composite[n]) {
      count++;
      last = n;
      for (long multiple = n * n; multiple < size; multiple += n) {
        composite[multiple] = 1;
      }
    }
  }
  printf("%ld primes, up to %ld\n", count, last);
  free(composite);
  return 0;
}
