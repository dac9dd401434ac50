; Structs and arrays as values are split into scalars, also across calls and in phis.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=llvm | irtool -run | FileCheck %s -match-full-lines

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define internal void @show(i64 %x) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

%outer = type { i8, [2 x %inner], i64 }
%inner = type <{ i8, i32 }>
@data = global %outer { i8 1, [2 x %inner] [%inner <{ i8 2, i32 3 }>, %inner <{ i8 4, i32 5 }>], i64 6 }

; Too many scalars for registers, so the result goes through memory, whatever the attributes say.
define internal %outer @bump(%outer %x) willreturn memory(none) {
  %old = extractvalue %outer %x, 1, 1, 1
  %new = add i32 %old, 10
  %y = insertvalue %outer %x, i32 %new, 1, 1, 1
  ret %outer %y
}

define internal i64 @spoil(ptr byval(%outer) align 8 %copy) willreturn memory(none) {
  %last = getelementptr %outer, ptr %copy, i64 0, i32 2
  %old = load i64, ptr %last
  store i64 0, ptr %last
  ret i64 %old
}

declare { i64, i64 } @ldiv(i64, i64)

define i32 @main() {
entry:
  %first = load %outer, ptr @data
  br label %loop
loop:
  %x = phi %outer [ %first, %entry ], [ %y, %loop ]
  %y = call %outer @bump(%outer %x)
  %field = extractvalue %outer %y, 1, 1, 1
  %more = icmp ult i32 %field, 30
  br i1 %more, label %loop, label %done
done:
  store %outer %y, ptr @data
  ; CHECK: 35
  %packed = load i32, ptr getelementptr (i8, ptr @data, i64 7), align 1
  %wide = zext i32 %packed to i64
  call void @show(i64 %wide)
  ; CHECK-NEXT: 24
  call void @show(i64 ptrtoint (ptr getelementptr (%outer, ptr null, i32 1) to i64))
  ; CHECK-NEXT: 13
  %six = call i64 @spoil(ptr byval(%outer) align 8 @data)
  store i64 7, ptr getelementptr (%outer, ptr @data, i64 0, i32 2)
  %seven = call i64 @spoil(ptr byval(%outer) align 8 @data)
  %sum = add i64 %six, %seven
  call void @show(i64 %sum)
  ; CHECK-NEXT: 2
  %pair = call { i64, i64 } @ldiv(i64 17, i64 5)
  %remainder = extractvalue { i64, i64 } %pair, 1
  call void @show(i64 %remainder)
  ret i32 0
}
