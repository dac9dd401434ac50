; NEON's intrinsics give, on any host, what an AArch64 processor does.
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
  %more_bytes = load <16 x i8>, ptr %second
  %shorts = load <8 x i16>, ptr @data
  %more_shorts = load <8 x i16>, ptr %second
  %reals = load <4 x float>, ptr @reals

  ; CHECK: 00007f800000c00c 80000000007f0800
  %shifted = call <16 x i8> @llvm.aarch64.neon.sqrshl.v16i8(<16 x i8> %bytes, <16 x i8> %more_bytes)
  %shifted.bits = bitcast <16 x i8> %shifted to <2 x i64>
  call void @show(<2 x i64> %shifted.bits)

  ; CHECK-NEXT: 7fff0009ff02ffec ffff7fff0006fff1
  %fractions = call <8 x i16> @llvm.aarch64.neon.sqrdmulh.v8i16(<8 x i16> %shorts, <8 x i16> %more_shorts)
  %fractions.bits = bitcast <8 x i16> %fractions to <2 x i64>
  call void @show(<2 x i64> %fractions.bits)

  ; CHECK-NEXT: 00003ffb4002fc00 c0000000fa0f0848
  %halves = call <16 x i8> @llvm.aarch64.neon.shsub.v16i8(<16 x i8> %bytes, <16 x i8> %more_bytes)
  %halves.bits = bitcast <16 x i8> %halves to <2 x i64>
  call void @show(<2 x i64> %halves.bits)

  ; CHECK-NEXT: ff80007e00030001 fffeff8000400020
  %pairs = call <8 x i16> @llvm.aarch64.neon.saddlp.v8i16.v16i8(<16 x i8> %bytes)
  %pairs.bits = bitcast <8 x i16> %pairs to <2 x i64>
  call void @show(<2 x i64> %pairs.bits)

  ; CHECK-NEXT: 00000000000005e0 0000000000000000
  %total = call i32 @llvm.aarch64.neon.uaddlv.i32.v16i8(<16 x i8> %bytes)
  %total.bits = insertelement <4 x i32> zeroinitializer, i32 %total, i32 0
  %total.all = bitcast <4 x i32> %total.bits to <2 x i64>
  call void @show(<2 x i64> %total.all)

  ; CHECK-NEXT: 80027fff05fdfe81 ffff800202407f11
  %picked = call <16 x i8> @llvm.aarch64.neon.tbx1.v16i8(<16 x i8> %bytes, <16 x i8> %more_bytes, <16 x i8> %bytes)
  %picked.bits = bitcast <16 x i8> %picked to <2 x i64>
  call void @show(<2 x i64> %picked.bits)

  ; CHECK-NEXT: fffffffc00000003 7fffffff00000000
  %whole = call <4 x i32> @llvm.aarch64.neon.fcvtas.v4i32.v4f32(<4 x float> %reals)
  %whole.bits = bitcast <4 x i32> %whole to <2 x i64>
  call void @show(<2 x i64> %whole.bits)

  ; CHECK-NEXT: 7f8000003eaa8000 30898000bf7f8000
  %estimates = call <4 x float> @llvm.aarch64.neon.frecpe.v4f32(<4 x float> <float 3.0, float 0.0, float -1.0, float 1.0e9>)
  %estimates.bits = bitcast <4 x float> %estimates to <2 x i64>
  call void @show(<2 x i64> %estimates.bits)

  ; CHECK-NEXT: 000000007c231048 0000000000000000
  %crc = call i32 @llvm.aarch64.crc32b(i32 -1, i32 49)
  %crc.bits = insertelement <4 x i32> zeroinitializer, i32 %crc, i32 0
  %crc.all = bitcast <4 x i32> %crc.bits to <2 x i64>
  call void @show(<2 x i64> %crc.all)

  ; CHECK-NEXT: 815263d652d85209 3a5217523a7d6bac
  %round = call <16 x i8> @llvm.aarch64.crypto.aesd(<16 x i8> %bytes, <16 x i8> %more_bytes)
  %round.bits = bitcast <16 x i8> %round to <2 x i64>
  call void @show(<2 x i64> %round.bits)

  %both = call { <8 x i16>, <8 x i16> } @llvm.aarch64.neon.ld2.v8i16.p0(ptr @data)
  ; CHECK-NEXT: ffff004080000102 7fff0c21800081fd
  %odd = extractvalue { <8 x i16>, <8 x i16> } %both, 1
  %odd.bits = bitcast <8 x i16> %odd to <2 x i64>
  call void @show(<2 x i64> %odd.bits)
  ret i32 0
}
