; Vectors as values, parameters and results. Release 0.1 imported them lane by lane.
; RUN: irtool %s -passes=builtin-passes::sroa,builtin-passes::mem2reg,builtin-passes::inline,builtin-passes::globaldce | FileCheck %s -implicit-check-not=@halve
; CHECK: func @scale({{.*}}: i32x4, %by: i32) -> i32x4

@format = private constant [10 x i8] c"%d %d %g\0A\00"
declare i32 @printf(ptr, ...)
declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)

define <4 x i32> @scale(<4 x i32> %v, i32 %by) {
  %one = insertelement <4 x i32> poison, i32 %by, i64 0
  %all = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer
  %product = mul <4 x i32> %v, %all
  ret <4 x i32> %product
}

define internal <2 x double> @halve(<2 x double> %v) {
  %slot = alloca <2 x double>
  store <2 x double> %v, ptr %slot
  %again = load <2 x double>, ptr %slot
  %half = fmul <2 x double> %again, <double 0.5, double 0.5>
  ret <2 x double> %half
}

define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i32 [1, %entry], [%next, %loop]
  %v = phi <4 x i32> [<i32 1, i32 2, i32 3, i32 4>, %entry], [%scaled, %loop]
  %scaled = call <4 x i32> @scale(<4 x i32> %v, i32 %i)
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, 4
  br i1 %more, label %loop, label %done
done:
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %scaled)
  %large = icmp sgt <4 x i32> %scaled, <i32 10, i32 10, i32 20, i32 20>
  %kept = select <4 x i1> %large, <4 x i32> %scaled, <4 x i32> zeroinitializer
  %rest = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %kept)
  %halves = call <2 x double> @halve(<2 x double> <double 3.0, double 5.0>)
  %half = extractelement <2 x double> %halves, i64 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum, i32 %rest, double %half)
  ret i32 0
}
