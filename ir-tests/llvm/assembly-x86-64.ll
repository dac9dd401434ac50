; Text with instructions runs out of line, in every engine and in an object.
; XFAIL: aarch64
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=vm | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=json | irtool -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -jit | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -o %t.o && cc %t.o -o %t && %t | FileCheck %s -match-full-lines
; RUN: irtool %s -o %t.s && cc %t.s -o %t && %t | FileCheck %s -match-full-lines

target triple = "x86_64-unknown-linux-gnu"

module asm ".data"
module asm "step: .quad 5 # a comment"
module asm ".text"
module asm "advance: mov step(%rip), %rdi; add counter(%rip), %rdi; jmp show"

@format = constant [5 x i8] c"%lx\0A\00"
@counter = internal global i64 16
@hidden = internal global [2 x i64] [i64 1, i64 2]
declare i32 @printf(ptr, ...)
declare void @advance()

define internal void @show(i64 %x) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

define i32 @main() {
  ; CHECK: 15
  call void @advance()
  ; CHECK-NEXT: 807060504030201
  %swapped = call i64 asm "bswap $0", "=r,0"(i64 u0x0102030405060708)
  call void @show(i64 %swapped)
  ; CHECK-NEXT: 2
  %product = call { i64, i64 } asm "mulq $3", "={ax},={dx},%0,rm,~{flags}"(i64 -1, i64 3)
  %high = extractvalue { i64, i64 } %product, 1
  call void @show(i64 %high)

  ; CHECK-NEXT: 9
  %word = alloca i64
  store i64 7, ptr %word
  %outcome = call { i64, i8 } asm sideeffect "lock; cmpxchgq $3, $2", "={ax},={@ccz},=*m,r,0,*m"(ptr elementtype(i64) %word, i64 8, i64 7, ptr elementtype(i64) %word)
  %flag = extractvalue { i64, i8 } %outcome, 1
  %one = zext i8 %flag to i64
  %stored = load i64, ptr %word
  %sum = add i64 %stored, %one
  call void @show(i64 %sum)

  ; The first alternative needs a constant. The text is in Intel's syntax, and has a label of its own.
  ; CHECK-NEXT: 18
  %doubled = call i64 asm inteldialect "jmp a${:uid}\0Aud2\0Aa${:uid}: $(addq $1, $0$|lea $0, [$1 + $1 + ${2:c}]$) // a comment", "=r|r,i|r,i|i"(i64 %sum, i64 6)
  call void @show(i64 %doubled)
  ; CHECK-NEXT: 2
  %second = call i64 asm "mov ${1:c}(%rip), $0", "=r,i"(ptr getelementptr (i64, ptr @hidden, i64 1))
  call void @show(i64 %second)

  ; More words than calls have registers for, and some that a callee must keep.
  ; CHECK-NEXT: 1234567
  %many = call { i64, i64, i64 } asm "lea ($3,$4), $0; lea ($5,$6), $1; lea ($7,$8), $2; add $9, $2; xor %ebx, %ebx", "=&r,=&r,=&{r12},r,r,r,r,r,r,r,~{ebx}"(i64 7, i64 96, i64 1280, i64 16384, i64 196608, i64 2097152, i64 16777216)
  %a = extractvalue { i64, i64, i64 } %many, 0
  %b = extractvalue { i64, i64, i64 } %many, 1
  %c = extractvalue { i64, i64, i64 } %many, 2
  %ab = or i64 %a, %b
  %abc = or i64 %ab, %c
  call void @show(i64 %abc)

  ; CHECK-NEXT: 3
  %root = call double asm "sqrtsd $1, $0", "=x,x"(double 81.0)
  %again = call double asm "fsqrt", "={st},0"(double %root)
  %three = fptosi double %again to i64
  call void @show(i64 %three)

  ; Tied operands in memory: one struct, and then two.
  ; CHECK-NEXT: 6
  ; CHECK-NEXT: 5
  %from = alloca { i64, i64 }
  %to = alloca { i64, i64 }
  store { i64, i64 } { i64 4, i64 0 }, ptr %from
  call void asm "incq $0", "=*r|m,*0"(ptr elementtype({ i64, i64 }) %from, ptr elementtype({ i64, i64 }) %from)
  call void asm "incq $1", "=*imr,*0"(ptr elementtype({ i64, i64 }) %to, ptr elementtype({ i64, i64 }) %from)
  %twice = load i64, ptr %to
  call void @show(i64 %twice)
  %once = load i64, ptr %from
  call void @show(i64 %once)
  ; A small struct comes as a value, and no more than its bytes are written.
  ; CHECK-NEXT: ffffffff00000008
  store i64 -1, ptr %to
  call void asm "incl $0", "=*m|r,0"(ptr elementtype({ i16, i16 }) %to, i32 7)
  %small = load i64, ptr %to
  call void @show(i64 %small)
  ret i32 0
}
