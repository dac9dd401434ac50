; The intrinsics that move lanes, and the rarer ones that compute in each.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -run -engine=native | FileCheck %s -match-full-lines

@format = private constant [15 x i8] c"%016lx %016lx\0A\00"
declare i32 @printf(ptr, ...)

; Prints the low half first.
define internal void @show(<2 x i64> %x) {
  %low = extractelement <2 x i64> %x, i32 0
  %high = extractelement <2 x i64> %x, i32 1
  call i32 (ptr, ...) @printf(ptr @format, i64 %low, i64 %high)
  ret void
}

@data = global [4 x i64] [i64 u0x80007fff0102fe03, i64 u0xffff800000400f11, i64 u0x8000000981fd0502, i64 u0x7fff80000c21ff80]
@reals = global [4 x float] [float 2.5, float -3.5, float 0x7FF8000000000000, float 3.0e9]

define i32 @main() {
  %second = getelementptr i8, ptr @data, i64 16
  %bytes = load <16 x i8>, ptr @data
  %shorts = load <8 x i16>, ptr @data
  %more_shorts = load <8 x i16>, ptr %second
  %ints = load <4 x i32>, ptr @data
  %more_ints = load <4 x i32>, ptr %second
  %reals = load <4 x float>, ptr @reals

  ; CHECK: 00400f11ffff8000 0102fe0380007fff
  %reversed = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> %ints)
  %reversed.bits = bitcast <4 x i32> %reversed to <2 x i64>
  call void @show(<2 x i64> %reversed.bits)

  ; CHECK-NEXT: 0502ffff80000040 ff808000000981fd
  %spliced = call <8 x i16> @llvm.vector.splice.right.v8i16(<8 x i16> %shorts, <8 x i16> %more_shorts, i32 3)
  %spliced.bits = bitcast <8 x i16> %spliced to <2 x i64>
  call void @show(<2 x i64> %spliced.bits)

  ; CHECK-NEXT: 80007fff0102fe03 0000000800000007
  %placed = call <4 x i32> @llvm.vector.insert.v4i32.v2i32(<4 x i32> %ints, <2 x i32> <i32 7, i32 8>, i64 2)
  %placed.bits = bitcast <4 x i32> %placed to <2 x i64>
  call void @show(<2 x i64> %placed.bits)

  %all = load <8 x i32>, ptr @data, align 1
  %both = call { <4 x i32>, <4 x i32> } @llvm.vector.deinterleave2.v8i32(<8 x i32> %all)
  ; CHECK-NEXT: ffff800080007fff 7fff800080000009
  %odd = extractvalue { <4 x i32>, <4 x i32> } %both, 1
  %odd.bits = bitcast <4 x i32> %odd to <2 x i64>
  call void @show(<2 x i64> %odd.bits)

  %negative = icmp slt <4 x i32> %ints, zeroinitializer
  ; CHECK-NEXT: 7fff800080000009 0000000900000009
  %dense = call <4 x i32> @llvm.experimental.vector.compress.v4i32(<4 x i32> %more_ints, <4 x i1> %negative, <4 x i32> splat (i32 9))
  %dense.bits = bitcast <4 x i32> %dense to <2 x i64>
  call void @show(<2 x i64> %dense.bits)

  ; CHECK-NEXT: 81fd050200000009 8000000900000009
  %spread = call <4 x i32> @llvm.masked.expandload.v4i32(ptr %second, <4 x i1> %negative, <4 x i32> splat (i32 9))
  %spread.bits = bitcast <4 x i32> %spread to <2 x i64>
  call void @show(<2 x i64> %spread.bits)

  ; CHECK-NEXT: 000000007fff8000 0000000000000000
  %last = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %more_ints, <4 x i1> %negative, i32 9)
  %last.bits = insertelement <4 x i32> zeroinitializer, i32 %last, i32 0
  %last.all = bitcast <4 x i32> %last.bits to <2 x i64>
  call void @show(<2 x i64> %last.all)

  %on = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i64(i64 5, i64 8)
  ; CHECK-NEXT: ffffffffffffffff 00000000ffffffff
  %active = sext <4 x i1> %on to <4 x i32>
  %active.bits = bitcast <4 x i32> %active to <2 x i64>
  call void @show(<2 x i64> %active.bits)

  ; CHECK-NEXT: d5558000005654ab ffffd55600155a5b
  %thirds = sdiv <4 x i32> %ints, splat (i32 3)
  %thirds.bits = bitcast <4 x i32> %thirds to <2 x i64>
  call void @show(<2 x i64> %thirds.bits)

  ; CHECK-NEXT: 0001000000060004 0001000100010000
  %rests = urem <8 x i16> %shorts, splat (i16 7)
  %rests.bits = bitcast <8 x i16> %rests to <2 x i64>
  call void @show(<2 x i64> %rests.bits)

  ; CHECK-NEXT: e0001f0000000000 0000e00000100304
  %quarters = sdiv <16 x i8> %bytes, splat (i8 4)
  %quarters.bits = bitcast <16 x i8> %quarters to <2 x i64>
  call void @show(<2 x i64> %quarters.bits)

  %doubles = fpext <4 x float> %reals to <4 x double>
  ; CHECK-NEXT: fffffffd00000002 7fffffff00000000
  %clamped = call <4 x i32> @llvm.fptosi.sat.v4i32.v4f64(<4 x double> %doubles)
  %clamped.bits = bitcast <4 x i32> %clamped to <2 x i64>
  call void @show(<2 x i64> %clamped.bits)

  ; CHECK-NEXT: 8000fffea07f60a0 fffe80000c21ffc0
  %funnel = call <8 x i16> @llvm.fshr.v8i16(<8 x i16> %shorts, <8 x i16> %more_shorts, <8 x i16> %shorts)
  %funnel.bits = bitcast <8 x i16> %funnel to <2 x i64>
  call void @show(<2 x i64> %funnel.bits)

  ; CHECK-NEXT: 7fff47ff80008000 f8007fff30848778
  %product = call <8 x i16> @llvm.smul.fix.sat.v8i16(<8 x i16> %shorts, <8 x i16> %more_shorts, i32 4)
  %product.bits = bitcast <8 x i16> %product to <2 x i64>
  call void @show(<2 x i64> %product.bits)

  ; CHECK-NEXT: 00000000fffffffd 0000000000000000
  %quotient = call i32 @llvm.sdiv.fix.i32(i32 -7, i32 48, i32 4)
  %quotient.bits = insertelement <4 x i32> zeroinitializer, i32 %quotient, i32 0
  %quotient.all = bitcast <4 x i32> %quotient.bits to <2 x i64>
  call void @show(<2 x i64> %quotient.all)

  ; CHECK-NEXT: 00000000bde36083 0000000000000000
  %carryless = call i32 @llvm.clmul.i32(i32 u0x1234567, i32 u0x89abcd)
  %carryless.bits = insertelement <4 x i32> zeroinitializer, i32 %carryless, i32 0
  %carryless.all = bitcast <4 x i32> %carryless.bits to <2 x i64>
  call void @show(<2 x i64> %carryless.all)

  ; CHECK-NEXT: 0000000000000001 0000000000000000
  %rounding = call i32 @llvm.get.rounding()
  %rounding.bits = insertelement <4 x i32> zeroinitializer, i32 %rounding, i32 0
  %rounding.all = bitcast <4 x i32> %rounding.bits to <2 x i64>
  call void @show(<2 x i64> %rounding.all)
  ret i32 0
}
