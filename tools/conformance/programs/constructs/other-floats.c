/* `_Float16` and `__float128`, and conversions that only integer instructions can do. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))

typedef _Float16 half;
typedef half halves __attribute__((vector_size(16)));
#ifdef __x86_64__
typedef __float128 quad;
#else
typedef long double quad;
#endif

static uint64_t state = 1, digest;

static uint64_t random_word(void) {
  state ^= state << 13, state ^= state >> 7, state ^= state << 17;
  return state;
}

static void mix(const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i += 2) {
    uint16_t piece;
    memcpy(&piece, (const char *)bytes + i, sizeof piece);
    digest = (digest ^ piece) * 0x100000001b3;
  }
}

/* The bits of a NaN are unspecified. */
#define NOTE(type, value, size)                                                                    \
  do {                                                                                             \
    type noted = (value);                                                                          \
    noted == noted ? mix(&noted, size) : mix("--", 2);                                             \
  } while (0)

static void report(const char *what) { printf("%s %016lx\n", what, digest); }

APART static void of_halves(half x, half y) {
  NOTE(half, x + y, 2);
  NOTE(half, x * y, 2);
  NOTE(half, x / y, 2);
  NOTE(half, -(half)__builtin_sqrtf(x), 2);
  NOTE(double, x, 8);
  NOTE(int, (x < y) + 2 * (x == y) + 4 * __builtin_isnormal(x) + 8 * __builtin_isinf(y), 4);
  NOTE(int, __builtin_isfinite(x) ? (int)x : 0, 4);
}

APART static void of_quads(quad x, quad y) {
  NOTE(quad, x + y, 16);
  NOTE(quad, x * -y, 16);
  NOTE(quad, x / y, 16);
  NOTE(half, x, 2);
  NOTE(float, x, 4);
  NOTE(double, x, 8);
  NOTE(long double, x, 10);
  NOTE(quad, (long double)y, 16);
  NOTE(int, (x < y) + 2 * (x >= y) + 4 * (x != y), 4);
  NOTE(__int128, x > -0x1p127 && x < 0x1p127 ? (__int128)x : 0, 16);
  NOTE(unsigned, x > -1 && x < 0x1p32 ? (unsigned)x : 0, 4);
}

APART static void of_integers(__int128 x) {
  NOTE(half, (int)x >> 14, 2);
  NOTE(half, (uint16_t)x, 2);
  NOTE(quad, x, 16);
  NOTE(quad, (uint64_t)x, 16);
#ifdef __x86_64__
  NOTE(double, (_BitInt(200))x << 60, 8);
  NOTE(int64_t, (_BitInt(200))((double)x * 0x1p50) >> 115, 8);
#endif
}

/* Exponents near those at which one of the narrower types starts or ends. */
static quad random_quad(void) {
  static const int edges[] = {0, 15, -20, 100, 127, -140, 1023, -1060, 16370, -16375};
  uint64_t exponent = 16383 + edges[random_word() % 10] + (int)(random_word() % 17) - 8;
  uint64_t words[2] = {random_word() << random_word() % 64, random_word()};
  if (random_word() % 2) {
    words[0] = 0, words[1] <<= random_word() % 48;
  }
  words[1] = (words[1] & 0x8000ffffffffffff) | exponent << 48;
  quad x;
  memcpy(&x, words, sizeof x);
  return x;
}

struct three {
  half x, y, z;
};

struct two {
  quad x, y;
};

APART static struct three rotate(struct three a, _Float16 _Complex z, halves v) {
  return (struct three){a.y + __real__ z, a.z * __imag__ z, a.x - (v + v)[5]};
}

APART static struct two sum(struct two start, int count, ...) {
  va_list list;
  va_start(list, count);
  while (count-- > 0) {
    start.x += va_arg(list, double);
    start.y *= va_arg(list, quad);
  }
  va_end(list);
  return start;
}

int main(void) {
  for (uint32_t i = 0; i < 0x10000; i += 0x40) {
    uint16_t bits[2] = {i + (i & 0x3ff ? random_word() % 0x40 : 0), random_word()};
    half pair[2];
    memcpy(pair, bits, sizeof pair);
    of_halves(pair[0], pair[1]);
  }
  report("half");
  for (int i = 0; i < 1000; i++) {
    of_quads(random_quad(), random_quad());
  }
  of_quads(0, -0.0), of_quads(__builtin_inf(), __builtin_nan(""));
  report("quad");
  for (int i = 0; i < 300; i++) {
    of_integers((__int128)((unsigned __int128)random_word() << 64 | random_word()) >> i % 128);
  }
  report("integer");
  _Float16 _Complex z = 2;
  __imag__ z = 3;
  struct three a = rotate((struct three){1, 2, 3.5}, z, (halves){0, 0, 0, 0, 0, 7});
  quad q = 1.25;
  struct two b = sum((struct two){1, 2}, 6, 1.0, q, 2.0, q, 3.0, q, 4.0, q, 5.0, q, 6.0, q);
  printf("%a %a %a %a %a\n", (double)a.x, (double)a.y, (double)a.z, (double)b.x, (double)b.y);
}
