/* Vector types, and loops that clang vectorizes. */
#include <stdint.h>
#include <stdio.h>

typedef int32_t Ints __attribute__((vector_size(16)));
typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef float Floats __attribute__((vector_size(16)));
typedef int16_t Shorts __attribute__((vector_size(8)));
typedef double Doubles __attribute__((vector_size(32)));

enum { COUNT = 203 };
uint8_t bytes[COUNT];
int16_t shorts[COUNT];
int32_t ints[COUNT];
float floats[COUNT];
int32_t *pointers[COUNT];
Ints table[] = {{1, -2, 3, -4}, {5, 6, 7, 8}};

__attribute__((noinline)) Ints combine(Ints a, Shorts b, int lane) {
  a[lane & 3] += b[lane & 3];
  Ints mask = a > __builtin_convertvector(b, Ints);
  return __builtin_shufflevector(a * 3 / table[1], mask ^ a >> 1, 7, 0, 5, 2);
}

static void explicit(int n) {
  Ints a = combine(table[n - 1], (Shorts){9, 8, -7, 6} << (int16_t)n, n);
  Bytes b = (Bytes)a + (uint8_t)200;
  Floats f = __builtin_convertvector(a, Floats) * 0.25f;
  Doubles d = -__builtin_convertvector(f, Doubles);
  printf("%d %d %d %d %d %g %g\n", a[0], a[1], a[2], a[3], b[n + 3], f[n], d[3]);
  printf("%d %d\n", __builtin_reduce_max(a), __builtin_reduce_xor(b));
}

static void loops(int n) {
  int count = COUNT - n;
  for (int i = 0; i < count; i++) {
    bytes[i] = (uint8_t)(i * 37 + n);
    pointers[i] = &ints[count - i];
  }
  for (int i = 0; i < count; i++) {
    shorts[i] = (int16_t)(bytes[i] > 100 ? bytes[i] - 100 : 0);
    ints[i] = shorts[i] * shorts[i] - 5000;
    floats[i] = (float)ints[i] / 8;
  }
  long sum = 0;
  int least = 0, odd = 0, last = -1;
  _Bool any = 0;
  for (int i = 0; i < count; i++) {
    sum += __builtin_abs(ints[i]) + (long)floats[i];
    least = ints[i] < least ? ints[i] : least;
    odd += __builtin_popcount(bytes[i]) & 1;
  }
  for (int i = 0; i < count; i++) {
    any |= bytes[i] == 38;
    last = ints[i] > 9000 ? i : last;
  }
  for (int i = 0; i + 1 < count; i += 2) {
    sum += ints[i] * 3 - ints[i + 1] + *pointers[i];
  }
  printf("%ld %d %d %d %d\n", sum, least, odd, any, last);
}

/* For x86-64, these get vectors of 256 bits and masked accesses. */
#ifdef __x86_64__
__attribute__((target("avx2")))
#endif
static void wide_loops(int n) {
  int count = COUNT - n;
  static double doubles[COUNT];
  for (int i = 0; i < count; i++) {
    if (bytes[i] & 4) {
      doubles[i] = ints[i] * 0.5;
    }
  }
  for (int i = 0; i + 2 < count; i += 3) {
    int grey = (bytes[i] * 77 + bytes[i + 1] * 150 + bytes[i + 2] * 29) >> 7;
    shorts[i / 3] = (int16_t)(grey > 255 ? 255 : grey);
  }
  uint64_t hash = 0;
  for (int i = 0; i < count; i++) {
    uint32_t word = (uint32_t)ints[i];
    hash ^= (uint64_t)(word << 5 | word >> 27) * (uint16_t)shorts[count - i];
    bytes[i] = doubles[i] < -1000 && floats[i] != 0 ? (uint8_t)(word / 7) : bytes[i];
  }
  for (int i = 0; i < count; i++) {
    hash += (uint64_t)__builtin_abs(bytes[i] - bytes[i + 1]);
  }
  printf("%llx\n", (unsigned long long)hash);
}

int main(int argc, char **argv) {
  (void)argv;
  explicit(argc);
  loops(argc);
  wide_loops(argc);
  return 0;
}
