//! `licm`: moves what a loop computes alike in every round to before the loop.
//!
//! ```text
//! loop:  %row = mul i64 %i, %n                   %row = mul i64 %i, %n
//!        %at = add i64 %row, %j      =>   loop:  %at = add i64 %row, %j
//! ```
//!
//! Arithmetic may run in vain. A load moves only if nothing in the loop can write its bytes, and if it
//! was sure to run or its address is sure to be valid. What may trap never moves.
//!
//! Each value that is moved takes a register for the whole loop. So cheap instructions move only out
//! of blocks that run in every round, and those that a backend folds into their users only to free
//! another.

use irtool::analysis::{Aliases, DomTree, Location, Loop, Loops};
use irtool::prelude::*;

/// With more writes than this in a loop, its loads are not even tried.
const MAX_WRITES: usize = 32;

struct Licm;

register_pass!(function "licm", "Hoists loop-invariant arithmetic and loads", Licm);

impl FunctionPass for Licm {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        if func.loops().iter().next().is_none() {
            return Ok(());
        }
        transform::insert_preheaders(func);
        let (loops, tree, aliases) = (func.loops(), func.dom_tree(), func.aliases());
        let mut writes = IdMap::<Loop, Vec<Inst>>::new();
        let mut marks = Marks::default();
        for id in loops.iter() {
            let is_own = |block: &Block| loops.innermost(*block) == Some(id);
            let own: Vec<Block> = loops.blocks(id).iter().copied().take_while(is_own).collect();
            let insts = own.iter().flat_map(|&block| func.block_insts(block));
            writes[id].extend(insts.filter(|&inst| func.effects(inst).writes_memory()));
            writes[id].truncate(MAX_WRITES + 1);
            let own_writes = std::mem::take(&mut writes[id]);
            loops.parent(id).into_iter().for_each(|parent| writes[parent].extend(&own_writes));

            let Some(preheader) = transform::preheader(func, &loops, id) else { continue };
            let (symbols, writes) = (cx.symbols(), &own_writes);
            let scope =
                Scope { func, symbols, loops: &loops, tree: &tree, aliases: &aliases, id, writes };
            let hoisted = scope.choose(&own, &mut marks, cx);
            let end = func.terminator(preheader).expect("a preheader ends with a jump");
            hoisted.iter().for_each(|&inst| func.move_before(inst, end));
            cx.count("instructions hoisted", hoisted.len());
        }
        Ok(())
    }
}

/// The last loop in which each instruction was found invariant, and worth moving.
#[derive(Default)]
struct Marks {
    invariant: IdMap<Inst, Option<Loop>>,
    wanted: IdMap<Inst, Option<Loop>>,
}

struct Scope<'a> {
    func: &'a Function,
    symbols: &'a Symbols,
    loops: &'a Loops,
    tree: &'a DomTree,
    aliases: &'a Aliases,
    id: Loop,
    writes: &'a [Inst],
}

impl Scope<'_> {
    /// What to hoist from the blocks that are in this loop and no inner one, in order.
    fn choose(&self, blocks: &[Block], marks: &mut Marks, cx: &mut Context) -> Vec<Inst> {
        let (func, mark) = (self.func, Some(self.id));
        let latches = self.loops.latches(self.id);
        let bottom = latches.iter().try_fold(latches[0], |a, &b| self.tree.common_dominator(a, b));
        let mut invariant = Vec::new();
        // Whether entering the loop is sure to lead here.
        let mut is_sure = true;
        for &block in blocks {
            let is_in_every_round = bottom.is_some_and(|bottom| self.tree.dominates(block, bottom));
            is_sure &= block == blocks[0];
            for inst in func.block_insts(block) {
                let is_fixed = |&operand: &Value| {
                    transform::is_loop_invariant(func, self.loops, self.id, operand)
                        || func.def(operand).is_some_and(|def| marks.invariant[def] == mark)
                };
                let is_candidate =
                    is_movable(func, inst) && func.operands(inst).iter().all(is_fixed);
                match is_candidate.then(|| self.obstacle(inst, is_sure)) {
                    Some(Some(reason)) => remark(func, inst, reason, cx),
                    Some(None) => {
                        marks.invariant[inst] = mark;
                        marks.wanted[inst] =
                            mark.filter(|_| self.is_worth_it(inst, is_in_every_round));
                        invariant.push(inst);
                    }
                    None => {}
                }
                is_sure &= !func.effects(inst).may_trap();
            }
        }
        for &inst in invariant.iter().rev() {
            if marks.wanted[inst] == mark {
                let sources = func.operands(inst).iter().filter_map(|&operand| func.def(operand));
                sources.for_each(|source| marks.wanted[source] = mark);
            }
        }
        let (hoisted, left): (Vec<_>, _) =
            invariant.iter().partition(|&&it| marks.wanted[it] == mark);
        left.iter().for_each(|&inst| remark(func, inst, "it would not be worth a register", cx));
        hoisted
    }

    /// Why an instruction whose operands are invariant must stay.
    fn obstacle(&self, inst: Inst, is_sure: bool) -> Option<&'static str> {
        let func = self.func;
        if func.op(inst) != Op::Load(Access::Plain) {
            let reason = if func.op(inst).is_call() { "calls never move" } else { "it may trap" };
            return (!func.is_speculatable(inst)).then_some(reason);
        }
        let location = Location::read_by(func, inst).expect("a plain load reads a location");
        if self.writes.len() > MAX_WRITES {
            Some("the loop writes memory in too many places")
        } else if !is_sure && !self.is_valid(&location) {
            Some("it is not sure to run, and its address may be invalid")
        } else if self.writes.iter().any(|&write| self.aliases.may_write(func, write, &location)) {
            Some("a store or a call in the loop may change what it reads")
        } else {
            None
        }
    }

    /// Whether the bytes lie within a global or a fixed slot.
    fn is_valid(&self, location: &Location) -> bool {
        let (func, base) = (self.func, location.base());
        let global = func.as_symbol(base).map(|symbol| &self.symbols[symbol]);
        let size = match global.filter(|declared| declared.linkage() != Linkage::Weak) {
            Some(declared) => declared.global().map(Global::size),
            None => func.def(base).and_then(|def| func.static_alloca(def)).map(|(size, _)| size),
        };
        Location::new(func, base, size).covers(location)
    }

    fn is_worth_it(&self, inst: Inst, is_in_every_round: bool) -> bool {
        match self.func.view(inst) {
            (Op::Ptradd, &[_, offset]) if !self.func.is_register(offset) => false,
            (Op::Ptradd, &[base, _])
                if self.func.def(base).is_some_and(|it| self.func.static_alloca(it).is_some()) =>
            {
                false
            }
            (Op::Shl, &[_, count]) if matches!(self.func.as_int(count), Some(1..4)) => false,
            (Op::Zext | Op::Icmp(_) | Op::Fcmp(_) | Op::Trunc | Op::Ptrtoint | Op::Inttoptr, _) => {
                false
            }
            (Op::Fdiv | Op::Sqrt, _) => true,
            (Op::Ptradd, _) => is_in_every_round,
            _ => is_in_every_round || self.loops.blocks(self.id).len() <= 8,
        }
    }
}

/// Whether anybody would expect `inst` to move.
fn is_movable(func: &Function, inst: Inst) -> bool {
    let (op, effects) = (func.op(inst), func.effects(inst));
    let only_computes = op.is_division() || op.is_call() && effects.is_removable();
    effects.is_pure() || op == Op::Load(Access::Plain) || only_computes
}

fn remark(func: &Function, inst: Inst, reason: &str, cx: &mut Context) {
    cx.remark(func, inst, format_args!("the `{}` is not hoisted: {reason}", func.op(inst).name()));
}
