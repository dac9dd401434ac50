; Layout is free, numbers may be implied, and braces in comments and strings mean nothing: }
; RUN: irtool %s -run -engine=interp | FileCheck %s
; RUN: irtool %s -run -engine=native | FileCheck %s

    define i32 @main()
    {
        ; A stray { and a stray " in a comment.
        %"a } b" = call i32 @triple(i32 u0x7) nounwind
        /* The callee's type is left out,
           though it is variadic. } */
        call i32 @printf(ptr @text, i32 %"a } b", double 2.5)
        ret i32 0 }

; CHECK: {21; 2.5\}
@text = constant
  [13 x i8] c"{%d; %.1f\\}
\00"

define i32 @triple(i32) { add i32 %0, %0  br label %3  %9 = add i32 %2, %0  ret i32 %9 }

declare i32 @printf(ptr, ...)
