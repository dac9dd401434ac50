/* Scales floats, clamps them and converts them to 16-bit samples. */
#include "arrays.h"

NOINLINE void quantize(int16_t *out, const float *in, int n, float gain) {
  for (int i = 0; i < n; i++) {
    float sample = in[i] * gain;
    sample = sample > 32767.0f ? 32767.0f : sample < -32768.0f ? -32768.0f : sample;
    out[i] = (int16_t)sample;
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(4000, size);
  float *in = random_floats(n, 1);
  int16_t *out = allocate(n, sizeof *out);
  for (long call = 0; call < size; call++) {
    quantize(out, in, n, (float)(40000 + spot(call)));
  }
  printf("%08" PRIx32 "\n", checksum(1, out, n * sizeof *out));
  free(out);
  free(in);
  return 0;
}
