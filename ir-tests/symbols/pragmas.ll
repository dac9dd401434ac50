; `#pragma clang section` names a section for each kind of contents. A global's own section comes first.
; RUN: irtool %s 2>&1 | FileCheck %s -implicit-check-not=warning
; CHECK: @set {{.*}}section("d")
; CHECK: @zeros {{.*}}section("b")
; CHECK: @number {{.*}}section("r")
; CHECK: @address {{.*}}section("l")
; CHECK: @own {{.*}}section("own")
; CHECK: @in_line {{.*}}section("here")
; CHECK: @unnamed_kind align 4 =
@set = global i32 1 #0
@zeros = global i32 0, align 4 #0
@number = constant i32 1 #0
@address = constant ptr @set #0
@own = global i32 1, section "own" #0
@in_line = global i32 1 "data-section"="here"
@unnamed_kind = global i32 0 #1

attributes #0 = { "bss-section"="b" "data-section"="d" "relro-section"="l" "rodata-section"="r" }
attributes #1 = { "data-section"="d" }
