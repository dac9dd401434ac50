; What has no lowering stops a module only if it can be reached, and then all of it is listed.
; RUN: irtool %s -run 2>&1 | FileCheck %s -check-prefix=RUNS -match-full-lines -implicit-check-not=warning
; RUN: irtool %s -entry=fine 2>&1 | FileCheck %s -check-prefix=FINE
; RUN: not irtool %s -entry=visible 2>&1 | FileCheck %s -check-prefixes=ALL -implicit-check-not=unused
; RUN: not irtool %s 2>&1 | FileCheck %s -check-prefixes=ALL -implicit-check-not=unused
; RUN: not irtool %s -run -o %t.ir 2>&1 | FileCheck %s -check-prefixes=ALL
; RUN: not irtool %s -entry=looks_up 2>&1 | FileCheck %s -check-prefixes=ALL

; A definition that is overridden does not count, nor does what only it names.
; RUN: irtool %s %S/inputs/overrides.ll -o %t.ir 2>&1 | FileCheck %s -check-prefix=WARNING
; RUN: FileCheck %s -check-prefix=KEPT -input-file=%t.ir -implicit-check-not=unused -implicit-check-not=refused
; RUN: irtool %S/inputs/overrides.ll %s -entry=visible | FileCheck %s -check-prefix=FINE

; RUNS: ran
; FINE: 7
; WARNING: warning: {{.*}} is not supported; `@table` and 7 more are left out, since nothing can reach them
; KEPT: internal func @idle
; KEPT: func @main

@text = private constant [4 x i8] c"ran\00"
declare i32 @puts(ptr)
declare ptr @dlsym(ptr, ptr)

; ALL: refuse-late.ll:[[@LINE+2]]:{{[0-9]+}}: error: an initial value that is neither
; ALL: note: in `@table`, reached from `@visible`
@table = internal global { i32, ptr } { i32 ptrtoint (ptr @text to i32), ptr @in_table }

; ALL: refuse-late.ll:[[@LINE+4]]:3: error: the intrinsic `llvm.first` is not supported
; ALL-NEXT: call void @llvm.first()
; ALL: note: in `@in_table`, reached from `@visible`
define internal void @in_table() {
  call void @llvm.first()
  ret void
}

; ALL-NEXT: refuse-late.ll:[[@LINE+8]]:8: note: also in `@visible`
; ALL-NEXT: refuse-late.ll:[[@LINE+15]]:3: note: also in `@other_convention`, reached from `@visible`
; ALL-NEXT: refuse-late.ll:[[@LINE+4]]:8: error: the intrinsic `llvm.second` is not supported
; ALL: refuse-late.ll:[[@LINE+12]]:17: error: the calling convention `x86_regcallcc` is not supported
define weak i32 @visible() {
  %p = load ptr, ptr @table
  %x = call i32 @llvm.second(ptr @other_convention)
  %y = add i32 %x, 1
  %z = call i32 @llvm.first(i32 %y)
  br label %done
done:
  ret i32 %z
}

; The body is searched although the header is refused.
define internal x86_regcallcc i32 @other_convention(i32 %0) {
  call void @llvm.first()
  ret i32 %0
}

%unused_type = type { ptr addrspace(3) }
@unused_global = internal global %unused_type zeroinitializer
declare <vscale x 4 x i32> @unused_declaration()
declare <vscale x 4 x i32> @llvm.unused()
attributes #0 = { "instrument-function-entry"="f" }

define internal void @unused_group() #0 {
  ret void
}
define linkonce_odr void @unused_inline(ppc_fp128 %x) {
  %y = fadd ppc_fp128 %x, %x
  %z = fadd ppc_fp128 %x, %y
  ret void
}
define internal void @unused_callee() { call void @llvm.unused() ret void }
define linkonce_odr void @unused_caller() {
  call void @unused_callee()
  ret void
}

define internal void @idle() {
  ret void
}

define internal i32 @fine() {
  ret i32 7
}

define void @looks_up() {
  call ptr @dlsym(ptr null, ptr @text)
  ret void
}

define i32 @main() {
  call i32 @puts(ptr @text)
  ret i32 0
}
