/* Initial values, aliases, weak symbols, constructors and destructors. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

struct node {
  struct node *next;
  const char *name;
  union { short small; double large; } value;
  unsigned flag : 1, level : 9;
};

struct node ring[3] = {{&ring[1], &"first"[2], {7}, 1, 300}, [2] = {ring, "last", {.large = 2.5}, 0, 0}};
struct { int count; short cells[]; } flexible = {3, {4, 5, 6}};
uintptr_t as_number = (uintptr_t)&ring[2].value;
int *literal = (int[]){1, 2, 3} + 1;
int (*print)(const char *) = puts;
const wchar_t wide[] = L"größe";
_Alignas(256) char sparse[1000] = {[500] = 5};
__attribute__((used, section("numbers"))) static int kept = 8;
__attribute__((common)) int tentative;
int größe __asm__("a name") = 9;

int target(int n) { return n + 1; }
int other_name(int) __attribute__((alias("target")));
int weak_name(int) __attribute__((weak, alias("target")));
extern struct node same_ring[3] __attribute__((alias("ring")));
__attribute__((weak)) int fallback(void) { return 4; }
__attribute__((weak)) extern int missing(void), missing_number;

__attribute__((constructor(200))) static void second(void) { puts("second"); }
__attribute__((constructor(101))) static void first(void) { puts("first"); }
__attribute__((destructor(101))) static void last(void) { puts("last"); }
__attribute__((destructor)) static void late(void) { puts("late"); }
static void at_exit(void) { puts("at exit"); }

__attribute__((constructor)) static void with_arguments(int count, char **arguments) {
  printf("%d\n", count > 0 && arguments[count] == NULL);
}

int level = 1;
extern int weak_level __attribute__((weak, alias("level")));
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses these names.
extern int __start_numbers[], __stop_numbers[];
__attribute__((aligned(512))) static int aligned(void) { return 0; }

int main(void) {
  level = 2;
  weak_level = 3;
  int (*volatile function)(void) = aligned;
  uintptr_t size = (uintptr_t)__stop_numbers - (uintptr_t)__start_numbers;
  printf("%d %d %d %d\n", level, __start_numbers[0], (int)size, (int)((uintptr_t)function % 512));
  print(ring[0].name);
  printf("%d %g %d\n", ring[0].value.small, *(double *)as_number, same_ring[2].next->level);
  printf("%d %d %zu %d %d\n", flexible.cells[2], literal[1], wcslen(wide), sparse[500], größe);
  printf("%d %d %d %d\n", other_name(1), weak_name(2), fallback(), tentative);
  printf("%d %d\n", missing ? missing() : -1, &missing_number == NULL);
  int (*volatile alias)(int) = other_name;
  printf("%d\n", alias == target);
  return atexit(at_exit);
}
