; RUN: irtool %s | FileCheck %s
; RUN: irtool %s -emit=llvm | FileCheck %s -check-prefix=EXPORT
; RUN: irtool %s -emit=llvm | irtool -passes=verify

@first = external constant ptr
@second = external constant ptr

declare i32 @personality(...)
declare i24 @odd()
declare void @safe() nounwind

; CHECK: extern @safe() nounwind
; CHECK-LABEL: weak func @f() -> i32 linkonce() odr() {
; CHECK: [[EXCEPTION:%[^,]+]], [[SELECTOR:%[^ ]+]] = invoke i32 @odd() personality @personality, catch @first, filter(@second), cleanup
; CHECK-NEXT: [[THREW:%.+]] = icmp ne ptr [[EXCEPTION]], null
; CHECK-NEXT: br [[THREW]], pad,
; CHECK: pad:
; CHECK-DAG: phi ptr {{\[}}[[EXCEPTION]], entry]
; CHECK-DAG: %from = phi i32 [5, entry]
; CHECK: resume
; EXPORT: define linkonce_odr i32 @f() {{.*}} personality ptr @personality {
; EXPORT: invoke i32 @odd() to label
; EXPORT: landingpad { ptr, i32 } cleanup catch ptr @first filter [1 x ptr] [ptr @second]
; EXPORT: resume { ptr, i32 }
define linkonce_odr i32 @f() personality ptr @personality {
entry:
  %narrow = invoke i24 @odd() to label %done unwind label %pad
done:
  %wide = zext i24 %narrow to i32
  ret i32 %wide
pad:
  %from = phi i32 [ 5, %entry ]
  %caught = landingpad { ptr, i32 } cleanup catch ptr @first filter [1 x ptr] [ptr @second]
  %selector = extractvalue { ptr, i32 } %caught, 1
  %id = call i32 @llvm.eh.typeid.for.p0(ptr @first)
  %matches = icmp eq i32 %selector, %id
  br i1 %matches, label %handle, label %onward
handle:
  ret i32 %from
onward:
  resume { ptr, i32 } %caught
}
