; Without `-C lto`, rustc only declares what a crate uses of `std`.
; RUN: not irtool %s -run 2>&1 | FileCheck %s

; CHECK: error: undefined symbol `@_RNvNtC3std7process4exit`
; CHECK: help: for Rust, compile with `-C lto --emit=llvm-ir,link`
declare void @_RNvNtC3std7process4exit(i32)

define i32 @main() {
  call void @_RNvNtC3std7process4exit(i32 0)
  unreachable
}
