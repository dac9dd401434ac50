//! Executes the instructions of a probe. What they compute is left to [`Op::eval`].

use std::borrow::Cow;
use std::collections::BTreeSet;

use irtool::ir::{Passing, Rmw, Trap};
use irtool::prelude::*;
use rustc_hash::FxHashMap;

use super::memory::{Object, Slot, locate};
use super::word::{self, Byte, Trust, Word};
use super::{Model, Probe, Script, Stop, UNSPECIFIED};

const MAX_DEPTH: usize = 64;

pub struct Machine<'a> {
    model: &'a Model<'a>,
    pub probe: &'a Probe,
    /// Owned while it is recorded, and borrowed while it is replayed.
    pub script: Cow<'a, Script>,
    pub fuel: u64,
    depth: usize,
    /// Every slot so far; `None` once it is freed.
    pub slots: Vec<Option<Slot>>,
    /// The slots of the active frames.
    pub stack: Vec<usize>,
    pub buffers: u64,
    /// What has been written outside the stack.
    pub written: FxHashMap<u64, Byte>,
    /// The visible bytes that have been written since the last call of a stand-in.
    pub dirty: BTreeSet<u64>,
    /// In a replay, what the recording had written by that call.
    pub expected: FxHashMap<u64, Byte>,
    /// In a replay, how many calls of stand-ins have been made.
    pub calls: usize,
    /// The latest access to a visible variable.
    pub last_access: Option<(u64, Type)>,
    /// The attributes of each active `readonly` or `readnone` call, and the first slot that is its own.
    pub promises: Vec<(Attrs, usize)>,
}

struct Frame<'a> {
    func: &'a Function,
    registers: IdMap<Value, Option<Word>>,
    /// The height of the stack on entry.
    base: usize,
    /// What came for `...`, unless the function is the one probed.
    variadic: Option<Vec<Word>>,
}

/// Where to go after an instruction.
enum Flow {
    /// To the next, with these results.
    Next(Vec<Word>),
    /// To the target at this index.
    Branch(usize),
    Return(Vec<Word>),
}

impl<'a> Machine<'a> {
    pub fn new(model: &'a Model<'a>, probe: &'a Probe, script: Option<&'a Script>) -> Self {
        Self {
            model,
            probe,
            script: script.map_or_else(Cow::default, Cow::Borrowed),
            fuel: script.map_or(probe.fuel, |script| 100 * script.fuel + 100_000),
            depth: 0,
            slots: Vec::new(),
            stack: Vec::new(),
            buffers: probe.args.len() as u64 + 1,
            written: FxHashMap::default(),
            dirty: BTreeSet::new(),
            expected: FxHashMap::default(),
            calls: 0,
            last_access: None,
            promises: Vec::new(),
        }
    }

    pub fn is_replay(&self) -> bool {
        matches!(self.script, Cow::Borrowed(_))
    }

    pub fn symbols(&self) -> &'a Symbols {
        self.model.module.symbols()
    }

    pub fn spend(&mut self, fuel: u64) -> Result<(), Stop> {
        self.fuel = self.fuel.saturating_sub(fuel);
        if self.fuel == 0 { Err(Stop::Fault("does not end in time")) } else { Ok(()) }
    }

    pub fn run(&mut self) -> Result<Vec<Word>, Stop> {
        let (model, probe) = (self.model, self.probe);
        let constructors = model.module.constructors().iter();
        for &symbol in constructors.filter(|_| probe.interface.runs_constructors) {
            let params = self.symbols()[symbol].signature().map_or(&[][..], Signature::params);
            let args: Vec<_> = params.iter().map(|param| Word::unspecified(param.ty)).collect();
            self.enter(symbol, Attrs::NONE, &args)?;
        }
        let types = || probe.args.iter().map(|arg| arg.ty);
        let fits = |func: &Function| func.signature().params().iter().map(|it| it.ty).eq(types());
        match self.symbols().find(&probe.function) {
            Some(symbol) if model.body(symbol).is_some_and(fits) => {
                self.enter(symbol, Attrs::NONE, &probe.args)
            }
            _ => Err(Stop::Unknown("is gone, or takes other arguments")),
        }
    }

    fn enter(&mut self, symbol: Symbol, attrs: Attrs, args: &[Word]) -> Result<Vec<Word>, Stop> {
        let func = self.model.body(symbol).ok_or(Stop::Unknown("calls an external too early"))?;
        if self.depth == MAX_DEPTH {
            return Err(Stop::Unknown("recurses too deeply"));
        }
        let attrs = attrs | self.symbols()[symbol].attrs();
        let (args, rest) = args.split_at(func.params().len());
        let variadic = (self.depth > 0).then(|| rest.to_vec());
        let mut frame =
            Frame { func, registers: IdMap::filled(None), base: self.stack.len(), variadic };
        let promises = self.promises.len();
        if attrs.contains(Attrs::READONLY) || attrs.contains(Attrs::READNONE) {
            self.promises.push((attrs, self.slots.len()));
        }
        for ((&register, param), &arg) in
            func.params().iter().zip(func.signature().params()).zip(args)
        {
            frame.registers[register] = Some(self.pass(arg, param.passing)?);
        }
        if let Cow::Owned(script) = &mut self.script {
            script.entered.insert(symbol);
        }
        self.depth += 1;
        let results = self.execute(&mut frame)?;
        self.depth -= 1;
        self.promises.truncate(promises);
        self.free(frame.base, |_| true);
        match attrs.contains(Attrs::NORETURN) {
            true => Err(Stop::Fault("has a false attribute")),
            false => Ok(results),
        }
    }

    fn pass(&mut self, arg: Word, passing: Passing) -> Result<Word, Stop> {
        let Passing::ByVal { size, .. } = passing else { return Ok(arg) };
        let bytes = self.read(arg, size.into())?;
        let copy = self.allocate(size.into(), true)?;
        self.write(copy, &bytes).map(|()| copy)
    }

    /// Frees some of the slots above a height of the stack.
    fn free(&mut self, height: usize, is_doomed: impl Fn(&Slot) -> bool) {
        for index in self.stack.split_off(height.min(self.stack.len())) {
            if self.slots[index].take_if(|slot| is_doomed(slot)).is_none() {
                self.stack.push(index);
            }
        }
    }

    fn execute(&mut self, frame: &mut Frame<'a>) -> Result<Vec<Word>, Stop> {
        let func = frame.func;
        let mut block = func.entry();
        loop {
            for inst in func.block_insts(block).filter(|&inst| func.op(inst) != Op::Phi) {
                self.spend(1)?;
                match self.step(frame, inst)? {
                    Flow::Next(results) => frame.assign(inst, results),
                    Flow::Branch(index) => block = self.branch(frame, inst, index),
                    Flow::Return(results) => return Ok(results),
                }
            }
        }
    }

    fn branch(&self, frame: &mut Frame, inst: Inst, index: usize) -> Block {
        let func = frame.func;
        let (from, to) = (func.block_of(inst), func.block_operands(inst)[index]);
        let input = |phi| func.phi_input(phi, from).expect("a phi names each predecessor");
        let inputs: Vec<_> = func.phis(to).map(|phi| self.operand(frame, input(phi))).collect();
        func.phis(to).zip(inputs).for_each(|(phi, input)| frame.assign(phi, [input]));
        to
    }

    fn operand(&self, frame: &Frame, value: Value) -> Word {
        match (frame.func.as_constant(value), frame.func.as_symbol(value)) {
            (Some(constant), _) => constant.into(),
            (_, Some(symbol)) => self.address_of(symbol),
            _ => frame.registers[value].unwrap_or_else(|| Word::exact(frame.func.ty(value), 0)),
        }
    }

    fn step(&mut self, frame: &mut Frame<'a>, inst: Inst) -> Result<Flow, Stop> {
        let (func, op) = (frame.func, frame.func.op(inst));
        let operands: Vec<_> =
            func.operands(inst).iter().map(|&it| self.operand(frame, it)).collect();
        let condition = match (op, &operands[..]) {
            (Op::Ret, _) => return Ok(Flow::Return(operands)),
            (Op::Jump, _) => return Ok(Flow::Branch(0)),
            (Op::Switch, &[x, ref cases @ ..]) => {
                let x = self.decide(x)?;
                let case = cases.iter().position(|case| case.low() == x);
                return Ok(Flow::Branch(case.map_or(0, |index| index + 1)));
            }
            (Op::Br, &[condition]) => condition,
            (Op::BrIcmp(cond), _) => self.compute(Op::Icmp(cond), Type::I1, &operands)?,
            (Op::BrFcmp(cond), _) => self.compute(Op::Fcmp(cond), Type::I1, &operands)?,
            (Op::BrStep(cond), &[x, step, limit]) => {
                let next = self.compute(Op::Add, x.ty, &[x, step])?;
                frame.assign(inst, [next]);
                self.compute(Op::Icmp(cond), Type::I1, &[next, limit])?
            }
            (Op::Trap(code), _) => return Err(Stop::Trap(Trap::Code(code))),
            (Op::Unreachable, _) => return Err(Stop::Trap(Trap::Unreachable)),
            (Op::Resume, _) => return Err(Stop::Unknown("throws")),
            _ if op.is_call() || op.is_tail_call() => return self.call(frame, inst, &operands),
            _ => {
                return Ok(Flow::Next(self.perform(frame, inst, &operands)?.into_iter().collect()));
            }
        };
        Ok(Flow::Branch(usize::from(self.decide(condition)? == 0)))
    }

    /// The bits of a number on which the course of the run depends.
    fn decide(&self, word: Word) -> Result<u64, Stop> {
        match self.is_replay() || word.trust == Trust::Exact {
            true => Ok(word.low()),
            false => Err(Stop::Unknown(UNSPECIFIED)),
        }
    }

    fn call(&mut self, frame: &Frame<'a>, inst: Inst, operands: &[Word]) -> Result<Flow, Stop> {
        let (func, op) = (frame.func, frame.func.op(inst));
        let signature = func.call_signature(inst, self.symbols());
        let (callee, args) = match op {
            Op::Call(callee, _) => (self.address_of(callee), operands),
            _ => (operands[0], &operands[1..=signature.params().len()]),
        };
        let mut args = args.to_vec();
        if op.is_tail_call() {
            if func.forwards_variadic(inst) {
                return Err(Stop::Unknown("forwards its variadic arguments"));
            }
            // The copies of `byval` arguments must outlive the frame.
            let own = self.stack.split_off(frame.base);
            for (arg, param) in args.iter_mut().zip(signature.params()) {
                *arg = self.pass(*arg, param.passing)?;
            }
            own.into_iter().for_each(|index| self.slots[index] = None);
        }
        let mut results = self.dispatch(callee, &signature, op.attrs(), &args)?;
        if op.is_tail_call() {
            results.truncate(func.signature().results().len());
            return Ok(Flow::Return(results));
        }
        // Nothing throws here, so the last two results of an `invoke` are zero.
        let rest = func.results(inst).iter().skip(results.len());
        results.extend(rest.map(|&result| Word::exact(func.ty(result), 0)));
        Ok(Flow::Next(results))
    }

    fn dispatch(
        &mut self,
        callee: Word,
        signature: &Signature,
        attrs: Attrs,
        args: &[Word],
    ) -> Result<Vec<Word>, Stop> {
        if !callee.is_address() {
            self.decide(callee)?;
        }
        let (object, offset) = locate(callee.low());
        if let Object::Buffer(_) = object {
            return self.stand_in(callee, signature, attrs, args);
        }
        let (symbol, declared) = (self.symbol_of(object).filter(|_| offset == 0))
            .ok_or(Stop::Fault("calls what is no function"))?;
        let fits = |own: &Signature| {
            own.results() == signature.results()
                && own.variadic_from() == signature.variadic_from()
                && signature.params().starts_with(own.params())
                && (own.variadic_from().is_some() || own.params().len() == args.len())
        };
        if !declared.is_defined() {
            self.external(callee, declared, signature, attrs, args)
        } else if !declared.signature().is_some_and(fits) {
            Err(Stop::Unknown("calls a function through another signature"))
        } else if args.len() > declared.signature().map_or(0, |own| own.params().len())
            && signature.params().iter().any(|it| matches!(it.passing, Passing::ByVal { .. }))
        {
            Err(Stop::Unknown("passes a struct to a variadic function"))
        } else {
            self.enter(symbol, attrs, args)
        }
    }

    /// Executes an instruction that neither calls nor branches.
    fn perform(
        &mut self,
        frame: &Frame,
        inst: Inst,
        operands: &[Word],
    ) -> Result<Option<Word>, Stop> {
        let (func, op) = (frame.func, frame.func.op(inst));
        let Some(ty) = func.results(inst).first().map(|&result| func.ty(result)) else {
            return self.affect(frame, op, operands).map(|()| None);
        };
        Ok(Some(match (op, operands) {
            (Op::Alloca(..), &[size]) => {
                let pointer =
                    self.allocate(self.decide(size)?, func.static_alloca(inst).is_some())?;
                let starts_later =
                    func.users(func.result(inst)).any(|it| func.op(it) == Op::LifetimeStart);
                self.slot_mut(pointer).expect("it is new").is_in_use = !starts_later;
                pointer
            }
            (Op::StackSave, _) => Word::new(ty, self.stack.len() as u128, Trust::Unspecified),
            (Op::ThreadAddress, &[symbol]) => symbol,
            (Op::Load(_), &[pointer]) => self.load(ty, pointer)?,
            (Op::LoadAt(scale, offset), _) => {
                self.load(ty, self.index(operands, scale, offset)?)?
            }
            (Op::AtomicRmw(kind), &[pointer, x]) => {
                let old = self.load(ty, pointer)?;
                let new = combination(kind).map_or(Ok(x), |op| self.compute(op, ty, &[old, x]))?;
                self.store(new, pointer).map(|()| old)?
            }
            (Op::Cmpxchg, &[pointer, expected, new]) => {
                let old = self.load(ty, pointer)?;
                let is_equal = self.compute(Op::Icmp(IntCond::Eq), Type::I1, &[old, expected])?;
                let new = if self.decide(is_equal)? == 1 { new } else { old };
                self.store(new, pointer).map(|()| old)?
            }
            _ if op.describes_frame() => Word::unspecified(ty),
            _ => self.compute(op, ty, operands)?,
        }))
    }

    /// Executes one of those that has no result.
    fn affect(&mut self, frame: &Frame, op: Op, operands: &[Word]) -> Result<(), Stop> {
        match (op, operands) {
            (Op::Store(_), &[value, pointer]) => self.store(value, pointer)?,
            (Op::StoreAt(scale, offset), &[value, ref address @ ..]) => {
                self.store(value, self.index(address, scale, offset)?)?;
            }
            (Op::Memcpy, &[to, from, size]) => {
                let size = self.decide(size)?;
                self.access(to, size, true)?;
                let bytes = self.read(from, size)?;
                self.write(to, &bytes)?;
            }
            (Op::Memset, &[to, byte, size]) => {
                let size = self.decide(size)?;
                self.access(to, size, true)?;
                self.spend(size / 4)?;
                self.write(to, &byte.bytes().repeat(size as usize))?;
            }
            (Op::LifetimeStart | Op::LifetimeEnd, &[pointer]) => {
                let slot = self.slot_mut(pointer).ok_or(Stop::Unknown("marks what is no slot"))?;
                slot.bytes.fill(Byte::UNWRITTEN);
                slot.is_in_use = op == Op::LifetimeStart;
            }
            (Op::StackRestore, &[mark]) => {
                self.free(frame.base.max(mark.low() as usize), |slot| !slot.is_static);
            }
            (Op::VaStart, &[list]) => self.start_list(frame, list)?,
            (Op::X87(_), &[pointer]) => self.write(pointer, &[Byte::UNWRITTEN; 10])?,
            (Op::Fence | Op::Barrier, _) => {}
            _ => return Err(Stop::Unknown("has an instruction that only an engine can run")),
        }
        Ok(())
    }

    /// Fills in a `va_list` that has used up its registers, so that all arguments are in memory.
    fn start_list(&mut self, frame: &Frame, list: Word) -> Result<(), Stop> {
        let mut area =
            Word::exact(Type::Ptr, super::memory::buffer(self.probe.args.len() as u64).into());
        if let Some(args) = &frame.variadic {
            if args.iter().any(|arg| arg.ty.is_vector()) {
                return Err(Stop::Unknown("passes a vector to a variadic function"));
            }
            area = self.allocate(8 * args.len() as u64, true)?;
            for (offset, arg) in (0..).step_by(8).zip(args) {
                self.poke(area.low() + offset, &arg.bytes());
            }
        }
        let zero = Word::exact(Type::I64, 0);
        let fields: &[Word] = if cfg!(target_arch = "x86_64") {
            &[Word::exact(Type::I32, 48), Word::exact(Type::I32, 176), area, zero]
        } else if cfg!(target_vendor = "apple") {
            &[area]
        } else {
            &[area, zero, zero, zero]
        };
        self.write(list, &fields.iter().flat_map(|field| field.bytes()).collect::<Vec<_>>())
    }

    /// The address of a fused access.
    fn index(&self, operands: &[Word], scale: u8, offset: i32) -> Result<Word, Stop> {
        let index = operands.get(1).map_or(Ok(0), |&index| self.decide(index))?;
        Ok(self.offset(
            operands[0],
            index.wrapping_mul(scale.into()).wrapping_add_signed(offset.into()),
        ))
    }

    pub fn compute(&self, op: Op, ty: Type, operands: &[Word]) -> Result<Word, Stop> {
        let trust = word::derive_trust(op, operands);
        let bits = match (op, operands) {
            (Op::Copy, &[x]) => return Ok(x),
            (Op::Select, &[condition, x, y]) => {
                let chosen = if condition.bits == 1 { x } else { y };
                let is_known = condition.trust == Trust::Exact;
                return Ok(if is_known {
                    chosen
                } else {
                    Word { trust: Trust::Unspecified, ..chosen }
                });
            }
            (Op::Ptradd | Op::Add, &[x, y]) if x.is_address() && y.trust == Trust::Exact => {
                return Ok(self.offset(x, y.low()));
            }
            (Op::Ptrtoint | Op::Inttoptr, &[x]) if ty.bits() == x.ty.bits() => {
                return Ok(Word { ty, ..x });
            }
            // These are all that `scalarize` leaves.
            (Op::Bitcast, &[x]) => x.bits,
            (Op::Vector, _) => word::join(ty, operands.iter().map(|lane| lane.low())),
            (Op::Extract(lane), &[x]) => x.bits >> (u32::from(lane) * ty.bits()),
            _ => {
                if op.is_division() {
                    operands.iter().try_for_each(|&operand| self.decide(operand).map(drop))?;
                }
                let constants: Vec<_> = operands.iter().map(|word| word.constant()).collect();
                let unknown = Stop::Unknown("has an instruction that only an engine can run");
                op.eval(ty, &constants).ok_or(unknown)?.map_err(Stop::Trap)?.bits().into()
            }
        };
        let is_settled =
            matches!(*operands, [x, y] if trust != Trust::Exact && self.is_settled(op, x, y));
        Ok(Word::new(ty, bits, if is_settled { Trust::Exact } else { trust }))
    }

    /// Whether `op` gives the same for two addresses wherever their objects lie.
    fn is_settled(&self, op: Op, x: Word, y: Word) -> bool {
        use IntCond::{Eq, Ne, Uge, Ugt, Ule, Ult};
        let [first, second] = [x, y].map(|word| locate(word.low()).0);
        if x.is_address() && y.is_address() && first == second {
            return matches!(op, Op::Sub | Op::Icmp(Eq | Ne | Ult | Ule | Ugt | Uge));
        }
        // An address just past one object may be that of another, and equal constants may be merged.
        let is_inside = |word: Word| {
            let (object, offset) = locate(word.low());
            match (word.trust, object) {
                (Trust::Exact, _) => word.bits == 0 || matches!(object, Object::Buffer(_)),
                (_, Object::Slot(index)) if word.is_address() => {
                    let slot = self.slots.get(index).and_then(Option::as_ref);
                    slot.is_some_and(|slot| slot.is_in_use && offset < slot.bytes.len() as i64)
                }
                _ => {
                    word.is_address()
                        && self.size_of(object).is_some_and(|size| offset < size.max(1))
                }
            }
        };
        matches!(op, Op::Icmp(Eq | Ne))
            && is_inside(x)
            && is_inside(y)
            && !(self.is_constant(first) && self.is_constant(second))
    }
}

impl Frame<'_> {
    fn assign(&mut self, inst: Inst, results: impl IntoIterator<Item = Word>) {
        for (&register, result) in self.func.results(inst).iter().zip(results) {
            self.registers[register] = Some(result);
        }
    }
}

/// `None` for an exchange.
fn combination(kind: Rmw) -> Option<Op> {
    let all = [
        (Rmw::Add, Op::Add),
        (Rmw::Sub, Op::Sub),
        (Rmw::And, Op::And),
        (Rmw::Or, Op::Or),
        (Rmw::Xor, Op::Xor),
    ];
    all.into_iter().find_map(|(known, op)| (known == kind).then_some(op))
}
