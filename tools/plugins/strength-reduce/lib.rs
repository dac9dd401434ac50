//! `strength-reduce`: replaces multiplications in a loop by additions.
//!
//! ```text
//! %i = phi i64 [0, entry], [%next, loop]
//! %offset = mul i64 %i, 24              =>   %item = phi ptr [%base, entry], [%following, loop]
//! %item = ptradd %base, %offset              %following = ptradd %item, 24
//! ```
//!
//! If `i` starts at `a` and steps by `s`, then `i * k` starts at `a * k` and steps by `s * k`, also when
//! integers wrap. So the product is an induction variable itself, and so is an address that adds it to a
//! fixed base: Cocke and Kennedy, "An Algorithm for Reduction of Operator Strength". Run `fold` and
//! `dce` afterwards, for the variables that are left without a use.

use irtool::analysis::{Loop, Loops};
use irtool::prelude::*;
use irtool::transform::Induction;

irtool::export_plugin!();

struct StrengthReduce {
    limit: usize,
}

register_pass!(
    function "strength-reduce",
    "Replaces multiplications in loops by additions; <limit=N> in each loop",
    |params| Ok(StrengthReduce { limit: params.get("limit", 8)? })
);

impl FunctionPass for StrengthReduce {
    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        cx.count("preheaders inserted", transform::insert_preheaders(func));
        let loops = func.loops();
        for id in loops.iter() {
            cx.count("instructions reduced", self.reduce_loop(func, &loops, id));
        }
        Ok(())
    }
}

impl StrengthReduce {
    /// Each new variable holds a register through the whole loop, hence the limit.
    fn reduce_loop(&self, func: &mut Function, loops: &Loops, id: Loop) -> usize {
        let mut pending = transform::induction_variables(func, loops, id);
        let mut reduced = 0;
        while let Some(variable) = pending.pop() {
            let mut users: Vec<_> = func.users(variable.value).collect();
            users.retain(|&inst| loops.contains(id, func.block_of(inst)));
            users.sort();
            for inst in users {
                if reduced < self.limit
                    && let Some(derived) = derive(func, loops, id, variable, inst)
                {
                    func.name_after(derived.value, func.result(inst));
                    func.replace_with_value(inst, derived.value);
                    pending.push(derived);
                    reduced += 1;
                }
            }
        }
        reduced
    }
}

/// Adds a variable that always equals the result of `inst`, a user of `variable`, if one can.
fn derive(
    func: &mut Function,
    loops: &Loops,
    id: Loop,
    variable: Induction,
    inst: Inst,
) -> Option<Induction> {
    let Induction { value, start, op, step, .. } = variable;
    let (user, other) = match func.view(inst) {
        (user @ (Op::Mul | Op::Shl), &[x, factor]) if x == value => (user, factor),
        (Op::Mul, &[factor, _]) => (Op::Mul, factor),
        (Op::Ptradd, &[base, _]) if op == Op::Add => (Op::Ptradd, base),
        _ => return None,
    };
    if !transform::is_loop_invariant(func, loops, id, other) {
        return None;
    }
    let mut build = func.before_terminator(transform::preheader(func, loops, id)?);
    let (start, op, step) = match user {
        Op::Ptradd => (build.ptradd(other, start), Op::Ptradd, step),
        _ => (build.binary(user, start, other), op, build.binary(user, step, other)),
    };
    Some(transform::add_induction_variable(func, loops, id, start, op, step))
}
