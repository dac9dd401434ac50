/* Unusual control flow, the stack, and atomics. */
#include <alloca.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static int computed(const unsigned char *code) {
  static const void *const targets[] = {&&add, &&twice, &&end};
  int total = 0;
  goto *targets[*code++];
add:
  total += 3;
  goto *targets[*code++];
twice:
  total *= 2;
  goto *targets[*code++];
end:
  return total;
}

/* The idiom that keeps a table of labels free of relocations. */
static int relative(int n) {
  static const int distances[] = {0, &&one - &&zero, &&two - &&zero};
  goto *(&&zero + distances[n]);
zero:
  return 10;
one:
  return 11;
two:
  return 12;
}

__attribute__((noinline)) const char *name(int n) {
  switch (n) {
  case 0: return "zero";
  case 1: return "one";
  case 2: return "two";
  case 3: return "three";
  case 4: return "four";
  default: return "many";
  }
}

static long stack(int n) {
  long total = 0;
  for (int round = 0; round < 3000; round++) {
    char cells[n * 8192 + round];
    memset(cells, round, sizeof cells);
    __asm__ volatile("" : : "r"(cells) : "memory");
    total += cells[round];
  }
  char *text = alloca((size_t)n + 8);
  __asm__("" : "+r"(total));
  return total + sprintf(text, "%d", n);
}

static jmp_buf escape;

static void dive(int depth) {
  if (depth == 0) {
    longjmp(escape, 1);
  }
  dive(depth - 1);
  puts("not reached");
}

static int jumps(int n) {
  volatile int rounds = 0;
  if (setjmp(escape) != 0) {
    rounds++;
  }
  if (rounds < 3) {
    dive(n + 5);
  }
  return rounds + n;
}

static void atomics(int n) {
  static _Atomic long count;
  static _Atomic double real;
  static atomic_flag flag = ATOMIC_FLAG_INIT;
  static signed char small = 12;
  long expected = n;
  atomic_fetch_add(&count, n);
  int swapped = atomic_compare_exchange_strong(&count, &expected, 40);
  count *= 3, real += 1.5;
  atomic_thread_fence(memory_order_seq_cst);
  atomic_signal_fence(memory_order_seq_cst);
  __atomic_fetch_nand(&small, 6, __ATOMIC_RELAXED);
  int old = __atomic_fetch_max(&small, 3, __ATOMIC_ACQ_REL);
  int first = atomic_flag_test_and_set(&flag), second = atomic_flag_test_and_set(&flag);
  printf("%d %ld %g %d %d %d %d\n", swapped, atomic_exchange(&count, 0), real, old, small, first, second);
}

int main(int argc, char **argv) {
  (void)argv;
  const unsigned char code[] = {0, (unsigned char)argc, 0, 1, 2};
  printf("%d %d %d %s\n", computed(code), relative(argc), relative(argc + 1), name(argc + 2));
  printf("%ld %d\n", stack(argc), jumps(argc));
  atomics(argc);
  return 0;
}
