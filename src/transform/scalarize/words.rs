//! The form for an interpreter, whose registers are words of 64 bits.

use super::{Scalars, scalarize};
use crate::ir::{Function, Op, Type};

/// Scalarizes, and has each vector that crosses a call made and read as two words. So beside calls
/// and `ret`, only `vector i64x2`, `extract i64x2` and `bitcast` touch one.
pub(crate) fn to_words(func: &mut Function) {
    if !func.has_vectors() {
        return;
    }
    scalarize(func);
    for inst in func.inst_list() {
        let operands = func.operands(inst).to_vec();
        let is_words = func.written_type(inst) == Some(Type::I64x2);
        let op = func.op(inst);
        let mut scalars = Scalars(func.before(inst));
        match op {
            Op::Vector if !is_words => {
                let words = scalars.reinterpret(&operands, Type::I64);
                let vector = scalars.0.vector(Type::I64x2, &words);
                func.rewrite(inst, Op::Bitcast, &[vector]);
            }
            Op::Extract(index) if !is_words => {
                let lane = scalars.lane_by_words(operands[0], index);
                func.rewrite(inst, Op::Copy, &[lane]);
            }
            _ => {}
        }
    }
}
