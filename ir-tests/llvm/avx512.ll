; AVX-512's intrinsics give, on any host, what a processor that has them does.
; RUN: irtool %s -run -engine=interp | FileCheck %s -match-full-lines
; RUN: irtool %s -O2 -run -engine=native | FileCheck %s -match-full-lines

@format = private constant [8 x i8] c"%016lx\0A\00"
@data = global [24 x i64] zeroinitializer, align 64
@out = global [8 x i64] zeroinitializer, align 64
declare i32 @printf(ptr, ...)

; Prints a hash of `@out`, and clears it.
define internal void @show() {
  %x = load <8 x i64>, ptr @out
  %high = lshr <8 x i64> %x, splat (i64 29)
  %mixed = xor <8 x i64> %x, %high
  %terms = mul <8 x i64> %mixed, <i64 3, i64 5, i64 7, i64 11, i64 13, i64 17, i64 19, i64 23>
  %sum = call i64 @llvm.vector.reduce.add.v8i64(<8 x i64> %terms)
  call i32 (ptr, ...) @printf(ptr @format, i64 %sum)
  store <8 x i64> zeroinitializer, ptr @out
  ret void
}

define i32 @main() {
entry:
  br label %fill
fill:
  %at = phi i64 [0, %entry], [%next, %fill]
  %seed = phi i64 [1, %entry], [%word, %fill]
  %product = mul i64 %seed, 6364136223846793005
  %word = add i64 %product, 1442695040888963407
  %place = getelementptr i64, ptr @data, i64 %at
  store i64 %word, ptr %place
  %next = add i64 %at, 1
  %more = icmp ult i64 %next, 24
  br i1 %more, label %fill, label %try
try:
  %second = getelementptr i8, ptr @data, i64 64
  %third = getelementptr i8, ptr @data, i64 128
  %bytes = load <64 x i8>, ptr @data
  %more_bytes = load <64 x i8>, ptr %second
  %last_bytes = load <64 x i8>, ptr %third
  %ints = load <16 x i32>, ptr @data
  %more_ints = load <16 x i32>, ptr %second
  %last_ints = load <16 x i32>, ptr %third
  %longs = load <8 x i64>, ptr @data
  %more_longs = load <8 x i64>, ptr %second
  %last_longs = load <8 x i64>, ptr %third
  %byte_mask = load <64 x i1>, ptr %third
  %int_mask = load <16 x i1>, ptr %third
  %indices = and <16 x i32> %more_ints, splat (i32 15)
  %reals = sitofp <16 x i32> %ints to <16 x float>
  %more_reals = sitofp <16 x i32> %more_ints to <16 x float>

  ; CHECK: 6a010dbac2bae31e
  %picked = call <64 x i8> @llvm.x86.avx512.pshuf.b.512(<64 x i8> %bytes, <64 x i8> %more_bytes)
  store <64 x i8> %picked, ptr @out
  call void @show()

  ; CHECK-NEXT: 10db6f6d64e455e7
  %carryless = call <8 x i64> @llvm.x86.pclmulqdq.512(<8 x i64> %longs, <8 x i64> %more_longs, i8 16)
  store <8 x i64> %carryless, ptr @out
  call void @show()

  ; CHECK-NEXT: 4c9685453b723d28
  %logic = call <16 x i32> @llvm.x86.avx512.pternlog.d.512(<16 x i32> %ints, <16 x i32> %more_ints, <16 x i32> %last_ints, i32 45)
  store <16 x i32> %logic, ptr @out
  call void @show()

  ; CHECK-NEXT: 7202d954d6b82f41
  %dot = call <16 x i32> @llvm.x86.avx512.vpdpbusd.512(<16 x i32> %ints, <64 x i8> %more_bytes, <64 x i8> %last_bytes)
  store <16 x i32> %dot, ptr @out
  call void @show()

  ; CHECK-NEXT: baf047028f2e6990
  %permuted = call <64 x i8> @llvm.x86.avx512.vpermi2var.qi.512(<64 x i8> %bytes, <64 x i8> %more_bytes, <64 x i8> %last_bytes)
  store <64 x i8> %permuted, ptr @out
  call void @show()

  ; CHECK-NEXT: 55378ff7446eb4c9
  %reordered = call <8 x i64> @llvm.x86.avx512.permvar.di.512(<8 x i64> %longs, <8 x i64> %more_longs)
  store <8 x i64> %reordered, ptr @out
  call void @show()

  ; CHECK-NEXT: 70812a4f8d51615c
  %fields = call <64 x i8> @llvm.x86.avx512.pmultishift.qb.512(<64 x i8> %bytes, <64 x i8> %more_bytes)
  store <64 x i8> %fields, ptr @out
  call void @show()

  ; CHECK-NEXT: 742677f4a9df9283
  %upper = call <8 x i64> @llvm.x86.avx512.vpmadd52h.uq.512(<8 x i64> %longs, <8 x i64> %more_longs, <8 x i64> %last_longs)
  store <8 x i64> %upper, ptr @out
  call void @show()

  ; CHECK-NEXT: 0000380e0001c070
  %repeats = call <16 x i32> @llvm.x86.avx512.conflict.d.512(<16 x i32> %indices)
  store <16 x i32> %repeats, ptr @out
  call void @show()

  ; CHECK-NEXT: f430eb643af6abf2
  %dense = call <64 x i8> @llvm.x86.avx512.mask.compress.v64i8(<64 x i8> %bytes, <64 x i8> %more_bytes, <64 x i1> %byte_mask)
  store <64 x i8> %dense, ptr @out
  call void @show()

  ; CHECK-NEXT: 787f9591449cf4a2
  %sparse = call <16 x i32> @llvm.x86.avx512.mask.expand.v16i32(<16 x i32> %ints, <16 x i32> %more_ints, <16 x i1> %int_mask)
  store <16 x i32> %sparse, ptr @out
  call void @show()

  ; CHECK-NEXT: 16801680ca80b274
  %narrow = call <16 x i8> @llvm.x86.avx512.mask.pmovs.qb.512(<8 x i64> %longs, <16 x i8> splat (i8 7), i8 93)
  store <16 x i8> %narrow, ptr @out
  call void @show()

  ; CHECK-NEXT: 10faa22368c3c6b7
  %affine = call <64 x i8> @llvm.x86.vgf2p8affineinvqb.512(<64 x i8> %bytes, <64 x i8> %more_bytes, i8 99)
  store <64 x i8> %affine, ptr @out
  call void @show()

  ; CHECK-NEXT: 22a6906117e15673
  %least = call <16 x float> @llvm.x86.avx512.min.ps.512(<16 x float> %reals, <16 x float> %more_reals, i32 4)
  store <16 x float> %least, ptr @out
  call void @show()

  ; CHECK-NEXT: 0000000000003024
  %less = call <16 x i1> @llvm.x86.avx512.mask.cmp.ps.512(<16 x float> %reals, <16 x float> %more_reals, i32 1, <16 x i1> %int_mask, i32 4)
  store <16 x i1> %less, ptr @out
  call void @show()

  ; CHECK-NEXT: 5b7cc5ac2d6f49b6
  %whole = call <16 x i32> @llvm.x86.avx512.mask.cvttps2udq.512(<16 x float> %reals, <16 x i32> %more_ints, i16 4095, i32 4)
  store <16 x i32> %whole, ptr @out
  call void @show()

  ; CHECK-NEXT: b64bcec57ff61f50
  call void @llvm.x86.avx512.mask.scatter.dpi.512(ptr @out, <16 x i1> %int_mask, <16 x i32> %indices, <16 x i32> %ints, i32 4)
  call void @show()
  ret i32 0
}
