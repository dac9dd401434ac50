; An argument by value has its alignment in every engine, however deep the stack is.
; RUN: irtool %s -engine=interp -entry=misaligned | FileCheck %s
; RUN: irtool %s -engine=vm -entry=misaligned | FileCheck %s
; RUN: irtool %s -jit -entry=misaligned | FileCheck %s
; RUN: irtool %s -engine=native -entry=misaligned | FileCheck %s
; CHECK: {{^}}0{{$}}
@original = global i64 0, align 4096

define i64 @descend(i64 %depth, ptr byval(i64) align 4096 %copy) {
  %address = ptrtoint ptr %copy to i64
  %low = and i64 %address, 4095
  %is_last = icmp eq i64 %depth, 0
  br i1 %is_last, label %done, label %deeper
deeper:
  %less = sub i64 %depth, 1
  %below = call i64 @descend(i64 %less, ptr byval(i64) align 4096 %copy)
  %all = or i64 %low, %below
  ret i64 %all
done:
  ret i64 %low
}

define i64 @misaligned() {
  %bits = call i64 @descend(i64 9, ptr byval(i64) align 4096 @original)
  ret i64 %bits
}
