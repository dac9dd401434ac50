//! `peephole`: multiplies and divides by a power of two with a shift or a mask.

use irtool::prelude::*;

irtool::export_plugin!();

struct Peephole;

register_pass!(function "peephole", "Multiplies and divides by powers of two with shifts", Peephole);

impl FunctionPass for Peephole {
    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        for inst in func.inst_list() {
            let (op, &[x, y]) = func.view(inst) else { continue };
            let power = match func.as_constant(y) {
                Some(constant) if constant.bits().is_power_of_two() => constant.bits(),
                _ => continue,
            };
            let (cheaper, operand) = match op {
                Op::Mul => (Op::Shl, power.ilog2().into()),
                Op::Udiv => (Op::Lshr, power.ilog2().into()),
                Op::Urem => (Op::And, power - 1),
                _ => continue,
            };
            let operand = func.constant(Constant::from_bits(func.ty(x), operand));
            func.rewrite(inst, cheaper, &[x, operand]);
            cx.count("instructions rewritten", 1);
        }
        Ok(())
    }
}
