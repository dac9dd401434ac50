/* The types of generated programs, random values of each, and checksums of them. */
#ifndef VALUES_H
#define VALUES_H

#include "driver.h"
#include <math.h>
#include <string.h>

#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))

#define TYPE(name, meaning)                                                                        \
  typedef meaning name;                                                                            \
  typedef meaning unaligned_##name __attribute__((aligned(1)))

TYPE(i8, int8_t);
TYPE(u8, uint8_t);
TYPE(i16, int16_t);
TYPE(u16, uint16_t);
TYPE(i32, int32_t);
TYPE(u32, uint32_t);
TYPE(i64, int64_t);
TYPE(u64, uint64_t);
TYPE(f32, float);
TYPE(f64, double);

/* Each mood has a stretch of the pool. Were they mixed, a long sum of floats would always be NaN,
 * and a search would always end early. */
enum mood { ANY, SMALL, EXTREME, STEADY, MOODS };
enum { STRETCH = 8192 };

static u64 seed = 1;
/* By whether they are floats, and by the logarithm of their size. */
static u8 pools[2][4][MOODS][STRETCH];

static u64 random_bits(void) {
  u64 high = next_random(&seed);
  return high << 32 | next_random(&seed);
}

static u64 invent_integer(enum mood mood, int bits) {
  u64 random = random_bits();
  switch (mood) {
  case SMALL:
    return random % 24 - 8;
  case EXTREME:
    return ((random & 1) << (bits - 1)) + (random >> 8) % 4 - 2;
  case STEADY:
    return UINT64_C(0x5a3c5a3c5a3c5a3c) ^ (u64)(random % 32 == 0) << (random >> 8) % bits;
  default:
    return random;
  }
}

static f64 invent_float(enum mood mood) {
  static const f64 extremes[] = {NAN, INFINITY, -INFINITY, 0.0, -0.0, 1, -1, 3e38, -1e-40, 255.5};
  u64 random = random_bits();
  switch (mood) {
  case SMALL:
    return (f64)(random % 24) / 2 - 4;
  case EXTREME:
    return extremes[random % (sizeof extremes / sizeof *extremes)];
  case STEADY:
    return random % 32 == 0 ? invent_float(EXTREME) : 1.25;
  default:
    return (f64)(i32)random / (random >> 63 ? 3e4 : 1e7);
  }
}

static void invent_values(void) {
  for (enum mood mood = ANY; mood < MOODS; mood++) {
    for (int log = 0; log < 4; log++) {
      for (int at = 0; at < STRETCH; at += 1 << log) {
        u64 integer = invent_integer(mood, 8 << log);
        memcpy(&pools[0][log][mood][at], &integer, 1 << log);
      }
    }
    for (int at = 0; at < STRETCH; at += 8) {
      f32 narrow[2] = {(f32)invent_float(mood), (f32)invent_float(mood)};
      f64 wide = invent_float(mood);
      memcpy(&pools[1][2][mood][at], narrow, 8);
      memcpy(&pools[1][3][mood][at], &wide, 8);
    }
  }
}

/* At least half a stretch of values in one mood. */
static const u8 *random_values(int size, int is_float) {
  u32 random = next_random(&seed) >> 8;
  const u8 *stretch = pools[is_float][__builtin_ctz(size)][random % MOODS];
  return stretch + random / MOODS % (STRETCH / 16) * 8L;
}

static u64 mix(u64 sum, u64 value) {
  sum = (sum ^ value) * UINT64_C(0x9e3779b97f4a7c15);
  return sum ^ sum >> 29;
}

/* All NaNs count as one, since C leaves their sign and payload open. */
static u64 float_bits(f64 value) {
  u64 bits = 1;
  if (value == value) {
    memcpy(&bits, &value, sizeof bits);
  }
  return bits;
}

/* `float_size` is 0 for integers. */
static u64 mix_values(u64 sum, const u8 *start, size_t size, int float_size) {
  const u8 *end = start + size;
  for (; float_size == 4 && start + 4 <= end; start += 4) {
    sum = mix(sum, float_bits(*(const unaligned_f32 *)start));
  }
  for (; start + 8 <= end; start += 8) {
    u64 bits = *(const unaligned_u64 *)start;
    sum = mix(sum, float_size ? float_bits(*(const unaligned_f64 *)start) : bits);
  }
  for (; start < end; start++) {
    sum = mix(sum, *start);
  }
  return sum;
}

#endif
