; An `ifunc` can be called by name, by address and by an alias, and its resolver runs once.
; RUN: irtool %s -engine=interp
; RUN: irtool %s -engine=vm
; RUN: irtool %s -O2 -engine=native
; RUN: irtool %s -emit=llvm | irtool -jit

@runs = internal global i32 0
@scale = ifunc double (i32, double), ptr @resolve
@other = weak_odr alias double (i32, double), ptr @scale
@pointer = global ptr @scale

define internal double @chosen(i32 %count, double %x) {
  %factor = sitofp i32 %count to double
  %product = fmul double %factor, %x
  ret double %product
}

define internal ptr @resolve() {
  %old = atomicrmw add ptr @runs, i32 1 seq_cst
  ret ptr @chosen
}

define i32 @main() {
  %address = load volatile ptr, ptr @pointer
  %two = call double %address(i32 2, double 1.0)
  %six = call double @scale(i32 3, double %two)
  %all = call double @other(i32 7, double %six)
  %whole = fptosi double %all to i32
  %runs = load i32, ptr @runs
  %sum = add i32 %whole, %runs
  %status = sub i32 %sum, 43
  ret i32 %status
}
