; Branch weights from `!prof` and `llvm.expect`, and back through the export.
; RUN: irtool %s | FileCheck %s
; RUN: irtool %s -emit=llvm | irtool | FileCheck %s
; RUN: irtool %s -emit=llvm | FileCheck %s -check-prefix=EXPORT

; CHECK-LABEL: func @profile
; CHECK: br %c, a, b !weights(4294967295, 3)
; CHECK: switch i32 %x, b, [1, c1], [2, c1] !weights(1, 20, 300)
; CHECK: br %c, c1, d{{$}}
; CHECK: br %c, d, d{{$}}
; EXPORT: br i1 %c, label %a, label %b, !prof !{!"branch_weights", i32 4294967295, i32 3}
define void @profile(i1 %c, i32 %x) !prof !3 {
  br i1 %c, label %a, label %b, !prof !0
a:
  switch i32 %x, label %b [ i32 1, label %c1
                            i32 2, label %c1 ], !prof !1
b:
  br i1 %c, label %c1, label %d, !prof !1
c1:
  br i1 %c, label %d, label %d, !prof !2
d:
  ret void
}

; The other branch on the value says nothing.
; CHECK-LABEL: func @expect
; CHECK: br %c, a, b{{$}}
; CHECK: br %not, b, d !weights(2000, 1)
; CHECK: switch i64 %x, d, [1, d], [2, e] !weights(1, 1, 2000)
; CHECK: br %c, e, f !weights(1717986918, 429496731)
define void @expect(i1 %c, i64 %x) {
  br i1 %c, label %a, label %b
a:
  %wide = zext i1 %c to i64
  %unlikely = call i64 @llvm.expect.i64(i64 %wide, i64 0)
  %narrow = trunc i64 %unlikely to i32
  %not = icmp eq i32 %narrow, 0
  br i1 %not, label %b, label %d
b:
  %two = call i64 @llvm.expect.i64(i64 %x, i64 2)
  switch i64 %two, label %d [ i64 1, label %d
                              i64 2, label %e ]
d:
  %mostly = call i1 @llvm.expect.with.probability.i1(i1 %c, i1 true, double 0.8)
  br i1 %mostly, label %e, label %f
e:
  ret void
f:
  ret void
}

; `likely(a && b)` says that `a` is likely too.
; CHECK-LABEL: func @both
; CHECK: br %a, second, join !weights(2000, 1)
; CHECK: br %test, yes, no !weights(2000, 1)
define void @both(i1 %a, i1 %b) {
first:
  br i1 %a, label %second, label %join
second:
  br label %join
join:
  %and = phi i1 [ false, %first ], [ %b, %second ]
  %wide = zext i1 %and to i64
  %likely = call i64 @llvm.expect.i64(i64 %wide, i64 1)
  %test = icmp ne i64 %likely, 0
  br i1 %test, label %yes, label %no
yes:
  ret void
no:
  ret void
}

!0 = !{!"branch_weights", i32 -1, i32 3}
!1 = !{!"branch_weights", !"expected", i32 1, i32 20, i32 300}
!2 = !{!"unknown", !"some-pass"}
!3 = !{!"function_entry_count", i64 5}
