//! SSA construction: Cytron et al., "Efficiently Computing Static Single Assignment Form and the
//! Control Dependence Graph".
//!
//! A *variable* is a register that may be assigned many times. Its values meet at the iterated
//! dominance frontier of the blocks that assign it, so it gets a phi there, unless it is dead there.
//! A walk down the dominator tree then gives each assignment a register of its own.
//!
//! ```text
//! a:  %x = copy i64 1                a:  br %c, b, c
//!     br %c, b, c                    b:  %x = add i64 1, 2
//! b:  %x = add i64 %x, 2      =>         jump c
//!     jump c                         c:  %x.1 = phi i64 [1, a], [%x, b]
//! c:  ret i64 %x                         ret i64 %x.1
//! ```

use std::collections::BinaryHeap;

use crate::analysis::{Accesses, Cfg, DomTree, LiveSearch};
use crate::ir::{Block, Constant, Form, Function, Id, IdMap, IdSet, Inst, Op, Value};

/// Puts a `nonssa` function into SSA form. Stack slots stay as they are.
///
/// In either form, a register that is live across a `setjmp`, and assigned after one, gets a slot to
/// cross it in. Only then is it safe to replace a register by an equal one.
pub fn to_ssa(func: &mut Function) {
    super::setjmp::save_changing(func);
    if func.form() != Form::Ssa {
        let values = (0..func.value_bound()).map(Value::from_index);
        let registers = values.filter(|&value| func.is_register(value)).collect();
        repair_ssa(func, &registers);
        func.set_form(Form::Ssa);
    }
}

/// Restores SSA form after edits that assign `variables` many times, or read them where no
/// definition dominates. Says how many phis that took.
///
/// So a pass may copy code, or assign a register on several paths, as if there were no SSA, and call
/// this once at the end. A copy into a variable disappears; a variable read unassigned gives zero.
pub fn repair_ssa(func: &mut Function, variables: &IdSet<Value>) -> usize {
    if variables.iter().next().is_none() {
        return 0;
    }
    let mut mentions = Mentions::new(func, variables);
    let phis = place_phis(func, variables, &mut mentions);
    rename(func, variables, &mentions);
    phis
}

/// The instructions that read or write a variable. As a rule they are few, and no other is looked at again.
struct Mentions {
    insts: Vec<Inst>,
    rows: IdMap<Block, (u32, u32)>,
    /// The blocks that have any, and those where a phi is among them.
    blocks: Vec<Block>,
    with_phis: IdSet<Block>,
}

impl Mentions {
    fn new(func: &Function, variables: &IdSet<Value>) -> Self {
        let (mut found, mut homes, mut with_phis) = (IdSet::new(), IdSet::new(), IdSet::new());
        let mut note = |inst| {
            found.insert(inst);
            homes.insert(func.block_of(inst));
            if func.is_phi(inst) {
                with_phis.insert(func.block_of(inst));
            }
        };
        func.writers(variables).for_each(&mut note);
        variables.iter().for_each(|variable| func.users(variable).for_each(&mut note));
        let (mut insts, mut rows) = (Vec::with_capacity(64), IdMap::new());
        rows.reserve(func.block_bound());
        let blocks: Vec<_> = homes.iter().collect();
        for &block in &blocks {
            let start = insts.len() as u32;
            func.block_insts(block).filter(|&it| found.contains(it)).for_each(|it| insts.push(it));
            rows[block] = (start, insts.len() as u32);
        }
        Self { insts, rows, blocks, with_phis }
    }

    #[inline]
    fn within(&self, block: Block) -> impl Iterator<Item = Inst> {
        let (start, end) = self.rows[block];
        self.insts[start as usize..end as usize].iter().copied()
    }
}

/// Adds `%x = phi [%x, …]` wherever different values of a live variable `%x` meet.
fn place_phis(func: &mut Function, variables: &IdSet<Value>, mentions: &mut Mentions) -> usize {
    let (cfg, tree) = (func.cfg(), func.dom_tree());
    let accesses = Accesses::new(
        func,
        &mentions.blocks,
        |it| mentions.within(it),
        |value| variables.contains(value),
    );
    let mut liveness = LiveSearch::new(func);
    let mut search = FrontierSearch::new(&cfg, &tree);
    let mut places = Vec::new();
    for variable in variables.iter() {
        // Most variables stay in one block, or have one assignment above all their readers.
        let needs_no_phi = match (accesses.writes.get(variable), accesses.reads.get(variable)) {
            ([], _) | (_, []) => true,
            (&[only], reads) => {
                reads.iter().all(|&read| read != only && tree.dominates(only, read))
            }
            _ => false,
        };
        if needs_no_phi {
            continue;
        }
        liveness.live_in(&cfg, &accesses, variable);
        let is_live = |block| liveness.is_live_in(block, variable);
        let writes = accesses.writes.get(variable);
        search.iterate(variable, writes, is_live, |join| places.push((join, variable)));
    }
    let mut inputs = Vec::new();
    for &(join, variable) in places.iter().rev() {
        let predecessors = cfg.predecessors(join);
        inputs.clear();
        inputs.resize(predecessors.len(), variable);
        let first = func.first_inst(join).expect("a block ends with a terminator");
        func.before(first).with_position(None).inst(Op::Phi, &inputs, predecessors, &[variable]);
        mentions.with_phis.insert(join);
    }
    places.len()
}

/// Finds iterated dominance frontiers as Sreedhar and Gao do, "A Linear Time Algorithm for Placing
/// φ-Nodes". A table of all frontiers would be quadratic for a ladder: two chains of blocks with rungs.
struct FrontierSearch<'a> {
    cfg: &'a Cfg,
    tree: &'a DomTree,
    /// The last variable for which each block was searched, and the last to get a phi there.
    searched: IdMap<Block, Option<Value>>,
    has_phi: IdMap<Block, Option<Value>>,
    /// The blocks that assign the variable, by their rank, and what is left to search below one.
    roots: BinaryHeap<(usize, Block)>,
    pending: Vec<Block>,
}

impl<'a> FrontierSearch<'a> {
    fn new(cfg: &'a Cfg, tree: &'a DomTree) -> Self {
        let (searched, has_phi) = (IdMap::new(), IdMap::new());
        Self { cfg, tree, searched, has_phi, roots: BinaryHeap::new(), pending: Vec::new() }
    }

    /// Follows the value of each assignment for as long as it is live and its block dominates. Where
    /// that ends is its frontier, whose phis are assignments too. Lower assignments go first, so no
    /// block is searched twice.
    fn iterate(
        &mut self,
        variable: Value,
        writes: &[Block],
        is_live: impl Fn(Block) -> bool,
        mut add_phi: impl FnMut(Block),
    ) {
        let (cfg, mark) = (self.cfg, Some(variable));
        // The entry has no frontier.
        let ranked = |block| Some((cfg.rank(block).filter(|&rank| rank > 0)?, block));
        self.roots.extend(writes.iter().copied().filter_map(ranked));
        while let Some((_, root)) = self.roots.pop() {
            self.pending.push(root);
            while let Some(block) = self.pending.pop() {
                if std::mem::replace(&mut self.searched[block], mark) == mark {
                    continue;
                }
                for &next in cfg.successors(block).iter().filter(|&&next| is_live(next)) {
                    if next != root && self.tree.dominates(root, next) {
                        self.pending.push(next);
                    } else if std::mem::replace(&mut self.has_phi[next], mark) != mark {
                        add_phi(next);
                        self.roots.extend(ranked(next));
                    }
                }
            }
        }
    }
}

fn rename(func: &mut Function, variables: &IdSet<Value>, mentions: &Mentions) {
    let (cfg, tree) = (func.cfg(), func.dom_tree());
    let mut renamer = Renamer {
        variables,
        mentions,
        current: vec![None; func.value_bound()],
        shadowed: Vec::with_capacity(mentions.insts.len()),
        assigned: func.params().iter().copied().collect(),
    };
    func.params().iter().for_each(|&param| renamer.current[param.index()] = Some(param));

    let mut marks = Vec::new();
    for &block in tree.preorder() {
        if let Some(&mark) = marks.get(tree.depth(block)) {
            renamer.restore(mark);
            marks.truncate(tree.depth(block));
        }
        marks.push(renamer.shadowed.len());
        renamer.rename_block(func, &cfg, block);
    }
    if cfg.has_unreachable() {
        for block in func.block_list().into_iter().filter(|&block| !tree.contains(block)) {
            // It is a tree of its own.
            renamer.restore(0);
            renamer.rename_block(func, &cfg, block);
        }
    }
}

struct Renamer<'a> {
    variables: &'a IdSet<Value>,
    mentions: &'a Mentions,
    /// What each variable holds at this point of the walk.
    current: Vec<Option<Value>>,
    /// What `current` held before each assignment on the way here.
    shadowed: Vec<(Value, Option<Value>)>,
    /// The variables whose own register, and so whose name, an assignment has taken.
    assigned: IdSet<Value>,
}

impl Renamer<'_> {
    fn rename_block(&mut self, func: &mut Function, cfg: &Cfg, block: Block) {
        let mentions = self.mentions;
        let first_phi = |func: &Function, block| {
            mentions.with_phis.contains(block).then(|| func.first_inst(block)).flatten()
        };
        let mut next = first_phi(func, block);
        while let Some(phi) = next.filter(|&inst| func.is_phi(inst)) {
            next = func.next_inst(phi);
            self.rename_results(func, phi);
        }
        for inst in mentions.within(block) {
            self.rename_inst(func, inst);
        }
        for &successor in cfg.successors(block) {
            let mut next = first_phi(func, successor);
            while let Some(phi) = next.filter(|&inst| func.is_phi(inst)) {
                next = func.next_inst(phi);
                if let Some(input) =
                    func.phi_input(phi, block).filter(|&v| self.variables.contains(v))
                {
                    let value = self.read(func, input);
                    func.set_phi_input(phi, block, value);
                }
            }
        }
    }

    fn rename_inst(&mut self, func: &mut Function, inst: Inst) {
        match func.view(inst) {
            (Op::Copy, &[source]) if self.variables.contains(func.result(inst)) => {
                let value = self.read(func, source);
                self.write(func.result(inst), value);
                func.remove(inst);
            }
            (Op::Phi, _) => {}
            _ => {
                func.map_operands(inst, |func, operand| self.read(func, operand));
                self.rename_results(func, inst);
            }
        }
    }

    fn rename_results(&mut self, func: &mut Function, inst: Inst) {
        for index in 0..func.results(inst).len() {
            let variable = func.results(inst)[index];
            if self.variables.contains(variable) {
                let first = self.assigned.insert(variable);
                let register = if first { variable } else { func.add_register(func.ty(variable)) };
                func.name_after(register, variable);
                func.set_result(inst, index, register);
                self.write(variable, register);
            }
        }
    }

    #[inline]
    fn read(&self, func: &mut Function, value: Value) -> Value {
        if !self.variables.contains(value) {
            return value;
        }
        self.current[value.index()].unwrap_or_else(|| func.constant(Constant::zero(func.ty(value))))
    }

    fn write(&mut self, variable: Value, value: Value) {
        self.shadowed.push((variable, self.current[variable.index()].replace(value)));
    }

    fn restore(&mut self, mark: usize) {
        for (variable, value) in self.shadowed.drain(mark..).rev() {
            self.current[variable.index()] = value;
        }
    }
}
