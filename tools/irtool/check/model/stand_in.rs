//! Stands in for a function that the module does not define. It may do all that its attributes allow:
//! read what it can reach, write there, and give any result.

use irtool::ir::{Declaration, Passing};
use irtool::prelude::*;

use super::machine::Machine;
use super::memory::{Object, locate};
use super::script::{Mismatch, hex};
use super::word::{Byte, Trust, Word};
use super::{Interface, Stop};

/// How much a stand-in reads of the slot or global to which an argument points.
const REACH: i64 = 128;

/// A call that a pass must keep, and what came of it.
#[derive(Clone)]
pub struct Call {
    callee: Word,
    args: Vec<Word>,
    /// What each argument pointed to, unless that is a buffer.
    pointees: Vec<Vec<Byte>>,
    /// What was written to visible memory since the call before.
    writes: Vec<(u64, Byte)>,
    results: Vec<Word>,
    effects: Vec<(Target, Word)>,
    returns: bool,
}

/// Where a stand-in writes.
#[derive(Clone, Copy)]
enum Target {
    Address(u64),
    /// At an offset from an argument, which points to a slot.
    Argument(usize, u64),
}

/// All that the results of a `readnone` or `readonly` call depend on. The callee comes first.
pub type PureCall = Vec<u128>;

/// What `builtin()` lets a pass assume, by the name for `double`s.
const LIBRARY: [(&str, Op, usize); 10] = [
    ("sqrt", Op::Sqrt, 1),
    ("fabs", Op::Fabs, 1),
    ("floor", Op::Floor, 1),
    ("ceil", Op::Ceil, 1),
    ("trunc", Op::Ftrunc, 1),
    ("rint", Op::Rint, 1),
    ("nearbyint", Op::Rint, 1),
    ("fma", Op::Fma, 3),
    ("fmin", Op::Fmin, 2),
    ("fmax", Op::Fmax, 2),
];

impl Machine<'_> {
    pub fn external(
        &mut self,
        callee: Word,
        declared: &Declaration,
        signature: &Signature,
        attrs: Attrs,
        args: &[Word],
    ) -> Result<Vec<Word>, Stop> {
        let mut attrs = attrs | declared.attrs();
        let (stem, ty) = match declared.name().strip_suffix('f') {
            Some(stem) => (stem, Type::F32),
            None => (declared.name(), Type::F64),
        };
        if declared.is_builtin() && *signature == Signature::new(&vec![ty; args.len()], &[ty]) {
            let known =
                LIBRARY.iter().find(|&&(name, _, count)| name == stem && count == args.len());
            if let Some(&(_, op, _)) = known {
                return Ok(vec![self.compute(op, ty, args)?]);
            } else if matches!(stem, "round" | "copysign") {
                attrs = attrs | Attrs::READNONE;
            }
        }
        self.stand_in(callee, signature, attrs, args)
    }

    pub fn stand_in(
        &mut self,
        callee: Word,
        signature: &Signature,
        attrs: Attrs,
        args: &[Word],
    ) -> Result<Vec<Word>, Stop> {
        if attrs.contains(Attrs::READNONE) || attrs.contains(Attrs::READONLY) {
            // A call that has just been given such an attribute must still be made.
            let is_due = |call: &Call| call.callee.bits == callee.bits;
            let was_pure = || self.script.pure_calls.keys().any(|key| key[0] == callee.bits);
            if !self.is_replay()
                || !self.script.calls.get(self.calls).is_some_and(is_due)
                || was_pure()
            {
                return self.pure_call(callee, signature, attrs, args);
            }
        }
        let call = match self.is_replay() {
            true => self.replay_call(callee, args).map_err(Stop::Differs)?,
            false => self.record_call(callee, signature, attrs, args)?,
        };
        for &(target, value) in &call.effects {
            match target {
                Target::Argument(index, offset) => {
                    self.poke(args[index].low().wrapping_add(offset), &value.bytes());
                }
                Target::Address(address) => self.poke(address, &value.bytes()),
            }
        }
        if call.returns { Ok(call.results) } else { Err(Stop::Exit) }
    }

    /// A pass may drop, merge and move such calls, so they only give equal results for equal inputs.
    fn pure_call(
        &mut self,
        callee: Word,
        signature: &Signature,
        attrs: Attrs,
        args: &[Word],
    ) -> Result<Vec<Word>, Stop> {
        let reads = !attrs.contains(Attrs::READNONE);
        if reads
            && self.promises.iter().any(|(it, _)| it.contains(Attrs::READNONE))
            && !self.is_replay()
        {
            return Err(Stop::Fault("has a false attribute"));
        }
        let mut key = vec![callee.bits];
        let mut is_known = true;
        for (&arg, param) in args.iter().zip(signature.params()) {
            // A pass may move a slot, or pass the original in place of a copy.
            let is_movable = matches!(param.passing, Passing::ByVal { .. })
                || arg.ty == Type::Ptr
                    && matches!(locate(arg.low()).0, Object::Slot(_) | Object::Private(_));
            is_known &= match arg.trust {
                Trust::Exact | Trust::Shared => true,
                Trust::Private => is_movable,
                Trust::Nan(_) | Trust::Unspecified => false,
            };
            key.push(if is_movable { 0 } else { arg.bits });
            if reads && arg.ty == Type::Ptr && arg.bits != 0 {
                let first = self.load(Type::I8, arg).unwrap_or(Word::unspecified(Type::I8));
                is_known &= first.trust == Trust::Exact;
                key.push(first.bits);
            }
        }
        let types = signature.results().iter().map(|result| result.ty);
        let fits = |results: &&Vec<Word>| results.iter().map(|it| it.ty).eq(types.clone());
        let known = self.script.pure_calls.get(&key).filter(fits).cloned();
        if self.is_replay() || !is_known {
            let known = known.filter(|_| self.is_replay());
            return Ok(known.unwrap_or_else(|| types.map(Word::unspecified).collect()));
        }
        let salt = !(self.script.pure_calls.len() as u64);
        let results = known.unwrap_or_else(|| self.choose_results(signature, salt));
        let script = self.script.to_mut();
        script.has_world = true;
        Ok(script.pure_calls.entry(key).or_insert(results).clone())
    }

    fn choose_results(&mut self, signature: &Signature, salt: u64) -> Vec<Word> {
        let results = (0..).zip(signature.results());
        results.map(|(index, result)| self.choose(result.ty, salt << 8 | index)).collect()
    }

    fn record_call(
        &mut self,
        callee: Word,
        signature: &Signature,
        attrs: Attrs,
        args: &[Word],
    ) -> Result<Call, Stop> {
        if !self.promises.is_empty() {
            return Err(Stop::Fault("has a false attribute"));
        }
        self.spend(10)?;
        let salt = self.script.calls.len() as u64;
        let (mut args, mut pointees, mut effects) = (args.to_vec(), Vec::new(), Vec::new());
        for (index, (arg, param)) in args.iter_mut().zip(signature.params()).enumerate() {
            if let Passing::ByVal { size, .. } = param.passing {
                pointees.push(self.read(*arg, size.into())?);
                arg.trust = Trust::Private;
            } else {
                let pointee = self.pointee(*arg);
                effects.extend(self.fill_slot(index, *arg, &pointee, salt));
                // The callee only writes there, so what it holds does not matter.
                pointees.push(if param.passing == Passing::Sret { Vec::new() } else { pointee });
            }
        }
        // This shows a value that was kept across the call.
        if let Some((address, ty)) = self.last_access.filter(|_| self.dice(salt << 8 | 4).bool()) {
            effects.push((Target::Address(address), self.choose(ty, salt << 8 | 5)));
        }
        let mut results = self.choose_results(signature, salt);
        if attrs.contains(Attrs::RETURNS_TWICE) {
            results.iter_mut().for_each(|result| *result = Word::exact(result.ty, 0));
        }
        let (writes, returns) = (self.take_writes(), !attrs.contains(Attrs::NORETURN));
        let call = Call { callee, args, pointees, writes, results, effects, returns };
        let script = self.script.to_mut();
        script.has_world = true;
        script.calls.push(call.clone());
        Ok(call)
    }

    /// The contents of the slot, constant or internal variable to which `arg` points.
    fn pointee(&self, arg: Word) -> Vec<Byte> {
        let (object, offset) = locate(arg.low());
        let size = (self.size_of(object).unwrap_or(0) - offset).clamp(0, REACH) as u64;
        let is_hidden = arg.trust == Trust::Private || arg.is_address() && self.is_constant(object);
        match is_hidden && self.access(arg, size, false).is_ok() {
            true => self.peek(arg.low(), size),
            false => Vec::new(),
        }
    }

    /// Writes what has not been written of a slot, and at times also its start.
    fn fill_slot(
        &mut self,
        index: usize,
        arg: Word,
        pointee: &[Byte],
        salt: u64,
    ) -> Vec<(Target, Word)> {
        let (mut effects, mut offset) = (Vec::new(), 0);
        while offset < pointee.len() && matches!(locate(arg.low()).0, Object::Slot(_)) {
            let key = (salt << 8 | index as u64) << 16 | offset as u64 | 1 << 15;
            let rest = &pointee[offset..];
            let unwritten = rest.iter().take_while(|byte| byte.trust == Trust::Unspecified).count();
            let ty = match rest.len() {
                _ if unwritten >= 8 && offset % 8 == 0 && self.dice(!key).bool() => Type::Ptr,
                4.. if unwritten >= 4 || unwritten == 0 => Type::I32,
                _ => Type::I8,
            };
            if unwritten > 0 || offset == 0 && self.dice(!key).u8(..4) == 0 {
                effects.push((Target::Argument(index, offset as u64), self.choose(ty, key)));
            }
            offset += ty.bytes() as usize;
        }
        effects
    }

    fn replay_call(&mut self, callee: Word, args: &[Word]) -> Result<Call, Mismatch> {
        let interface = &*self.probe.interface;
        let is_same = |call: &&Call| {
            call.callee.bits == callee.bits
                && call.args.len() == args.len()
                && call.args.iter().zip(args).all(|(expected, &actual)| expected.admits(actual))
        };
        let Some(call) = self.script.calls.get(self.calls).filter(is_same).cloned() else {
            let name =
                self.symbol_of(locate(callee.low()).0).map(|(_, it)| format!("@{}", it.name()));
            let name = name.unwrap_or_else(|| interface.place(callee.low()));
            let mismatch = self.unexpected(format!("calls {name}({})", interface.list(args)));
            return Err(Mismatch { involves_calls: true, ..mismatch });
        };
        for (number, (arg, expected)) in (1..).zip(args.iter().zip(&call.pointees)) {
            let actual = self.peek(arg.low(), expected.len() as u64);
            if let Some(at) = expected.iter().zip(&actual).position(|(it, &byte)| !it.admits(byte))
            {
                let describe = |bytes: &[Byte]| {
                    let (call, bytes) =
                        (call.describe(interface), hex(&bytes[at..bytes.len().min(at + 8)]));
                    format!("{call} with {bytes} at offset {at} from argument {number}")
                };
                return Err(self.mismatch(describe(expected), describe(&actual)));
            }
        }
        self.check_writes(&call.writes, &format!(" when it {}", call.describe(interface)))?;
        self.calls += 1;
        Ok(call)
    }
}

impl Call {
    pub fn describe(&self, interface: &Interface) -> String {
        format!("calls {}({})", interface.place(self.callee.low()), interface.list(&self.args))
    }

    pub fn describe_effects(&self, interface: &Interface) -> Vec<String> {
        let name = interface.place(self.callee.low());
        let results = interface.list(&self.results);
        let write = |&(target, value): &(Target, Word)| {
            let place = match target {
                Target::Address(address) => interface.place(address),
                Target::Argument(index, offset) => {
                    format!("offset {offset} from argument {}", index + 1)
                }
            };
            format!("{name} writes {} {} at {place}", value.ty, interface.list(&[value]))
        };
        let returns = (!results.is_empty()).then(|| format!("{name} returns {results}"));
        returns.into_iter().chain(self.effects.iter().map(write)).collect()
    }
}
