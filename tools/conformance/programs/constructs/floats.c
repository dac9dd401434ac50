/* What clang turns into floating-point intrinsics, at the values where they differ. */
#include <math.h>
#include <stdio.h>

/* The sign of a NaN is unspecified. */
static void show(double x) { printf(" %a", isnan(x) ? NAN : x); }

static void one(double x) {
  float narrow = (float)x;
  int exponent = 0;
  double whole = 0;
  printf("%d%d%d%d%d", !!isnan(x), !!isinf(x), !!isnormal(narrow), !!signbit(x), fpclassify(x));
  show(floor(x)), show(ceilf(narrow)), show(trunc(x)), show(round(x)), show(rint(x));
  show(nearbyintf(narrow)), show(sqrt(fabs(x))), show(-x), show(ldexp(x, 3));
  show(frexp(x, &exponent)), show(modf(x, &whole)), show(whole), show(__builtin_powi(x, 2));
  if (fabs(x) < 1e18) {
    printf(" %ld %ld %lu %d", lround(x), (long)x, (unsigned long)fabs(x), exponent);
  }
  printf("\n");
}

static void two(double x, double y) {
  printf("%d%d%d%d", x < y, x != y, !!isunordered(x, y), !!islessgreater(x, y));
  show(copysign(x, y)), show(fmod(x, y)), show(fma(x, y, 1)), show(x < y ? x : y);
  show(fmin(x, y) + 0.0), show(fmaxf((float)x, (float)y) + 0.0f), show(pow(x, y));
  printf("\n");
}

int main(void) {
  static const volatile double edges[] = {0.0, -0.0, 0.5, -2.5, 3.5, 5e-324, 1e300, -INFINITY, NAN};
  enum { COUNT = sizeof edges / sizeof *edges };
  for (int i = 0; i < COUNT; i++) {
    one(edges[i]);
    for (int j = 0; j < COUNT; j++) {
      two(edges[i], edges[j]);
    }
  }
  volatile unsigned long large = -3ul;
  show((double)large), show((float)large);
  printf("\n");
  return 0;
}
