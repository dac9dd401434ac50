; The initial value of a vector may have addresses in it, and be computed from them.
; RUN: irtool %s | FileCheck %s

@target = global [4 x i32] zeroinitializer
; CHECK: @pointers {{.*}} = { ptr @target, ptr null, ptr @target + 8
@pointers = global <3 x ptr> <ptr @target, ptr null, ptr getelementptr (i8, ptr @target, i64 8)>
; CHECK: @stepped {{.*}} = { ptr @target + 4, ptr @target + 12 }
@stepped = global <2 x ptr> getelementptr (i32, ptr @target, <2 x i64> <i64 1, i64 3>)
; CHECK: @numbers {{.*}} = { ptr @target + 1, i64 7 }
@numbers = global <2 x i64> add (<2 x i64> <i64 ptrtoint (ptr @target to i64), i64 5>, <2 x i64> <i64 1, i64 2>)
; CHECK: @halves {{.*}} = { i32 1, i32 0, i32 -1, i32 -1 }
@halves = global <4 x i32> bitcast (<2 x i64> <i64 1, i64 -1> to <4 x i32>)
