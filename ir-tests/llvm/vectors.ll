; What vectors compute. In memory and in a bitcast, the lanes lie bit to bit.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -run | FileCheck %s -match-full-lines

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define internal void @show(i64 %x) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

@numbers = global <4 x i32> <i32 1, i32 -2, i32 3, i32 -4>
@bits = global <4 x i1> <i1 true, i1 false, i1 true, i1 true>
@two = global i8 2

; Two floats are passed in one register, where this function finds a double.
declare i64 @lround(<2 x float>)

define i32 @main() {
  %x = load <4 x i32>, ptr @numbers
  ; CHECK: 10
  %sizes = call <4 x i32> @llvm.abs.v4i32(<4 x i32> %x, i1 false)
  %wide = zext <4 x i32> %sizes to <4 x i64>
  %sum = call i64 @llvm.vector.reduce.add.v4i64(<4 x i64> %wide)
  call void @show(i64 %sum)
  ; CHECK-NEXT: 5
  %positive = icmp sgt <4 x i32> %x, zeroinitializer
  %mask = bitcast <4 x i1> %positive to i4
  %mask.wide = zext i4 %mask to i64
  call void @show(i64 %mask.wide)
  ; CHECK-NEXT: 13
  %stored = load i4, ptr @bits
  %stored.wide = zext i4 %stored to i64
  call void @show(i64 %stored.wide)
  ; CHECK-NEXT: 38654705667
  %picked = select <4 x i1> %positive, <4 x i32> %x, <4 x i32> splat (i32 9)
  %mixed = shufflevector <4 x i32> %x, <4 x i32> %picked, <2 x i32> <i32 2, i32 7>
  %joined = bitcast <2 x i32> %mixed to i64
  call void @show(i64 %joined)
  ; CHECK-NEXT: 77
  %index = load i8, ptr @two
  %changed = insertelement <4 x i64> %wide, i64 77, i8 %index
  %lane = extractelement <4 x i64> %changed, i8 %index
  call void @show(i64 %lane)
  ; CHECK-NEXT: 512
  %whole = call i64 @lround(<2 x float> <float 3.0, float 4.0>)
  call void @show(i64 %whole)
  ; A lane that is turned off is not read.
  ; CHECK-NEXT: 103
  %places = getelementptr i32, <2 x ptr> <ptr null, ptr @numbers>, <2 x i64> <i64 0, i64 2>
  %some = call <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr> %places, i32 4, <2 x i1> <i1 false, i1 true>, <2 x i32> splat (i32 100))
  %total = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %some)
  %total.wide = zext i32 %total to i64
  call void @show(i64 %total.wide)
  ret i32 0
}
