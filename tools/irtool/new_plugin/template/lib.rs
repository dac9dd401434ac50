//! `{{name}}`: replaces `x - x` and `x ^ x` by zero.

use irtool::prelude::*;

irtool::export_plugin!();

struct Pass;

register_pass!(function "{{name}}", "Replaces x - x and x ^ x by zero", Pass);

impl FunctionPass for Pass {
    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        for inst in func.inst_list() {
            match func.view(inst) {
                (Op::Sub | Op::Xor, &[x, y]) if x == y => {
                    let zero = func.int(func.ty(x), 0);
                    func.replace_with_value(inst, zero);
                    cx.count("instructions replaced", 1);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
