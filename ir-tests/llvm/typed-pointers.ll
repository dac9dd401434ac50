; The dialect of clang 14: typed pointers, more constant expressions, and `i128` aligned to 8.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -run | FileCheck %s -match-full-lines

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"

%node = type { %node*, i32 (%node*, ...)*, %hidden*, i128 }
%hidden = type opaque

@format = private constant [10 x i8] c"%d %d %d\0A\00"
@ring = global %node { %node* @ring, i32 (%node*, ...)* bitcast (i32 ()* @main to i32 (%node*, ...)*), %hidden* null, i128 7 }

declare i32 @printf(i8*, ...)

; CHECK: 7 1 24
define i32 @main() {
  %1 = load %node*, %node** getelementptr inbounds (%node, %node* @ring, i32 0, i32 0)
  %2 = getelementptr inbounds %node, %node* %1, i32 0, i32 3
  %3 = bitcast i128* %2 to i32*
  %4 = load i32, i32* %3
  call i32 (i8*, ...) @printf(i8* getelementptr inbounds ([10 x i8], [10 x i8]* @format, i64 0, i64 0), i32 %4,
      i32 zext (i1 icmp ne (%node* @ring, %node* null) to i32),
      i32 ptrtoint (i128* getelementptr (%node, %node* null, i32 0, i32 3) to i32))
  ret i32 0
}
