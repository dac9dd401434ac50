/* The calling convention, both ways: each kind of argument, at each point where registers run out.
 *
 * This file is compiled twice. With PEER it is a library that clang alone builds. The program calls
 * that, and has it call back. */
#include <stdarg.h>
#include <stdio.h>

typedef signed char Char;
typedef unsigned short Short;
typedef float Float;
typedef __int128 Wide;
typedef _Complex float Complex;
typedef float Vector __attribute__((vector_size(8)));
typedef int Lanes __attribute__((vector_size(16)));
typedef struct { char a[3]; } Bytes3;
typedef struct { int a[3]; } Ints3;
typedef struct { long a, b; } Longs2;
typedef struct { long a[5]; } Longs5;
typedef struct { Wide a; } Boxed;
typedef struct { long a; double b; } Mixed;
typedef struct { float a; } Floats1;
typedef struct { float a[3]; } Floats3;
typedef struct { float a[4]; } Floats4;
typedef struct { double a[2]; } Doubles2;
typedef struct { double a[3]; } Doubles3;
typedef struct { double a[4]; } Doubles4;
typedef struct { _Alignas(16) double a[2]; } Aligned;
typedef struct { Vector a[3]; } Vectors3;
typedef struct { Lanes a; } Lanes1;
typedef struct { Lanes a[3]; } Lanes3;

/* Each kind, and what it becomes among variadic arguments. */
#define KINDS(X)                                                                                   \
  X(Char, int) X(Short, int) X(Float, double) X(Wide, Wide) X(Complex, Complex) X(Vector, Vector)  \
  X(Bytes3, Bytes3) X(Ints3, Ints3) X(Longs2, Longs2) X(Longs5, Longs5) X(Boxed, Boxed)            \
  X(Mixed, Mixed) X(Floats1, Floats1) X(Floats3, Floats3) X(Floats4, Floats4)                      \
  X(Doubles2, Doubles2) X(Doubles3, Doubles3) X(Doubles4, Doubles4) X(Aligned, Aligned)            \
  X(Vectors3, Vectors3) X(Lanes, Lanes) X(Lanes1, Lanes1) X(Lanes3, Lanes3)

/* How many integers, and as many floats, come before the argument. */
#define COUNTS(X, T) X(T, 1) X(T, 4) X(T, 5) X(T, 6) X(T, 7) X(T, 8) X(T, 9)
#define BEFORE1(X) X(1)
#define BEFORE4(X) BEFORE1(X) X(2) X(3) X(4)
#define BEFORE5(X) BEFORE4(X) X(5)
#define BEFORE6(X) BEFORE5(X) X(6)
#define BEFORE7(X) BEFORE6(X) X(7)
#define BEFORE8(X) BEFORE7(X) X(8)
#define BEFORE9(X) BEFORE8(X) X(9)
#define PARAMETER(n) long i##n, double d##n,
#define ARGUMENT(n) n##L, n##.5,
#define NOTE_BOTH(n) NOTE(i##n), NOTE(d##n);

#ifdef PEER
#define OUR(name) peer_##name
#else
#define OUR(name) own_##name
#endif

/* The peer's hash of all that either side has received. */
extern unsigned long seen;
void note(const void *bytes, size_t size);
void invent(void *bytes, size_t size);
#define NOTE(x) note(&(x), sizeof(x))

#define DECLARE(T, n)                                                                              \
  typedef T Take##T##n(BEFORE##n(PARAMETER) T x, Char c, T y, float f, long last, _Bool b);        \
  Take##T##n peer_take##T##n;                                                                      \
  void peer_call##T##n(Take##T##n *named, void (*variadic)(int, ...));

#define DEFINE(T, n)                                                                               \
  T OUR(take##T##n)(BEFORE##n(PARAMETER) T x, Char c, T y, float f, long last, _Bool b) {          \
    BEFORE##n(NOTE_BOTH) NOTE(x), NOTE(y), NOTE(f);                                                \
    seen += (unsigned long)(c * last) + b;                                                         \
    return y;                                                                                      \
  }                                                                                                \
  void OUR(call##T##n)(Take##T##n *named, void (*variadic)(int, ...)) {                            \
    T x, y;                                                                                        \
    invent(&x, sizeof x), invent(&y, sizeof y);                                                    \
    T result = named(BEFORE##n(ARGUMENT) x, -3, y, 0.25f, 77, (seen >> 3) & 1);                    \
    NOTE(result);                                                                                  \
    variadic(n, BEFORE##n(ARGUMENT) x, 5, y, 0.125);                                               \
  }

#define DEFINE_KIND(T, Promoted)                                                                   \
  void peer_variadic##T(int count, ...);                                                           \
  void OUR(variadic##T)(int count, ...) {                                                          \
    va_list list;                                                                                  \
    va_start(list, count);                                                                         \
    for (int i = 0; i < count; i++) {                                                              \
      long whole = va_arg(list, long);                                                             \
      double real = va_arg(list, double);                                                          \
      NOTE(whole), NOTE(real);                                                                     \
    }                                                                                              \
    Promoted x = va_arg(list, Promoted);                                                           \
    int between = va_arg(list, int);                                                               \
    Promoted y = va_arg(list, Promoted);                                                           \
    double last = va_arg(list, double);                                                            \
    NOTE(x), NOTE(between), NOTE(y), NOTE(last);                                                   \
    va_end(list);                                                                                  \
  }                                                                                                \
  COUNTS(DECLARE, T) COUNTS(DEFINE, T)

KINDS(DEFINE_KIND)

#ifdef PEER
unsigned long seen;

void note(const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    seen = seen * 31 + ((const unsigned char *)bytes)[i];
  }
}

/* No float made of these bytes is a NaN. */
void invent(void *bytes, size_t size) {
  static unsigned next;
  for (size_t i = 0; i < size; i++) {
    ((unsigned char *)bytes)[i] = (unsigned char)(next++ * 37 % 101 + (i % 4 == 1 ? 128 : 1));
  }
}
#else
static void report(const char *what) {
  printf("%s: %lx\n", what, seen);
  seen = 0;
}

#define TRY(T, n)                                                                                  \
  own_call##T##n(peer_take##T##n, peer_variadic##T), report(#T " after " #n ", out");              \
  peer_call##T##n(own_take##T##n, own_variadic##T), report(#T " after " #n ", in");
#define TRY_KIND(T, Promoted) COUNTS(TRY, T)

int main(void) {
  KINDS(TRY_KIND)
  return 0;
}
#endif
