//! `libcalls`: uses what C says about the functions of its library. No other pass knows any by name.
//!
//! ```text
//!                                          %r = sqrt f64 %x
//!                                          %is_number = fcmp ord f64 %r, %r
//! %r = call f64 @sqrt(f64 %x)      =>      br %is_number, done, slow
//!                                        slow:
//!                                          call f64 @sqrt(f64 %x) cold      ; It sets `errno`.
//! ```
//!
//! A function is the library's if the module only declares it, as `builtin`, with C's signature and not
//! as `weak`.

mod strings;

use irtool::ir::Declaration;
use irtool::prelude::*;

struct Libcalls;

register_pass!(function "libcalls", "Computes functions of the C library in line, or marks them pure", Libcalls);

#[derive(Clone, Copy)]
enum Meaning {
    /// Just this instruction.
    Instruction(Op),
    /// This instruction, but that the call sets `errno` where the result is a NaN.
    SetsErrno(Op),
    /// It has no effect, and its result depends on its arguments alone.
    Pure,
    /// Its arguments may [settle](strings) it.
    OnStrings,
}

/// Each function of `double`s, with the number of its parameters. With an `f` added it takes `float`s.
const LIBRARY: [(&str, usize, Meaning); 12] = [
    ("sqrt", 1, Meaning::SetsErrno(Op::Sqrt)),
    ("fabs", 1, Meaning::Instruction(Op::Fabs)),
    ("floor", 1, Meaning::Instruction(Op::Floor)),
    ("ceil", 1, Meaning::Instruction(Op::Ceil)),
    ("trunc", 1, Meaning::Instruction(Op::Ftrunc)),
    ("rint", 1, Meaning::Instruction(Op::Rint)),
    ("nearbyint", 1, Meaning::Instruction(Op::Rint)),
    ("fma", 3, Meaning::Instruction(Op::Fma)),
    ("fmin", 2, Meaning::Instruction(Op::Fmin)),
    ("fmax", 2, Meaning::Instruction(Op::Fmax)),
    ("round", 1, Meaning::Pure),
    ("copysign", 2, Meaning::Pure),
];

impl FunctionPass for Libcalls {
    fn needs(&self) -> Needs {
        Needs::Ssa
    }

    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let library_call = |inst| match func.op(inst) {
            Op::Call(callee, _) => Some((inst, callee, meaning(&cx.symbols()[callee])?)),
            _ => None,
        };
        let calls: Vec<_> = func.insts().filter_map(library_call).collect();
        // Last first, so that splitting a block never moves an instruction twice.
        for (call, callee, meaning) in calls.into_iter().rev() {
            let attrs = func.op(call).attrs();
            let is_pure = func.effects(call).is_pure();
            match meaning {
                Meaning::Instruction(op) => func.set_op(call, op),
                Meaning::SetsErrno(op) if is_pure => func.set_op(call, op),
                // The call that is left behind is cold, so a second run passes it by.
                Meaning::SetsErrno(op) if !attrs.contains(Attrs::COLD) => {
                    func.set_op(call, Op::Call(callee, attrs | Attrs::COLD));
                    bypass(func, call, op);
                }
                Meaning::Pure if !is_pure => {
                    func.set_op(call, Op::Call(callee, attrs | Attrs::READNONE));
                }
                Meaning::OnStrings => {
                    match strings::value_of(func, call, cx.symbols()[callee].name(), cx.symbols()) {
                        Some(value) => func.replace_with_value(call, value),
                        None => continue,
                    }
                }
                Meaning::SetsErrno(_) | Meaning::Pure => continue,
            }
            cx.count("calls simplified", 1);
        }
        Ok(())
    }
}

fn meaning(callee: &Declaration) -> Option<Meaning> {
    let is_own = callee.is_defined() || callee.alias().is_some();
    if is_own || callee.linkage() != Linkage::External || !callee.is_builtin() {
        return None;
    }
    if matches!(callee.name(), "strlen" | "memcmp" | "bcmp") {
        return Some(Meaning::OnStrings);
    }
    let (stem, ty) = match callee.name().strip_suffix('f') {
        Some(stem) => (stem, Type::F32),
        None => (callee.name(), Type::F64),
    };
    let &(_, params, meaning) = LIBRARY.iter().find(|(name, ..)| *name == stem)?;
    (*callee.signature()? == Signature::new(&vec![ty; params], &[ty])).then_some(meaning)
}

/// Computes the result by `op`, and makes the call only if that gives a NaN.
fn bypass(func: &mut Function, call: Inst, op: Op) {
    let head = func.block_of(call);
    let argument = func.operands(call)[0];
    let result = func.before(call).unary(op, argument);
    let is_number = func.before(call).fcmp(FloatCond::Ord, result, result);
    let slow = func.split_block(call);
    let join = func.split_block(func.next_inst(call).expect("a call is no terminator"));
    func.set_terminator(head, Op::Br, &[is_number], &[join, slow]);
    func.replace_all_uses(func.result(call), result);
}
