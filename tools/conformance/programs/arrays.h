/* What the array loops share. SIZE is how often a program calls its loop. */
#ifndef ARRAYS_H
#define ARRAYS_H

#include "picture.h"

#define NOINLINE __attribute__((noinline))

/* A length of at least `least` that no compiler can know. */
static inline int length_near(int least, long size) { return least + (int)(size % 7); }

/* An index below 1024. A store there between two calls keeps them from being merged. */
static inline int spot(long call) { return (int)(call & 1023); }

static inline void *random_array(int count, size_t size, uint64_t seed) {
  uint8_t *bytes = allocate(count, size);
  for (size_t i = 0; i < count * size; i++) {
    bytes[i] = (uint8_t)(next_random(&seed) >> 24);
  }
  return bytes;
}

/* From -1 up to 1. */
static inline float *random_floats(int count, uint64_t seed) {
  float *values = allocate(count, sizeof *values);
  for (int i = 0; i < count; i++) {
    values[i] = (float)(next_random(&seed) >> 8) / (1 << 23) - 1;
  }
  return values;
}

#endif
