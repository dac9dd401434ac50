//! What an instruction may do, and so whether it may be moved or dropped.

use super::Function;
use crate::ir::{Effects, Id, Inst, Op};

impl Function {
    /// What `inst` may do beside computing its results.
    #[inline]
    pub fn effects(&self, inst: Inst) -> Effects {
        let effects = self.insts[inst.index()].effects;
        let is_safe = || self.op(inst).is_division() && self.is_safe_division(inst);
        if effects == Effects::TRAPS && is_safe() { Effects::NONE } else { effects }
    }

    fn is_safe_division(&self, inst: Inst) -> bool {
        match (self.op(inst), self.operands(inst).get(1).and_then(|&by| self.as_int(by))) {
            (_, None | Some(0)) | (Op::Sdiv | Op::Srem, Some(-1)) => false,
            (_, Some(_)) => true,
        }
    }

    /// Whether `inst` may also run where the program would not have run it.
    #[inline]
    pub fn is_speculatable(&self, inst: Inst) -> bool {
        self.effects(inst).is_pure() && !self.op(inst).is_call()
    }

    /// Whether `inst` has no effect that matters and no used result.
    #[inline]
    pub fn is_dead(&self, inst: Inst) -> bool {
        self.effects(inst).is_removable()
            && self.results(inst).iter().all(|&result| self.use_count(result) == 0)
    }

    /// The size and alignment of an `alloca` that is a fixed part of the frame: one with a constant
    /// size in the entry block.
    #[inline]
    pub fn static_alloca(&self, inst: Inst) -> Option<(u64, u32)> {
        let Op::Alloca(align, _) = self.op(inst) else { return None };
        match *self.operands(inst) {
            [size] if self.block_of(inst) == self.entry() => {
                Some((self.as_constant(size)?.bits(), align))
            }
            _ => None,
        }
    }
}
