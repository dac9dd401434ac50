/* Inline and module assembly, as libraries write it. */
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))

typedef int32_t quad __attribute__((vector_size(16)));

long from_assembly(long x);
extern const char greeting[];
long counter = 40;
static int hidden[2] = {5, 6};

__attribute__((used)) static long callback(long x) { return x * 3; }

#ifdef __x86_64__
#include <cpuid.h>

__asm__(".section .rodata\n"
        ".globl greeting; greeting: .asciz \"a; # b\"\n"
        ".text\n"
        ".globl from_assembly\n"
        "from_assembly: add counter(%rip), %rdi # a comment\n"
        "  jmp callback");

APART static void arithmetic(uint64_t x, uint64_t y) {
  uint64_t high, low, quotient, rest, least = x;
  uint32_t swapped = x;
  uint16_t bytes = x;
  _Bool carry;
  __asm__("mulq %3" : "=a"(low), "=d"(high) : "%0"(x), "rm"(y) : "cc");
  __asm__("divq %4" : "=a"(quotient), "=d"(rest) : "0"(low), "1"(high), "r"(y));
  __asm__("cmp %1, %0; cmova %1, %0" : "+&r"(least) : "g"(y));
  __asm__("bswap %0" : "+r"(swapped));
  __asm__("xchg %b0, %h0" : "+Q"(bytes));
  __asm__("add{q %2, %0| %0, %2}" : "+r"(x), "=@ccc"(carry) : "ri"(y));
  __asm__("rol %1, %0" : "+r"(y) : "Jc"((uint8_t)5));
  __asm__("lea %c2(%1), %k0" : "=r"(low) : "r"(low), "i"(-7));
  printf("%lx %lx %lx %lx %lx %x %x %lx %d %lx\n", high, low, quotient, rest, least, swapped, bytes,
         x, carry, y);
}

APART static void memory(void) {
  long word = 7, expected = 7, old;
  char from[6] = "hello", to[6], *source = from, *target = to;
  size_t count = sizeof to;
  int *address;
  __asm__ volatile("lock; cmpxchgq %2, %1" : "=a"(old), "+m"(word) : "r"(9L), "0"(expected));
  __asm__ volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(count) : : "memory");
  __asm__("lea %P1(%%rip), %0" : "=r"(address) : "i"(&hidden[1]));
  __asm__("incq %0" : "+rm"(counter));
  __asm__(".pushsection .data\n1: .quad 11\n.popsection\nadd 1b(%%rip), %0" : "+r"(word));
  __asm__ volatile("jmp skip%=; ud2; skip%=: pause" :::);
  printf("%ld %ld %s %zu %d %ld\n", old, word, to, count, *address, counter);
}

APART static void registers(quad v, double x, long double y) {
  register long fixed __asm__("r12") = 3;
  long many[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  unsigned a, b, c, d;
  __asm__("paddd %1, %0" : "+x"(v) : "x"(v));
  __asm__("sqrtsd %1, %0" : "=x"(x) : "xm"(x));
  __asm__("fscale" : "+t"(y) : "u"(3.0L));
  __asm__("fyl2x" : "=t"(y) : "0"(8.0), "u"(y) : "st(1)");
  __asm__("mov $4, %%ebx; imul %%rbx, %%r12" : "+r"(fixed) : : "rbx", "r13", "r15");
  __asm__("add %8, %0; add %7, %1; add %6, %2; xchg %3, %4; neg %5"
          : "+r"(many[0]), "+r"(many[1]), "+r"(many[2]), "+r"(many[3]), "+r"(many[4]),
            "+r"(many[5]), "+r"(many[6]), "+r"(many[7]), "+r"(many[8]));
  __cpuid(0, a, b, c, d);
  printf("%d %d %a %La %ld %x %x %x\n", v[0], v[3], x, y, fixed, b, c, d);
  for (int i = 0; i < 9; i++) {
    printf("%ld ", many[i]);
  }
  __asm__ volatile("rdtsc" : "=a"(a), "=d"(d));
  printf("%d\n", (a | d) != 0);
}

#else
__asm__(".section .rodata\n"
        ".globl greeting; greeting: .asciz \"a; // b\"\n"
        ".text\n"
        ".globl from_assembly\n"
        "from_assembly: adrp x1, counter // a comment\n"
        "  ldr x1, [x1, #:lo12:counter]\n"
        "  add x0, x0, x1\n"
        "  b callback");

APART static void arithmetic(uint64_t x, uint64_t y) {
  uint64_t high;
  uint32_t swapped = x;
  int carry;
  __asm__("umulh %0, %1, %2" : "=r"(high) : "r"(x), "r"(y));
  __asm__("rev %w0, %w0" : "+r"(swapped));
  __asm__("adds %0, %0, %2" : "+r"(x), "=@cccs"(carry) : "rI"(y));
  __asm__("ror %0, %0, %1; orr %x0, %x0, %x2" : "+r"(y) : "i"(5), "rZ"(0L));
  printf("%lx %x %lx %d %lx\n", high, swapped, x, carry, y);
}

APART static void memory(void) {
  long word = 7, old;
  int failed, *address;
  __asm__ volatile("1: ldaxr %0, %2; stlxr %w1, %3, %2; cbnz %w1, 1b"
                   : "=&r"(old), "=&r"(failed), "+Q"(word)
                   : "r"(9L));
  __asm__("adrp %0, %1; add %0, %0, :lo12:%1" : "=r"(address) : "S"(&hidden[1]));
  __asm__ volatile("b skip%=; udf 0; skip%=: yield" :::);
  printf("%ld %ld %d\n", old, word, *address);
}

APART static void registers(quad v, double x, long double y) {
  register long fixed __asm__("x20") = 3;
  long many[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  __asm__("add %0.4s, %0.4s, %1.4s" : "+w"(v) : "w"(v));
  __asm__("fsqrt %d0, %d1" : "=w"(x) : "w"(x));
  __asm__("mov x19, 4; mul x20, x20, x19; movi d8, 0" : "+r"(fixed) : : "x19", "v8", "lr");
  __asm__("add %0, %0, %8; add %1, %1, %7; add %2, %2, %6; mul %3, %3, %4; neg %5, %5"
          : "+r"(many[0]), "+r"(many[1]), "+r"(many[2]), "+r"(many[3]), "+r"(many[4]),
            "+r"(many[5]), "+r"(many[6]), "+r"(many[7]), "+r"(many[8]));
  printf("%d %d %a %La %ld\n", v[0], v[3], x, y, fixed);
  for (int i = 0; i < 9; i++) {
    printf("%ld ", many[i]);
  }
  printf("\n");
}
#endif

int main(void) {
  for (uint64_t i = 1; i < 4; i++) {
    __asm__ volatile(".p2align 4\n nop /* only a barrier */");
    arithmetic(0x9e3779b97f4a7c15 * i, 0xc2b2ae3d27d4eb4f / i);
  }
  memory();
  registers((quad){1, 2, 3, 4}, 2.0, 1.5L);
  printf("%ld %s\n", from_assembly(2), greeting);
}
