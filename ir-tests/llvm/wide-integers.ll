; What the sweep in integers.rs leaves out: memory, switches, floats, and widths over 128.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -run | FileCheck %s -match-full-lines

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define internal void @show(i64 %x) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

@bytes = global i64 -1
@big = global i200 0
@wide = global i128 36893488147419103237

define i32 @main() {
  ; A store touches only its own bytes.
  ; CHECK: -16777211
  store i24 5, ptr @bytes
  %all = load i64, ptr @bytes
  call void @show(i64 %all)
  ; CHECK-NEXT: -1023
  store i200 -803469022129495137770981046170581301261101496891396417650687, ptr @big
  %big = load i200, ptr @big
  %divisor = shl i200 1, 189
  %quotient = sdiv i200 %big, %divisor
  %low = trunc i200 %quotient to i64
  call void @show(i64 %low)
  ; CHECK-NEXT: 3
  %wide = load i128, ptr @wide
  %float = uitofp i128 %wide to double
  %more = fmul double %float, 1.5
  %back = fptoui double %more to i128
  %shifted = lshr i128 %back, 64
  %high = trunc i128 %shifted to i64
  call void @show(i64 %high)
  ; CHECK-NEXT: -2048
  %least = call i12 @llvm.fptosi.sat.i12.f64(double -1.0e9)
  %least.wide = sext i12 %least to i64
  call void @show(i64 %least.wide)
  ; CHECK-NEXT: 1
  switch i128 %wide, label %wrong [ i128 5, label %wrong
                                    i128 36893488147419103237, label %right ]
right:
  call void @show(i64 1)
  ret i32 0
wrong:
  ret i32 1
}
