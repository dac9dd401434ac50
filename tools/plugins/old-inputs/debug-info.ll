; Input from `-g`, with an inlined call. Release 0.1 kept only the lines.
; RUN: irtool %s -passes=builtin-passes::mem2reg,builtin-passes::globaldce -emit=llvm | FileCheck %s -implicit-check-not=alloca
; CHECK: !DILocation(line: 2, column: 12, {{.*}}inlinedAt

@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define internal i32 @share(i32 %parts) !dbg !4 {
  %slot = alloca i32
  store i32 %parts, ptr %slot, !dbg !7
  %divisor = load i32, ptr %slot, !dbg !7
  %quotient = sdiv i32 100, %divisor, !dbg !8
  ret i32 %quotient, !dbg !7
}

define i32 @main() !dbg !6 {
  %x = call i32 @share(i32 4), !dbg !9
  call i32 (ptr, ...) @printf(ptr @format, i32 %x), !dbg !9
  ret i32 0, !dbg !9
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "share.c", directory: "/source")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(name: "share", file: !1, line: 5, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "ratio", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!6 = distinct !DISubprogram(name: "main", file: !1, line: 9, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!7 = !DILocation(line: 6, column: 10, scope: !4)
!8 = !DILocation(line: 2, column: 12, scope: !5, inlinedAt: !7)
!9 = !DILocation(line: 10, column: 3, scope: !6)
