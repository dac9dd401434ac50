/* stack SIZE GUEST: an interpreter with an operand stack. Its code is bytes, its pc a pointer, and
 * its state is in local variables. */
#include "guest.h"
#include "irtool.h"

enum opcode {
  /* With a 16-bit operand. */
  PUSH, JUMP, UNLESS, CALL,
  /* With an 8-bit operand. */
  CONST, LOAD, STORE, ENTER,
  ADD, SUB, MUL, MOD, AND, XOR, SHR, LESS, EQUAL,
  FADD, FSUB, FMUL, FDIV, FLESS, FLOAT,
  ARRAY, GET, SET, RETURN, HALT,
};

static const char MNEMONICS[] = "push jump unless call const load store enter "
                                "add sub mul mod and xor shr less equal "
                                "fadd fsub fmul fdiv fless float array get set return halt";

/* Each starts with the size in its first variable. A function has one parameter. */
static const struct guest GUESTS[] = {
    {"loops", /* Three nested loops. */
     "vars n i j k sum; enter 4;"
     "outer: push 0; store j;"
     "middle: push 0; store k;"
     "inner: load sum; load i; load j; mul; load k; xor; add; load sum; push 7; shr; xor; store sum;"
     "  load k; push 1; add; store k; load k; push 100; equal; unless inner;"
     "  load j; push 1; add; store j; load j; push 20; equal; unless middle;"
     "  load i; push 1; add; store i; load i; load n; equal; unless outer;"
     "load sum; halt;"},
    {"branches", /* The steps of the Collatz sequences that start at 1 to n. */
     "vars n start x steps; enter 3;"
     "next: load start; push 1; add; store start; load start; store x;"
     "step: push 1; load x; less; unless done;"
     "  load steps; push 1; add; store steps;"
     "  load x; push 1; and; unless even;"
     "  load x; push 3; mul; push 1; add; store x; jump step;"
     "even: load x; push 1; shr; store x; jump step;"
     "done: load start; load n; equal; unless next;"
     "load steps; halt;"},
    {"calls", /* A loop that calls a leaf function and a recursive one. */
     "vars n i sum; enter 2;"
     "again: load sum; call scramble; load i; push 15; and; call fib; add; store sum;"
     "  load i; push 1; add; store i; load i; load n; equal; unless again;"
     "load sum; halt;"
     "scramble: vars x; load x; push 31; mul; load x; push 9; shr; xor; return;"
     "fib: vars x; load x; push 2; less; unless recurse; load x; return;"
     "recurse: load x; push 1; sub; call fib; load x; push 2; sub; call fib; add; return;"},
    {"arrays", /* The sieve of Eratosthenes, n times. */
     "vars n marks i j sum; enter 4; push 8000; array; store marks;"
     "sieve: push 0; store i;"
     "clear: load marks; load i; push 1; set;"
     "  load i; push 1; add; store i; load i; push 8000; equal; unless clear;"
     "push 2; store i;"
     "test: load marks; load i; get; unless next;"
     "  load sum; load i; add; load n; add; const 1000003; mod; store sum;"
     "  load i; load i; add; store j;"
     "strike: load j; push 8000; less; unless next;"
     "  load marks; load j; push 0; set; load j; load i; add; store j; jump strike;"
     "next: load i; push 1; add; store i; load i; push 8000; equal; unless test;"
     "load n; push 1; sub; store n; load n; push 0; equal; unless sieve;"
     "load sum; halt;"},
    {"floats", /* The iterations of an n by n picture of the Mandelbrot set. */
     "vars n row column cx cy x y xx yy i sum; enter 10;"
     "line: push 0; store column;"
     "  load row; float; const 2.0; fmul; load n; float; fdiv; const 1.0; fsub; store cy;"
     "point: load column; float; const 2.0; fmul; load n; float; fdiv; const 1.5; fsub; store cx;"
     "  const 0.0; store x; const 0.0; store y; push 0; store i;"
     "iterate: load x; load x; fmul; store xx; load y; load y; fmul; store yy;"
     "  load xx; load yy; fadd; const 4.0; fless; unless escaped;"
     "  load x; load x; fadd; load y; fmul; load cy; fadd; store y;"
     "  load xx; load yy; fsub; load cx; fadd; store x;"
     "  load i; push 1; add; store i; load i; push 100; equal; unless iterate;"
     "escaped: load sum; load i; add; store sum;"
     "  load column; push 1; add; store column; load column; load n; equal; unless point;"
     "load row; push 1; add; store row; load row; load n; equal; unless line;"
     "load sum; halt;"},
    {NULL, NULL},
};

enum { STACK_SIZE = 4096, MAX_CALLS = 64 };

struct chunk {
  uint8_t code[3 * MAX_STATEMENTS];
  value constants[MAX_STATEMENTS];
};

struct frame {
  const uint8_t *pc;
  value *variables;
};

#define READ_BYTE() (*pc++)
#define READ_SHORT() (pc += 2, (int16_t)(pc[-2] | pc[-1] << 8))
#define BINARY(result, field, operator) (sp--, sp[-1].result = sp[-1].field operator sp[0].field)

static int64_t run(const struct chunk *chunk, int64_t size) {
  static value stack[STACK_SIZE];
  struct frame frames[MAX_CALLS];
  struct frame *frame = frames;
  const uint8_t *pc = chunk->code;
  value *variables = stack;
  value *sp = stack;
  (sp++)->integer = size;
  for (;;) {
    irtool_position((uintptr_t)pc);
    switch ((enum opcode)READ_BYTE()) {
    case PUSH: (sp++)->integer = READ_SHORT(); break;
    case CONST: {
      const value *constants = (const value *)irtool_promote((uintptr_t)chunk->constants);
      *sp++ = constants[READ_BYTE()];
      break;
    }
    case LOAD: *sp++ = variables[READ_BYTE()]; break;
    case STORE: variables[READ_BYTE()] = *--sp; break;
    case ENTER:
      for (int count = READ_BYTE(); count > 0; count--) {
        (sp++)->integer = 0;
      }
      break;
    case ADD: BINARY(bits, bits, +); break;
    case SUB: BINARY(bits, bits, -); break;
    case MUL: BINARY(bits, bits, *); break;
    case MOD: sp--, sp[-1].integer %= divisor(sp[0]); break;
    case AND: BINARY(bits, bits, &); break;
    case XOR: BINARY(bits, bits, ^); break;
    case SHR: sp--, sp[-1].bits >>= sp[0].bits & 63; break;
    case LESS: BINARY(integer, integer, <); break;
    case EQUAL: BINARY(integer, integer, ==); break;
    case FADD: BINARY(real, real, +); break;
    case FSUB: BINARY(real, real, -); break;
    case FMUL: BINARY(real, real, *); break;
    case FDIV: BINARY(real, real, /); break;
    case FLESS: BINARY(integer, real, <); break;
    case FLOAT: sp[-1].real = (double)sp[-1].integer; break;
    case ARRAY: sp[-1].array = new_array(sp[-1].bits); break;
    case GET: sp--, sp[-1] = *element(sp[-1], sp[0]); break;
    case SET: sp -= 3, *element(sp[0], sp[1]) = sp[2]; break;
    case JUMP: {
      int offset = READ_SHORT();
      pc += offset;
      break;
    }
    case UNLESS: {
      int offset = READ_SHORT();
      if ((--sp)->integer == 0) {
        pc += offset;
      }
      break;
    }
    case CALL: {
      int offset = READ_SHORT();
      if (frame == frames + MAX_CALLS) {
        fail("stack overflow");
      }
      *frame++ = (struct frame){pc, variables};
      variables = sp - 1;
      pc += offset;
      break;
    }
    case RETURN:
      if (frame == frames) {
        fail("return outside a function");
      }
      variables[0] = sp[-1];
      sp = variables + 1;
      frame--;
      variables = frame->variables;
      pc = (const uint8_t *)irtool_promote((uintptr_t)frame->pc);
      break;
    case HALT: return sp[-1].integer;
    }
  }
}

static void encode(const struct statement *statements, int count, struct chunk *chunk) {
  int offsets[MAX_STATEMENTS + 1] = {0};
  for (int i = 0; i < count; i++) {
    int opcode = statements[i].opcode;
    offsets[i + 1] = offsets[i] + 1 + (opcode <= ENTER) + (opcode <= CALL);
  }
  int constants = 0;
  for (int i = 0; i < count; i++) {
    int opcode = statements[i].opcode;
    value operand = statements[i].operands[0];
    if (opcode == CONST) {
      chunk->constants[constants] = operand;
      operand.integer = constants++;
    } else if (opcode == JUMP || opcode == UNLESS || opcode == CALL) {
      operand.integer = offsets[operand.integer] - offsets[i + 1];
    }
    uint8_t bytes[] = {(uint8_t)opcode, (uint8_t)operand.bits, (uint8_t)(operand.bits >> 8)};
    memcpy(chunk->code + offsets[i], bytes, (size_t)(offsets[i + 1] - offsets[i]));
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  struct statement statements[MAX_STATEMENTS];
  int count = assemble(argc, argv, GUESTS, MNEMONICS, statements);
  struct chunk *chunk = allocate(1, sizeof *chunk);
  encode(statements, count, chunk);
  irtool_freeze(chunk, sizeof *chunk);
  printf("%s: %" PRId64 "\n", argv[2], run(chunk, size));
  irtool_thaw(chunk, sizeof *chunk);
  free(chunk);
  return 0;
}
