/* `rint` and `fma` follow the rounding mode. The other rounding functions do not. */
#include <fenv.h>
#include <math.h>
#include <stdio.h>

static const volatile double edges[] = {0.3, -0.3, 0.5, -0.5, 1.0, 2.5, -3.5, 4503599627370495.5};

__attribute__((noinline)) static void show(double x) {
  float narrow = (float)x;
  printf("%a %a %a %a", floor(x), ceil(x), trunc(x), fma(x, x, 1e-40));
  printf(" %a %a %a\n", rint(x), nearbyint(x), (double)rintf(narrow));
}

int main(void) {
  static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
  for (size_t mode = 0; mode < sizeof modes / sizeof *modes; mode++) {
    fesetround(modes[mode]);
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++) {
      show(edges[i]);
    }
  }
  return 0;
}
