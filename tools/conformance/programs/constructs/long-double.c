/* `long double`, which is the x87's on x86-64 and binary128 on AArch64. */
#include <complex.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
#define COUNT(array) (sizeof(array) / sizeof *(array))

static long double values[] = {
    0.0L,     -0.0L,         1.0L,     -2.5L,    0.1L,      1e30L,    -0x1p63L, 0x1.8p63L,
    LDBL_MIN, LDBL_TRUE_MIN, LDBL_MAX, INFINITY, -INFINITY, 1e-4940L, 65519.9L, NAN};

/* The sign of a NaN is unspecified. */
static void show(long double x) { printf(" %La", isnan(x) ? NAN : x); }

static void show_wide(unsigned __int128 x) {
  printf(" %016lx%016lx", (uint64_t)(x >> 64), (uint64_t)x);
}

APART static void one(long double x) {
  int exponent = 0;
  long double whole = 0;
  printf("%d%d%d%d%d", !!isnan(x), !!isinf(x), !!isnormal(x), !!signbit(x), fpclassify(x));
  show(-x), show(fabsl(x)), show((float)x), show((double)x), show(sqrtl(fabsl(x)));
  show(floorl(x)), show(ceill(x)), show(truncl(x)), show(roundl(x)), show(rintl(x));
  show(ldexpl(x, 3)), show(modfl(x, &whole)), show(whole), show(__builtin_powil(x, 3));
  show(frexpl(x, &exponent));
  if (fabsl(x) < 0x1p63L) {
    printf(" %ld %ld %d", (long)x, lroundl(x), exponent);
  }
  if (x > -1 && x < 0x1p64L) {
    printf(" %lu", (unsigned long)x);
  }
  if (fabsl(x) < 0x1p127L) {
    show_wide((__int128)x), show_wide((unsigned __int128)fabsl(x));
  }
  printf("\n");
}

APART static void two(long double x, long double y) {
  printf("%d%d%d%d%d%d%d", x<y, x <= y, x> y, x >= y, x == y, x != y, isunordered(x, y));
  show(x + y), show(x - y), show(x * y), show(x / y), show(fmodl(x, y)), show(fmal(x, y, x));
  if (x != 0 && !isnan(y)) {
    show(fminl(x, y)), show(fmaxl(x, y)), show(copysignl(x, y));
  }
  printf("\n");
}

APART static void from_integers(uint64_t high, uint64_t low) {
  unsigned __int128 wide = (unsigned __int128)high << 64 | low;
  show(low), show((int64_t)low), show((int32_t)low), show((uint8_t)low);
  show(wide), show((__int128)wide);
  printf("\n");
}

APART static long double sum(int count, ...) {
  va_list list;
  va_start(list, count);
  long double total = 0;
  while (count-- > 0) {
    total += va_arg(list, int);
    total *= va_arg(list, long double);
  }
  va_end(list);
  return total;
}

struct boxed {
  long double x;
};

APART static struct boxed halve(int before, struct boxed box, char after) {
  return (struct boxed){box.x / 2 + before + after};
}

APART static long double complex turn(long double complex z) { return z * (3 + 4 * I); }

static long double (*volatile root)(long double) = cbrtl;

int main(void) {
  for (size_t i = 0; i < COUNT(values); i++) {
    one(values[i]);
    for (size_t j = 0; j < COUNT(values); j++) {
      two(values[i], values[j]);
    }
  }
  uint64_t words[] = {0, 1, 3, INT64_MAX, 1UL << 63, (1UL << 63) + 1, UINT64_MAX};
  for (size_t i = 0; i < COUNT(words) * COUNT(words); i++) {
    from_integers(words[i / COUNT(words)], words[i % COUNT(words)]);
  }
  show(sum(3, 1, 1.5L, 2, 0.1L, 3, -7.0L)), show(halve(1, (struct boxed){0.1L}, 2).x);
  long double complex z = csqrtl(turn(values[3] + values[4] * I));
  show(creall(z)), show(cimagl(z)), show(root(27)), show(strtold("1.000000000000000001", NULL));
  /* A result that nothing uses must not stay on the x87's stack. */
  for (int i = 0; i < 20; i++) {
    root(i);
  }
  volatile long double three = 3;
  fesetround(FE_DOWNWARD);
  volatile long double below = 1 / three;
  fesetround(FE_UPWARD);
  volatile long double above = 1 / three;
  volatile float narrow = (float)below;
  fesetround(FE_TONEAREST);
  show(below), show(above), show(narrow);
  printf("\n");
}
