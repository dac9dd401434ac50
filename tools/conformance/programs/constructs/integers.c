/* Wide and odd integers, bit fields, and the built-in functions on them. */
#include <stdint.h>
#include <stdio.h>

typedef unsigned __int128 Wide;

static uint64_t hash;

static void mix(Wide x) { hash = (hash ^ (uint64_t)x) * 0x100000001b3 + (uint64_t)(x >> 64) * 31; }

static void wide(Wide x, Wide y, unsigned count) {
  __int128 sx = (__int128)x, sy = (__int128)y, exact;
  mix(x * y + (x << count) - (y >> count));
  mix((Wide)(sx >> count) ^ (x < y) ^ (sx < sy) << 1);
  if (y != 0 && sy != -1) {
    mix(x / y + x % y);
    mix((Wide)(sx / sy) + (Wide)(sx % sy));
  }
  mix(__builtin_mul_overflow(sx, sy, &exact));
  mix((Wide)exact + __builtin_add_overflow(x, y, &x));
  mix((Wide)((double)(x >> 1) / 3) + (Wide)(__int128)((float)sy / 4));
}

static void odd(uint64_t x, uint64_t y) {
  struct __attribute__((packed)) { int a : 3; unsigned b : 21; long c : 41; unsigned long d : 55; } s;
  s.a = (int)x, s.b = (unsigned)y, s.c = (long)x, s.d = y;
  s.b++, s.c >>= 3, s.d ^= x;
  mix((Wide)s.a + s.b + (Wide)s.c + s.d);
  _BitInt(37) a = (_BitInt(37))x >> 20, b = (_BitInt(37))y >> 20;
  unsigned _BitInt(100) c = (unsigned _BitInt(100))x * y;
  mix((Wide)(a * b) + (Wide)(a < b) + (Wide)(c >> 17) + (Wide)(c % (y | 1)));
}

static void built_in(uint64_t x, uint64_t y) {
  uint32_t low = (uint32_t)x;
  int32_t small;
  mix(__builtin_popcountl(x) + __builtin_parity(low) + __builtin_ffsl((long)y));
  mix(__builtin_clzl(x | 1) * 64 + __builtin_ctz(low | 1u << 31) + __builtin_clrsb((int)low));
  mix(__builtin_bswap64(x) + __builtin_bswap16((uint16_t)y) + __builtin_bitreverse32(low));
  mix(__builtin_rotateleft8((uint8_t)x, (uint8_t)y) + __builtin_rotateright64(x, y));
  mix(x << 13 | y >> 51);
  mix(__builtin_sub_overflow((int64_t)x, y, &small));
  mix((Wide)small + (x + y < x ? UINT64_MAX : x + y) + (x > y ? x - y : 0));
  int sum = (int16_t)x + (int16_t)y;
  mix((Wide)(sum > INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : sum));
  mix((Wide)((x > y) - (x < y)) + (Wide)__builtin_abs((int16_t)x));
  mix(__builtin_expect(x == y, 0) + __builtin_object_size((void *)(uintptr_t)x, 2));
}

int main(void) {
  static const volatile uint64_t edges[] = {
      0, 1, 7, 64, 0x7fff, 0x80000000, 0x123456789abcdef, INT64_MAX, 1ul << 63, -2ul, -1ul};
  enum { COUNT = sizeof edges / sizeof *edges };
  for (int i = 0; i < COUNT; i++) {
    for (int j = 0; j < COUNT; j++) {
      uint64_t x = edges[i], y = edges[j];
      wide((Wide)x << 64 | y, (Wide)edges[(i + j) % COUNT] << 64 | x, (unsigned)(i * COUNT + j));
      odd(x, y);
      built_in(x, y);
    }
    printf("%016lx\n", hash);
  }
  return 0;
}
