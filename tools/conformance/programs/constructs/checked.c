/* Checked arithmetic at the edges of each type: under a branch, as a value, and through a pointer. */
#include <inttypes.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static const volatile uint64_t EDGES[] = {
    0, 1, 2, 3, 7, 8, 0x7fff, 0x8000, 0xffff, 46340, 46341, 0x10000, INT32_MAX, 0x80000000,
    0x80000001, UINT32_MAX, 0x100000000, 3037000499, 3037000500, INT64_MAX, 0x8000000000000000,
    0x8000000000000001, UINT64_MAX / 8, UINT64_MAX - 7, UINT64_MAX - 1, UINT64_MAX};
enum { COUNT = sizeof EDGES / sizeof *EDGES };

static uint64_t hash;

NOINLINE static void mix(uint64_t value) { hash = ((hash << 9 | hash >> 55) ^ value) * 1000003; }

#define UNDER_BRANCH(op, T, x, y)                                                                  \
  {                                                                                                \
    T result;                                                                                      \
    if (__builtin_##op##_overflow(x, y, &result)) {                                                \
      mix(77);                                                                                     \
      return 0;                                                                                    \
    }                                                                                              \
    return result;                                                                                 \
  }

#define DEFINE(op, T)                                                                              \
  NOINLINE static T op##_branch_##T(T x, T y) UNDER_BRANCH(op, T, x, y)                            \
  NOINLINE static T op##_by_8_##T(T x) UNDER_BRANCH(op, T, x, (T)8)                                \
  NOINLINE static T op##_by_ones_##T(T x) UNDER_BRANCH(op, T, x, (T)-1)                            \
  NOINLINE static T op##_loaded_##T(T x, const T *y) UNDER_BRANCH(op, T, x, *y)                    \
  NOINLINE static int op##_value_##T(T x, T y, T *to) { return __builtin_##op##_overflow(x, y, to); } \
  NOINLINE static T op##_choice_##T(T x, T y) { return __builtin_##op##_overflow(x, y, &y) ? 5 : y; } \
  NOINLINE static void op##_stored_##T(T x, T *y) {                                                \
    if (__builtin_##op##_overflow(*y, x, y)) {                                                     \
      mix((uint64_t)*y);                                                                           \
    }                                                                                              \
  }                                                                                                \
  static void op##_##T(void) {                                                                     \
    for (int i = 0; i < COUNT * COUNT; i++) {                                                      \
      T x = (T)EDGES[i / COUNT], y = (T)EDGES[i % COUNT], result;                                  \
      mix((uint64_t)op##_branch_##T(x, y));                                                        \
      mix((uint64_t)op##_by_8_##T(x));                                                             \
      mix((uint64_t)op##_by_ones_##T(x));                                                          \
      mix((uint64_t)op##_loaded_##T(x, &y));                                                       \
      mix((uint64_t)op##_choice_##T(x, y));                                                        \
      mix((uint64_t)op##_value_##T(x, y, &result));                                                \
      op##_stored_##T(x, &y);                                                                      \
      mix((uint64_t)result + 3 * (uint64_t)y);                                                     \
    }                                                                                              \
    printf(#op " " #T " %016" PRIx64 "\n", hash);                                                  \
  }

/* C without the built-in functions compares. */
#define DEFINE_COMPARISONS(T)                                                                      \
  static void comparisons_##T(void) {                                                              \
    for (int i = 0; i < COUNT * COUNT; i++) {                                                      \
      T x = (T)EDGES[i / COUNT], y = (T)EDGES[i % COUNT];                                          \
      if (__builtin_expect((T)(x + y) < x, 0)) continue;                                           \
      mix(x + y);                                                                                  \
      if (__builtin_expect(x < y, 0)) continue;                                                    \
      mix(x - y);                                                                                  \
      if (__builtin_expect(y == 0, 0)) continue;                                                   \
      mix(y - 1);                                                                                  \
      if (__builtin_expect(x > (T)-8, 0)) continue;                                                \
      mix(x + 7);                                                                                  \
    }                                                                                              \
    printf("comparisons " #T " %016" PRIx64 "\n", hash);                                           \
  }

#define FOR_TYPES(X, op) X(op, int16_t) X(op, int32_t) X(op, uint32_t) X(op, int64_t) X(op, uint64_t)
#define FOR_ALL(X) FOR_TYPES(X, add) FOR_TYPES(X, sub) FOR_TYPES(X, mul)
#define RUN(op, T) op##_##T();

FOR_ALL(DEFINE)
DEFINE_COMPARISONS(uint32_t)
DEFINE_COMPARISONS(uint64_t)

int main(void) {
  FOR_ALL(RUN)
  comparisons_uint32_t();
  comparisons_uint64_t();
  return 0;
}
