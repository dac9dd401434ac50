//! The interpreter as it runs outside traces.
//!
//! ```text
//! irtool_position(pc);    =>    if (pc <= last && --countdown[hash(pc)] <= 0) {
//!                                   save what is live; site = tracer(saved, this site, pc);
//!                                   load what is live at that site, and go on there;
//!                               }
//!                               last = pc;
//! ```
//!
//! Every loop of the guest has a step that goes backwards, so the others need not count.

use std::sync::atomic::{AtomicI32, Ordering};

use super::guest::{Guest, Site};
use crate::ir::{
    Access, Block, Builder, Constant, Function, IdSet, IntCond, Op, Position, Signature, Type,
    Value,
};
use crate::transform;

const HASH_BITS: u32 = 14;
const HASH_FACTOR: u32 = 0x9e37_79b1;

/// For each position, or the few that share its hash, how many more steps may come back to it before the tracer looks.
pub(super) struct Countdowns(Box<[AtomicI32]>);

impl Countdowns {
    pub fn new(threshold: u32) -> Self {
        Self((0..1 << HASH_BITS).map(|_| AtomicI32::new(clamped(threshold))).collect())
    }

    pub fn index(position: u64) -> usize {
        ((position as u32).wrapping_mul(HASH_FACTOR) >> (u32::BITS - HASH_BITS)) as usize
    }

    pub fn set(&self, position: u64, steps: u32) {
        self.0[Self::index(position)].store(clamped(steps), Ordering::Relaxed);
    }

    /// Counts, and gives whether the countdown is over. Threads that race may lose a count.
    fn emit(&self, build: &mut Builder, position: Value) -> Value {
        let low = build.cast(Op::Trunc, position, Type::I32);
        let product = build.binary(Op::Mul, low, i64::from(HASH_FACTOR.cast_signed()));
        let hash = build.binary(Op::Lshr, product, i64::from(u32::BITS - HASH_BITS));
        let index = build.cast(Op::Zext, hash, Type::I64);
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
    let mut this = Lowering { guest, func, saved, number, last, variables };
    let resumes: Vec<_> = guest.sites.iter().map(|site| this.resume(site)).collect();
    // Sites that lead to the same sites share one call.
    let mut calls = Vec::<(Vec<usize>, Block)>::new();
    for (index, site) in guest.sites.iter().enumerate() {
        let block_of = |site: &Site| guest.root.func().block_of(site.call);
        if !site.reached.contains(block_of(site)) {
            continue;
        }
        let targets =
            (0..resumes.len()).filter(|&it| site.reached.contains(block_of(&guest.sites[it])));
        let targets: Vec<_> = targets.collect();
        let known = calls.iter().find(|(known, _)| *known == targets).map(|it| it.1);
        let call = known.unwrap_or_else(|| this.call_tracer(tracer, &targets, &resumes));
        calls.extend(known.is_none().then_some((targets, call)));
        this.count(index, countdowns, call);
    }
    let Lowering { mut func, variables, .. } = this;
    transform::remove_unreachable_blocks(&mut func);
    transform::repair_ssa(&mut func, &variables);
    func
}

impl Lowering<'_> {
    /// Splits the block of `site` at its hint, and gives a new block that goes on there with what has been saved.
    fn resume(&mut self, site: &Site) -> Block {
        let (root, operand) = (self.guest.root.func(), self.func.operands(site.call)[0]);
        let rest = self.func.split_block(site.call);
        let block = self.func.add_block();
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
        let mut build = self.func.before(site.call);
        let position = as_word(&mut build, operand);
        build.assign(self.last, position);
        block
    }

    fn count(&mut self, index: usize, countdowns: &Countdowns, call: Block) {
        let (site, func) = (&self.guest.sites[index], &mut self.func);
        let (rest, operand) = (func.block_of(site.call), func.operands(site.call)[0]);
        let is_head = |&from: &Block| func.next_block(from) == Some(rest);
        let head = func.predecessors(rest).find(is_head).expect("the block was split");
        let [backwards, hot] = [(); 2].map(|()| func.add_block());
        let mut build = func.before_terminator(head);
        let position = as_word(&mut build, operand);
        let goes_back = build.icmp(IntCond::Ule, position, self.last);
        let branch = func.set_terminator(head, Op::Br, &[goes_back], &[backwards, rest]);
        func.set_weights(branch, Some(&[1, 15]));

        let mut build = func.append(backwards);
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
