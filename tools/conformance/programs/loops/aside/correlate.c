/* The dot product of unsigned and signed bytes, as in a quantized network. */
#include "arrays.h"

NOINLINE int32_t correlate(const uint8_t *inputs, const int8_t *weights, size_t n, uint8_t zero) {
  int32_t sum = 0;
  while (n--) {
    sum += (*inputs++ - zero) * *weights++;
  }
  return sum;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(8000, size);
  uint8_t *inputs = random_array(n, sizeof *inputs, 1);
  int8_t *weights = random_array(n, sizeof *weights, 2);
  uint64_t total = 0;
  for (long call = 0; call < size; call++) {
    total += correlate(inputs, weights, n, (uint8_t)call);
    inputs[spot(call)]++;
  }
  printf("%016" PRIx64 "\n", total);
  free(weights);
  free(inputs);
  return 0;
}
