//! The 80-bit floats of x86-64.

use irtool::ir::*;

use super::*;

fn modes() {
    _ = (key::<X87>, shown::<X87>);
    let _: (Op, Passing) = (Op::X87(X87::Add), Passing::X87);
    _ = [X87::Sub, X87::Mul, X87::Div, X87::Sqrt];
    _ = [X87::FromF64, X87::FromI64, X87::ToF32, X87::ToF64];
    let _: &'static [X87] = X87::ALL;
    let _: fn(X87) -> &'static str = X87::name;
    let _: fn(&str) -> Option<X87> = X87::from_name;
}
