; A trap is shown in the source file that `-g` names, or else in the `.ll` file.
; RUN: not irtool %s -run -engine=interp -entry=located -- 0 2>&1 | FileCheck %s
; RUN: not irtool %s -run -engine=native -entry=located -- 0 2>&1 | FileCheck %s
; RUN: not irtool %s -run -engine=interp -entry=wide -- 0 2>&1 | FileCheck %s -check-prefix=WIDE

; CHECK: divide.c:12:7: {{.*}}division by zero
define i32 @located(i32 %x) !dbg !2 {
    #dbg_value(i32 %x, !5, !DIExpression(DW_OP_plus_uconst, 1), !4)
  call void @llvm.dbg.value(metadata i32 %x, metadata !5, metadata !DIExpression()), !dbg !4
  %quotient = sdiv i32 1, %x, !dbg !4
  ret i32 %quotient
}

define i32 @wide(i32 %x) {
  %divisor = zext i32 %x to i128
  ; WIDE: debug-info.ll:[[@LINE+1]]:3: {{.*}}division by zero
  %quotient = udiv i128 1, %divisor
  ret i32 0
}

!1 = !DIFile(filename: "divide.c", directory: "/")
!2 = distinct !DISubprogram(name: "file: !9", scope: !1, file: !1, line: 10, flags: DIFlagA | DIFlagB)
!3 = distinct !DILexicalBlock(scope: !2, file: !1, line: 11, column: 1)
!4 = !DILocation(line: 12, column: 7, scope: !3)
!5 = !DILocalVariable(name: "x",
                      scope: !2)
