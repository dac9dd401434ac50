//! The importer assumes nothing of a function by its name, and the calls that are made up reach the right one.

use irtool::ir::{Attrs, Module, Op};
use irtool::llvm::import;

use crate::support::{Folder, assert_contains};

fn linked(texts: [&str; 2]) -> Module {
    let [mut first, second] = texts.map(|text| import(text, "a.ll").unwrap());
    first.link(second).unwrap();
    first
}

#[test]
fn nobuiltin_holds_however_it_is_said_and_linked() {
    let plain = "declare double @sqrt(double)";
    for (declared, caller, call, holds) in [
        ("", "", "", false),
        ("", "\"no-builtin-cos\"", "", false),
        ("nobuiltin", "", "", true),
        ("", "\"no-builtins\"", "", true),
        ("", "\"no-builtin-sqrt\"", "", true),
        ("", "", "nobuiltin", true),
    ] {
        let text = format!(
            "{plain} {declared}
             define void @f() {caller} {{ call double @sqrt(double 1.0) {call} ret void }}"
        );
        for module in [linked([&text, plain]), linked([plain, &text])] {
            let sqrt = module.symbols().find("sqrt").unwrap();
            assert_eq!(module.symbols()[sqrt].is_builtin(), !holds, "{text}");
        }
    }
}

#[test]
fn an_input_that_ignores_errno_does_not_make_another_do_so() {
    let careful = "declare double @log(double)
        define void @careful() { call double @log(double -1.0) ret void }";
    for careless in [
        "define void @f() { call double @llvm.log.f64(double 1.0) ret void }",
        "declare double @log(double) willreturn memory(none)
         define void @f() { call double @log(double 1.0) ret void }",
    ] {
        for module in [linked([careful, careless]), linked([careless, careful])] {
            let is_pure = |name| {
                let func = module.find_function(name).unwrap();
                let call = func.insts().map(|inst| func.op(inst)).find(|op| op.is_call());
                call.is_some_and(|op| Op::attrs(op).contains(Attrs::READNONE))
            };
            assert!(is_pure("f") && !is_pure("careful"), "{module}");
        }
    }
}

/// A program that defines `name` by its intrinsic, and fails unless each case gives the wanted bits.
fn rounds(name: &str, cases: &[(f64, f64)]) -> String {
    let mut text = format!(
        "define double @{name}(double %x) {{ %r = call double @llvm.{name}.f64(double %x) ret double %r }}
         define i32 @main() {{\n"
    );
    for (index, (x, wanted)) in cases.iter().enumerate() {
        let (x, wanted) = (x.to_bits(), wanted.to_bits());
        text += &format!(
            "%r{index} = call double @{name}(double 0x{x:016X})
             %b{index} = bitcast double %r{index} to i64
             %same{index} = icmp eq i64 %b{index}, u0x{wanted:X}
             br i1 %same{index}, label %next{index}, label %wrong
             next{index}:\n"
        );
    }
    text + "ret i32 0\nwrong: ret i32 1 }"
}

#[test]
fn a_rounding_function_may_be_its_own_intrinsic() {
    let sizes =
        [0.0, 0.3, 0.499_999_999_999_999_94, 0.5, 1.5, 2.5, 7.0, 4_503_599_627_370_495.5, 1e300];
    for (name, judge) in [
        ("floor", f64::floor as fn(f64) -> f64),
        ("ceil", f64::ceil),
        ("trunc", f64::trunc),
        ("round", f64::round),
        ("roundeven", f64::round_ties_even),
        ("rint", f64::round_ties_even),
    ] {
        let cases: Vec<_> = sizes.iter().flat_map(|&x| [x, -x]).map(|x| (x, judge(x))).collect();
        Folder::with(&[("a.ll", &rounds(name, &cases))]).run("a.ll -run", 0);
    }
}

#[test]
fn canonicalize_makes_a_nan_quiet() {
    let text = "define i32 @f(i32 %bits) {
        %x = bitcast i32 %bits to float
        %y = call float @llvm.canonicalize.f32(float %x)
        %result = bitcast float %y to i32
        ret i32 %result }";
    let folder = Folder::with(&[("a.ll", text)]);
    for (bits, wanted) in [(0x7f80_0001, 0x7fc0_0001), (0x7f80_0000, 0x7f80_0000), (1, 1)] {
        assert_eq!(folder.run(&format!("a.ll -O2 -entry=f -- {bits}"), 0), format!("{wanted}\n"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_program_goes_on_after_a_debugtrap() {
    let text = "@stops = global i32 0
        declare ptr @signal(i32, ptr)
        define void @stop(i32) { store i32 9, ptr @stops ret void }
        define i32 @main() {
          call ptr @signal(i32 5, ptr @stop)
          call void @llvm.debugtrap()
          %stops = load i32, ptr @stops
          ret i32 %stops }";
    Folder::with(&[("a.ll", text)]).run("a.ll -O2 -jit", 9);
}

/// Its own `memmove` and `memset` trap.
const OWN_BLOCK_FUNCTIONS: &str = "
    func @memmove(%to: ptr, %from: ptr, %size: i64) -> ptr {
      trap 1
    }
    func @memset(%to: ptr, %byte: i32, %size: i64) -> ptr {
      trap 2
    }
    func @copy(%to: ptr, %from: ptr, %size: i64) {
      memcpy %to, %from, %size
      ret
    }
    func @fill(%to: ptr, %byte: i8, %size: i64) {
      memset %to, %byte, %size
      ret
    }";

#[test]
#[cfg(target_os = "linux")]
fn an_object_does_not_call_its_own_memmove() {
    let judge = "
        void copy(void *, void *, long), fill(void *, char, long);
        int main(void) {
          for (int to = 0; to < 20; to++) for (int size = 0; size < 30; size++) {
            volatile char bytes[64];
            for (int i = 0; i < 64; i++) bytes[i] = i;
            copy((char *)bytes + to, (char *)bytes + 10, size);
            for (int i = 0; i < 64; i++) if (bytes[i] != (i >= to && i < to + size ? i - to + 10 : i)) return 1;
            fill((char *)bytes + to, 99, size);
            for (int i = 0; i < 64; i++) if ((bytes[i] == 99) != (i >= to && i < to + size)) return 2;
          }
        }";
    let folder = Folder::with(&[("a.ir", OWN_BLOCK_FUNCTIONS), ("judge.c", judge)]);
    for output in ["a.o", "a.s"] {
        folder.run(&format!("a.ir -o {output}"), 0);
        let mut cc = crate::support::cc();
        let built =
            cc.args(["judge.c", output, "-o", "program"]).current_dir(folder.path()).status();
        assert!(built.unwrap().success());
        let status = std::process::Command::new(folder.path().join("program")).status();
        assert_eq!(status.unwrap().code(), Some(0));
    }
}

#[test]
fn nor_does_an_export() {
    let text = Folder::with(&[("a.ir", OWN_BLOCK_FUNCTIONS)]).run("a.ir -emit=llvm", 0);
    assert_contains(&text, "call void @irtool.memmove(ptr %to, ptr %from, i64 %size)");
    assert!(!text.contains("@llvm.mem"), "{text}");
}
