; The assembler runs only for text that does something and is used, and its errors have a place.
; RUN: env IRTOOL_AS=no-such-assembler irtool %s -passes=globaldce -entry=idle | FileCheck %s -check-prefix=IDLE
; RUN: not env IRTOOL_AS=no-such-assembler irtool %s -entry=idle 2>&1 | FileCheck %s -check-prefix=MISSING
; RUN: not irtool %s -entry=idle 2>&1 | FileCheck %s -check-prefix=WRONG
; RUN: not irtool %s -o %t.o 2>&1 | FileCheck %s -check-prefix=WRONG
; RUN: irtool %s -passes=cse,dce | FileCheck %s -check-prefix=PURE

module asm ".globl nothing"

; IDLE: 7
define i32 @idle() {
  %x = call i32 asm sideeffect ".p2align 4\0A\09nop /* $0 */ ${:comment} more", "=r,0"(i32 7)
  ret i32 %x
}

; PURE-LABEL: func @wrong
; PURE-COUNT-1: call i64 @asm.
; PURE-NOT: call
; PURE: ret
; MISSING: assembler.ll:{{[0-9]+}}:{{[0-9]+}}: error: cannot run the assembler `no-such-assembler`
; MISSING: IRTOOL_AS
; WRONG: assembler.ll:[[@LINE+3]]:3: error: the assembler says:
; WRONG: it was reading `frobnicate
define internal i64 @wrong(i64 %x) {
  %first = call i64 asm "frobnicate $0", "=r,0"(i64 %x)
  %second = call i64 asm "frobnicate $0", "=r,0"(i64 %x)
  %unused = call i64 asm "frobnicate $0", "=r,0"(i64 1)
  %sum = add i64 %first, %second
  ret i64 %sum
}
