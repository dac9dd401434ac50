; The calls that LLVM guarantees become `tail_call`, and no others do.
; RUN: irtool %s | FileCheck %s
; RUN: irtool %s -emit=llvm | FileCheck %s -check-prefix=EXPORT
; RUN: irtool %s -engine=interp
; RUN: irtool %s -O2 -engine=vm
; RUN: irtool %s -emit=llvm | irtool -engine=native

%large = type { i64, i64, i64, i64, i64 }

; CHECK-LABEL: func @count(
; CHECK: tail_call void @count(ptr
; EXPORT: musttail call void @count(
define internal %large @count(i64 %left) {
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %done, label %more
done:
  ret %large { i64 1, i64 2, i64 3, i64 4, i64 5 }
more:
  %less = sub i64 %left, 1
  %all = musttail call %large @count(i64 %less)
  ret %large %all
}

; CHECK-LABEL: func @narrow(
; CHECK: tail_call i64 @wide(
; EXPORT: call i64 @irtool.tail_glue.i64(
define internal tailcc i64 @narrow(i32 %left, float %x) {
  %sum = tail call tailcc i64 @wide(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i8 signext -8, i32 %left, double 1.0, float %x)
  ret i64 %sum
}

define internal tailcc i64 @wide(i64, i64, i64, i64, i64, i64, i64 %seven, i8 signext %eight, i32 %left, double, float %x) {
entry:
  %is_done = icmp eq i32 %left, 0
  br i1 %is_done, label %done, label %more
done:
  %small = sext i8 %eight to i64
  %whole = fptosi float %x to i64
  %part = add i64 %seven, %small
  %sum = add i64 %part, %whole
  ret i64 %sum
more:
  %less = sub i32 %left, 1
  %larger = fadd float %x, 1.0
  %rest = tail call tailcc i64 @narrow(i32 %less, float %larger)
  ret i64 %rest
}

; CHECK-LABEL: func @thunk(
; CHECK: tail_call i64 @second(ptr %moved)
; EXPORT: musttail call i64 (ptr, ...) @second(ptr %moved, ...)
define internal i64 @thunk(ptr %this, ...) "thunk" {
  %moved = getelementptr i8, ptr %this, i64 8
  %result = musttail call i64 (ptr, ...) @second(ptr %moved, ...)
  ret i64 %result
}

define internal i64 @second(ptr %this, ...) {
  %list = alloca [32 x i8], align 8
  call void @llvm.va_start(ptr %list)
  %x = va_arg ptr %list, i64
  %offset = ptrtoint ptr %this to i64
  %sum = add i64 %x, %offset
  ret i64 %sum
}

; CHECK-LABEL: func @merely_allowed(
; CHECK-NOT: tail_call
define internal i64 @merely_allowed() {
  %result = tail call i64 (ptr, ...) @thunk(ptr null, i64 30)
  ret i64 %result
}

define i32 @main() {
  %all = call %large @count(i64 10)
  %five = extractvalue %large %all, 4
  %counted = call tailcc i64 @narrow(i32 1000, float 0.0)
  %forwarded = call i64 @merely_allowed()
  %part = add i64 %five, %counted
  %sum = add i64 %part, %forwarded
  %is_wrong = icmp ne i64 %sum, 1042
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}

declare void @llvm.va_start(ptr)
