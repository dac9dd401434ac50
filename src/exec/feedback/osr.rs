//! On-stack replacement: an interpreter's dispatch loop may run for as long as the program does, so it must be able
//! to go on in better code.
//!
//! ```text
//! f:     …                                     f:     …
//! loop:  …                         =>          loop:  if (word) { save what is live; return (*word)(saved); }
//!        goto loop                                    …
//! ```
//!
//! The word leads to the *rest* of the function: a copy that loads what is live, and starts at the loop. The
//! first frame stays, and its slots with it. The rest watches the word too, and returns to be called again.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::analysis::Loop;
use crate::ir::{
    Access, Block, Builder, Constant, Form, Function, Inst, IntCond, Op, Param, Signature, Symbols,
    Type, Value,
};
use crate::transform;

/// A `switch` with so many targets makes a dispatch loop. The unit tests take any.
const LEAST_TARGETS: usize = if cfg!(test) { 2 } else { 24 };

/// Where one function can be left for other code. It must outlive both.
pub(crate) struct Handover {
    header: Block,
    /// The header's phis and the other values that are live there, each with its offset among the saved. Before
    /// them comes the address of the rest that runs, or null once that is outdated.
    live: Vec<(Value, i64)>,
    size: i64,
    word: Box<AtomicUsize>,
}

impl Handover {
    /// At the outermost loop around the largest `switch`, if the function has a dispatch loop.
    pub fn find(func: &Function) -> Option<Self> {
        let id = dispatch_loop(func).filter(|_| func.form() == Form::Ssa)?;
        let needs_its_frame = |inst| match func.op(inst) {
            Op::Alloca(..) => func.static_alloca(inst).is_none(),
            Op::VaStart | Op::StackSave | Op::StackRestore => true,
            op => op.describes_frame() || op.is_tail_call(),
        };
        if func.calls_returns_twice() || func.insts().any(needs_its_frame) || is_tangled(func, id) {
            return None;
        }
        let header = func.loops().header(id);
        let (liveness, phis) = (func.liveness(), func.phis(header).map(|phi| func.result(phi)));
        let (mut live, mut size) = (Vec::new(), i64::from(Type::Ptr.bytes()));
        for value in phis.chain(liveness.live_in(header).iter().copied()) {
            live.push((value, size));
            size += i64::from(func.ty(value).bytes());
        }
        Some(Self { header, live, size, word: Box::default() })
    }

    /// Sends every call that is in the loop to the code at `address`, which is made from [`rest`](Self::rest).
    pub fn lead_to(&self, address: usize) {
        self.word.store(address, Ordering::Release);
    }

    /// A copy of `func` that goes on in the rest, once there is code for that.
    pub fn with_exit(&self, func: &Function) -> Function {
        let mut copy = func.clone();
        let saved = copy.prepend(func.entry()).alloca_bytes(self.size, 8);
        let null = copy.int(Type::Ptr, 0);
        let exit = self.add_exit(&mut copy, null, saved);
        let done = copy.add_block_after(exit);
        let again = copy.add_block_after(exit);
        copy.append(exit).jump(again);

        let mut build = copy.append(again);
        let rest = self.load_word(&mut build);
        build.store(rest, saved);
        let call = build.call_indirect(&signature_of_rest(func), rest, &[saved]);
        let current = build.load(Type::Ptr, saved);
        let is_outdated = build.icmp(IntCond::Eq, current, null);
        build.br(is_outdated, again, done);
        let results = copy.results(call).to_vec();
        copy.append(done).ret(&results);
        copy
    }

    /// The part of `func` from the loop on, as a function of what has been saved.
    pub fn rest(&self, func: &Function, symbols: &Symbols) -> Function {
        let mut rest = func.clone();
        // The backend takes a call of a function's own name straight to its start.
        while symbols.find(rest.name()).is_some() {
            rest.rename(&format!("{}.rest", rest.name()));
        }
        let saved = rest.add_register(Type::Ptr);
        let own = rest.prepend(func.entry()).load(Type::Ptr, saved);
        let exit = self.add_exit(&mut rest, own, saved);
        let zero = |it: &Param| rest.constant(Constant::zero(it.ty));
        let zeros: Vec<_> = func.signature().results().iter().map(zero).collect();
        let null = rest.int(Type::Ptr, 0);
        rest.append(exit).store(null, saved);
        rest.append(exit).ret(&zeros);
        self.enter_at_loop(&mut rest, own, saved);
        rest.set_signature(signature_of_rest(func), &[saved]);
        rest
    }

    /// Makes the header test whether the word is still `usual`. Gives the open block that saves all if not.
    fn add_exit(&self, func: &mut Function, usual: Value, saved: Value) -> Block {
        let first = func.block_insts(self.header).find(|&inst| func.op(inst) != Op::Phi);
        let body = func.split_block(first.expect("a block ends with a terminator"));
        let exit = func.add_block();
        let mut build = func.before_terminator(self.header);
        let word = self.load_word(&mut build);
        let stays = build.icmp(IntCond::Eq, word, usual);
        let branch = func.set_terminator(self.header, Op::Br, &[stays], &[body, exit]);
        func.set_weights(branch, Some(&[1 << 30, 1]));
        for &(value, offset) in &self.live {
            let address = func.append(exit).ptradd(saved, offset);
            func.append(exit).store(value, address);
        }
        exit
    }

    /// Cuts off all before the loop, but for the load that gives `own`.
    fn enter_at_loop(&self, func: &mut Function, own: Value, saved: Value) {
        let (entry, load) = (func.entry(), func.def(own).expect("it is loaded"));
        func.split_block(func.next_inst(load).expect("a load is no terminator"));
        func.set_terminator(entry, Op::Jump, &[], &[self.header]);
        for &(value, offset) in &self.live {
            let ty = func.ty(value);
            let mut build = func.before_terminator(entry);
            let address = build.ptradd(saved, offset);
            let loaded = build.load(ty, address);
            match func.def(value).filter(|&def| func.block_of(def) == self.header) {
                Some(phi) => func.set_phi_input(phi, entry, loaded),
                None => func.replace_all_uses(value, loaded),
            }
        }
        transform::remove_unreachable_blocks(func);
        let is_about_slot = |op: Op| op.is_lifetime_marker() || matches!(op, Op::Alloca(..));
        let gone: Vec<Inst> = func.insts().filter(|&inst| is_about_slot(func.op(inst))).collect();
        gone.into_iter().rev().for_each(|inst| func.remove(inst));
    }

    fn load_word(&self, build: &mut Builder) -> Value {
        let address = Constant::from_bits(Type::Ptr, self.word.as_ptr().expose_provenance() as u64);
        let address = build.func().constant(address);
        build.value(Op::Load(Access::Atomic), Type::Ptr, &[address])
    }
}

fn dispatch_loop(func: &Function) -> Option<Loop> {
    let large = func.blocks().filter(|&block| func.successors(block).len() >= LEAST_TARGETS);
    let in_loops = large.filter(|&block| func.loops().innermost(block).is_some());
    let switch = in_loops.max_by_key(|&block| func.successors(block).len())?;
    let loops = func.loops();
    std::iter::successors(loops.innermost(switch), |&id| loops.parent(id)).last()
}

/// Whether a cycle that is no loop might lead from the loop back to what comes before it.
fn is_tangled(func: &Function, id: Loop) -> bool {
    let (cfg, tree, loops) = (func.cfg(), func.dom_tree(), func.loops());
    let is_odd = |from, to| cfg.closes_cycle(from, to) && !tree.dominates(to, from);
    let mut outside = func.blocks().filter(|&block| !loops.contains(id, block));
    outside.any(|to| cfg.predecessors(to).iter().any(|&from| is_odd(from, to)))
}

fn signature_of_rest(func: &Function) -> Signature {
    let results = func.signature().results().iter();
    results.fold(Signature::new(&[Type::Ptr], &[]), |signature, &it| signature.with_result(it))
}
