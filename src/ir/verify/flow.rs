//! Checks how instructions fit together: blocks, phis against edges, and definitions against uses.

use super::{Verifier, require};
use crate::ir::{Block, Form, Id, IdMap, IdSet, Inst, Op, Value};
use crate::{Error, Result};

impl Verifier<'_> {
    /// Every id is real, and each block is phis, then plain instructions, then one terminator.
    pub(super) fn check_blocks(&self, known: &IdSet<Inst>) -> Result<()> {
        let func = self.func;
        if func.has_stray_ids() {
            func.insts().try_for_each(|inst| self.check_ids(inst))?;
        }
        let mut defined = vec![false; func.value_bound()];
        defined[..func.params().len()].fill(true);
        for block in func.blocks() {
            if func.first_inst(block).is_none() {
                let label = func.labels().block(block).to_owned();
                return Err(Error::new(format!("in `@{}`: block `{label}` is empty", func.name())));
            }
            for inst in func.block_insts(block).filter(|&it| !known.contains(it)) {
                self.check_inst(inst, &mut defined).map_err(|error| self.locate(error, inst))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn check_inst(&self, inst: Inst, defined: &mut [bool]) -> Result<()> {
        self.check_place(inst)?;
        self.check_types(inst)?;
        for &result in self.func.results(inst) {
            let again = std::mem::replace(&mut defined[result.index()], true);
            if again && self.func.form() == Form::Ssa {
                return Err(Error::new(format!("{} is assigned twice", self.describe(result)))
                    .with_help("use a new name, or write `nonssa` before the function's `{`"));
            }
        }
        Ok(())
    }

    fn check_ids(&self, inst: Inst) -> Result<()> {
        let func = self.func;
        let mut values = func.operands(inst).iter().chain(func.results(inst));
        let real = values.all(|value| value.index() < func.value_bound())
            && func.block_operands(inst).iter().all(|&block| func.has_block(block));
        require(real, || {
            let (name, op) = (func.name(), func.op(inst).name());
            format!("in `@{name}`: `{op}` names a block or value that is not in the function")
        })
    }

    #[inline]
    fn check_place(&self, inst: Inst) -> Result<()> {
        let func = self.func;
        let (op, is_last) = (func.op(inst), func.next_inst(inst).is_none());
        if is_last && !op.is_terminator() {
            return Err(Error::new("the block does not end with a terminator")
                .with_help("end it with `jump`, `br`, `switch`, `ret`, `trap` or `unreachable`"));
        }
        require(is_last || !op.is_terminator(), || {
            format!("`{}` ends a block, but instructions follow it", op.name())
        })?;
        match op {
            Op::Phi => {
                require(func.form() == Form::Ssa, || "a `nonssa` function has no phis".into())?;
                require(func.block_of(inst) != func.entry(), || {
                    "the entry block has no phis".into()
                })?;
                let on_top = func.prev_inst(inst).is_none_or(|prev| func.is_phi(prev));
                require(on_top, || "phis must come first in their block".into())
            }
            Op::VaStart => require(func.signature().variadic_from().is_some(), || {
                "`va_start` needs a function with `...`".into()
            }),
            _ if is_last && func.block_operands(inst).contains(&func.entry()) => {
                Err(Error::new("nothing may branch to the entry block")
                    .with_help("start the function with a block that only jumps there"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_flow(&self) -> Result<()> {
        if self.func.form() == Form::NonSsa {
            return Ok(());
        }
        self.check_phis()?;
        self.check_dominance()
    }

    /// A phi names each predecessor once, and nothing else.
    fn check_phis(&self) -> Result<()> {
        let func = self.func;
        let cfg = func.cfg();
        // The phi that still owes each block an input.
        let mut owed = IdMap::<Block, Option<Inst>>::new();
        for phi in func.blocks().flat_map(|block| func.phis(block)) {
            let predecessors = cfg.predecessors(func.block_of(phi));
            let fault = |text: &str, block: Block| {
                let text = text.replace("{}", &format!("`{}`", func.labels().block(block)));
                Err(self.locate(Error::new(text), phi))
            };
            predecessors.iter().for_each(|&block| owed[block] = Some(phi));
            for &block in func.block_operands(phi) {
                match owed[block].take() {
                    Some(by) if by == phi => {}
                    _ if predecessors.contains(&block) => {
                        return fault("the phi names {} twice", block);
                    }
                    _ => return fault("the phi names {}, which does not branch here", block),
                }
            }
            if let Some(&missing) = predecessors.iter().find(|&&block| owed[block].is_some()) {
                return fault("the phi has no value for the predecessor {}", missing);
            }
        }
        Ok(())
    }

    /// Unreachable code never runs, so there a register only has to be defined somewhere.
    fn check_dominance(&self) -> Result<()> {
        let func = self.func;
        let tree = func.dom_tree();
        let mut passed = vec![false; func.value_bound()];
        for block in func.blocks() {
            let runs = tree.contains(block);
            for inst in func.block_insts(block) {
                let is_phi = func.is_phi(inst);
                for (index, &value) in func.operands(inst).iter().enumerate() {
                    let available = match func.def(value).map(|def| func.block_of(def)) {
                        None => !func.is_register(value) || func.is_param(value),
                        // A phi reads its input at the end of the predecessor.
                        Some(home) if is_phi => {
                            let from = func.block_operands(inst)[index];
                            tree.dominates(home, from) || !tree.contains(from)
                        }
                        Some(home) if home == block => passed[value.index()] || !runs,
                        Some(home) => tree.dominates(home, block) || !runs,
                    };
                    if !available {
                        return Err(self.locate(self.unavailable(value), inst));
                    }
                }
                func.results(inst).iter().for_each(|result| passed[result.index()] = true);
            }
        }
        Ok(())
    }

    fn unavailable(&self, value: Value) -> Error {
        let name = self.describe(value);
        let Some(def) = self.func.def(value) else {
            return Error::new(format!("{name} is used but never defined"));
        };
        let home = self.func.labels().block(self.func.block_of(def)).to_owned();
        Error::new(format!("the definition of {name} in `{home}` does not dominate this use"))
            .with_help("every path to a use must pass the definition; join values with a `phi`")
    }
}
