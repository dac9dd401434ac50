; Other code would pass this vector in an AVX register.
; RUN: not irtool %s -target=x86_64 -o %t.o 2>&1 | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK: error: `@twice` is visible from the object
; CHECK: help: or make it `static`
define <8 x i32> @twice(<8 x i32> %x) "target-features"="+avx2" {
  %sum = add <8 x i32> %x, %x
  ret <8 x i32> %sum
}
