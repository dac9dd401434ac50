//! Vectors between the engines and code that rustc compiled.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::int32x4_t as Vector;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::__m128i as Vector;
use std::mem::transmute;

use irtool::exec::{Engine, EngineKind, EngineOptions};
use irtool::prelude::*;

use crate::support::{Load, assert_contains};

const SOURCE: &str = "
extern @weigh(i32x4, f64, i32x4) -> i32x4

func @outer(%x: i32x4, %y: i32x4) -> i32x4 {
  %turned = shuffle i32x4 %x, %x, 3, 2, 1, 0
  %weighed = call i32x4 @weigh(i32x4 %turned, f64 10.0, i32x4 %y)
  %next = add i32x4 %weighed, 1
  ret i32x4 %next
}";

fn vector(lanes: [i32; 4]) -> Vector {
    // SAFETY: any 16 bytes are a value of either type.
    unsafe { transmute(lanes) }
}

fn lanes(vector: Vector) -> [i32; 4] {
    // SAFETY: as above.
    unsafe { transmute(vector) }
}

#[allow(improper_ctypes_definitions, reason = "C passes these types in just this way")]
extern "C" fn weigh(x: Vector, weight: f64, y: Vector) -> Vector {
    vector(std::array::from_fn(|lane| lanes(x)[lane] * weight as i32 + lanes(y)[lane]))
}

#[test]
#[allow(improper_ctypes_definitions, reason = "as for `weigh`")]
fn vectors_fill_whole_registers_in_both_directions() {
    use EngineKind::*;
    for kind in [Interp, Vm, Trace, Native, Auto] {
        let mut engine = Engine::with_options(kind.into()).unwrap();
        // SAFETY: the function has the declared signature.
        unsafe { engine.bind("weigh", weigh as *const u8) }.unwrap();
        engine.load(irtool::text::parse(SOURCE, "vectors.ir").unwrap()).unwrap();
        // SAFETY: so has this one.
        let outer: extern "C" fn(Vector, Vector) -> Vector =
            unsafe { transmute(engine.address("outer").unwrap()) };
        let result = outer(vector([1, 2, 3, 4]), vector([100, 200, 300, 400]));
        assert_eq!(lanes(result), [141, 231, 321, 411], "{kind}");
    }
}

#[test]
fn a_host_function_takes_no_vector() {
    let mut engine = Engine::with_options(EngineOptions::default()).unwrap();
    let signature = Signature::new(&[Type::I8x16], &[]);
    let error = engine.define_dynamic_host("f", signature, |_| Ok(Vec::new())).unwrap_err();
    assert_contains(error.message(), "only IR and C can pass a vector");
}
