/* The bytecode of random.c, and the generator of its programs. */
#ifndef RANDOM_H
#define RANDOM_H

#include "driver.h"

/* The order matters where a comment names a range: one of a range may replace another. */
#define OPCODES(X)                                                                                 \
  X(PUSH) X(CONST) X(LOAD) X(STORE) X(GLOBAL) X(SET_GLOBAL) X(MIX)                                 \
  /* On two integers, ADD to EQUAL. */                                                             \
  X(ADD) X(SUB) X(MUL) X(XOR) X(AND) X(SHIFT) X(ROTATE) X(DIVIDE) X(LESS) X(BELOW) X(EQUAL)        \
  /* On two floats, FADD to FMIN. */                                                               \
  X(FADD) X(FSUB) X(FMUL) X(FDIV) X(FMIN)                                                          \
  X(TO_FLOAT) X(TO_INTEGER) X(SINGLE) X(GET) X(SET) X(POINT) X(PEEK) X(POKE) X(COPY)               \
  X(SCALE) X(PROMOTE) X(OPERATOR) X(HELPER) X(RETUNE) X(REWRITE)                                   \
  X(JUMP) X(IF) X(UNLESS) X(LOOP) X(CALL) X(REENTER) X(RETURN)

#define AS_ENUMERATOR(name) name,
enum opcode { HALT, OPCODES(AS_ENUMERATOR) };

/* What POINT can point at. */
enum target { AT_VARIABLE, AT_OPERAND, AT_GLOBAL, AT_ARRAY, AT_SCALE, TARGETS };

enum {
  VARIABLES = 8,
  /* A frame has a counter for each level of loops, after its variables. */
  MAX_LOOPS = 3,
  GLOBALS = 8,
  CONSTANTS = 8,
  POINTERS = 3,
  OPERATORS = 3,
  HELPERS = 5,
  MAX_FUNCTIONS = 4,
  MAX_DEPTH = 6,
  /* Past this the generator only finishes what it has begun, which fits in the rest. */
  ENOUGH_CODE = 400,
  MAX_CODE = 2048,
};

struct instruction {
  uint8_t opcode, a, b;
  int32_t k;
};

/* The first instruction is HALT. */
struct program {
  struct instruction code[MAX_CODE];
  uint64_t constants[CONSTANTS];
  int length;
  int entry;
  int max_depth;
};

/* Each program uses only some of these, so that no one of them keeps every loop from being traced. */
enum feature {
  BRANCHES, CALLS, RECURSION, REENTRY, ARRAYS, ALIASES, COPIES, FLOATS, HELP, PROMOTION, REWRITES,
};

struct generator {
  struct program *program;
  uint64_t state;
  uint32_t features;
  int functions[MAX_FUNCTIONS];
  /* The one being written. It calls itself and those before it. */
  int function;
  int is_main;
  int loops;
};

static int below(struct generator *g, int limit) {
  return (int)(next_random(&g->state) % (uint32_t)limit);
}

static int has(const struct generator *g, enum feature feature) {
  return g->features >> feature & 1;
}

/* `a` is drawn from below `choices`, and `b` is any byte. Returns the instruction's index. */
static int emit(struct generator *g, int opcode, int choices, int32_t k) {
  uint8_t a = (uint8_t)below(g, choices);
  uint8_t b = (uint8_t)below(g, 256);
  if (g->program->length == MAX_CODE) {
    abort();
  }
  g->program->code[g->program->length] = (struct instruction){(uint8_t)opcode, a, b, k};
  return g->program->length++;
}

static void emit_on(struct generator *g, int opcode, int a, int32_t k) {
  g->program->code[emit(g, opcode, 1, k)].a = (uint8_t)a;
}

static void land(struct generator *g, int jump) {
  g->program->code[jump].k = g->program->length - jump - 1;
}

static int32_t offset_to(const struct generator *g, int target) {
  return target - g->program->length - 1;
}

/* How seldom an event happens: from every time to about once in a run. */
static int32_t period(struct generator *g) {
  static const int32_t PERIODS[] = {1, 3, 50, 700, 1500, 2500, 4000, 7000};
  return PERIODS[below(g, 8)];
}

static void leaf(struct generator *g) {
  switch (below(g, 8)) {
  case 0: emit(g, PUSH, 1, below(g, 40) - 8); break;
  case 1: emit(g, CONST, CONSTANTS, 0); break;
  case 2: emit(g, GLOBAL, GLOBALS, 0); break;
  case 3: emit(g, LOAD, VARIABLES + MAX_LOOPS, 0); break;
  case 4: emit_on(g, LOAD, VARIABLES + (g->loops > 0 ? g->loops - 1 : 0), 0); break;
  default: emit(g, LOAD, VARIABLES, 0); break;
  }
}

static void float_expression(struct generator *g, int depth) {
  if (depth == 0) {
    leaf(g);
    if (below(g, 4) != 0) {
      emit(g, TO_FLOAT, 1, 0);
    }
    return;
  }
  float_expression(g, depth - 1);
  float_expression(g, below(g, depth));
  emit(g, FADD + below(g, FMIN - FADD + 1), 1, 0);
  if (below(g, 6) == 0) {
    emit(g, SINGLE, 1, 0);
  }
}

/* Perhaps emits something that replaces the top of the stack. */
static void unary(struct generator *g) {
  int choice = below(g, 12);
  if (choice < 2 && has(g, ARRAYS)) {
    emit(g, GET, 1, 0);
  } else if (choice >= 2 && choice < 5 && has(g, ALIASES)) {
    emit(g, PEEK, POINTERS, 0);
  } else if (choice == 5 && has(g, PROMOTION)) {
    emit(g, SCALE, 1, 0);
  } else if (choice == 6 && has(g, PROMOTION)) {
    static const int32_t MASKS[] = {0, 1, 3, 1 << 9, -1};
    emit(g, PROMOTE, 1, MASKS[below(g, 5)]);
  } else if (choice == 7 && has(g, HELP)) {
    emit(g, HELPER, HELPERS, period(g));
  } else if ((choice == 8 || choice == 9) && has(g, CALLS) && g->function > 0) {
    int opcode = choice == 9 && has(g, REENTRY) ? REENTER : CALL;
    emit(g, opcode, 1, offset_to(g, g->functions[below(g, g->function)]));
  }
}

static void expression(struct generator *g, int depth) {
  int choice = below(g, 8);
  if (depth == 0 || choice == 0) {
    leaf(g);
  } else if (choice == 1 && has(g, FLOATS)) {
    float_expression(g, depth);
    if (below(g, 2) == 0) {
      emit(g, TO_INTEGER, 1, 0);
    }
  } else {
    expression(g, depth - 1);
    expression(g, below(g, depth));
    if (choice == 2 && has(g, PROMOTION)) {
      emit(g, OPERATOR, OPERATORS, 0);
    } else {
      /* Mostly those that lose no bits, or all values would soon be 0 or 1. */
      emit(g, ADD + below(g, choice < 6 ? XOR - ADD + 1 : EQUAL - ADD + 1), 1, 0);
    }
  }
  if (below(g, 2) == 0) {
    unary(g);
  }
}

static void block(struct generator *g, int depth);

/* The condition holds half of the time, or seldom. */
static void branch(struct generator *g, int depth) {
  static const int32_t MASKS[] = {1, 4, 7, 63, 1023};
  expression(g, 1);
  emit(g, PUSH, 1, MASKS[below(g, 5)]);
  emit(g, AND, 1, 0);
  int skip = emit(g, IF + below(g, 2), 1, 0);
  block(g, depth - 1);
  if (below(g, 2) == 0) {
    int over = emit(g, JUMP, 1, 0);
    land(g, skip);
    block(g, depth - 1);
    skip = over;
  }
  land(g, skip);
}

static void loop(struct generator *g, int depth) {
  static const int32_t TRIPS[] = {1, 2, 3, 5, 12, 40, 300, 1500};
  int counter = VARIABLES + g->loops++;
  emit(g, PUSH, 1, TRIPS[below(g, g->is_main ? 8 : 4)]);
  emit_on(g, STORE, counter, 0);
  int top = g->program->length;
  block(g, depth - 1);
  int leave = 0;
  if (has(g, BRANCHES) && below(g, 4) == 0) {
    expression(g, 1);
    leave = emit(g, UNLESS, 1, 0);
  }
  emit_on(g, LOOP, counter, offset_to(g, top));
  if (leave != 0) {
    land(g, leave);
  }
  g->loops--;
}

/* Emits a statement that pops no operand, or returns 0. */
static int event(struct generator *g) {
  int choice = below(g, 16);
  if (choice == 0 && has(g, ALIASES)) {
    emit(g, POINT, POINTERS, below(g, TARGETS));
  } else if (choice == 1 && has(g, COPIES)) {
    emit(g, COPY, POINTERS, below(g, 3));
  } else if (choice == 2 && has(g, PROMOTION)) {
    emit(g, RETUNE, OPERATORS, period(g));
  } else if (choice == 3 && has(g, REWRITES)) {
    emit(g, REWRITE, 1, period(g));
  } else {
    return 0;
  }
  return 1;
}

static void assignment(struct generator *g) {
  expression(g, 1 + below(g, 2));
  int choice = below(g, 10);
  if (choice < 2 && has(g, ARRAYS)) {
    expression(g, 0);
    emit(g, SET, 1, 0);
  } else if (choice >= 2 && choice < 5 && has(g, ALIASES)) {
    expression(g, 0);
    emit(g, POKE, POINTERS, 0);
  } else if (choice == 5) {
    emit(g, SET_GLOBAL, GLOBALS, 0);
  } else if (choice == 6) {
    emit(g, MIX, 1, 0);
  } else {
    emit(g, STORE, VARIABLES, 0);
  }
}

static void block(struct generator *g, int depth) {
  for (int count = 1 + below(g, 4); count > 0 && g->program->length < ENOUGH_CODE; count--) {
    int choice = depth > 0 ? below(g, 6) : 5;
    if (choice == 0 && g->loops < MAX_LOOPS) {
      loop(g, depth);
    } else if (choice == 1 && has(g, BRANCHES)) {
      branch(g, depth);
    } else if (!event(g)) {
      assignment(g);
    }
  }
}

/* if (v0 & 3) v = self((v0 & 3) - 1) */
static void recursion(struct generator *g) {
  int skip = 0;
  for (int is_argument = 0; is_argument < 2; is_argument++) {
    emit_on(g, LOAD, 0, 0);
    emit(g, PUSH, 1, 3);
    emit(g, AND, 1, 0);
    skip = is_argument ? skip : emit(g, UNLESS, 1, 0);
  }
  emit(g, PUSH, 1, 1);
  emit(g, SUB, 1, 0);
  emit(g, CALL, 1, offset_to(g, g->functions[g->function]));
  emit(g, STORE, VARIABLES, 0);
  land(g, skip);
}

static void function(struct generator *g) {
  g->functions[g->function] = g->program->length;
  for (int calls = has(g, RECURSION) ? below(g, 3) : 0; calls > 0; calls--) {
    recursion(g);
  }
  block(g, below(g, 2));
  expression(g, 1);
  emit(g, RETURN, 1, 0);
}

/* An endless loop, which the machine's fuel ends. Its values reach the checksum in each iteration. */
static void main_function(struct generator *g) {
  g->is_main = 1;
  g->program->entry = g->program->length;
  block(g, 1);
  loop(g, 1 + below(g, 3));
  for (int variable = 0; variable < VARIABLES; variable++) {
    emit_on(g, LOAD, variable, 0);
    emit(g, MIX, 1, 0);
  }
  emit(g, JUMP, 1, offset_to(g, g->program->entry));
}

static void generate(struct program *program, uint64_t seed) {
  struct generator g = {.program = program, .state = seed * UINT64_C(0x9e3779b97f4a7c15)};
  g.features = next_random(&g.state);
  g.features |= seed % 3 == 0 ? next_random(&g.state) : 0;
  program->length = 0;
  program->max_depth = 2 + below(&g, MAX_DEPTH - 1);
  for (int i = 0; i < CONSTANTS; i++) {
    int shift = below(&g, 64);
    program->constants[i] = g.state >> shift;
  }
  emit(&g, HALT, 1, 0);
  for (int count = has(&g, CALLS) ? 1 + below(&g, MAX_FUNCTIONS) : 0; g.function < count;
       g.function++) {
    function(&g);
  }
  main_function(&g);
}

#endif
