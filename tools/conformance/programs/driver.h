/* What the drivers and kernels share: their one argument, and repeatable random numbers. */
#ifndef DRIVER_H
#define DRIVER_H

#include <inttypes.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* The size of the workload, which comes at run time so that no compiler can fold the work away. */
static inline long size_argument(int argc, char **argv) {
  char *end = NULL;
  long size = argc > 1 ? strtol(argv[1], &end, 10) : 0;
  if (size <= 0 || *end != '\0') {
    (void)fputs("the first argument is the workload's size, a positive number\n", stderr);
    exit(2);
  }
  return size;
}

static inline void *allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (memory == NULL) {
    (void)fputs("out of memory\n", stderr);
    exit(2);
  }
  return memory;
}

/* A linear congruential generator. Only its high bits are any good. */
static inline uint32_t next_random(uint64_t *state) {
  *state = *state * UINT64_C(6364136223846793005) + 1;
  return (uint32_t)(*state >> 32);
}

#endif
