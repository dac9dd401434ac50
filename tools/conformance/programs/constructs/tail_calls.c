// An interpreter whose handlers end in tail calls. The argument says how many: try 100000000.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define TAIL __attribute__((musttail)) return

typedef struct {
  uint64_t sum, calls, spare;
} Outcome;
typedef struct Op Op;
typedef Outcome Handler(const Op *pc, uint64_t left, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                        uint64_t e, uint64_t f, uint64_t calls, double scale);
struct Op {
  Handler *run;
  int operand;
};

#define HANDLER(name)                                                                              \
  static Outcome name(const Op *pc, uint64_t left, uint64_t a, uint64_t b, uint64_t c, uint64_t d, \
                      uint64_t e, uint64_t f, uint64_t calls, double scale)

static void bump(uint64_t *value) { ++*value; }
static void (*volatile visit)(uint64_t *) = bump;

HANDLER(add) { TAIL pc[1].run(pc + 1, left, a + b + pc->operand, b, c, d, e, f, calls + 1, scale); }

HANDLER(rotate) { TAIL pc[1].run(pc + 1, left, f, a, b, c, d, e, calls + 1, -scale); }

// Its slot escapes, so no compiler would make this call a jump unasked.
HANDLER(escape) {
  uint64_t local = c;
  visit(&local);
  TAIL pc[1].run(pc + 1, left, a, b, local, d, e, f, calls + 1, scale);
}

HANDLER(loop) {
  if (left == 1) return (Outcome){a ^ b ^ c ^ d ^ e ^ f, calls + 1, scale < 0};
  pc -= pc->operand;
  TAIL pc->run(pc, left - 1, a, b, c, d, e, f, calls + 1, scale);
}

static const Op program[] = {{add, 3}, {rotate, 0}, {escape, 0}, {add, 5}, {loop, 4}};

int main(int argc, char **argv) {
  uint64_t calls = argc > 1 ? strtoull(argv[1], NULL, 10) : 1000000;
  Outcome outcome = program->run(program, calls / 5, 1, 2, 3, 4, 5, 6, 0, 0.5);
  printf("%llx after %llu calls, %d\n", (unsigned long long)outcome.sum,
         (unsigned long long)outcome.calls, (int)outcome.spare);
}
