; The text of a statement for AArch64, and the function around it. No assembler is needed to see them.
; RUN: irtool %s -target=aarch64 -emit=asm | FileCheck %s

target triple = "aarch64-unknown-linux-gnu"

; CHECK: asm.{{[0-9a-f]+}}:
; CHECK: str d9, [sp, #[[#SAVED:]]]
; CHECK: str x0, [sp, #[[#ADDRESS:]]]
; CHECK: ldr x[[BASE:[0-9]+]], [sp, #[[#ADDRESS]]]
; CHECK: ldr w[[OUT:[0-9]+]], [x[[BASE]]]
; CHECK-NEXT: adds w[[OUT]], w[[OUT]], 5
; CHECK-NEXT: fmov s9, wzr
; CHECK-NEXT: str x[[OUT]], [sp, #[[#SUM:]]]
; CHECK-NEXT: cset x9, vs
; CHECK: ldr x0, [sp, #[[#SUM]]]
; CHECK: ldr d9, [sp, #[[#SAVED]]]
define { i32, i32 } @add(ptr %p) {
  %pair = call { i32, i32 } asm "ldr ${0:w}, $2; adds ${0:w}, ${0:w}, $3; fmov s9, ${4:w} // zero", "=&r,={@ccvs},*Q,I,z,~{v9}"(ptr elementtype(i32) %p, i32 5, i32 0)
  ret { i32, i32 } %pair
}
