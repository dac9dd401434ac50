/* The driver of a generated program. It runs each loop at each length and overlap of its arrays,
 * beside pages that fault, and prints a checksum for each. Given a loop's name, it runs only that,
 * and prints each trial. */
#ifndef TRIALS_H
#define TRIALS_H

#include "values.h"
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  ARRAYS = 4,
  /* The last array has one element, which may be in `global`. */
  SCALAR = 3,
  LONGEST = 70,
  /* How many steps apart two arrays are at most, when all lengths are tried. */
  NEAR = 5,
  /* The bytes on each side of an array that are checked for stray stores. */
  MARGIN = 32,
  /* A multiple of any size of page. */
  PAGE = 1 << 16,
};

struct array {
  /* Of an element. It is 0 if the loop does not use the array. */
  int size;
  int is_float, is_written;
  /* The loop takes n * halves / 2 steps of `stride` elements, and touches `spread` more at each. */
  int halves, stride, spread;
};

enum overlap { DISJOINT, BY_ELEMENTS, BY_BYTES };

struct loop {
  const char *name;
  u64 (*function)(void *a, void *b, void *c, void *s, i64 n, i64 k, int rows);
  enum overlap overlap;
  int rows;
  /* If not 0, the length that the function has as a constant. */
  int only_length;
  /* If not 0, the width of an index that starts near its maximum and wraps. */
  int index_bits;
  int uses_global;
  struct array arrays[ARRAYS];
};

/* An array's start, in memory that is open from `low` to `high`. */
struct place {
  u8 *start, *low, *high;
};

struct global {
  _Alignas(8) u8 before[4096];
  union {
    i8 i8;
    u8 u8;
    i16 i16;
    u16 u16;
    i32 i32;
    u32 u32;
    i64 i64;
    u64 u64;
    f32 f32;
    f64 f64;
  } cell;
  u8 after[4096];
} global;

static const struct loop *loop;
static struct place places[ARRAYS];
static u8 *pages[ARRAYS];
static u8 *ring;
static u64 checksum;
static int is_verbose;

static void report_fault(int signal) {
  (void)signal;
  const char text[] = " touched memory outside its arrays\n";
  (void)write(2, loop->name, strlen(loop->name));
  (void)write(2, text, sizeof text - 1);
  _exit(3);
}

static u8 *reserve(size_t size) {
  u8 *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    perror("mmap");
    exit(2);
  }
  return start;
}

static u8 *open_page(u8 *page) {
  if (mprotect(page, PAGE, PROT_READ | PROT_WRITE) != 0) {
    perror("mprotect");
    exit(2);
  }
  return page;
}

/* A wrapping index reaches a page into `ring`, and as far again as its range of elements. */
static void map_memory(void) {
  for (int i = 0; i < ARRAYS; i++) {
    pages[i] = open_page(reserve((size_t)3 * PAGE) + PAGE);
  }
  ring = open_page(reserve(((size_t)4 << 32) + PAGE));
  for (size_t size = 1; size <= 8; size *= 2) {
    open_page(ring + (size << 16));
    open_page(ring + (size < 8 ? size << 32 : 0));
  }
}

static long extent(int which, int n) {
  const struct array *array = &loop->arrays[which];
  long steps = n * array->halves / 2;
  return steps == 0 ? 0 : ((steps - 1) * array->stride + array->spread + 1) * array->size;
}

typedef void visitor(const struct array *array, u8 *start, size_t size);

static void refill(const struct array *array, u8 *start, size_t size) {
  memcpy(start, random_values(array->size, array->is_float), size);
}

static void add_to_checksum(const struct array *array, u8 *start, size_t size) {
  if (array->is_written) {
    checksum = mix_values(checksum, start, size, array->is_float ? array->size : 0);
  }
}

/* Visits all that the loop may touch of an array, and its margins. */
static void visit(int which, int n, visitor *action) {
  const struct array *array = &loop->arrays[which];
  struct place place = places[which];
  if (loop->index_bits != 0 && which != SCALAR) {
    long reach = (long)(n + 8) * array->size;
    long below = 72L * array->size;
    action(array, place.start - MARGIN, MARGIN + reach);
    action(array, place.start + ((long)array->size << loop->index_bits) - below, below + reach);
    return;
  }
  u8 *from = place.start - MARGIN;
  u8 *to = place.start + extent(which, n) + MARGIN;
  from = from < place.low ? place.low : from;
  action(array, from, (to > place.high ? place.high : to) - from);
}

static void visit_all(int n, visitor *action) {
  for (int which = 0; which < ARRAYS; which++) {
    if (loop->arrays[which].size != 0) {
      visit(which, n, action);
    }
  }
}

static void trial(int n) {
  visit_all(n, refill);
  u64 result = loop->function(places[0].start, places[1].start, places[2].start, places[3].start, n,
                              (i64)random_bits(), loop->rows);
  checksum = mix(checksum, result);
  visit_all(n, add_to_checksum);
}

/* Puts each array at the start or the end of a page of its own. */
static void place_apart(int n, int at_end) {
  for (int i = 0; i < ARRAYS; i++) {
    u8 *start = at_end ? pages[i] + PAGE - extent(i, n) : pages[i];
    places[i] = (struct place){start, pages[i], pages[i] + PAGE};
    if (loop->index_bits != 0 && i != SCALAR) {
      places[i] = (struct place){ring + (i + 1L) * PAGE / 4, ring, ring + PAGE};
    }
  }
  if (loop->uses_global) {
    u8 *all = (u8 *)&global;
    places[SCALAR] = (struct place){all + sizeof global.before, all, all + sizeof global};
  }
}

/* Moves `moved` to `distance` bytes from `anchor`. If they are in a page, both slide to one of its
 * ends, as far as keeps the anchor aligned. */
static void place_together(int anchor, int moved, long distance, int n) {
  int at_end = (int)(random_bits() & 1);
  place_apart(n, at_end);
  if (places[anchor].low == pages[anchor]) {
    long size = loop->overlap == BY_BYTES ? 1 : loop->arrays[anchor].size;
    long before = MAX(0, -distance);
    long after = MAX(extent(anchor, n), distance + extent(moved, n));
    long offset = at_end ? PAGE - after : before + size - 1;
    places[anchor].start = pages[anchor] + offset / size * size;
  }
  places[moved] = places[anchor];
  places[moved].start += distance;
}

static void try_apart(int n) {
  for (int turn = 0; turn < (loop->only_length ? 40 : 4); turn++) {
    place_apart(n, turn % 2);
    trial(n);
    if (is_verbose) {
      printf("n = %d, apart: %016" PRIx64 "\n", n, checksum);
    }
  }
}

static void try_distance(int anchor, int moved, long distance, int n) {
  place_together(anchor, moved, distance, n);
  trial(n);
  if (is_verbose) {
    printf("n = %d, %c = %c%+ld bytes: %016" PRIx64 "\n", n, "abcs"[moved], "abcs"[anchor],
           distance, checksum);
  }
}

static int length_or(int n) { return loop->only_length ? loop->only_length : n; }

static void try_overlaps(int anchor, int moved) {
  long step = loop->overlap == BY_BYTES ? 1 : loop->arrays[moved].size;
  for (int n = length_or(0); n <= length_or(LONGEST); n++) {
    for (long distance = -NEAR * step; distance <= NEAR * step; distance += step) {
      try_distance(anchor, moved, distance, n);
    }
  }
  long far = (long)LONGEST * MAX(loop->arrays[anchor].size, loop->arrays[moved].size);
  for (long distance = -far; distance <= far; distance += step) {
    try_distance(anchor, moved, distance, length_or(LONGEST));
    try_distance(anchor, moved, distance, length_or(64));
    try_distance(anchor, moved, distance, length_or(8 + (int)(random_bits() % 56)));
  }
}

/* A global stays where it is, and else the array of smaller elements moves. A wrapping index leaves
 * no room beside the scalar. */
static void try_pair(int first, int second) {
  const struct array *one = &loop->arrays[first];
  const struct array *other = &loop->arrays[second];
  int matters = one->size != 0 && other->size != 0 && (one->is_written || other->is_written);
  if (!matters || (second == SCALAR && loop->index_bits != 0)) {
    return;
  }
  if ((second == SCALAR && loop->uses_global) || other->size > one->size) {
    try_overlaps(second, first);
  } else {
    try_overlaps(first, second);
  }
}

static void try_loop(void) {
  checksum = 0;
  seed = 1;
  for (int n = length_or(0); n <= length_or(LONGEST); n++) {
    try_apart(n);
  }
  for (int first = 0; first < ARRAYS && loop->overlap != DISJOINT; first++) {
    for (int second = first + 1; second < ARRAYS; second++) {
      try_pair(first, second);
    }
  }
  printf("%s %016" PRIx64 "\n", loop->name, checksum);
  (void)fflush(stdout);
}

static inline int try_loops(const struct loop *const *loops, const char *only) {
  map_memory();
  invent_values();
  (void)signal(SIGSEGV, report_fault);
  is_verbose = only != NULL;
  for (; *loops != NULL; loops++) {
    loop = *loops;
    if (only == NULL || strcmp(only, loop->name) == 0) {
      try_loop();
    }
  }
  return 0;
}

#endif
