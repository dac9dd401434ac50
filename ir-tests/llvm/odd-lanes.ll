; In memory, the lanes of a vector lie bit to bit, and the first is the lowest.
; RUN: irtool %s -entry=one_bit | FileCheck %s -check-prefix=ONE
; RUN: irtool %s -entry=three_nibbles | FileCheck %s -check-prefix=THREE

@flag = global { <1 x i1>, i8 } { <1 x i1> <i1 true>, i8 4 }

; ONE: {{^}}1024{{$}}
define i16 @one_bit() {
  %old = load <1 x i1>, ptr @flag
  %new = xor <1 x i1> %old, <i1 true>
  store <1 x i1> %new, ptr @flag
  %both = load i16, ptr @flag
  ret i16 %both
}

; THREE: {{^}}291{{$}}
define i16 @three_nibbles() {
  %slot = alloca i16
  store <3 x i4> <i4 1, i4 2, i4 3>, ptr %slot
  %lanes = load <3 x i4>, ptr %slot
  %reversed = shufflevector <3 x i4> %lanes, <3 x i4> poison, <3 x i32> <i32 2, i32 1, i32 0>
  %bits = bitcast <3 x i4> %reversed to i12
  %wide = zext i12 %bits to i16
  ret i16 %wide
}
