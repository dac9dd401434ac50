; An input in memory that is tied to an output stands for what it points to, as in `asm("" : "+m,r"(pair))`.
; RUN: irtool %s -engine=interp -entry=in_place | FileCheck %s
; RUN: irtool %s -O2 -engine=native -entry=in_place | FileCheck %s
; RUN: irtool %s -engine=interp -entry=copied | FileCheck %s
; RUN: irtool %s -O2 -engine=native -entry=copied | FileCheck %s
; RUN: irtool %s -engine=interp -entry=loaded | FileCheck %s

; CHECK: {{^}}45{{$}}
%pair = type { i64, i64 }
@pair = global %pair { i64 4, i64 5 }

define i64 @digits(ptr %pair) {
  %both = load %pair, ptr %pair
  %first = extractvalue %pair %both, 0
  %second = extractvalue %pair %both, 1
  %tens = mul i64 %first, 10
  %digits = add i64 %tens, %second
  ret i64 %digits
}

define i64 @in_place() {
  call void asm sideeffect "", "=*m|r,*0,~{memory}"(ptr elementtype(%pair) @pair, ptr elementtype(%pair) @pair)
  call void asm sideeffect "", "=*r|m,*0,~{memory}"(ptr elementtype(%pair) @pair, ptr elementtype(%pair) @pair)
  call void asm sideeffect "", "=*rm,*0,~{memory}"(ptr elementtype(%pair) @pair, ptr elementtype(%pair) @pair)
  %digits = call i64 @digits(ptr @pair)
  ret i64 %digits
}

define i64 @copied() {
  %copy = alloca %pair
  call void asm "", "=*m,*0"(ptr elementtype(%pair) %copy, ptr elementtype(%pair) @pair)
  %digits = call i64 @digits(ptr %copy)
  ret i64 %digits
}

define i64 @loaded() {
  %first = call i64 asm "", "=r,*0"(ptr elementtype(i64) @pair)
  %sum = add i64 %first, 41
  ret i64 %sum
}
