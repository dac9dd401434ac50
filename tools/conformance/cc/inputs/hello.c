#include <stdio.h>

#ifndef GREETING
#define GREETING "hello"
#endif

static int twice(int x) { return 2 * x; }

int main(int argc, char **argv) {
  (void)argv;
  printf("%s %d\n", GREETING, twice(argc));
  return 0;
}
