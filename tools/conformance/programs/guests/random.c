/* random FUEL FIRST END: runs a random guest program for each seed from FIRST up to but not
 * including END, and prints its checksum. A jump backwards or a call burns one unit of fuel.
 *
 * Guests reach their own variables and operands through pointers, and rewrite their own code. Any
 * bits are a valid value, and no address becomes one, so every run is defined and repeatable. */
#include <string.h>

#include "irtool.h"
#include "random.h"

enum {
  FRAME = VARIABLES + MAX_LOOPS,
  /* A frame's operands take less than 16 words, and a pointer reaches three more. */
  STACK_SIZE = (MAX_DEPTH + 2) * (FRAME + 16),
  ARRAY_SIZE = 16,
};

/* As much as a pointer reaches. */
struct record {
  unsigned char bytes[24];
};

struct registers {
  const struct instruction *pc;
  uint64_t *variables;
  uint64_t *sp;
};

typedef uint64_t binary_operator(uint64_t, uint64_t);

struct machine {
  struct program *program;
  int is_frozen;
  int uses_table;
  long fuel;
  uint64_t checksum;
  uint64_t random;
  uint32_t events;
  /* What a helper sees. With `uses_table`, the interpreter works on these all the time. */
  struct registers saved;
  int depth;
  struct registers calls[MAX_DEPTH];
  unsigned char *pointers[POINTERS];
  binary_operator *operators[OPERATORS];
  /* The first is promoted. */
  uint64_t scales[3];
  uint64_t globals[GLOBALS];
  uint64_t array[ARRAY_SIZE];
  uint64_t stack[STACK_SIZE];
};

static void run(struct machine *m);

static void mix(struct machine *m, uint64_t value) {
  m->checksum = ((m->checksum << 7 | m->checksum >> 57) ^ value) * UINT64_C(0x100000001b3);
}

static int is_due(struct machine *m, int32_t period) { return ++m->events % (uint32_t)period == 0; }

static double as_float(uint64_t bits) {
  double real;
  memcpy(&real, &bits, sizeof real);
  return real;
}

/* The bits of a NaN are not specified, so none is kept. */
static uint64_t as_bits(double real) {
  uint64_t bits;
  memcpy(&bits, &real, sizeof bits);
  return real == real ? bits : 1;
}

/* Changes an instruction to another with the same effect on the stack's height. */
static void mutate(struct instruction *i, uint32_t random) {
  if (i->opcode >= ADD && i->opcode <= EQUAL) {
    i->opcode = (uint8_t)(ADD + random % (EQUAL - ADD + 1));
  } else if (i->opcode >= FADD && i->opcode <= FMIN) {
    i->opcode = (uint8_t)(FADD + random % (FMIN - FADD + 1));
  } else if (i->opcode == IF || i->opcode == UNLESS) {
    i->opcode = i->opcode == IF ? UNLESS : IF;
  } else if (i->opcode == PUSH) {
    i->k = (int32_t)(1 + random % 50);
  } else if (i->opcode == LOAD || i->opcode == GLOBAL || i->opcode == CONST) {
    *i = (struct instruction){random & 8 ? LOAD : CONST, random % 8, 0, 0};
  } else {
    i->b = (uint8_t)random;
  }
}

/* Rewrites the code around `pc` or a constant, and thaws either only that or all. Now and then all
 * stays thawed until the next time. */
static inline void rewrite(struct machine *m, const struct instruction *pc) {
  struct program *program = m->program;
  uint32_t how = next_random(&m->random);
  long index = pc - program->code + (long)(how % 16) - 10;
  index = index < 1 ? 1 : index > program->length - 3 ? program->length - 3 : index;
  uint64_t *constant = how >> 4 & 3 ? NULL : &program->constants[(how >> 8) % CONSTANTS];
  int is_whole = !m->is_frozen || how >> 6 & 1;
  void *start = is_whole ? (void *)program : constant ? (void *)constant : &program->code[index];
  size_t size = is_whole ? sizeof *program : constant ? sizeof *constant : 3 * sizeof *pc;
  if (m->is_frozen) {
    irtool_thaw(start, size);
  }
  if (constant != NULL) {
    *constant += how;
  }
  for (int i = 0; i < 3 && constant == NULL; i++) {
    mutate(&program->code[index + i], next_random(&m->random));
  }
  m->is_frozen = !is_whole || (how >> 12) % 4 != 0;
  if (m->is_frozen) {
    irtool_freeze(start, size);
  }
}

/* Helpers find their operand, and all else, through the machine. */

#define HELPER_FUNCTION(name) __attribute__((noinline)) static void name(struct machine *m, int32_t k)

HELPER_FUNCTION(sum_variables) {
  for (int i = 0; i < VARIABLES; i++) {
    m->saved.sp[-1] += m->saved.variables[i] ^ (uint64_t)k;
  }
}

HELPER_FUNCTION(swap_with_variable) {
  uint64_t *variable = &m->saved.variables[(m->saved.sp[-1] + (uint64_t)k) % VARIABLES];
  uint64_t old = *variable;
  *variable = m->saved.sp[-1];
  m->saved.sp[-1] = old;
}

/* The C library is code that no tracer can look into. */
HELPER_FUNCTION(print_into_globals) {
  unsigned operand = (unsigned)m->saved.sp[-1];
  m->saved.sp[-1] += (uint64_t)snprintf((char *)&m->globals[k % 4], 12, "%x", operand);
}

HELPER_FUNCTION(exchange_pointers) {
  unsigned char *first = m->pointers[0];
  m->pointers[0] = m->pointers[1 + k % 2];
  m->pointers[1 + k % 2] = first;
}

HELPER_FUNCTION(rewrite_caller) {
  if (is_due(m, k)) {
    rewrite(m, m->saved.pc);
  }
}

static void (*const HELPER_TABLE[HELPERS])(struct machine *, int32_t) = {
    sum_variables, swap_with_variable, print_into_globals, exchange_pointers, rewrite_caller};

static uint64_t average(uint64_t x, uint64_t y) { return (x >> 1) + (y >> 1); }
static uint64_t maximum(uint64_t x, uint64_t y) { return x > y ? x : y; }
static uint64_t scramble(uint64_t x, uint64_t y) { return (x ^ x >> 29) * 0x2545f491 + y; }

static binary_operator *const OPERATOR_TABLE[OPERATORS] = {average, maximum, scramble};

/* The handlers. `r->pc` is already past the instruction `i`. */

#define HANDLER(name)                                                                              \
  __attribute__((always_inline)) static inline void do_##name(                                     \
      __attribute__((unused)) struct machine *m, __attribute__((unused)) struct registers *r,      \
      __attribute__((unused)) const struct instruction *i)
#define TOP (r->sp[-1])
#define ON_TWO(name, type, read, result)                                                           \
  HANDLER(name) {                                                                                  \
    type y = read(*--r->sp);                                                                       \
    type x = read(TOP);                                                                            \
    TOP = (result);                                                                                \
  }
#define ON_INTEGERS(name, result) ON_TWO(name, uint64_t, (uint64_t), result)
#define ON_FLOATS(name, result) ON_TWO(name, double, as_float, as_bits(result))

ON_INTEGERS(ADD, x + y)
ON_INTEGERS(SUB, x - y)
ON_INTEGERS(MUL, x * (y | 1))
ON_INTEGERS(XOR, x ^ y)
ON_INTEGERS(AND, x & y)
ON_INTEGERS(SHIFT, (uint64_t)((int64_t)x >> (y & 31)))
ON_INTEGERS(ROTATE, x << (y & 63) | x >> (-y & 63))
ON_INTEGERS(DIVIDE, y == 0 ? x : x / y + x % y)
ON_INTEGERS(LESS, (int32_t)x < (int32_t)y)
ON_INTEGERS(BELOW, x < y)
ON_INTEGERS(EQUAL, (uint8_t)x == (uint8_t)y)
ON_INTEGERS(OPERATOR, ((binary_operator *)irtool_promote((uintptr_t)m->operators[i->a]))(x, y))
ON_FLOATS(FADD, x + y)
ON_FLOATS(FSUB, x - y)
ON_FLOATS(FMUL, x * y)
ON_FLOATS(FDIV, y == 0 ? x : x / y)
ON_FLOATS(FMIN, x < y ? x : y)

HANDLER(PUSH) { *r->sp++ = (uint64_t)i->k; }
HANDLER(LOAD) { *r->sp++ = r->variables[i->a]; }
HANDLER(STORE) { r->variables[i->a] = *--r->sp; }
HANDLER(GLOBAL) { *r->sp++ = m->globals[i->a]; }
HANDLER(SET_GLOBAL) { m->globals[i->a] = *--r->sp; }
HANDLER(MIX) { mix(m, *--r->sp); }
HANDLER(TO_FLOAT) { TOP = as_bits((int32_t)TOP / 8.0); }
HANDLER(GET) { TOP = m->array[TOP % ARRAY_SIZE]; }
HANDLER(SCALE) { TOP = TOP * (irtool_promote(m->scales[0]) | 1) + 1; }
HANDLER(PROMOTE) { TOP += irtool_promote(TOP & (uint64_t)i->k) * 3; }

HANDLER(CONST) {
  const struct program *program = (const struct program *)irtool_promote((uintptr_t)m->program);
  *r->sp++ = program->constants[i->a];
}

HANDLER(TO_INTEGER) {
  double x = as_float(TOP);
  TOP = x > -1e18 && x < 1e18 ? (uint64_t)(int64_t)x : TOP;
}

HANDLER(SINGLE) {
  double x = as_float(TOP);
  TOP = x > -1e38 && x < 1e38 ? as_bits((float)x) : TOP;
}

HANDLER(SET) {
  r->sp -= 2;
  m->array[r->sp[1] % ARRAY_SIZE] = r->sp[0];
}

/* A pointer may outlive the frame that it points into, and then hits those of later calls. */
HANDLER(POINT) {
  unsigned char **pointer = &m->pointers[i->a];
  switch ((enum target)i->k) {
  case AT_VARIABLE: *pointer = (unsigned char *)&r->variables[i->b % (VARIABLES - 2)]; break;
  case AT_OPERAND: *pointer = (unsigned char *)r->sp; break;
  case AT_GLOBAL: *pointer = (unsigned char *)m->globals + i->b % (8 * GLOBALS - 23); break;
  case AT_ARRAY: *pointer = (unsigned char *)&m->array[r->variables[0] % (ARRAY_SIZE - 2)]; break;
  default: *pointer = (unsigned char *)m->scales; break;
  }
}

/* The offset is in the instruction or on the stack, and need not be aligned. */
static inline unsigned char *address(struct machine *m, const struct instruction *i, uint64_t top) {
  return m->pointers[i->a] + (i->b & 8 ? top % 16 : i->b & 16 ? i->b >> 5 : i->b >> 7 << 3);
}

#define PEEK_AS(type)                                                                              \
  {                                                                                                \
    type narrow;                                                                                   \
    memcpy(&narrow, at, sizeof narrow);                                                            \
    TOP = (uint64_t)narrow;                                                                        \
    break;                                                                                         \
  }

HANDLER(PEEK) {
  const unsigned char *at = address(m, i, TOP);
  switch (i->b & 7) {
  case 0: PEEK_AS(uint8_t)
  case 1: PEEK_AS(int8_t)
  case 2: PEEK_AS(uint16_t)
  case 3: PEEK_AS(int16_t)
  case 4: PEEK_AS(uint32_t)
  case 5: PEEK_AS(int32_t)
  default: PEEK_AS(uint64_t)
  }
}

HANDLER(POKE) {
  r->sp -= 2;
  uint64_t value = r->sp[0];
  unsigned char *at = address(m, i, r->sp[1]);
  switch (i->b & 7) {
  case 0: *at = (uint8_t)value; break;
  case 1: memcpy(at, &(uint16_t){(uint16_t)value}, 2); break;
  case 2: memcpy(at, &(uint32_t){(uint32_t)value}, 4); break;
  case 3: memcpy(at, &(float){(float)(int16_t)value}, 4); break;
  case 4: memcpy(at, &(double){(double)(int32_t)value}, 8); break;
  default: memcpy(at, &value, 8); break;
  }
}

/* The two places may overlap. */
HANDLER(COPY) {
  unsigned char *to = m->pointers[i->a];
  const unsigned char *from = m->pointers[i->b % POINTERS];
  if (i->k == 0) {
    struct record record = *(const struct record *)from;
    *(struct record *)to = record;
  } else if (i->k == 1) {
    memmove(to + 4, from, 16);
  } else {
    memmove(to, from, r->variables[1] % sizeof(struct record));
  }
}

HANDLER(HELPER) {
  m->saved = *r;
  HELPER_TABLE[i->a](m, i->k);
}

HANDLER(RETUNE) {
  if (is_due(m, i->k)) {
    m->scales[0] += 2;
    m->operators[i->a] = OPERATOR_TABLE[next_random(&m->random) % OPERATORS];
  }
}

HANDLER(REWRITE) {
  if (is_due(m, i->k)) {
    rewrite(m, r->pc);
  }
}

HANDLER(JUMP) {
  r->pc += i->k;
  if (i->k < 0 && --m->fuel <= 0) {
    r->pc = m->program->code;
  }
}

HANDLER(IF) {
  if (*--r->sp != 0) {
    r->pc += i->k;
  }
}

/* Without a branch, so that the pc is computed from data. */
HANDLER(UNLESS) { r->pc += i->k & -(int32_t)(*--r->sp == 0); }

HANDLER(LOOP) {
  r->variables[i->a] = (r->variables[i->a] - 1) % 2048;
  if (r->variables[i->a] != 0) {
    do_JUMP(m, r, i);
  }
}

/* The operand becomes the first variable, and the others hold what the stack held. A call that
 * would go too deep returns its operand. */
HANDLER(CALL) {
  if (m->depth < m->program->max_depth) {
    m->calls[m->depth++] = *r;
    r->variables = r->sp - 1;
    r->sp = r->variables + FRAME;
    do_JUMP(m, r, i);
  }
}

HANDLER(RETURN) {
  uint64_t result = TOP;
  *r = m->calls[--m->depth];
  TOP = result;
}

/* A call through C, in a dispatch loop of its own, which the callee leaves by returning to HALT. */
HANDLER(REENTER) {
  struct registers caller = *r;
  int depth = m->depth;
  if (depth < m->program->max_depth) {
    m->calls[m->depth++] = (struct registers){m->program->code, r->variables, r->sp};
    m->saved = (struct registers){r->pc + i->k, r->sp - 1, r->sp - 1 + FRAME};
    m->fuel--;
    run(m);
    m->depth = depth;
    *r = caller;
  }
}

/* A switch, with the registers in local variables and an address as the position. */
static void run_switch(struct machine *m) {
  struct registers r = m->saved;
  for (;;) {
    irtool_position((uintptr_t)r.pc);
    const struct instruction *i = r.pc++;
    switch ((enum opcode)i->opcode) {
#define AS_CASE(name) case name: do_##name(m, &r, i); break;
      OPCODES(AS_CASE)
    case HALT: return;
    }
  }
}

/* A table of handlers, with the registers in memory and an index as the position. */
static void run_table(struct machine *m) {
#define AS_ENTRY(name) do_##name,
  static void (*const HANDLERS[])(struct machine *, struct registers *,
                                  const struct instruction *) = {NULL, OPCODES(AS_ENTRY)};
  for (;;) {
    irtool_position((uintptr_t)(m->saved.pc - m->program->code));
    const struct instruction *i = (const struct instruction *)irtool_promote((uintptr_t)m->saved.pc);
    if (i->opcode == HALT) {
      return;
    }
    m->saved.pc = i + 1;
    HANDLERS[i->opcode](m, &m->saved, i);
  }
}

static void run(struct machine *m) { (m->uses_table ? run_table : run_switch)(m); }

static void reset(struct machine *m, struct program *program, uint64_t seed, long fuel) {
  *m = (struct machine){.program = program, .is_frozen = 1, .fuel = fuel, .random = seed};
  m->uses_table = seed % 4 == 1;
  m->saved = (struct registers){program->code + program->entry, m->stack, m->stack + FRAME};
  m->pointers[0] = (unsigned char *)&m->stack[seed % 5];
  m->pointers[1] = (unsigned char *)&m->stack[seed % 2 ? FRAME : 2];
  m->pointers[2] = (unsigned char *)m->globals;
  memcpy(m->operators, OPERATOR_TABLE, sizeof m->operators);
  for (int i = 0; i < VARIABLES; i++) {
    m->stack[i] = next_random(&m->random);
    m->globals[i] = m->random;
  }
}

static void mix_all(struct machine *m, const uint64_t *values, int count) {
  for (int i = 0; i < count; i++) {
    mix(m, values[i]);
  }
}

int main(int argc, char **argv) {
  long fuel = size_argument(argc, argv);
  if (argc != 4) {
    (void)fputs("usage: random FUEL FIRST END\n", stderr);
    return 2;
  }
  /* Each program takes the place of the one before, whose traces must not outlive it. */
  struct program *program = allocate(1, sizeof *program);
  struct machine *m = allocate(1, sizeof *m);
  uint64_t end = strtoull(argv[3], NULL, 10);
  for (uint64_t seed = strtoull(argv[2], NULL, 10); seed < end; seed++) {
    generate(program, seed);
    irtool_freeze(program, sizeof *program);
    reset(m, program, seed, fuel);
    run(m);
    if (m->is_frozen) {
      irtool_thaw(program, sizeof *program);
    }
    mix_all(m, m->scales, 3);
    mix_all(m, m->globals, GLOBALS);
    mix_all(m, m->array, ARRAY_SIZE);
    mix_all(m, m->stack, STACK_SIZE);
    printf("seed %" PRIu64 ": %016" PRIx64 "\n", seed, m->checksum);
  }
  free(m);
  free(program);
  return 0;
}
