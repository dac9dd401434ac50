define void @namesake() !dbg !2 {
  ret void, !dbg !3
}

!1 = !DIFile(filename: "main.c", directory: "/other")
!2 = distinct !DISubprogram(name: "namesake", file: !1, line: 1)
!3 = !DILocation(line: 2, column: 1, scope: !2)
