/* Clamps floats to a range. */
#include "arrays.h"

NOINLINE void clamp(float *out, const float *in, size_t n, float low, float high) {
  for (size_t i = 0; i < n; i++) {
    float value = in[i];
    if (value < low) {
      value = low;
    }
    if (value > high) {
      value = high;
    }
    out[i] = value;
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(3000, size);
  float *in = random_floats(n, 1);
  float *out = allocate(n, sizeof *out);
  for (long call = 0; call < size; call++) {
    clamp(out, in, n, -0.5f, 0.25f + (float)spot(call) / 2048);
  }
  printf("%08" PRIx32 "\n", checksum(1, out, n * sizeof *out));
  free(out);
  free(in);
  return 0;
}
