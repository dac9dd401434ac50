; The call is made only for what has no root, so that `errno` is still set.
; RUN: irtool %s -passes=libcalls,libcalls | FileCheck %s
; RUN: irtool %s -O1 | FileCheck %s
; RUN: irtool %s -O2 | FileCheck %s
; RUN: irtool %s | FileCheck %s -check-prefix=PLAIN
; PLAIN-NOT: sqrt f64
; RUN: irtool %s -O2 -entry=root -- 6.25 | FileCheck %s -check-prefix=ROOT
; RUN: irtool %s -O2 -entry=error -- -1.0 | FileCheck %s -check-prefix=EDOM
; CHECK: [[R:%.+]] = sqrt f64 %x
; CHECK: call f64 @sqrt(f64 %x) cold
; CHECK: ret f64 [[R]]
; ROOT: {{^}}2.5{{$}}
; EDOM: {{^}}33{{$}}
declare double @sqrt(double)
declare ptr @__errno_location()

define double @root(double %x) {
  %root = call double @sqrt(double %x)
  ret double %root
}

define i32 @error(double %x) {
  %errno = call ptr @__errno_location()
  store i32 0, ptr %errno
  call double @root(double %x)
  %code = load i32, ptr %errno
  ret i32 %code
}
