@text = global i32 6
@shared = common global [100 x i32] zeroinitializer
@ready = global i32 0
@source = internal constant ptr @text
@alias_of_own = alias i32 (), ptr @own
@hook = weak alias i32 (), ptr @own
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @prepare, ptr null }]

define internal i32 @own() { ret i32 2 }
define i32 @fallback() { ret i32 3 }

define i32 @unprototyped(i32 %x) {
  %next = add i32 %x, 1
  ret i32 %next
}

define i32 @call_hook() {
  %result = call i32 @hook()
  ret i32 %result
}

define internal void @prepare() {
  call void @llvm.memset.p0.i64(ptr @shared, i8 -1, i64 400, i1 false)
  %address = load ptr, ptr @source
  %six = load i32, ptr %address
  store i32 %six, ptr @ready
  ret void
}
