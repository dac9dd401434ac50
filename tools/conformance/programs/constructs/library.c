// Library functions that the program defines itself, errno, and a convention that stays inside it.

#include <errno.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>

struct page {
  long words[40];
};

static int moves;

// A compiler calls no memmove for the copy of a struct, so only the program's own calls count.
__attribute__((no_builtin, noinline)) void *memmove(void *to, const void *from, size_t size) {
  char *target = to;
  const char *source = from;
  moves++;
  for (size_t i = 0; i < size; i++) {
    size_t at = target < source ? i : size - 1 - i;
    target[at] = source[at];
  }
  return to;
}

static void *(*volatile move)(void *, const void *, size_t) = memmove;

__attribute__((noinline)) static long last_word(struct page page) { return page.words[39]; }

__attribute__((noinline)) static void assign(struct page *to, const volatile struct page *from) { *to = *from; }

__attribute__((preserve_most, noinline)) static void count(int *counter) { ++*counter; }

static void (*volatile counter)(int *) __attribute__((preserve_most)) = count;

int main(void) {
  struct page first = {{[0] = 1, [39] = 2}};
  struct page second;
  assign(&second, &first);
  move(&second.words[1], &second.words[0], sizeof(long));
  counter(&moves);
  long word = last_word(second);
  printf("%ld %ld after %d\n", second.words[1], word, moves);

  volatile double negative = -4;
  errno = 0;
  double root = sqrt(-negative);
  printf("%g %d\n", root, errno);
  root = sqrt(negative);
  printf("%d %d\n", isnan(root) != 0, errno == EDOM);
}
