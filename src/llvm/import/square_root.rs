//! Calls of C's `sqrt`, which clang keeps only because a negative argument sets `errno`.
//!
//! The instruction gives the same result, so the call is left for when that is a NaN.

use crate::ir::{Attrs, FloatCond, Function, Inst, Module, Op, Signature, Type};

pub(super) fn compute_in_line(module: &mut Module) {
    for (name, ty) in [("sqrt", Type::F64), ("sqrtf", Type::F32)] {
        let (symbols, functions) = module.functions_mut();
        let is_from_c = |&it: &_| {
            !symbols[it].is_defined_or_alias()
                && symbols[it].signature() == Some(&Signature::new(&[ty], &[ty]))
        };
        let Some(root) = symbols.find(name).filter(is_from_c) else { continue };
        for (_, func) in
            functions.filter(|(_, func)| func.referenced_symbols().any(|it| it == root))
        {
            // Last first, so that splitting a block never moves an instruction twice.
            for call in func.inst_list().into_iter().rev() {
                match func.op(call) {
                    Op::Call(callee, attrs) if callee == root && !attrs.contains(Attrs::COLD) => {
                        func.set_op(call, Op::Call(callee, attrs | Attrs::COLD));
                        bypass(func, call);
                    }
                    _ => {}
                }
            }
        }
    }
}

fn bypass(func: &mut Function, call: Inst) {
    let (head, argument, result) = (func.block_of(call), func.operands(call)[0], func.result(call));
    let root = func.before(call).unary(Op::Sqrt, argument);
    let is_number = func.before(call).fcmp(FloatCond::Ord, root, root);
    let slow = func.split_block(call);
    let join = func.split_block(func.next_inst(call).expect("a call is no terminator"));
    func.set_terminator(head, Op::Br, &[is_number], &[join, slow]);
    func.replace_all_uses(result, root);
}
