//! Tests at run time for loops, and function passes inside a module pass.

use irtool::analysis::{Affine, Assumptions, Evolution, ExitTest, TripCount};

use super::*;

fn assumptions(evolution: Evolution, assumed: &mut Assumptions, build: &mut Builder, value: Value) {
    _ = (data::<Assumptions>, defaulted::<Assumptions>);
    let _: () = assumed.fix(value);
    let _: Option<Value> = assumed.build(build, value);
    let _: Option<Affine> = evolution.affine_assuming(value, assumed);
    let block = build.func().entry();
    let _: Option<(ExitTest, TripCount)> = evolution.least_trip_count_at(block, assumed);
}

fn contexts(cx: &ModuleContext, symbols: &Symbols) {
    let _: Context = cx.for_function(symbols);
}
