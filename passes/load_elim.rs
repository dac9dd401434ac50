//! `load-elim`: removes a load whose value is at hand on every path to it, or on all paths but one.
//!
//! ```text
//! a:     store i64 1, %p                 a:     store i64 1, %p
//!        store i64 2, %other                    store i64 2, %other
//! b:     %y = load i64 %p        =>      b:     %y = load i64 %p
//! join:  %x = load i64 %p                join:  %x = phi i64 [1, a], [%y, b]
//! ```
//!
//! Unlike `cse`, it looks past writes that cannot touch the same bytes, and joins different values
//! with phis. It searches backwards from each load, for a bounded number of steps.

use irtool::analysis::{Aliases, Cfg, Location};
use irtool::prelude::*;

/// How many blocks and accesses one search may look at.
const STEPS: usize = 100;

struct LoadElim;

register_pass!(function "load-elim", "Removes loads whose value is known, past other writes and joins", LoadElim);

impl FunctionPass for LoadElim {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        transform::remove_unreachable_blocks(func);
        let (cfg, aliases) = (func.cfg(), func.aliases());
        let mut search = Search::new(func, &cfg, &aliases);
        // What to do once the searches are over: each load, and its value at the end of some blocks.
        let mut joins = Vec::new();
        for &block in cfg.reverse_postorder() {
            for index in 0..search.accesses[block].len() {
                let load = search.accesses[block][index].inst;
                if !is_plain_load(func, load) {
                    continue;
                }
                let Some(sources) = search.sources(func, block, index) else { continue };
                cx.count("loads removed", 1);
                // A source that holds the load's own result brings no new value.
                let mut values =
                    sources.iter().map(|s| s.1).filter(|&it| it != Some(func.result(load)));
                match values.next().flatten().filter(|&first| values.all(|it| it == Some(first))) {
                    Some(value) => func.replace_with_value(load, value),
                    None => joins.push((load, assign_sources(func, load, &sources))),
                }
            }
        }
        if !joins.is_empty() {
            let mut variables = IdSet::new();
            for (load, variable) in joins {
                func.rewrite(load, Op::Copy, &[variable]);
                variables.extend([variable, func.result(load)]);
            }
            transform::repair_ssa(func, &variables);
        }
        Ok(())
    }
}

fn is_plain_load(func: &Function, inst: Inst) -> bool {
    matches!(func.op(inst), Op::Load(Access::Plain))
}

/// A new variable, given at the end of each source the value there, or else a load of it.
fn assign_sources(func: &mut Function, load: Inst, sources: &[(Block, Option<Value>)]) -> Value {
    let result = func.result(load);
    let (ty, location) = (func.ty(result), Location::new(func, func.operands(load)[0], None));
    let variable = func.add_register(ty);
    func.name_after(variable, result);
    for &(block, known) in sources {
        let mut build = func.before_terminator(block);
        let value = known.unwrap_or_else(|| match location.offset() {
            0 => build.load(ty, location.base()),
            offset => {
                let address = build.ptradd(location.base(), offset);
                build.load(ty, address)
            }
        });
        build.assign(variable, value);
    }
    variable
}

/// A plain load, or anything that writes memory.
#[derive(Clone, Copy)]
struct Touch {
    inst: Inst,
    /// What it loads or writes, if that is known. Found when it is first needed, and again once the
    /// base has been replaced.
    location: Option<Location>,
}

/// What the accesses in a block say about a location.
enum Finding {
    Holds(Value),
    Changed,
    Untouched,
}

struct Search<'a> {
    cfg: &'a Cfg,
    aliases: &'a Aliases,
    accesses: IdMap<Block, Vec<Touch>>,
    /// The last load whose search came to the end of each block.
    seen: IdMap<Block, Option<Inst>>,
    pending: Vec<Block>,
    steps: usize,
}

impl<'a> Search<'a> {
    fn new(func: &Function, cfg: &'a Cfg, aliases: &'a Aliases) -> Self {
        let mut accesses = IdMap::<Block, Vec<Touch>>::new();
        for inst in func.insts() {
            if is_plain_load(func, inst) || func.effects(inst).writes_memory() {
                accesses[func.block_of(inst)].push(Touch { inst, location: None });
            }
        }
        Self { cfg, aliases, accesses, seen: IdMap::new(), pending: Vec::new(), steps: 0 }
    }

    /// The blocks from which all paths to a load come with memory unchanged, and the value in each. It
    /// may be missing in one, which leads to the load and nowhere else.
    fn sources(
        &mut self,
        func: &Function,
        home: Block,
        index: usize,
    ) -> Option<Vec<(Block, Option<Value>)>> {
        let load = self.accesses[home][index].inst;
        let location = Location::read_by(func, load)?;
        self.steps = STEPS;
        match self.scan(func, home, index, load, &location)? {
            Finding::Holds(value) => return Some(vec![(home, Some(value))]),
            Finding::Changed => return None,
            Finding::Untouched => {}
        }
        let mut sources = Vec::new();
        let mut gap = None;
        for &from in self.cfg.predecessors(home) {
            let known = sources.len();
            if self.search_from(func, from, load, &location, &mut sources).is_none() {
                let can_fill = gap.is_none() && self.cfg.successors(from).len() == 1;
                gap = Some(can_fill.then_some(from)?);
                // What this search saw must be looked at again, if another comes there.
                sources.drain(known..).for_each(|(block, _)| self.seen[block] = None);
            }
        }
        sources.retain(|(_, value)| value.is_some());
        let has_value = sources.iter().any(|&(_, value)| value != Some(func.result(load)));
        let is_invariant =
            self.cfg.predecessors(home).iter().any(|&from| self.cfg.closes_cycle(from, home));
        if let Some(from) = gap {
            let mut before = std::iter::successors(func.prev_inst(load), |&at| func.prev_inst(at));
            let is_sure = before.by_ref().take(STEPS).all(|inst| !func.effects(inst).may_trap());
            let is_gain = (has_value || is_invariant) && !self.cfg.closes_cycle(from, home);
            (is_sure && before.next().is_none() && is_gain).then_some(())?;
            sources.push((from, None));
        }
        (has_value || gap.is_some()).then_some(sources)
    }

    /// Adds each block that the search passes on the way back from the end of `start`, with the value
    /// if it ends there.
    fn search_from(
        &mut self,
        func: &Function,
        start: Block,
        load: Inst,
        location: &Location,
        visited: &mut Vec<(Block, Option<Value>)>,
    ) -> Option<()> {
        self.pending.clear();
        self.pending.push(start);
        while let Some(block) = self.pending.pop() {
            if self.seen[block].replace(load) == Some(load) {
                continue;
            }
            visited.push((block, None));
            match self.scan(func, block, self.accesses[block].len(), load, location)? {
                Finding::Holds(value) => visited.last_mut()?.1 = Some(value),
                Finding::Changed => return None,
                Finding::Untouched => self.pending.extend(self.cfg.predecessors(block)),
            }
        }
        Some(())
    }

    /// Looks at the first `count` accesses of `block`, last first. `None` when the steps run out.
    fn scan(
        &mut self,
        func: &Function,
        block: Block,
        count: usize,
        load: Inst,
        location: &Location,
    ) -> Option<Finding> {
        let ty = func.ty(func.result(load));
        self.steps = self.steps.checked_sub(self.cfg.predecessors(block).len())?;
        for touch in self.accesses[block][..count].iter_mut().rev() {
            self.steps = self.steps.checked_sub(1)?;
            let inst = touch.inst;
            if !func.has_inst(inst) {
                continue;
            }
            if touch.location.is_none_or(|known| func.use_count(known.base()) == 0) {
                touch.location = Location::written_by(func, inst).or(Location::read_by(func, inst));
            }
            let value = match func.view(inst) {
                (Op::Load(_), _) => Some(func.result(inst)),
                (Op::Store(_), &[value, _]) => Some(value),
                _ => None,
            };
            let is_changed = match touch.location {
                Some(other) => match value.filter(|&value| func.ty(value) == ty) {
                    Some(value) if other.covers(location) => return Some(Finding::Holds(value)),
                    _ => !is_plain_load(func, inst) && self.aliases.may_overlap(&other, location),
                },
                None => self.aliases.may_write(func, inst, location),
            };
            if is_changed {
                return Some(Finding::Changed);
            }
        }
        // Above its definition, the base is another address or none.
        let top = func.def(location.base()).map_or(func.entry(), |def| func.block_of(def));
        Some(if block == top { Finding::Changed } else { Finding::Untouched })
    }
}
