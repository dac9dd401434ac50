// Functions that a resolver chooses, called by name and by address.

#include <stdio.h>

typedef struct {
  long items[5];
} Large;
typedef Large Mix(Large from, int a, int b, int c, int d, int e, int f, int g, int h, double x);

static Large mix_plainly(Large from, int a, int b, int c, int d, int e, int f, int g, int h,
                         double x) {
  from.items[4] += a + b + c + d + e + f + g + h + (long)x;
  return from;
}
static Mix *choose_mix(void) { return mix_plainly; }
Mix mix __attribute__((ifunc("choose_mix")));

#ifdef __x86_64__
__attribute__((target_clones("avx2", "sse4.2", "default")))
#endif
int sum(const int *items, int count) {
  int total = 0;
  for (int i = 0; i < count; i++) total += items[i];
  return total;
}

static Mix *volatile by_address = mix;
static int (*volatile sum_by_address)(const int *, int) = sum;

int main(void) {
  Large start = {{1, 2, 3, 4, 5}};
  Large once = mix(start, 1, 2, 3, 4, 5, 6, 7, 8, 9.0);
  Large twice = by_address(once, 8, 7, 6, 5, 4, 3, 2, 1, 100.0);
  int items[] = {1, 2, 3, 4};
  printf("%ld %ld %ld %d\n", once.items[4], twice.items[4], twice.items[0], by_address == mix);
  printf("%d %d\n", sum(items, 4), sum_by_address(items, 3));
}
