/* Blends one plane of bytes over another, with an alpha for each pixel. */
#include "arrays.h"

NOINLINE void overlay(uint8_t *canvas, const uint8_t *layer, const uint8_t *alpha, int n) {
  for (int i = 0; i < n; i++) {
    canvas[i] = (layer[i] * alpha[i] + canvas[i] * (255 - alpha[i]) + 127) / 255;
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  int n = length_near(8000, size);
  uint8_t *canvas = random_array(n, sizeof *canvas, 1);
  uint8_t *layer = random_array(n, sizeof *layer, 2);
  uint8_t *alpha = random_array(n, sizeof *alpha, 3);
  for (long call = 0; call < size; call++) {
    overlay(canvas, layer, alpha, n);
    layer[spot(call)]++;
  }
  printf("%08" PRIx32 "\n", checksum(1, canvas, n * sizeof *canvas));
  free(alpha);
  free(layer);
  free(canvas);
  return 0;
}
