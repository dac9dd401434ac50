/* Structs and wide integers through calls, variadic ones too, and to and from the C library. */
#include <complex.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))

typedef struct { char a, b, c; } Three;
typedef struct { float x, y; } Floats;
typedef struct { float x, y, z; } MoreFloats;
typedef struct { long n; double x; } Mixed;
typedef struct { int a, b, c; } Ints;
typedef struct { long cells[5]; } Large;
typedef struct __attribute__((packed)) { char tag; long n; } Packed;
typedef struct { _Alignas(32) long n; } Aligned;
typedef union { float x; int n; } Either;

OPAQUE Three three(Three s) { return (Three){s.c, s.a, s.b}; }
OPAQUE Floats floats(Floats s) { return (Floats){s.y * 2, s.x}; }
OPAQUE MoreFloats more_floats(MoreFloats s) { return (MoreFloats){s.z, s.x + 1, s.y}; }
OPAQUE Mixed mixed(Mixed s, Either e) { return (Mixed){(long)s.x + e.n, (double)s.n}; }
OPAQUE Ints ints(Ints s) { return (Ints){s.c, s.b - 1, s.a}; }
OPAQUE Packed packed(Packed s) { return (Packed){(char)s.n, s.tag}; }
OPAQUE long aligned(int n, Aligned s) { return n + s.n + (long)((size_t)&s % 32); }
OPAQUE signed char narrow(signed char a, unsigned short b, _Bool c) { return (signed char)(a + b + c); }

OPAQUE Large large(Large s, long n) {
  s.cells[n] += n;
  return s;
}

OPAQUE __int128 crowded(long a, long b, long c, long d, long e, __int128 wide, long f) {
  return wide * a + b + c + d + e - f;
}

OPAQUE double take(const char *kinds, va_list list) {
  double sum = 0;
  for (; *kinds != '\0'; kinds++) {
    switch (*kinds) {
    case 'i': sum += va_arg(list, int); break;
    case 'd': sum += va_arg(list, double); break;
    case 'f': sum += va_arg(list, Floats).y; break;
    case 'm': sum += va_arg(list, Mixed).x; break;
    case 'l': sum += (double)va_arg(list, Large).cells[4]; break;
    default: sum += (double)(long)(va_arg(list, __int128) >> 64);
    }
    sum *= 1.5;
  }
  return sum;
}

OPAQUE double twice(const char *kinds, ...) {
  va_list list, copy;
  va_start(list, kinds);
  va_copy(copy, list);
  double sum = take(kinds, list) + take(kinds, copy);
  va_end(copy);
  va_end(list);
  return sum;
}

OPAQUE void say(const char *format, ...) {
  va_list list;
  va_start(list, format);
  vprintf(format, list);
  va_end(list);
}

static int descending(const void *a, const void *b) { return *(const int *)b - *(const int *)a; }

int main(int argc, char **argv) {
  (void)argv;
  int n = argc;
  Three t = three((Three){(char)n, 2, 3});
  Floats f = floats((Floats){(float)n, 2.5f});
  MoreFloats g = more_floats((MoreFloats){(float)n, 2, 3});
  Mixed m = mixed((Mixed){n, 7.5}, (Either){.n = 4});
  Ints i = ints((Ints){n, 2, 3});
  Packed p = packed((Packed){(char)n, 77});
  Large before = {{1, 2, 3, 4, 5}}, after = large(before, n);
  say("%d %d %d %g %g %g %g %g\n", t.a, t.b, t.c, f.x, f.y, g.x, g.y, g.z);
  say("%ld %g %d %d %d %d %ld\n", m.n, m.x, i.a, i.b, i.c, p.tag, p.n);
  say("%ld %ld %ld\n", before.cells[1], after.cells[1], aligned(n, (Aligned){9}));
  say("%d\n", narrow((signed char)-n, 65535, n));

  __int128 wide = crowded(n + 2, 2, 3, 4, 5, (__int128)n << 70, 6);
  say("%lx %lx\n", (long)(wide >> 64), (long)wide);
  say("%g\n", twice("wifmldddddddiiiimf", wide, n, f, m, after, 1., 2., 3., 4., 5., 6., 7., 1, 2, 3, 4, m, f));

  ldiv_t (*volatile divide)(long, long) = ldiv;
  ldiv_t quotient = divide(-17, n + 4);
  double complex z = csqrt(-4.0 * n) / (n + 1.0 * I);
  float complex w = cexpf((float)n * I) * ((float)n + 2 * I);
  say("%ld %ld %g %g %g %g\n", quotient.quot, quotient.rem, creal(z), cimag(z), crealf(w), cimagf(w));

  int numbers[] = {3, n, 4, 1, 5};
  qsort(numbers, 5, sizeof *numbers, descending);
  say("%d %d\n", numbers[0], numbers[4]);
  return 0;
}
