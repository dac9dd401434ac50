; Frames are ordered like a stack, a return address tells the calls apart, and `__builtin_longjmp` returns.
; RUN: irtool %s -engine=interp
; RUN: irtool %s -O2 -engine=vm
; RUN: irtool %s -O2 -engine=trace -trace-threshold=1
; RUN: irtool %s -O2 -emit=json | irtool -jit
; RUN: irtool %s -O2 -emit=llvm | irtool -engine=native

define internal ptr @frame() {
  %own = call ptr @llvm.frameaddress.p0(i32 0)
  ret ptr %own
}

define internal ptr @site() {
  %back = call ptr @llvm.returnaddress(i32 0)
  ret ptr %back
}

define internal ptr @one_site() noinline {
  %back = call ptr @site()
  ret ptr %back
}

define internal void @expect(i1 %holds) noinline {
  br i1 %holds, label %good, label %bad
good:
  ret void
bad:
  unreachable
}

define internal void @leave(ptr %buffer) noinline {
  call void @llvm.eh.sjlj.longjmp(ptr %buffer)
  unreachable
}

define i32 @main() {
entry:
  %buffer = alloca [5 x ptr]
  br label %loop
loop:
  %count = phi i32 [0, %entry], [%next, %loop]
  %own = call ptr @llvm.frameaddress.p0(i32 0)
  %inner = call ptr @frame()
  %is_deeper = icmp ult ptr %inner, %own
  call void @expect(i1 %is_deeper)
  %next = add i32 %count, 1
  %more = icmp ult i32 %next, 10
  br i1 %more, label %loop, label %levels
levels:
  %outer = call ptr @llvm.frameaddress.p0(i32 1)
  %word = call ptr @llvm.addressofreturnaddress.p0()
  %is_within = icmp ult ptr %word, %outer
  call void @expect(i1 %is_within)
  %first = call ptr @one_site()
  %again = call ptr @one_site()
  %other = call ptr @site()
  %is_same = icmp eq ptr %first, %again
  call void @expect(i1 %is_same)
  %differs = icmp ne ptr %first, %other
  call void @expect(i1 %differs)
  %has_jumped = call i32 @llvm.eh.sjlj.setjmp(ptr %buffer)
  %is_back = icmp eq i32 %has_jumped, 1
  br i1 %is_back, label %done, label %jump
jump:
  call void @leave(ptr %buffer)
  ret i32 1
done:
  ret i32 0
}
