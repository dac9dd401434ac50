/* Atomic updates of 128 bits. */
#include <stdint.h>
#include <stdio.h>

#pragma clang diagnostic ignored "-Wsync-fetch-and-nand-semantics-changed"

typedef unsigned __int128 wide;

#ifdef __x86_64__
#define WITH_CAS __attribute__((target("cx16"), noinline))
#else
#define WITH_CAS __attribute__((noinline))
#endif

static wide cell;

static void show(wide x) { printf("%016lx%016lx\n", (uint64_t)(x >> 64), (uint64_t)x); }

WITH_CAS static void each(wide x) {
  show(__sync_fetch_and_add(&cell, x));
  show(__sync_fetch_and_sub(&cell, x >> 3));
  show(__sync_fetch_and_xor(&cell, x << 5));
  show(__sync_fetch_and_or(&cell, x >> 70));
  show(__sync_fetch_and_and(&cell, ~(x >> 9)));
  show(__sync_fetch_and_nand(&cell, x));
  show(__sync_val_compare_and_swap(&cell, x, 1));
  show(__sync_bool_compare_and_swap(&cell, cell, x + 1));
  show(__sync_lock_test_and_set(&cell, x * 3));
}

int main(void) {
  for (wide x = UINT64_MAX; x >> 120 == 0; x *= 0x10001) {
    each(x);
  }
  show(cell);
}
