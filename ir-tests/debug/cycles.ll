; Nodes that lead round in a circle are no reason to hang.
; RUN: irtool %s -emit=llvm | FileCheck %s

; CHECK: define i32 @f(
define i32 @f(i32 %x) {
  %a = add i32 %x, 1, !dbg !4
  %b = add i32 %a, 1, !dbg !5
  ret i32 %b, !dbg !6
}

!1 = !DIFile(filename: "f.c", directory: "/")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 1)
!3 = distinct !DILexicalBlock(scope: !3, file: !1)
!4 = !DILocation(line: 2, scope: !3)
!5 = !DILocation(line: 3, scope: !2, inlinedAt: !5)
!6 = !DILocation(line: 4, scope: !2)
