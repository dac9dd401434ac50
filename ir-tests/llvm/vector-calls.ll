; Vectors cross calls: by a pointer, through `...` past the last register, and split up.
; RUN: irtool %s -entry=variadic -engine=interp | FileCheck %s -check-prefix=VARIADIC
; RUN: irtool %s -entry=variadic -engine=native | FileCheck %s -check-prefix=VARIADIC
; RUN: irtool %s -entry=wide -engine=vm | FileCheck %s -check-prefix=WIDE
; RUN: irtool %s -entry=wide -engine=native | FileCheck %s -check-prefix=WIDE

@pointer = internal global ptr @last_vector

; After `%count` doubles come a vector, a double and a vector.
define internal <4 x i32> @last_vector(i32 %count, ...) {
entry:
  %list = alloca [32 x i8], align 8
  call void @llvm.va_start(ptr %list)
  br label %skip
skip:
  %left = phi i32 [ %count, %entry ], [ %fewer, %skip ]
  %skipped = va_arg ptr %list, double
  %fewer = sub i32 %left, 1
  %more = icmp ne i32 %fewer, 0
  br i1 %more, label %skip, label %done
done:
  %first = va_arg ptr %list, <4 x i32>
  %between = va_arg ptr %list, double
  %second = va_arg ptr %list, <4 x i32>
  %product = mul <4 x i32> %first, %second
  ret <4 x i32> %product
}

; VARIADIC: {{^}}4321{{$}}
define i32 @variadic() {
  %callee = load ptr, ptr @pointer
  %digits = call <4 x i32> (i32, ...) %callee(i32 7, double 0.0, double 0.0, double 0.0, double 0.0,
      double 0.0, double 0.0, double 0.0, <4 x i32> <i32 1, i32 2, i32 3, i32 4>, double 0.0,
      <4 x i32> <i32 1, i32 10, i32 100, i32 1000>)
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %digits)
  ret i32 %sum
}

; These are too many results for registers.
define internal { i8, <6 x i32>, <6 x i1> } @halves(<6 x i32> %x) {
  %half = lshr <6 x i32> %x, splat (i32 1)
  %is_odd = trunc <6 x i32> %x to <6 x i1>
  %some = insertvalue { i8, <6 x i32>, <6 x i1> } poison, <6 x i32> %half, 1
  %all = insertvalue { i8, <6 x i32>, <6 x i1> } %some, <6 x i1> %is_odd, 2
  ret { i8, <6 x i32>, <6 x i1> } %all
}

; WIDE: {{^}}1010{{$}}
define i32 @wide() {
  %all = call { i8, <6 x i32>, <6 x i1> } @halves(<6 x i32> <i32 2, i32 21, i32 200, i32 4, i32 6, i32 2001>)
  %half = extractvalue { i8, <6 x i32>, <6 x i1> } %all, 1
  %is_odd = extractvalue { i8, <6 x i32>, <6 x i1> } %all, 2
  %of_odd = select <6 x i1> %is_odd, <6 x i32> %half, <6 x i32> zeroinitializer
  %sum = call i32 @llvm.vector.reduce.add.v6i32(<6 x i32> %of_odd)
  ret i32 %sum
}
