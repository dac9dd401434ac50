//! `partial-unroll`: puts a faster copy in front of a small counted loop.
//!
//! ```text
//! do { sum += p->a[k + i]; }   =>   for (a = p->a + k, j = 0; j < (n & -4); j += 4)
//! while (++i < n);                      sum += a[j], sum += a[j + 1], sum += a[j + 2], sum += a[j + 3];
//!                                   while (j < n) sum += p->a[k + j++];
//! ```
//!
//! The copy does several iterations for each test, and has none of the exits, such as bounds checks, that
//! they are known to pass. Its addresses come from one `i64` counter, with no extension or multiplication,
//! and it loads only once what no store of the loop can reach. [`counted`](super::counted) writes the tests
//! that allow all this.

use rustc_hash::{FxHashMap, FxHashSet};

use irtool::analysis::{Loop, Loops};
use irtool::prelude::*;

use super::counted::{self, Counted, Front, Overlap, Refusal, Stage};

/// A loop that is not unrolled gets a copy if that saves this share of its instructions.
const LEAST_SAVING: f64 = 0.25;

/// Fewer iterations than this do not make up for the tests.
const LEAST_COUNT: i64 = 4;

struct PartialUnroll {
    limit: usize,
}

register_pass!(
    function "partial-unroll",
    "Puts a faster copy in front of a counted loop; `limit` is the most instructions to do four times for each test",
    |params| Ok(PartialUnroll { limit: params.get("limit", 10)? })
);

struct Plan {
    counted: Counted,
    overlaps: Vec<Overlap>,
    copies: i64,
}

impl FunctionPass for PartialUnroll {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let plan = |func: &Function, loops: &Loops, id, symbols: &Symbols| {
            self.plan(func, loops, id, symbols)
        };
        let unrolled = counted::rewrite_loops(func, cx, "unrolled", plan, rebuild);
        cx.count("loops unrolled", unrolled);
        Ok(())
    }
}

impl PartialUnroll {
    fn plan(
        &self,
        func: &Function,
        loops: &Loops,
        id: Loop,
        symbols: &Symbols,
    ) -> Result<Plan, Refusal> {
        let insts = loops.blocks(id).iter().flat_map(|&block| func.block_insts(block));
        if insts.flat_map(|it| func.results(it)).any(|&it| func.ty(it).is_vector()) {
            return Err("it has vectors");
        }
        let mut counted = Counted::find(func, loops, id, true)?;
        let overlaps = counted.overlaps(func, symbols, 1, &[]).or_else(|_| {
            // A store may reach what seemed to be loaded alike each time.
            counted = Counted::find(func, loops, id, false)?;
            counted.overlaps(func, symbols, 1, &[])
        })?;
        let [before, after] = [false, true].map(|is_copy| size(func, &counted, is_copy));
        let has_branches = counted.certain.len() < counted.blocks.len();
        let copies = match after {
            _ if counted.known_count().is_some_and(|count| count < 2 * LEAST_COUNT as u64) => {
                return Err("it has too few iterations");
            }
            size if size <= self.limit / 2 && !has_branches => 4,
            size if size <= self.limit && !has_branches => 2,
            size if size <= 6 * self.limit
                && (size + 2) as f64 <= before as f64 * (1.0 - LEAST_SAVING) =>
            {
                1
            }
            _ => return Err("a copy would save too little"),
        };
        Ok(Plan { counted, overlaps, copies })
    }
}

/// About how many machine instructions an iteration takes, in the loop or in its copy.
fn size(func: &Function, counted: &Counted, is_copy: bool) -> usize {
    let is_kept = |inst| match func.op(inst) {
        Op::Store(_) => true,
        Op::Br => !is_copy || counted.way_on(func, func.block_of(inst)).is_none(),
        _ => counted.carried.contains(&inst) || func.effects(inst).may_trap(),
    };
    let is_affine = |inst| counted.accesses.iter().any(|it| it.inst == inst && it.place.is_some());
    let mut pending: Vec<_> = counted.insts(func).filter(|&it| is_kept(it)).collect();
    let mut needed: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(inst) = pending.pop() {
        let operands = func.operands(inst);
        let operands = &operands[..operands.len() - usize::from(is_copy && is_affine(inst))];
        let inside = operands
            .iter()
            .filter(|&&it| counted.defines(it) && !(is_copy && counted.is_fixed(it)));
        pending.extend(inside.filter_map(|&it| func.def(it)).filter(|&def| needed.insert(def)));
    }
    let is_free = |inst: Inst| match func.view(inst) {
        (Op::Shl, &[_, count]) => matches!(func.as_int(count), Some(1..4)),
        (op, _) => matches!(op, Op::Phi | Op::Ptradd | Op::Zext | Op::Trunc | Op::Br),
    };
    needed.into_iter().filter(|&inst| !is_free(inst)).count()
}

fn rebuild(func: &mut Function, plan: &Plan, variables: &mut IdSet<Value>) {
    let counted = &plan.counted;
    let phis: Vec<_> =
        func.phis(counted.header()).map(|it| (func.result(it), counted.next(func, it))).collect();
    let mut front = Front::open(func, counted, variables, &plan.overlaps, LEAST_COUNT, false);
    phis.iter().for_each(|&(phi, _)| front.assign(phi, front.resumed(phi)));
    let stage = front.start_stage(plan.copies, "unrolled");
    for ahead in 0..plan.copies {
        copy_iteration(&mut front, &stage, ahead);
        // The phis take their values at the same time.
        let next: Vec<_> = phis.iter().map(|&(_, next)| front.variable(next)).collect();
        phis.iter().zip(next).for_each(|(&(phi, _), next)| front.assign(phi, next));
    }
    front.end_stage(&stage, |front| {
        for &phi in &counted.carried {
            let phi = front.func.result(phi);
            front.assign(front.resumed(phi), phi);
        }
    });
    front.close();
}

fn copy_iteration(front: &mut Front, stage: &Stage, ahead: i64) {
    let counted = front.counted;
    let mut copies = FxHashMap::from_iter([(counted.header(), front.block)]);
    let mut last = front.block;
    for &block in &counted.blocks[1..] {
        last = front.func.add_block_after(last);
        copies.insert(block, last);
    }
    for &block in &counted.blocks {
        front.block = copies[&block];
        for inst in front.func.block_inst_list(block) {
            let op = front.func.op(inst);
            let is_fixed = front.func.results(inst).iter().any(|&it| counted.is_fixed(it));
            if is_fixed || op == Op::Phi && block == counted.header() {
                continue;
            }
            match counted.way_on(front.func, block).filter(|_| op == Op::Br) {
                Some(_) if block == counted.latch() => {}
                Some(next) => _ = front.build().jump(copies[&next]),
                None => copy_inst(front, stage, ahead, inst, &copies),
            }
        }
    }
}

fn copy_inst(
    front: &mut Front,
    stage: &Stage,
    ahead: i64,
    inst: Inst,
    copies: &FxHashMap<Block, Block>,
) {
    let access = front.counted.accesses.iter().find(|it| it.inst == inst && it.place.is_some());
    let address =
        access.map(|access| (access.is_store.into(), front.address(stage, access, ahead, 0)));
    let copy = front.copy(inst, |block| copies[&block]);
    address
        .into_iter()
        .for_each(|(operand, address)| front.func.set_operand(copy, operand, address));
}
