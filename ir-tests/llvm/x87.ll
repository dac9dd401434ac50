; `x86_fp80` is exact, and crosses calls as C's `long double` does.
; XFAIL: aarch64
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=vm | FileCheck %s -match-full-lines
; RUN: irtool %s -run -engine=native | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -emit=json | irtool -jit | FileCheck %s -match-full-lines
; RUN: irtool %s -emit=llvm | irtool -run | FileCheck %s -match-full-lines
; RUN: irtool %s -o %t.o && cc %t.o -lm -o %t && %t | FileCheck %s -match-full-lines
; RUN: not irtool %s -target=aarch64 -emit=asm 2>&1 | FileCheck %s -check-prefix=FOREIGN

; FOREIGN: x87.ll:{{[0-9]+}}:{{[0-9]+}}: error: {{.*}}x86-64

target triple = "x86_64-unknown-linux-gnu"

@format = constant [5 x i8] c"%La\0A\00"
@tenth = global { i8, x86_fp80 } { i8 0, x86_fp80 0xK3FFBCCCCCCCCCCCCCCCD }
declare i32 @printf(ptr, ...)
declare i32 @fesetround(i32)
declare { x86_fp80, x86_fp80 } @conjl(ptr byval({ x86_fp80, x86_fp80 }) align 16)

define void @show(x86_fp80 %x) {
  call i32 (ptr, ...) @printf(ptr @format, x86_fp80 %x)
  ret void
}

define x86_fp80 @ratio(i32 %above, i64 %below) {
  %x = sitofp i32 %above to x86_fp80
  %y = uitofp i64 %below to x86_fp80
  %ratio = fdiv x86_fp80 %x, %y
  ret x86_fp80 %ratio
}

define { x86_fp80, x86_fp80 } @conjugate(x86_fp80 %real, x86_fp80 %imaginary) {
  %z = alloca [2 x x86_fp80]
  %second = getelementptr x86_fp80, ptr %z, i64 1
  store x86_fp80 %real, ptr %z
  store x86_fp80 %imaginary, ptr %second
  %result = call { x86_fp80, x86_fp80 } @conjl(ptr byval({ x86_fp80, x86_fp80 }) align 16 %z)
  ret { x86_fp80, x86_fp80 } %result
}

define x86_fp80 @second(i32 %count, ...) {
  %list = alloca [24 x i8], align 16
  call void @llvm.va_start(ptr %list)
  va_arg ptr %list, x86_fp80
  %x = va_arg ptr %list, x86_fp80
  ret x86_fp80 %x
}

declare i32 @__gcc_personality_v0(...)

; More results than that stack holds, and only the last is used.
define x86_fp80 @guarded(ptr %function) personality ptr @__gcc_personality_v0 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %latch ]
  invoke x86_fp80 %function(i32 1, i64 %i) to label %latch unwind label %cleanup
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 16
  br i1 %more, label %loop, label %last
last:
  %x = invoke x86_fp80 %function(i32 1, i64 %next) to label %done unwind label %cleanup
done:
  ret x86_fp80 %x
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

define i32 @main() {
  ; CHECK: 0xa.aaaaaaaaaaaaaabp-5
  %third = call x86_fp80 @ratio(i32 1, i64 3)
  call void @show(x86_fp80 %third)
  ; CHECK-NEXT: -0x8.000000000000001p-67
  %tiny = call x86_fp80 @ratio(i32 -1, i64 -1)
  call void @show(x86_fp80 %tiny)
  ; CHECK-NEXT: 0xe.eeeeeeeeeeeeefp-6
  %field = getelementptr i8, ptr @tenth, i64 16
  %tenth = load x86_fp80, ptr %field
  %rest = fsub x86_fp80 %third, %tenth
  call void @show(x86_fp80 %rest)
  ; CHECK-NEXT: 0xa.aaaabp-5
  %single = fptrunc x86_fp80 %third to float
  %again = fpext float %single to x86_fp80
  call void @show(x86_fp80 %again)
  ; CHECK-NEXT: 0xa.aaaaaaaaaaaaaabp+97
  %large = fmul x86_fp80 %third, 0xK40658000000000000000
  %whole = fptosi x86_fp80 %large to i128
  %back = sitofp i128 %whole to x86_fp80
  call void @show(x86_fp80 %back)

  ; CHECK-NEXT: -0xc.ccccccccccccccdp-7
  %pair = call { x86_fp80, x86_fp80 } @conjugate(x86_fp80 %third, x86_fp80 %tenth)
  %real = extractvalue { x86_fp80, x86_fp80 } %pair, 0
  %imaginary = extractvalue { x86_fp80, x86_fp80 } %pair, 1
  %is_less = fcmp olt x86_fp80 %imaginary, %real
  %least = select i1 %is_less, x86_fp80 %imaginary, x86_fp80 %real
  %passed = call x86_fp80 (i32, ...) @second(i32 2, x86_fp80 %real, x86_fp80 %least)
  call void @show(x86_fp80 %passed)

  ; CHECK-NEXT: 0x8p-7
  %sixteenth = call x86_fp80 @guarded(ptr @ratio)
  call void @show(x86_fp80 %sixteenth)

  ; The control word says to round down.
  ; CHECK-NEXT: 0xa.aaaaaaaaaaaaaaap-5
  call i32 @fesetround(i32 1024)
  %less = call x86_fp80 @ratio(i32 1, i64 3)
  call void @show(x86_fp80 %less)
  call i32 @fesetround(i32 0)
  ret i32 0
}
