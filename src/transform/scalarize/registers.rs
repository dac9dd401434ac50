//! Outside SSA form, a register for each lane takes the place of a vector register.

use crate::ir::{Function, IdMap, IdSet, Inst, Lanes, Op, Value};

/// Splits the vector registers that do more than cross a call. By now only `vector`, `extract`,
/// calls and `ret` touch them.
pub(super) fn split_registers(func: &mut Function) {
    let mut homes: IdMap<Value, Option<Box<[Value]>>> = IdMap::new();
    for register in inner_registers(func).iter() {
        let ty = func.ty(register);
        homes[register] = Some((0..ty.lanes()).map(|_| func.add_register(ty.lane())).collect());
    }
    let insts = func.inst_list();
    for param in func.params().to_vec() {
        scatter(func, insts[0], param, homes[param].as_deref());
    }
    for inst in insts {
        match func.view(inst) {
            (Op::Extract(lane), &[vector]) => {
                if let Some(home) = &homes[vector] {
                    func.rewrite(inst, Op::Copy, &[home[usize::from(lane)]]);
                }
            }
            (Op::Vector, lanes) => {
                if let Some(home) = &homes[func.result(inst)] {
                    for (&register, lane) in home.iter().zip(Lanes::<Value>::from_slice(lanes)) {
                        func.before(inst).assign(register, lane);
                    }
                    func.remove(inst);
                }
            }
            _ => cross_call(func, inst, &homes),
        }
    }
}

/// Those that `extract` reads, except for the ones that only ever come from across a call.
fn inner_registers(func: &Function) -> IdSet<Value> {
    let mut received: IdSet<Value> = func.params().iter().copied().collect();
    let mut built = IdSet::new();
    let mut read = IdSet::new();
    for inst in func.insts() {
        match func.view(inst) {
            (Op::Extract(_), &[vector]) => _ = read.insert(vector),
            (Op::Vector, _) => _ = built.insert(func.result(inst)),
            _ => received.extend(func.results(inst).iter().copied()),
        }
    }
    read.iter().filter(|&it| built.contains(it) || !received.contains(it)).collect()
}

/// Gathers the vectors that `inst` passes, and scatters those that it gets.
fn cross_call(func: &mut Function, inst: Inst, homes: &IdMap<Value, Option<Box<[Value]>>>) {
    func.map_operands(inst, |func, operand| match &homes[operand] {
        Some(home) => {
            let ty = func.ty(operand);
            func.before(inst).vector(ty, home)
        }
        None => operand,
    });
    if let Some(next) = func.next_inst(inst) {
        for result in func.results(inst).to_vec() {
            scatter(func, next, result, homes[result].as_deref());
        }
    }
}

fn scatter(func: &mut Function, before: Inst, vector: Value, home: Option<&[Value]>) {
    for (&register, lane) in home.unwrap_or_default().iter().zip(0..) {
        func.before(before).inst(Op::Extract(lane), &[vector], &[], &[register]);
    }
}
