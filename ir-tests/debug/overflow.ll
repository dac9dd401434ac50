; A stack overflow happens before any instruction, so it is reported at the function's line in its source.
; RUN: not irtool %s -engine=interp -entry=endless 2>&1 | FileCheck %s
; RUN: not irtool %s -engine=vm -entry=endless 2>&1 | FileCheck %s
; RUN: not irtool %s -engine=native -entry=endless 2>&1 | FileCheck %s

; CHECK: endless.c:7:1: error: trap: stack overflow in `@endless`
; CHECK-NEXT: in `@endless` at {{.*}}endless.c:7:1
; CHECK-NEXT: in `@endless` at {{.*}}endless.c:8:3
define void @endless() !dbg !2 {
  call void @endless(), !dbg !3
  ret void, !dbg !3
}

!1 = !DIFile(filename: "endless.c", directory: "/")
!2 = distinct !DISubprogram(name: "endless", file: !1, line: 7)
!3 = !DILocation(line: 8, column: 3, scope: !2)
