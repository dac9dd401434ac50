; LLVM has inlined `ratio` into `half`, and the pass `inline` adds a level. Both survive each format.
; RUN: irtool %s -passes=inline -emit=llvm | FileCheck %s
; RUN: irtool %s -passes=inline -emit=json | irtool -emit=llvm | FileCheck %s
; RUN: irtool %s -passes=inline -emit=llvm | irtool -emit=llvm | FileCheck %s
; RUN: irtool %S/inputs/namesake.ll %s -passes=inline -emit=llvm | FileCheck %s -check-prefix=LINKED
; RUN: irtool %s '-passes=inline,exec-json<grep -v within>' -emit=llvm | FileCheck %s
; RUN: irtool %s -passes=inline -target=x86_64 -emit=asm | FileCheck %s -check-prefix=ASM
; RUN: irtool %s -passes=inline -target=aarch64 -emit=asm | FileCheck %s -check-prefix=ASM

; CHECK: define i32 @outer(i32 %x) {{.*}} !dbg ![[OUTER:[0-9]+]] {
; CHECK: sdiv {{.*}}, !dbg ![[DIVISION:[0-9]+]]
; CHECK: call void @llvm.trap(), !dbg ![[DIVISION]]
; CHECK-DAG: ![[DIVISION]] = !DILocation(line: 3, column: 12, scope: ![[PART:[0-9]+]], inlinedAt: ![[IN_HALF:[0-9]+]])
; CHECK-DAG: ![[PART]] = !DILexicalBlockFile(scope: ![[RATIO:[0-9]+]], file: ![[BODY:[0-9]+]],
; CHECK-DAG: ![[BODY]] = !DIFile(filename: "body.inc", directory: "/include")
; CHECK-DAG: ![[RATIO]] = distinct !DISubprogram(name: "ratio", linkageName: "_Z5ratioi",
; CHECK-DAG: ![[IN_HALF]] = distinct !DILocation(line: 11, column: 5, scope: ![[HALF:[0-9]+]], inlinedAt: ![[IN_OUTER:[0-9]+]])
; CHECK-DAG: ![[HALF]] = distinct !DISubprogram(name: "half",
; CHECK-DAG: ![[IN_OUTER]] = distinct !DILocation(line: 21, column: 9, scope: ![[OUTER]])

; Two files of one name stay apart.
; LINKED: !DIFile(filename: "main.c", directory: "/other")
; LINKED: !DIFile(filename: "/source/main.c",

; ASM-DAG: .file [[MAIN:[0-9]+]] "/source/main.c"
; ASM-DAG: .file [[BODY:[0-9]+]] "/include/body.inc"
; ASM: {{^}}outer:
; ASM: .loc [[MAIN]] 20 1
; ASM: .loc [[BODY]] 3 12 prologue_end
; The sum has no line, so it belongs to the call that it came with.
; ASM: .loc [[MAIN]] 21 9

define i32 @half(i32 %x) !dbg !5 {
  %quotient = sdiv i32 100, %x, !dbg !8
  %sum = add i32 %quotient, 1, !dbg !10
  ret i32 %sum, !dbg !9
}

define i32 @outer(i32 %x) !dbg !6 {
  %result = call i32 @half(i32 %x), !dbg !11
  ret i32 %result, !dbg !12
}

!1 = !DIFile(filename: "main.c", directory: "/source")
!2 = !DIFile(filename: "body.inc", directory: "/include")
!3 = distinct !DISubprogram(name: "ratio", linkageName: "_Z5ratioi", file: !1, line: 1)
!4 = !DILexicalBlockFile(scope: !7, file: !2, discriminator: 0)
!5 = distinct !DISubprogram(name: "half", file: !1, line: 10)
!6 = distinct !DISubprogram(name: "outer", file: !1, line: 20)
!7 = distinct !DILexicalBlock(scope: !3, file: !1, line: 2)
!8 = !DILocation(line: 3, column: 12, scope: !4, inlinedAt: !9)
!9 = distinct !DILocation(line: 11, column: 5, scope: !5)
!10 = !DILocation(line: 0, scope: !5)
!11 = !DILocation(line: 21, column: 9, scope: !6)
!12 = !DILocation(line: 22, column: 3, scope: !6)
