//! `indvars`: widens the counters that a loop extends, and turns its products of a counter into sums.
//!
//! ```text
//! %i = phi i32 [%first, …], [%next, …]            %wide = phi i64 [sext %first, …], [%wide + 1, …]
//! %wide = sext i32 %i to i64              =>      %row = phi i64 [%first * %n, …], [%row + %n, …]
//! %row = mul i64 %wide, %n                        %i = trunc i64 %wide to i32
//! ```
//!
//! The narrow counter becomes the low half of the wide one, so it takes no register of its own. Only what
//! [`Evolution`] can prove is done here. `partial-unroll` does the same for more, by testing at run time.

use irtool::analysis::{Affine, Evolution, Induction, Loop, Loops};
use irtool::prelude::*;

/// Each product takes a register for the whole loop.
const MAX_PRODUCTS: usize = 2;

struct IndVars;

register_pass!(function "indvars", "Widens counters, and turns their products into sums", IndVars);

/// An instruction that becomes a counter of its own.
struct Change {
    id: Loop,
    inst: Inst,
    affine: Affine,
    /// The counter that it extends.
    narrow: Option<Induction>,
}

impl FunctionPass for IndVars {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        transform::insert_preheaders(func);
        let loops = func.loops();
        let of_loop = |id| extensions(func, &loops, id).chain(products(func, &loops, id));
        let changes: Vec<_> =
            loops.iter().filter(|&id| loops.latches(id).len() == 1).flat_map(of_loop).collect();
        // What one change is made from, another may replace. So all are built before any use moves.
        let counters: Vec<_> = changes.iter().map(|it| add_counter(func, &loops, it)).collect();
        for (change, counter) in changes.iter().zip(counters) {
            cx.count(
                if change.narrow.is_some() { "counters widened" } else { "products reduced" },
                1,
            );
            replace(func, &loops, change, counter);
        }
        Ok(())
    }
}

fn extensions<'a>(func: &'a Function, loops: &'a Loops, id: Loop) -> impl Iterator<Item = Change> {
    let evolution = Evolution::new(func, loops, id);
    transform::induction_variables(func, loops, id).into_iter().filter_map(move |narrow| {
        let extends =
            |&user: &Inst| func.op(user) == Op::Sext && loops.contains(id, func.block_of(user));
        let inst = func.users(narrow.value).find(extends)?;
        Some(Change {
            id,
            inst,
            affine: evolution.affine(func.result(inst))?,
            narrow: Some(narrow),
        })
    })
}

fn products<'a>(func: &'a Function, loops: &'a Loops, id: Loop) -> impl Iterator<Item = Change> {
    let (evolution, tree) = (Evolution::new(func, loops, id), func.dom_tree());
    let is_innermost = loops.blocks(id).iter().take(32).all(|&it| loops.innermost(it) == Some(id));
    let blocks =
        loops.blocks(id).iter().filter(move |&&it| tree.dominates(it, loops.latches(id)[0]));
    let blocks =
        blocks.take(if is_innermost && loops.blocks(id).len() <= 32 { usize::MAX } else { 0 });
    // An addressing mode or a `lea` does these.
    let is_cheap = |factor| {
        func.as_int(factor).is_some_and(|it| it.count_ones() == 1 || matches!(it, 3 | 5 | 9))
    };
    let is_product =
        move |&inst: &Inst| matches!(func.view(inst), (Op::Mul, &[_, y]) if !is_cheap(y));
    let products = blocks.flat_map(|&it| func.block_insts(it)).filter(is_product);
    let change = move |inst| {
        let affine =
            evolution.affine(func.result(inst)).filter(|it| it.step.as_int() != Some(0))?;
        Some(Change { id, inst, affine, narrow: None })
    };
    products.filter_map(change).take(MAX_PRODUCTS)
}

fn add_counter(func: &mut Function, loops: &Loops, change: &Change) -> Value {
    let preheader = transform::preheader(func, loops, change.id).expect("each loop has one");
    let mut build = func.before_terminator(preheader);
    let [start, step] = [&change.affine.start, &change.affine.step].map(|it| it.build(&mut build));
    transform::add_induction_variable(func, loops, change.id, start, Op::Add, step).value
}

fn replace(func: &mut Function, loops: &Loops, change: &Change, counter: Value) -> Option<()> {
    func.name_after(counter, func.result(change.inst));
    func.replace_with_value(change.inst, counter);
    let (narrow, latch) = (change.narrow?.value, loops.latches(change.id)[0]);
    let (phi, ty) = (func.def(narrow)?, func.ty(narrow));
    let [old_next, new_next] =
        [phi, func.def(counter)?].map(|it| func.def(func.phi_input(it, latch)?));
    let (old_next, new_next) = (old_next?, new_next?);
    func.move_before(new_next, old_next);
    func.rewrite(old_next, Op::Trunc, &[func.result(new_next)]);
    let low = func.prepend(func.block_of(phi)).cast(Op::Trunc, counter, ty);
    func.name_after(low, narrow);
    func.replace_with_value(phi, low);
    Some(())
}
