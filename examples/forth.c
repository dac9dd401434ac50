/* forth FILE: a small Forth, which irtool's hints turn into a JIT. docs/meta-tracing.md explains them.
 *
 * Each word becomes one instruction. Outside a definition, a line runs as soon as it has been read. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "irtool.h"

enum opcode {
  ADD, SUB, MUL, DIV, MOD, AND, LESS, EQUAL, DUP, DROP, SWAP, OVER, FETCH, STORE, PRINT, RETURN,
  /* These have an operand, and no name. */
  PUSH, JUMP, UNLESS, CALL,
};

static const char *const NAMES[] = {"+",   "-",    "*",    "/",    "mod", "and", "<", "=",
                                    "dup", "drop", "swap", "over", "@",   "!",   ".", "exit"};

enum { MAX_CODE = 4096, MAX_WORDS = 256, MAX_DEPTH = 256, CELLS = 65536 };

struct instruction {
  enum opcode opcode;
  int32_t operand;
};

static struct instruction code[MAX_CODE];
static int64_t cells[CELLS];
static int line_number;

static _Noreturn void fail(const char *message, const char *word) {
  (void)fprintf(stderr, "line %d: error: %s%s\n", line_number, message, word);
  exit(1);
}

static void check(int holds, const char *message) {
  if (!holds) {
    fail(message, "");
  }
}

/* The interpreter. */

static int64_t *cell(int64_t address) {
  check(address >= 0 && address < CELLS, "no such cell");
  return &cells[address];
}

/* A program's divisors are mostly fixed, and it is much quicker to divide by a constant. */
static int64_t divisor(int64_t value) {
  int64_t known = (int64_t)irtool_promote((uintptr_t)value);
  check(known > 0, "a divisor must be positive");
  return known;
}

#define POP() (check(top > stack, "the stack is empty"), *--top)
#define PUSH(value) (check(top < stack + MAX_DEPTH, "the stack is full"), *top++ = (int64_t)(value))
#define BINARY(result) (y = POP(), x = POP(), PUSH(result))

static void run(const struct instruction *pc) {
  int64_t stack[MAX_DEPTH] = {0};
  int64_t *top = stack;
  const struct instruction *callers[MAX_DEPTH];
  const struct instruction **caller = callers;
  for (;;) {
    irtool_position((uintptr_t)pc);
    struct instruction next = *pc++;
    int64_t x = 0;
    int64_t y = 0;
    switch (next.opcode) {
    case ADD: BINARY((uint64_t)x + (uint64_t)y); break;
    case SUB: BINARY((uint64_t)x - (uint64_t)y); break;
    case MUL: BINARY((uint64_t)x * (uint64_t)y); break;
    case DIV: BINARY(x / divisor(y)); break;
    case MOD: BINARY(x % divisor(y)); break;
    case AND: BINARY(x & y); break;
    case LESS: BINARY(x < y); break;
    case EQUAL: BINARY(x == y); break;
    case DUP: x = POP(), PUSH(x), PUSH(x); break;
    case DROP: (void)POP(); break;
    case SWAP: y = POP(), x = POP(), PUSH(y), PUSH(x); break;
    case OVER: y = POP(), x = POP(), PUSH(x), PUSH(y), PUSH(x); break;
    case FETCH: x = POP(), PUSH(*cell(x)); break;
    case STORE: y = POP(), x = POP(), *cell(y) = x; break;
    case PRINT: printf("%" PRId64 "\n", POP()); break;
    case PUSH: PUSH(next.operand); break;
    case JUMP: pc = code + next.operand; break;
    case UNLESS: pc = POP() != 0 ? pc : code + next.operand; break;
    case CALL:
      check(caller < callers + MAX_DEPTH, "too many calls");
      *caller++ = pc;
      pc = code + next.operand;
      break;
    case RETURN:
      if (caller == callers) {
        return;
      }
      pc = *--caller;
      break;
    }
  }
}

/* The compiler. */

static struct word {
  char name[32];
  struct instruction meaning;
} words[MAX_WORDS];

static int word_count, variable_count;
/* The end of the code, and of the definitions in it. */
static int here, defined;
static int is_defining;
/* Where each open `if`, `else`, `begin` and `while` is. */
static int marks[MAX_DEPTH], mark_count;

static const char *next_word(char *line) { return strtok(line, " \t\r\n"); }

static int emit(enum opcode opcode, int32_t operand) {
  check(here < MAX_CODE, "the program is too long");
  code[here] = (struct instruction){opcode, operand};
  return here++;
}

static void mark(int index) { check(mark_count < MAX_DEPTH, "too deep"), marks[mark_count++] = index; }
static int unmark(void) { return check(mark_count > 0, "nothing is open"), marks[--mark_count]; }
static void land(int jump) { code[jump].operand = here; }

static void define(enum opcode opcode, int32_t operand) {
  const char *name = next_word(NULL);
  check(name != NULL && strlen(name) < sizeof words->name, "a short name must follow");
  check(word_count < MAX_WORDS, "too many words");
  (void)snprintf(words[word_count].name, sizeof words->name, "%s", name);
  words[word_count++].meaning = (struct instruction){opcode, operand};
}

/* Ends the code since the last definition, which no longer changes. Gives its size in bytes. */
static size_t finish(void) {
  check(mark_count == 0, "an `if` or a `begin` is still open");
  emit(RETURN, 0);
  size_t size = (size_t)(here - defined) * sizeof *code;
  irtool_freeze(code + defined, size);
  return size;
}

/* Runs the code that is in no definition. Other code will take its place. */
static void flush(void) {
  size_t size = finish();
  run(code + defined);
  irtool_thaw(code + defined, size);
  here = defined;
}

static struct instruction look_up(const char *word) {
  for (int i = word_count - 1; i >= 0; i--) {
    if (strcmp(word, words[i].name) == 0) {
      return words[i].meaning;
    }
  }
  for (enum opcode opcode = ADD; opcode < PUSH; opcode++) {
    if (strcmp(word, NAMES[opcode]) == 0) {
      return (struct instruction){opcode, 0};
    }
  }
  char *end = NULL;
  long long number = strtoll(word, &end, 10);
  if (*end != '\0' || number != (int32_t)number) {
    fail("neither a word nor a number of 32 bits: ", word);
  }
  return (struct instruction){PUSH, (int32_t)number};
}

static void compile(const char *word) {
  if (strcmp(word, ":") == 0 && !is_defining) {
    flush(), define(CALL, here), is_defining = 1;
  } else if (strcmp(word, ";") == 0 && is_defining) {
    finish(), defined = here, is_defining = 0;
  } else if (strcmp(word, "variable") == 0) {
    define(PUSH, variable_count++);
  } else if (strcmp(word, "if") == 0 || strcmp(word, "while") == 0) {
    mark(emit(UNLESS, here + 1));
  } else if (strcmp(word, "else") == 0) {
    int skip = emit(JUMP, here + 1);
    land(unmark()), mark(skip);
  } else if (strcmp(word, "then") == 0) {
    land(unmark());
  } else if (strcmp(word, "begin") == 0) {
    mark(emit(JUMP, here + 1));
  } else if (strcmp(word, "repeat") == 0) {
    int leave = unmark();
    emit(JUMP, unmark() + 1), land(leave);
  } else {
    struct instruction meaning = look_up(word);
    emit(meaning.opcode, meaning.operand);
  }
}

int main(int argc, char **argv) {
  FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
  check(file != NULL, "give a file that can be read");
  char line[1024];
  while (fgets(line, sizeof line, file) != NULL) {
    line_number++;
    check(strlen(line) < sizeof line - 1, "the line is too long");
    for (const char *word = next_word(line); word && *word != '\\'; word = next_word(NULL)) {
      compile(word);
    }
    if (!is_defining) {
      flush();
    }
  }
  check(!is_defining, "a definition has no `;`");
  return fclose(file);
}
