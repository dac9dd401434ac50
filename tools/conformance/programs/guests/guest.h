/* What stack.c and registers.c share: values, arrays, and the assembler of their guest programs.
 *
 * Statements end with `;`. One is a label (`again:`), the names of a function's variables
 * (`vars n i`), or a mnemonic with up to three numbers, variables or labels. */
#ifndef GUEST_H
#define GUEST_H

#include <string.h>

#include "driver.h"

typedef union {
  int64_t integer;
  uint64_t bits;
  double real;
  struct array *array;
} value;

struct array {
  uint64_t length;
  value items[];
};

struct guest {
  const char *name;
  const char *source;
};

enum { MAX_STATEMENTS = 256, MAX_NAMES = 32 };

/* A label has become the index of a statement, and a variable its number. */
struct statement {
  int opcode;
  value operands[3];
};

struct names {
  int count;
  const char *words[MAX_NAMES];
  int numbers[MAX_NAMES];
};

static inline _Noreturn void fail(const char *message) {
  (void)fprintf(stderr, "error: %s\n", message);
  exit(2);
}

static inline struct array *new_array(uint64_t length) {
  struct array *array = allocate(1, sizeof(struct array) + length * sizeof(value));
  array->length = length;
  return array;
}

static inline value *element(value array, value index) {
  if (index.bits >= array.array->length) {
    fail("index out of range");
  }
  return &array.array->items[index.bits];
}

static inline int64_t divisor(value divisor) {
  if (divisor.integer <= 0) {
    fail("a divisor must be positive");
  }
  return divisor.integer;
}

static inline size_t word_length(const char *word) { return strcspn(word, " :;"); }

static inline const char *skip_spaces(const char *text) { return text + strspn(text, " "); }

static inline const char *next_word(const char *word) {
  return skip_spaces(word + word_length(word));
}

static inline int is_same_word(const char *a, const char *b) {
  return word_length(a) == word_length(b) && strncmp(a, b, word_length(a)) == 0;
}

static inline void define(struct names *names, const char *word, int number) {
  if (names->count == MAX_NAMES) {
    fail("too many names");
  }
  names->words[names->count] = word;
  names->numbers[names->count++] = number;
}

static inline int look_up(const struct names *names, const char *word) {
  for (int i = 0; i < names->count; i++) {
    if (is_same_word(names->words[i], word)) {
      return names->numbers[i];
    }
  }
  return -1;
}

static inline value operand(const char *word, const struct names *variables,
                            const struct names *labels) {
  if (strchr("-0123456789", *word) == NULL) {
    int variable = look_up(variables, word);
    return (value){.integer = variable >= 0 ? variable : look_up(labels, word)};
  }
  if (memchr(word, '.', word_length(word)) != NULL) {
    return (value){.real = strtod(word, NULL)};
  }
  return (value){.integer = strtoll(word, NULL, 10)};
}

/* `mnemonics` has one word for each opcode, in order. */
static inline int opcode(const char *word, const char *mnemonics) {
  for (int number = 0; *mnemonics != '\0'; number++, mnemonics = next_word(mnemonics)) {
    if (is_same_word(mnemonics, word)) {
      return number;
    }
  }
  fail("unknown mnemonic");
}

static inline int assemble_pass(const char *text, const char *mnemonics, struct names *labels,
                                struct statement *statements) {
  struct names variables = {0};
  int count = 0;
  for (text = skip_spaces(text); *text != '\0'; text = skip_spaces(text + 1)) {
    const char *head = text;
    text = next_word(text);
    if (*text == ':') {
      define(labels, head, count);
    } else if (is_same_word(head, "vars")) {
      for (variables.count = 0; *text != ';'; text = next_word(text)) {
        define(&variables, text, variables.count);
      }
    } else {
      struct statement *statement = &statements[count++];
      *statement = (struct statement){.opcode = opcode(head, mnemonics)};
      for (int i = 0; *text != ';'; i++, text = next_word(text)) {
        statement->operands[i] = operand(text, &variables, labels);
      }
    }
  }
  return count;
}

/* Assembles the guest that the second argument names, and returns the number of statements. */
static inline int assemble(int argc, char **argv, const struct guest *guests, const char *mnemonics,
                           struct statement *statements) {
  for (; argc > 2 && guests->name != NULL; guests++) {
    if (strcmp(guests->name, argv[2]) == 0) {
      struct names labels = {0};
      /* The first pass finds the labels that lie ahead. */
      assemble_pass(guests->source, mnemonics, &labels, statements);
      return assemble_pass(guests->source, mnemonics, &labels, statements);
    }
  }
  fail("the second argument is loops, branches, calls, arrays or floats");
}

#endif
