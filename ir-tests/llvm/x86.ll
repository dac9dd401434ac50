; x86's intrinsics give, on any host, what an x86-64 processor does.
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
  %ints = load <4 x i32>, ptr @data
  %more_ints = load <4 x i32>, ptr %second
  %longs = load <2 x i64>, ptr @data
  %more_longs = load <2 x i64>, ptr %second
  %reals = load <4 x float>, ptr @reals

  ; CHECK: 40047ff7ff770c00 3fff8001fffb7fc0
  %dot = call <4 x i32> @llvm.x86.sse2.pmadd.wd(<8 x i16> %shorts, <8 x i16> %more_shorts)
  %dot.bits = bitcast <4 x i32> %dot to <2 x i64>
  call void @show(<2 x i64> %dot.bits)

  ; CHECK-NEXT: 000040ff00ffff00 ff00ff00000900ff
  %packed = call <16 x i8> @llvm.x86.sse2.packuswb.128(<8 x i16> %shorts, <8 x i16> %more_shorts)
  %packed.bits = bitcast <16 x i8> %packed to <2 x i64>
  call void @show(<2 x i64> %packed.bits)

  ; CHECK-NEXT: 0003030f00007f02 ff00000300fe0000
  %picked = call <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8> %bytes, <16 x i8> %more_bytes)
  %picked.bits = bitcast <16 x i8> %picked to <2 x i64>
  call void @show(<2 x i64> %picked.bits)

  ; CHECK-NEXT: ffff00000000ffff ffffffff00000000
  %beyond = call <8 x i16> @llvm.x86.sse2.psrai.w(<8 x i16> %shorts, i32 16)
  %beyond.bits = bitcast <8 x i16> %beyond to <2 x i64>
  call void @show(<2 x i64> %beyond.bits)

  ; CHECK-NEXT: fffffffc00000002 8000000080000000
  %whole = call <4 x i32> @llvm.x86.sse2.cvtps2dq(<4 x float> %reals)
  %whole.bits = bitcast <4 x i32> %whole to <2 x i64>
  call void @show(<2 x i64> %whole.bits)

  ; CHECK-NEXT: c060000000000000 0000000000000000
  %least = call <4 x float> @llvm.x86.sse.min.ps(<4 x float> %reals, <4 x float> zeroinitializer)
  %least.bits = bitcast <4 x float> %least to <2 x i64>
  call void @show(<2 x i64> %least.bits)

  ; CHECK-NEXT: ffffff00000000ff 0000ffff0000ffff
  %found = call <16 x i8> @llvm.x86.sse42.pcmpestrm128(<16 x i8> %bytes, i32 -9, <16 x i8> %more_bytes, i32 14, i8 64)
  %found.bits = bitcast <16 x i8> %found to <2 x i64>
  call void @show(<2 x i64> %found.bits)

  ; CHECK-NEXT: 0000000009c50b11 0000000000000000
  %crc = call i32 @llvm.x86.sse42.crc32.32.32(i32 -1, i32 u0x34333231)
  %crc.bits = insertelement <4 x i32> zeroinitializer, i32 %crc, i32 0
  %crc.all = bitcast <4 x i32> %crc.bits to <2 x i64>
  call void @show(<2 x i64> %crc.all)

  ; CHECK-NEXT: 0000000000001467 0000000000000000
  %gathered = call i32 @llvm.x86.bmi.pext.32(i32 u0x12345678, i32 u0xf00f0ff0)
  %gathered.bits = insertelement <4 x i32> zeroinitializer, i32 %gathered, i32 0
  %gathered.all = bitcast <4 x i32> %gathered.bits to <2 x i64>
  call void @show(<2 x i64> %gathered.all)

  ; CHECK-NEXT: 8000000900000000 7fff800000000000
  %some = call <4 x i32> @llvm.x86.avx2.maskload.d(ptr %second, <4 x i32> %ints)
  %some.bits = bitcast <4 x i32> %some to <2 x i64>
  call void @show(<2 x i64> %some.bits)

  ; CHECK-NEXT: 22c8bcd5fb7ccc86 c4444810aacca869
  %round = call <2 x i64> @llvm.x86.aesni.aesenc(<2 x i64> %longs, <2 x i64> %more_longs)
  call void @show(<2 x i64> %round)

  ; CHECK-NEXT: fc1f0f5ac59e4b22 7fffc0077f7744dc
  %product = call <2 x i64> @llvm.x86.pclmulqdq(<2 x i64> %longs, <2 x i64> %more_longs, i8 1)
  call void @show(<2 x i64> %product)

  ; CHECK-NEXT: f4e09243a9768fcd 0362d2d60b321ebf
  %hashed = call <4 x i32> @llvm.x86.sha256rnds2(<4 x i32> %ints, <4 x i32> %more_ints, <4 x i32> %ints)
  %hashed.bits = bitcast <4 x i32> %hashed to <2 x i64>
  call void @show(<2 x i64> %hashed.bits)

  %all = load <8 x i32>, ptr @data, align 1
  %sums = call <8 x i32> @llvm.x86.avx2.phadd.d(<8 x i32> %all, <8 x i32> splat (i32 1))
  ; CHECK-NEXT: 8c217f8001fd050b 0000000200000002
  %high = shufflevector <8 x i32> %sums, <8 x i32> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %high.bits = bitcast <4 x i32> %high to <2 x i64>
  call void @show(<2 x i64> %high.bits)
  ret i32 0
}
