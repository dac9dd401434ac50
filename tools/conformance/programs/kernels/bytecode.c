/* A dispatch loop: a stack machine sums gcd(n, 5040) for n from SIZE down to 1. */
#include "driver.h"

enum { PUSH, LOAD, STORE, ADD, SUBTRACT, REMAINDER, JUMP, JUMP_IF_ZERO, HALT };
enum { N, SUM, A, B, VARIABLES };
enum { OUTER = 0, INNER = 6, FOUND = 15, DONE = 24 };

typedef struct {
  int opcode, operand;
} Instruction;

static const Instruction PROGRAM[] = {
    [OUTER] = {LOAD, N}, {JUMP_IF_ZERO, DONE}, {LOAD, N}, {STORE, A}, {PUSH, 5040}, {STORE, B},
    [INNER] = {LOAD, B}, {JUMP_IF_ZERO, FOUND}, {LOAD, B}, {LOAD, A}, {LOAD, B}, {REMAINDER, 0},
    {STORE, B}, {STORE, A}, {JUMP, INNER},
    [FOUND] = {LOAD, SUM}, {LOAD, A}, {ADD, 0}, {STORE, SUM},
    {LOAD, N}, {PUSH, 1}, {SUBTRACT, 0}, {STORE, N}, {JUMP, OUTER},
    [DONE] = {HALT, 0},
};

static void interpret(const Instruction *program, long *variables) {
  long stack[16] = {0};
  unsigned top = 0;
  for (int next = 0;;) {
    Instruction instruction = program[next++];
    long last = stack[top % 16];
    switch (instruction.opcode) {
    case PUSH:
      stack[++top % 16] = instruction.operand;
      break;
    case LOAD:
      stack[++top % 16] = variables[instruction.operand];
      break;
    case STORE:
      variables[instruction.operand] = last;
      top--;
      break;
    case ADD:
      stack[--top % 16] += last;
      break;
    case SUBTRACT:
      stack[--top % 16] -= last;
      break;
    case REMAINDER:
      stack[--top % 16] %= last != 0 ? last : 1;
      break;
    case JUMP:
      next = instruction.operand;
      break;
    case JUMP_IF_ZERO:
      next = last == 0 ? instruction.operand : next;
      top--;
      break;
    default:
      return;
    }
  }
}

int main(int argc, char **argv) {
  long variables[VARIABLES] = {[N] = size_argument(argc, argv)};
  interpret(PROGRAM, variables);
  printf("%ld\n", variables[SUM]);
  return 0;
}
