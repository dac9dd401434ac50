//! Passes with the mistakes that `-check-each`, `reduce` and `stress` are there to find.

use std::collections::HashMap;
use std::hint::black_box;

use irtool::prelude::*;

struct Wrong(fn(&mut Function));

impl FunctionPass for Wrong {
    fn run(&self, func: &mut Function, _: &mut Context) -> Result<()> {
        self.0(func);
        Ok(())
    }
}

register_pass!(function "wrong-arithmetic", "Takes no number for negative", Wrong(|func| {
    for inst in func.inst_list() {
        match func.op(inst) {
            Op::Sdiv => func.set_op(inst, Op::Udiv),
            Op::Srem => func.set_op(inst, Op::Urem),
            Op::Ashr => func.set_op(inst, Op::Lshr),
            Op::Sext => func.set_op(inst, Op::Zext),
            _ => {}
        }
    }
}));

register_pass!(function "wrong-cse", "Reuses expressions that do not dominate", Wrong(|func| {
    let mut known = HashMap::new();
    for inst in func.inst_list() {
        let (op, operands) = func.view(inst);
        if let &[result] = func.results(inst)
            && func.is_speculatable(inst)
        {
            let key = (op, func.ty(result), operands.to_vec());
            let earlier = *known.entry(key).or_insert(result);
            if earlier != result {
                func.replace_with_value(inst, earlier);
            }
        }
    }
}));

register_pass!(function "wrong-dse", "Drops stores that only other functions read", Wrong(|func| {
    let is_load = |func: &Function, inst| matches!(func.op(inst), Op::Load(_));
    for inst in func.inst_list() {
        if let (Op::Store(Access::Plain), &[_, address]) = func.view(inst)
            && func.as_symbol(address).is_some()
            && !func.users(address).any(|user| is_load(func, user))
        {
            func.remove(inst);
        }
    }
}));

register_pass!(function "wrong-loop", "Makes loop counters stand still", Wrong(|func| {
    let loops = func.loops();
    for id in loops.iter() {
        for phi in func.phis(loops.header(id)).collect::<Vec<_>>() {
            for &latch in loops.latches(id) {
                func.set_phi_input(phi, latch, func.result(phi));
            }
        }
    }
}));

register_pass!(function "wrong-walk", "Follows definitions, even round a loop", Wrong(|func| {
    for inst in func.insts().filter(|&inst| func.op(inst) == Op::Phi) {
        let definitions = |&inst: &Inst| func.operands(inst).iter().find_map(|&it| func.def(it));
        black_box(std::iter::successors(Some(inst), definitions).map(black_box).last());
    }
}));

register_pass!(function "wrong-crash", "Aborts on an `xor` of two registers", Wrong(|func| {
    for inst in func.insts() {
        if let (Op::Xor, &[x, y]) = func.view(inst)
            && func.is_register(x)
            && func.is_register(y)
        {
            std::process::abort();
        }
    }
}));
