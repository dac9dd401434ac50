//! The interpreter as it runs outside traces.
//!
//! ```text
//! irtool_position(pc);    =>    if (--countdown[pc % SIZE] <= 0) {
//!                                   save what is live; site = tracer(saved, this site, pc);
//!                                   load what is live at that site, and go on there;
//!                               }
//! ```
//!
//! Every loop of the guest has a step that goes backwards, so the paths that go [forward](super::forward) get a way
//! around this. Where none is known, each step compares its position with the last.

use std::sync::atomic::{AtomicI32, Ordering};

use super::forward::{Advances, Forward};
use super::guest::{Guest, Site};
use crate::ir::{
    Access, Block, Builder, Constant, Function, IdSet, IntCond, Op, Position, Signature, Type,
    Value,
};
use crate::transform;

const COUNTDOWNS: usize = 1 << 16;

/// For each position, or the few that share its low bits, how many more steps may come back to it before the tracer looks.
pub(super) struct Countdowns(Box<[AtomicI32]>);

impl Countdowns {
    pub fn new(threshold: u32) -> Self {
        Self((0..COUNTDOWNS).map(|_| AtomicI32::new(clamped(threshold))).collect())
    }

    pub fn index(position: u64) -> usize {
        position as usize % COUNTDOWNS
    }

    pub fn set(&self, position: u64, steps: u32) {
        self.0[Self::index(position)].store(clamped(steps), Ordering::Relaxed);
    }

    /// Counts, and gives whether the countdown is over. Threads that race may lose a count.
    fn emit(&self, build: &mut Builder, position: Value) -> Value {
        let index = build.binary(Op::And, position, COUNTDOWNS as i64 - 1);
        let offset = build.binary(Op::Shl, index, 2);
        let table = Constant::from_bits(Type::Ptr, self.0.as_ptr().expose_provenance() as u64);
        let address = build.ptradd(table, offset);
        let old = build.load(Type::I32, address);
        let new = build.binary(Op::Add, old, -1);
        build.store(new, address);
        build.icmp(IntCond::Sle, new, 0)
    }
}

fn clamped(steps: u32) -> i32 {
    steps.try_into().unwrap_or(i32::MAX)
}

/// The tracer takes the saved words, the number of the site and the position. It gives the site at which to go on,
/// or one more than the last if the function is to return the words.
pub(super) fn tracer_signature() -> Signature {
    Signature::new(&[Type::Ptr, Type::I32, Type::I64], &[Type::I32])
}

struct Lowering<'a> {
    guest: &'a Guest,
    func: Function,
    saved: Value,
    /// The number of the site that calls the tracer, and the latest position.
    number: Value,
    last: Value,
    /// Whether each step compares its position with that.
    compares: bool,
    variables: IdSet<Value>,
}

/// `tracer` is the address to call. The hints themselves stay.
pub(super) fn with_counters(guest: &Guest, countdowns: &Countdowns, tracer: usize) -> Function {
    let mut func = guest.root.func().clone();
    let words =
        guest.sites.iter().map(|site| site.live.len()).fold(Signature::MAX_RESULTS, usize::max);
    let [number, last] = [Type::I32, Type::I64].map(|ty| func.add_register(ty));
    let mut build = func.prepend(func.entry());
    let saved = build.alloca_bytes(8 * words as i64, 8);
    build.assign(last, 0);
    let variables = IdSet::from_iter([number, last]);
    guest.sites.iter().for_each(|site| _ = func.split_block(site.call));
    let advances = Advances::new(&func, &guest.sites);
    let arrivals: Vec<_> = guest.sites.iter().map(|site| advances.before(site.call)).collect();
    let head = |site: &Site| func.single_predecessor(func.block_of(site.call));
    let heads: Vec<_> = guest.sites.iter().filter_map(head).collect();
    let compares = arrivals.iter().all(|it| matches!(it, Forward::Unknown));
    let mut this = Lowering { guest, func, saved, number, last, compares, variables };
    let resumes: Vec<_> = guest.sites.iter().map(|site| this.resume(site)).collect();
    // Sites that lead to the same sites share one call.
    let mut calls = Vec::<(Vec<usize>, Block)>::new();
    for (index, site) in guest.sites.iter().enumerate() {
        let block_of = |site: &Site| guest.root.func().block_of(site.call);
        if !site.reached.contains(block_of(site)) || matches!(arrivals[index], Forward::Always) {
            continue;
        }
        this.bypass(heads[index], &arrivals[index]);
        let targets =
            (0..resumes.len()).filter(|&it| site.reached.contains(block_of(&guest.sites[it])));
        let targets: Vec<_> = targets.collect();
        let known = calls.iter().find(|(known, _)| *known == targets).map(|it| it.1);
        let call = known.unwrap_or_else(|| this.call_tracer(tracer, &targets, &resumes));
        calls.extend(known.is_none().then_some((targets, call)));
        this.count(index, heads[index], countdowns, call);
    }
    let Lowering { mut func, variables, .. } = this;
    transform::remove_unreachable_blocks(&mut func);
    transform::repair_ssa(&mut func, &variables);
    func
}

impl Lowering<'_> {
    /// Gives a new block that goes on at `site` with what has been saved.
    fn resume(&mut self, site: &Site) -> Block {
        let (root, operand) = (self.guest.root.func(), self.func.operands(site.call)[0]);
        let (rest, block) = (self.func.block_of(site.call), self.func.add_block());
        let may_change = |&value: &Value| {
            let def = root.def(value).filter(|&def| root.static_alloca(def).is_none());
            let is_in_step =
                |it: &Site, block| it.reached.contains(block) || root.block_of(it.call) == block;
            def.is_some_and(|def| {
                self.guest.sites.iter().any(|it| is_in_step(it, root.block_of(def)))
            })
        };
        let mut build = self.func.append(block);
        for (index, &value) in site.live.iter().enumerate().filter(|(_, it)| may_change(it)) {
            let address = build.ptradd(self.saved, 8 * index as i64);
            build.inst(Op::Load(Access::Plain), &[address], &[], &[value]);
            self.variables.insert(value);
        }
        build.jump(rest);
        if self.compares {
            let mut build = self.func.before(site.call);
            let position = as_word(&mut build, operand);
            build.assign(self.last, position);
        }
        block
    }

    /// Gives the block by which the paths that go forward leave `block`: a copy, unless they all do.
    fn bypass(&mut self, block: Block, forward: &Forward) -> Block {
        let Forward::From(sources) = forward else { return block };
        let sources: Vec<_> = sources.iter().map(|(from, it)| self.bypass(*from, it)).collect();
        transform::duplicate_block(&mut self.func, block, &sources, &mut self.variables)
    }

    fn count(&mut self, index: usize, head: Block, countdowns: &Countdowns, call: Block) {
        let (site, func) = (&self.guest.sites[index], &mut self.func);
        let (rest, operand) = (func.block_of(site.call), func.operands(site.call)[0]);
        let (counting, hot) = (func.add_block_after(head), func.add_block());
        let mut build = func.before_terminator(head);
        let position = as_word(&mut build, operand);
        if self.compares {
            let goes_back = build.icmp(IntCond::Ule, position, self.last);
            let branch = func.set_terminator(head, Op::Br, &[goes_back], &[counting, rest]);
            func.set_weights(branch, Some(&[1, 15]));
        } else {
            func.set_terminator(head, Op::Jump, &[], &[counting]);
        }

        let mut build = func.append(counting);
        let is_hot = countdowns.emit(&mut build, position);
        let branch = build.br(is_hot, hot, rest);
        func.set_weights(branch, Some(&[1, 1 << 12]));

        let mut build = func.append(hot);
        for (index, &value) in site.live.iter().enumerate() {
            let address = build.ptradd(self.saved, 8 * index as i64);
            build.store(value, address);
        }
        build.assign(self.number, index as i64);
        build.assign(self.last, position);
        build.jump(call);
    }

    fn call_tracer(&mut self, tracer: usize, targets: &[usize], resumes: &[Block]) -> Block {
        let func = &mut self.func;
        let [block, done] = [(); 2].map(|()| func.add_block());
        let tracer = func.constant(Constant::from_bits(Type::Ptr, tracer as u64));
        let mut build = func.append(block);
        let call =
            build.call_indirect(&tracer_signature(), tracer, &[self.saved, self.number, self.last]);
        let next = build.func().result(call);
        build.switch(
            next,
            done,
            &Vec::from_iter(targets.iter().map(|&it| (it as i64, resumes[it]))),
        );
        func.set_position(call, Some(Position::HANDED_OVER));

        let types: Vec<_> = func.signature().results().iter().map(|it| it.ty).collect();
        let mut build = func.append(done);
        let load = |(index, ty)| {
            let address = build.ptradd(self.saved, 8 * index as i64);
            build.load(ty, address)
        };
        let results: Vec<_> = types.into_iter().enumerate().map(load).collect();
        build.ret(&results);
        block
    }
}

/// The bits of a scalar, as an `i64`.
pub(super) fn as_word(build: &mut Builder, value: Value) -> Value {
    match build.func().ty(value) {
        Type::I64 => value,
        Type::Ptr => build.cast(Op::Ptrtoint, value, Type::I64),
        Type::F64 => build.cast(Op::Bitcast, value, Type::I64),
        Type::F32 => {
            let bits = build.cast(Op::Bitcast, value, Type::I32);
            build.cast(Op::Zext, bits, Type::I64)
        }
        _ => build.cast(Op::Zext, value, Type::I64),
    }
}
