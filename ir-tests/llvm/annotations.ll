; `__attribute__((annotate))` as clang writes it, and back through the export.
; RUN: irtool %s | FileCheck %s -implicit-check-not=const
; RUN: irtool %s -emit=llvm | irtool | FileCheck %s -implicit-check-not=const

; CHECK: global @g align 4 !annotation("name", "-4", "other \"é\"", "2.5", "g") = i32 3
@g = global i32 3, align 4
@name = private unnamed_addr constant [5 x i8] c"name\00", section "llvm.metadata"
@other = private unnamed_addr constant [11 x i8] c"other \22\C3\A9\22\00", section "llvm.metadata"
@empty = private unnamed_addr constant [1 x i8] zeroinitializer, section "llvm.metadata"
@args = private unnamed_addr constant { i32, ptr, double, ptr } { i32 -4, ptr @other, double 2.5, ptr @g }, section "llvm.metadata"
@zero = private unnamed_addr constant { i32 } zeroinitializer, section "llvm.metadata"
@llvm.global.annotations = appending global [3 x { ptr, ptr, ptr, i32, ptr }] [
  { ptr, ptr, ptr, i32, ptr } { ptr @g, ptr @name, ptr @empty, i32 1, ptr @args },
  { ptr, ptr, ptr, i32, ptr } { ptr @f, ptr @empty, ptr @empty, i32 2, ptr null },
  { ptr, ptr, ptr, i32, ptr } { ptr @f, ptr @name, ptr @empty, i32 2, ptr @zero }], section "llvm.metadata"

; CHECK: func @f(%p: ptr) -> i32 !annotation("") !annotation("name", "0") {
; CHECK-NEXT: entry:
; CHECK-NEXT: %slot = alloca i32 !annotation("name"){{$}}
; CHECK-NEXT: %x = load i32 %p !annotation("name", "0") !annotation("other \"é\""){{$}}
; CHECK-NEXT: %sum = add i32 %x, 1 !annotation("name"){{$}}
; CHECK-NEXT: store i32 %sum, %p !annotation("numbered", "node"){{$}}
; CHECK-NEXT: ret i32 %sum{{$}}
define i32 @f(ptr %p) {
entry:
  %slot = alloca i32, align 4
  call void @llvm.var.annotation.p0.p0(ptr %slot, ptr @name, ptr @empty, i32 3, ptr null)
  %field = call ptr @llvm.ptr.annotation.p0.p0(ptr %p, ptr @name, ptr @empty, i32 4, ptr @zero)
  %again = call ptr @llvm.ptr.annotation.p0.p0(ptr %field, ptr @other, ptr @empty, i32 4, ptr null)
  %x = load i32, ptr %again
  %sum = add i32 %x, 1
  %noted = call i32 @llvm.annotation.i32.p0(i32 %sum, ptr @name, ptr @empty, i32 5)
  store i32 %noted, ptr %p, !irtool.annotations !0
  ret i32 %noted
}

; CHECK: trap 0 !annotation("stop")
define void @stop() {
  call void @llvm.trap(), !irtool.annotations !{!{!"stop"}}
  unreachable
}

!0 = !{!1}
!1 = !{!"numbered", !"node"}
