; At -O2, a last call is a jump, unless the callee could tell.
; RUN: irtool -O2 -target=x86_64 -mcpu=x86-64 -emit=asm %s | grep -v '# ' | FileCheck %s -check-prefixes=CHECK,X64
; RUN: irtool -O2 -target=aarch64 -emit=asm %s | grep -v // | FileCheck %s -check-prefixes=CHECK,A64
; RUN: irtool -target=x86_64 -emit=asm %s | grep -v '# ' | not grep jmp

declare i32 @next(ptr)

; CHECK-LABEL: {{^}}forward:
; X64-NEXT: jmp
; A64-NEXT: b next
define i32 @forward(ptr %p) {
  %result = call i32 @next(ptr %p)
  ret i32 %result
}

; CHECK-LABEL: {{^}}lends_a_slot:
; X64: call
; A64: bl next
define i32 @lends_a_slot() {
  %slot = alloca i32
  %result = call i32 @next(ptr %slot)
  ret i32 %result
}

; CHECK-LABEL: {{^}}forbidden:
; X64: call
; A64: bl next
define i32 @forbidden(ptr %p) {
  %result = notail call i32 @next(ptr %p)
  ret i32 %result
}
