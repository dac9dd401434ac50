@tentative = common hidden global i64 0, align 64
@overridden = common global i64 0
@data = global i64 2
@their_data = global i64 0
@their_alias = alias i64, ptr @their_data

$shared = comdat any
@shared = linkonce_odr global i64 20, section "members", comdat
@their_member = global i64 30, section "members"

define i64 @handler() { ret i64 2 }
define i64 @function() { ret i64 2 }
define i64 @inline() { ret i64 1 }

define i64 @is_inline(ptr %function) {
  %same = icmp eq ptr %function, @inline
  %flag = zext i1 %same to i64
  ret i64 %flag
}

declare void @show_number(i64)
define internal void @at_101() { call void @show_number(i64 101) ret void }
define internal void @at_300() { call void @show_number(i64 300) ret void }
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 300, ptr @at_300, ptr null }, { i32, ptr, ptr } { i32 101, ptr @at_101, ptr null }]
@llvm.global_dtors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 300, ptr @at_300, ptr null }, { i32, ptr, ptr } { i32 101, ptr @at_101, ptr null }]
