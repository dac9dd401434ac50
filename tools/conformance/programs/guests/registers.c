/* registers SIZE GUEST: an interpreter with registers. Its code is structs, its pc an index, and
 * its state is in a struct that small functions work on. */
#include <math.h>

#include "guest.h"
#include "irtool.h"

enum opcode {
  MOVE, ADD, SUB, MUL, AND, XOR, FADD, FSUB, FMUL, FDIV, SQRT, FLOAT, ROUND,
  ARRAY, GET, SET, RETURN, HALT,
  /* The last operand of these is an immediate: a number or a label. */
  ADDI, ANDI, SHLI, SHRI, JLT, JGE, JEQ, JNE,
  CONST, CALL,
  JUMP,
};

static const char MNEMONICS[] = "move add sub mul and xor fadd fsub fmul fdiv sqrt float round "
                                "array get set return halt "
                                "addi andi shli shri jlt jge jeq jne const call jump";

/* Each starts with the size in its first register, and 0 in the others. `call r f` gives `f` the
 * registers from `r` on, and puts its result in `r`. */
static const struct guest GUESTS[] = {
    {"loops", /* Counts Pythagorean triples by trying them all. */
     "vars n a b c left right count;"
     "hypotenuse: addi c c 1; const b 0;"
     "longer: addi b b 1; const a 0;"
     "shorter: addi a a 1; mul left a a; mul right b b; add left left right; mul right c c;"
     "  jne left right miss; add count count c;"
     "miss: jlt a b shorter; jlt b c longer; jlt c n hypotenuse;"
     "halt count;"},
    {"branches", /* A random walk. */
     "vars n i state t zero x y sum; const state 88172645463325252;"
     "step: shli t state 13; xor state state t; shri t state 7; xor state state t;"
     "  shli t state 17; xor state state t;"
     "  andi t state 256; jeq t zero vertical;"
     "  andi t state 512; jeq t zero left; addi x x 1; jump moved;"
     "left: addi x x -1; jump moved;"
     "vertical: andi t state 3072; jeq t zero down; addi y y 1; jump moved;"
     "down: addi y y -3;"
     "moved: xor t x y; add sum sum t; addi i i 1; jlt i n step;"
     "halt sum;"},
    {"calls", /* A loop that calls a leaf function and Takeuchi's. */
     "vars n i sum x y z;"
     "again: andi x i 7; addi x x 3; const y 4; const z 1; call x tak;"
     "  move y sum; call x mix; move sum x; addi i i 1; jlt i n again;"
     "halt sum;"
     "mix: vars x y t; shli t y 5; sub t t y; add t t x; return t;"
     "tak: vars x y z first second p q r; jlt y x recurse; return z;"
     "recurse: addi p x -1; move q y; move r z; call p tak; move first p;"
     "  addi p y -1; move q z; move r x; call p tak; move second p;"
     "  addi p z -1; move q x; move r y; call p tak;"
     "  move r p; move p first; move q second; call p tak; return p;"},
    {"arrays", /* Fills an array and sorts it by insertion, n times. */
     "vars n pass items length i j k item other state factor zero sum;"
     "const length 300; array items length; const factor 6364136223846793005;"
     "again: const i 0;"
     "fill: mul state state factor; addi state state 1; shri item state 40; set items i item;"
     "  addi i i 1; jlt i length fill;"
     "const i 1;"
     "insert: get item items i; move j i;"
     "shift: addi k j -1; get other items k; jge item other place;"
     "  set items j other; move j k; jlt zero j shift;"
     "place: set items j item; addi i i 1; jlt i length insert;"
     "andi i pass 255; get item items i; add sum sum item; addi pass pass 1; jlt pass n again;"
     "halt sum;"},
    {"floats", /* A planet's orbit, in n steps. */
     "vars n i x y vx vy dt square pull t;"
     "const x 1.0; const vy 1.1; const dt 0.001;"
     "step: fmul square x x; fmul t y y; fadd square square t;"
     "  sqrt t square; fmul t t square; fdiv pull dt t;"
     "  fmul t x pull; fsub vx vx t; fmul t y pull; fsub vy vy t;"
     "  fmul t vx dt; fadd x x t; fmul t vy dt; fadd y y t;"
     "  addi i i 1; jlt i n step;"
     "const t 1000000000.0; fmul x x t; round x x; halt x;"},
    {NULL, NULL},
};

enum { MAX_CALLS = 64, WINDOW = 16 };

struct instruction {
  uint8_t opcode, a, b, c;
  int32_t immediate;
};

struct program {
  struct instruction code[MAX_STATEMENTS];
  value constants[MAX_STATEMENTS];
};

struct call {
  size_t pc;
  size_t base;
};

struct machine {
  const struct program *program;
  size_t pc;
  size_t base;
  size_t depth;
  struct call calls[MAX_CALLS];
  value registers[(MAX_CALLS + 1) * WINDOW];
};

static inline value *reg(struct machine *m, uint8_t number) {
  return &m->registers[m->base + number];
}

static inline uint64_t bits(struct machine *m, uint8_t number) { return reg(m, number)->bits; }

static inline int64_t integer(struct machine *m, uint8_t number) { return reg(m, number)->integer; }

static inline double real(struct machine *m, uint8_t number) { return reg(m, number)->real; }

static inline void jump_if(struct machine *m, int condition, int32_t target) {
  if (condition) {
    m->pc = (size_t)target;
  }
}

static inline void enter(struct machine *m, uint8_t first, int32_t target) {
  if (m->depth == MAX_CALLS) {
    fail("stack overflow");
  }
  m->calls[m->depth++] = (struct call){m->pc, m->base};
  m->base += first;
  m->pc = (size_t)target;
}

static inline void leave(struct machine *m, value result) {
  *reg(m, 0) = result;
  struct call call = m->calls[--m->depth];
  m->pc = call.pc;
  m->base = call.base;
}

static int64_t run(struct machine *m) {
  for (;;) {
    irtool_position(m->pc);
    const struct program *program = (const struct program *)irtool_promote((uintptr_t)m->program);
    const struct instruction *i = &program->code[m->pc++];
    switch ((enum opcode)i->opcode) {
    case MOVE: *reg(m, i->a) = *reg(m, i->b); break;
    case CONST: *reg(m, i->a) = program->constants[i->immediate]; break;
    case ADD: reg(m, i->a)->bits = bits(m, i->b) + bits(m, i->c); break;
    case SUB: reg(m, i->a)->bits = bits(m, i->b) - bits(m, i->c); break;
    case MUL: reg(m, i->a)->bits = bits(m, i->b) * bits(m, i->c); break;
    case AND: reg(m, i->a)->bits = bits(m, i->b) & bits(m, i->c); break;
    case XOR: reg(m, i->a)->bits = bits(m, i->b) ^ bits(m, i->c); break;
    case ADDI: reg(m, i->a)->bits = bits(m, i->b) + (uint64_t)i->immediate; break;
    case ANDI: reg(m, i->a)->bits = bits(m, i->b) & (uint64_t)i->immediate; break;
    case SHLI: reg(m, i->a)->bits = bits(m, i->b) << (i->immediate & 63); break;
    case SHRI: reg(m, i->a)->bits = bits(m, i->b) >> (i->immediate & 63); break;
    case FADD: reg(m, i->a)->real = real(m, i->b) + real(m, i->c); break;
    case FSUB: reg(m, i->a)->real = real(m, i->b) - real(m, i->c); break;
    case FMUL: reg(m, i->a)->real = real(m, i->b) * real(m, i->c); break;
    case FDIV: reg(m, i->a)->real = real(m, i->b) / real(m, i->c); break;
    case SQRT: reg(m, i->a)->real = sqrt(real(m, i->b)); break;
    case FLOAT: reg(m, i->a)->real = (double)integer(m, i->b); break;
    case ROUND: reg(m, i->a)->integer = llround(real(m, i->b)); break;
    case ARRAY: reg(m, i->a)->array = new_array(bits(m, i->b)); break;
    case GET: *reg(m, i->a) = *element(*reg(m, i->b), *reg(m, i->c)); break;
    case SET: *element(*reg(m, i->a), *reg(m, i->b)) = *reg(m, i->c); break;
    case JLT: jump_if(m, integer(m, i->a) < integer(m, i->b), i->immediate); break;
    case JGE: jump_if(m, integer(m, i->a) >= integer(m, i->b), i->immediate); break;
    case JEQ: jump_if(m, integer(m, i->a) == integer(m, i->b), i->immediate); break;
    case JNE: jump_if(m, integer(m, i->a) != integer(m, i->b), i->immediate); break;
    case JUMP: m->pc = (size_t)i->immediate; break;
    case CALL: enter(m, i->a, i->immediate); break;
    case RETURN: leave(m, *reg(m, i->a)); break;
    case HALT: return integer(m, i->a);
    }
  }
}

static void encode(const struct statement *statements, int count, struct program *program) {
  for (int i = 0; i < count; i++) {
    int opcode = statements[i].opcode;
    const value *operands = statements[i].operands;
    value immediate = operands[opcode == JUMP ? 0 : opcode >= CONST ? 1 : 2];
    program->constants[i] = immediate;
    program->code[i] = (struct instruction){
        .opcode = (uint8_t)opcode,
        .a = (uint8_t)operands[0].bits,
        .b = (uint8_t)operands[1].bits,
        .c = (uint8_t)operands[2].bits,
        .immediate = opcode == CONST ? i : (int32_t)immediate.integer,
    };
  }
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  struct statement statements[MAX_STATEMENTS];
  int count = assemble(argc, argv, GUESTS, MNEMONICS, statements);
  struct program *program = allocate(1, sizeof *program);
  encode(statements, count, program);
  irtool_freeze(program, sizeof *program);
  struct machine *machine = allocate(1, sizeof *machine);
  machine->program = program;
  machine->registers[0].integer = size;
  printf("%s: %" PRId64 "\n", argv[2], run(machine));
  irtool_thaw(program, sizeof *program);
  free(machine);
  free(program);
  return 0;
}
