; The constraints of empty inline assembly move values.
; RUN: irtool %s -O2 -entry=in_memory | FileCheck %s -check-prefix=MEMORY
; RUN: irtool %s -O2 -entry=by_register | FileCheck %s -check-prefix=REGISTER
; RUN: irtool %s -engine=interp -entry=stack_is_near | FileCheck %s -check-prefix=NEAR
; RUN: irtool %s -engine=native -entry=stack_is_near | FileCheck %s -check-prefix=NEAR

; MEMORY: {{^}}321{{$}}
define i64 @in_memory() {
  %slot = alloca i64
  store i64 0, ptr %slot
  %pair = call { i64, i64 } asm "", "=r,=*imr,=r,2,1,0,~{flags}"(ptr elementtype(i64) %slot, i64 3, i64 2, i64 1)
  %ones = extractvalue { i64, i64 } %pair, 0
  %middle = load i64, ptr %slot
  %last = extractvalue { i64, i64 } %pair, 1
  %tens = mul i64 %middle, 10
  %hundreds = mul i64 %last, 100
  %low = add i64 %ones, %tens
  %all = add i64 %low, %hundreds
  ret i64 %all
}

; REGISTER: {{^}}8{{$}}
define i32 @by_register() {
  %x = call i32 asm "", "={ebx},{ax},{rbx}"(i32 7, i64 8)
  ret i32 %x
}

; NEAR: {{^}}1{{$}}
define i32 @stack_is_near() {
  %local = alloca i8
  %top = call i64 asm sideeffect "", "={rsp}"()
  %address = ptrtoint ptr %local to i64
  %distance = sub i64 %address, %top
  %shifted = add i64 %distance, 1024
  %is_near = icmp ult i64 %shifted, 2048
  %answer = zext i1 %is_near to i32
  ret i32 %answer
}
