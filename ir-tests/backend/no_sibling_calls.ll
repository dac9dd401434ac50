; What -fno-optimize-sibling-calls leaves in the input.
; RUN: irtool -O2 -target=x86_64 -emit=asm %s | grep -v '# ' | FileCheck %s -implicit-check-not=jmp
; CHECK: call
declare void @next()

define void @f() #0 {
  call void @next()
  ret void
}

attributes #0 = { "disable-tail-calls"="true" }
