; C and C++ in one input, as from `llvm-link`. An exception passes through C, which clang marks `nounwind`.
; RUN: irtool %s -O2 -run -engine=interp | FileCheck %s
; RUN: irtool %s -O2 -run -engine=native | FileCheck %s
; RUN: irtool %s | FileCheck %s -check-prefix=IMPORT

; CHECK: caught
@caught = constant [7 x i8] c"caught\00"
@_ZTIi = external constant ptr

declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64) nounwind
declare void @__cxa_throw(ptr, ptr, ptr) noreturn
declare ptr @__cxa_begin_catch(ptr) nounwind
declare void @__cxa_end_catch()
declare i32 @puts(ptr) nounwind

; IMPORT: func @in_c(%callback: ptr) {
define void @in_c(ptr %callback) nounwind {
  call void %callback() nounwind
  ret void
}

; IMPORT: func @_Z6in_cppPFvvE(%callback: ptr) nounwind {
define void @_Z6in_cppPFvvE(ptr %callback) nounwind {
  call void %callback() nounwind
  ret void
}

define void @_Z5raisev() {
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
}

define i32 @main() personality ptr @__gxx_personality_v0 {
  invoke void @in_c(ptr @_Z5raisev) to label %missed unwind label %pad
missed:
  ret i32 1
pad:
  %landed = landingpad { ptr, i32 } catch ptr null
  %exception = extractvalue { ptr, i32 } %landed, 0
  call ptr @__cxa_begin_catch(ptr %exception)
  call i32 @puts(ptr @caught)
  call void @__cxa_end_catch()
  ret i32 0
}
