//! `copy-prop`: removes copies, and phis that have only one real input or repeat another.
//!
//! ```text
//! %a = copy i64 %x
//! %b = phi i64 [%a, entry], [%c, body]      =>     ret i64 %x
//! %c = phi i64 [%b, left], [%x, right]
//! ret i64 %c
//! ```
//!
//! If a group of phis takes just one value from outside the group, all of them equal that value, and
//! its definition dominates them. Such groups are found among the strongly connected components of
//! the phis: Braun et al., "Simple and Efficient Construction of Static Single Assignment Form", 3.2.

use rustc_hash::FxHashMap;

use irtool::analysis::strongly_connected;
use irtool::prelude::*;

struct CopyProp;

register_pass!(function "copy-prop", "Removes copies, and phis with one real input", CopyProp);

impl FunctionPass for CopyProp {
    fn needs(&self) -> Needs {
        Needs::Ssa
    }

    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        // Dead code may hold a copy of itself, or feed a phi a value that never arrives.
        transform::remove_unreachable_blocks(func);

        let mut phis = Vec::new();
        for &block in func.cfg().reverse_postorder() {
            for inst in func.block_inst_list(block) {
                match func.view(inst) {
                    (Op::Copy, &[source]) => {
                        func.replace_with_value(inst, source);
                        cx.count("copies removed", 1);
                    }
                    (Op::Phi, _) => phis.push(inst),
                    _ => {}
                }
            }
        }
        cx.count("phis removed", remove_redundant_phis(func, &phis));
        cx.count("phis removed", remove_twins(func, &phis));
        Ok(())
    }
}

fn remove_redundant_phis(func: &mut Function, phis: &[Inst]) -> usize {
    let mut removed = 0;
    let mut pending = groups(func, phis);
    // The number of the group that each phi was last seen in.
    let mut group_of = IdMap::<Inst, Option<usize>>::new();
    for number in 0.. {
        let Some(group) = pending.pop() else { break };
        group.iter().for_each(|&phi| group_of[phi] = Some(number));
        let is_outside =
            |&input: &Value| func.def(input).is_none_or(|def| group_of[def] != Some(number));
        let mut outside =
            group.iter().flat_map(|&phi| func.operands(phi)).copied().filter(is_outside);

        if let Some(only) = outside.next().filter(|&first| outside.all(|other| other == first)) {
            group.iter().for_each(|&phi| func.replace_with_value(phi, only));
            removed += group.len();
        } else {
            // Phis that take nothing from outside may still form a redundant group of their own.
            let is_inner = |&phi: &Inst| !func.operands(phi).iter().any(is_outside);
            let inner: Vec<_> = group.into_iter().filter(is_inner).collect();
            pending.extend(groups(func, &inner));
        }
    }
    removed
}

/// Removes each phi that takes the same inputs as another of its block.
fn remove_twins(func: &mut Function, phis: &[Inst]) -> usize {
    let (mut known, mut removed) = (FxHashMap::default(), 0);
    for &phi in phis {
        // Most phis are alone in their block, and need no key.
        if !func.has_inst(phi) || func.phis(func.block_of(phi)).nth(1).is_none() {
            continue;
        }
        // Two that hand themselves on are alike too.
        let own = func.result(phi);
        let mut inputs: Vec<_> =
            func.phi_inputs(phi).map(|(from, it)| (from, (it != own).then_some(it))).collect();
        inputs.sort_unstable();
        let first = *known.entry((func.block_of(phi), inputs)).or_insert(own);
        if first != own {
            func.replace_with_value(phi, first);
            removed += 1;
        }
    }
    removed
}

/// The strongly connected components of `phis`, each after those that it feeds.
fn groups(func: &Function, phis: &[Inst]) -> Vec<Vec<Inst>> {
    let sources = |phi| func.operands(phi).iter().filter_map(|&input| func.def(input));
    let mut groups = strongly_connected(phis, sources);
    groups.reverse();
    groups
}
