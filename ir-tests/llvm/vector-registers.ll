; How vectors lie in 128-bit registers.
; RUN: irtool %s | FileCheck %s

; CHECK-LABEL: func @split
; CHECK-COUNT-2: load i32x4
; CHECK-COUNT-2: mul i32x4 {{.*}}, 3
; CHECK-COUNT-2: store i32x4
define void @split(ptr %p) {
  %x = load <8 x i32>, ptr %p
  %y = mul <8 x i32> %x, splat (i32 3)
  store <8 x i32> %y, ptr %p
  ret void
}

; Only the vector's own bytes are touched.
; CHECK-LABEL: func @short
; CHECK: load i32 %p
; CHECK: widen ulow i8x16
; CHECK-NEXT: widen ulow i16x8
; CHECK-NEXT: sitofp i32x4
; CHECK: narrow wrap i32x4
; CHECK: store i64
define <4 x float> @short(ptr %p) {
  %bytes = load <4 x i8>, ptr %p
  %floats = uitofp <4 x i8> %bytes to <4 x float>
  %bits = bitcast <4 x float> %floats to <4 x i32>
  %low = trunc <4 x i32> %bits to <4 x i16>
  store <4 x i16> %low, ptr %p
  ret <4 x float> %floats
}

; A mask keeps the width of what was compared, as long as that suits its users.
; CHECK-LABEL: func @mask
; CHECK-NOT: {{narrow|widen}}
; CHECK-COUNT-2: blend f64x2
; CHECK-NOT: {{narrow|widen}}
; CHECK-COUNT-2: bitmask i64x2
define i4 @mask(ptr %p) {
  %x = load <4 x double>, ptr %p
  %above = fcmp ogt <4 x double> %x, zeroinitializer
  %below = fcmp olt <4 x double> %x, splat (double 1.0)
  %both = and <4 x i1> %above, %below
  %y = select <4 x i1> %both, <4 x double> %x, <4 x double> splat (double 2.0)
  store <4 x double> %y, ptr %p
  %bits = bitcast <4 x i1> %both to i4
  ret i4 %bits
}

; CHECK-LABEL: func @mask_in_phi
; CHECK: [[NARROW:%.+]] = narrow wrap i64x2
; CHECK: phi i32x4 {{.*}}[[NARROW]]
define <4 x i32> @mask_in_phi(ptr %p, i1 %c) {
entry:
  br i1 %c, label %compare, label %join
compare:
  %x = load <4 x i64>, ptr %p
  %is_zero = icmp eq <4 x i64> %x, zeroinitializer
  br label %join
join:
  %mask = phi <4 x i1> [ %is_zero, %compare ], [ zeroinitializer, %entry ]
  %ints = sext <4 x i1> %mask to <4 x i32>
  ret <4 x i32> %ints
}

; CHECK-LABEL: func @idioms
; CHECK-NEXT: entry:
; CHECK-NEXT: %all = splat i64x2 %a
; CHECK-NEXT: %pair = vector i64x2 %a, %b
; CHECK-NEXT: %sum = add i64x2 %all, %pair
; CHECK-NEXT: ret i64x2 %sum
define <2 x i64> @idioms(i64 %a, i64 %b) {
  %first = insertelement <2 x i64> poison, i64 %a, i64 0
  %all = shufflevector <2 x i64> %first, <2 x i64> poison, <2 x i32> zeroinitializer
  %pair = insertelement <2 x i64> %first, i64 %b, i64 1
  %wide = shufflevector <2 x i64> %all, <2 x i64> %pair, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %high = shufflevector <4 x i64> %wide, <4 x i64> poison, <2 x i32> <i32 2, i32 poison>
  %sum = add <2 x i64> %all, %high
  ret <2 x i64> %sum
}

; CHECK-LABEL: func @total
; CHECK: umax i16x8
; CHECK-NEXT: reduce umax i16x8
define i16 @total(ptr %p) {
  %x = load <16 x i16>, ptr %p
  %most = call i16 @llvm.vector.reduce.umax.v16i16(<16 x i16> %x)
  ret i16 %most
}

; CHECK-LABEL: func @pointers
; CHECK: shl i64x2 %indices, 2
; CHECK: %all = add i64x2
; CHECK: store i64x2 %all, %p
; CHECK-NEXT: ret ptr %p
define ptr @pointers(ptr %p, <2 x i64> %indices) {
  %all = getelementptr i32, ptr %p, <2 x i64> %indices
  store <2 x ptr> %all, ptr %p
  %with_p = insertelement <2 x ptr> %all, ptr %p, i32 0
  %same = extractelement <2 x ptr> %with_p, i32 0
  ret ptr %same
}

; CHECK-LABEL: func @pair_of_floats
; CHECK-COUNT-2: load f32
define void @pair_of_floats(ptr %p) {
  %floats = load <2 x float>, ptr %p
  ret void
}
