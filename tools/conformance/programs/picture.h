/* What the drivers of image codecs share: a picture to code, and a checksum of the result. */
#ifndef PICTURE_H
#define PICTURE_H

#include "driver.h"

/* Gradients, sharp edges and noise, in `channels` bytes for each pixel. */
static inline uint8_t *paint(int width, int height, int channels) {
  uint64_t seed = 7;
  uint8_t *pixels = allocate((size_t)width * height, channels);
  uint8_t *out = pixels;
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      int tile = (x / 13 + y / 9) % 3;
      for (int channel = 0; channel < channels; channel++) {
        uint32_t smooth = (x * (channel + 1) + y * (4 - channel)) / 2;
        uint32_t edge = (x ^ y) & 4 ? 255 : 0;
        uint32_t noise = next_random(&seed) % 48;
        *out++ = (uint8_t)(tile == 0 ? smooth : tile == 1 ? edge : smooth + noise);
      }
    }
  }
  return pixels;
}

/* FNV-1a, which goes on from `sum`. */
static inline uint32_t checksum(uint32_t sum, const void *start, size_t size) {
  const uint8_t *bytes = start;
  for (size_t i = 0; i < size; i++) {
    sum = (sum ^ bytes[i]) * 16777619;
  }
  return sum;
}

#endif
