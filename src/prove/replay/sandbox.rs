//! Runs a counterexample in the interpreter, with every access checked and a limit on its length.
//!
//! So a wrong function cannot harm this process, and a run in which the first version does something
//! undefined or unspecified is not held against the second.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::program::{ENTRIES, Label, OBSERVE, Program, SHOW_MEMORY};
use crate::exec::{Engine, EngineKind};
use crate::ir::{Constant, FloatCond, Function, Inst, Module, Op, Signature, Symbol, Type, Value};
use crate::{Error, ErrorKind, Result};

const MAX_BLOCKS: u64 = 100_000;
const CHECK: &str = "replay.check";

/// What the instrumented code tells the host, with an address and a size.
#[derive(Clone, Copy)]
enum Note {
    Block,
    Slot,
    Forget,
    Read,
    /// The source of a `memcpy`, which may hold unwritten bytes.
    CopyFrom,
    CopyTo,
    Write,
    /// The size is 1 if the bits of a NaN are stored or looked at.
    NanBits,
}

const NOTES: [Note; 8] = [
    Note::Block,
    Note::Slot,
    Note::Forget,
    Note::Read,
    Note::CopyFrom,
    Note::CopyTo,
    Note::Write,
    Note::NanBits,
];

/// What a run has shown.
#[derive(PartialEq)]
pub(super) struct Transcript {
    pub lines: Vec<String>,
    /// What it did that is undefined or unspecified, or that it did not end.
    pub flaw: Option<String>,
}

struct Region {
    end: u64,
    name: String,
    is_writable: bool,
}

#[derive(Default)]
struct Monitor {
    /// By their starts.
    regions: BTreeMap<u64, Region>,
    unwritten: HashSet<u64>,
    copy_source: u64,
    blocks: u64,
    lines: Vec<String>,
    flaw: Option<String>,
}

/// Runs the first version twice, with all at other addresses the second time, and then the second version.
pub(super) fn run(program: &Program) -> Result<[Transcript; 3]> {
    let mut engines = Vec::new();
    let mut run = |entry, padding| {
        let (mut engine, monitor) = load(instrumented(program, entry, padding)?, &program.labels)?;
        let transcript = transcript(&mut engine, &monitor, entry);
        engines.push(engine);
        transcript
    };
    Ok([run(ENTRIES[0], 0)?, run(ENTRIES[0], 4096 + 80)?, run(ENTRIES[1], 0)?])
}

#[expect(unsafe_code, reason = "it runs the counterexample")]
fn load(module: Module, labels: &[Label]) -> Result<(Engine, Arc<Mutex<Monitor>>)> {
    let monitor = Arc::<Mutex<Monitor>>::default();
    let mut engine = Engine::with_options(EngineKind::Interp.into())?;
    let (checking, observing, labels) = (monitor.clone(), monitor.clone(), labels.to_vec());
    engine.define_host(CHECK, move |note: u64, address: u64, size: u64| {
        lock(&checking).check(NOTES[note as usize], address, size)
    })?;
    engine.define_host(OBSERVE, move |label: u64, bits: u64| {
        lock(&observing).observe(&labels[label as usize], bits);
        Ok(())
    })?;
    let symbols = module.symbols().clone();
    // SAFETY: each access is checked first, and it calls nothing outside but functions of floats.
    unsafe { engine.add(module) }?;
    for (_, declared) in symbols.iter().filter(|(_, it)| it.is_defined()) {
        let (start, name) =
            (engine.address(declared.name())?.addr() as u64, format!("@{}", declared.name()));
        let (size, is_writable) =
            declared.global().map_or((0, false), |it| (it.size(), !it.is_constant()));
        lock(&monitor).regions.insert(start, Region { end: start + size, name, is_writable });
    }
    Ok((engine, monitor))
}

fn transcript(engine: &mut Engine, monitor: &Mutex<Monitor>, entry: &str) -> Result<Transcript> {
    match engine.call(entry, &[]).map_err(|error| (error.kind(), error)) {
        Ok(_) => {}
        Err((ErrorKind::Trap(trap), _)) => {
            lock(monitor).lines.push(format!("traps: {trap}"));
            engine.call(SHOW_MEMORY, &[])?;
        }
        Err((ErrorKind::Host, _)) => {
            let mut monitor = lock(monitor);
            let flaw = monitor.flaw.clone();
            monitor.lines.extend(flaw);
        }
        Err((_, error)) => return Err(error),
    }
    let Monitor { lines, flaw, .. } = std::mem::take(&mut *lock(monitor));
    Ok(Transcript { lines, flaw })
}

impl Monitor {
    fn check(&mut self, note: Note, address: u64, size: u64) -> Result<()> {
        let bytes = address..address.saturating_add(size);
        match note {
            Note::Block => {
                self.blocks += 1;
                return if self.blocks < MAX_BLOCKS { Ok(()) } else { self.stop("does not end") };
            }
            Note::NanBits if size == 1 => self.doubt("depends on the bits of a NaN"),
            Note::NanBits => {}
            Note::Slot => self.add_slot(bytes),
            Note::Forget => {
                self.unwritten.extend(address..self.region(address).map_or(0, |it| it.1.end))
            }
            _ if size == 0 => {}
            Note::Read | Note::CopyFrom if !self.allows(&bytes, false) => {
                return self.stop("reads invalid memory");
            }
            Note::Write | Note::CopyTo if !self.allows(&bytes, true) => {
                return self.stop("writes invalid memory");
            }
            Note::Read if bytes.clone().any(|byte| self.unwritten.contains(&byte)) => {
                self.doubt("reads a slot that it has not written")
            }
            Note::Read => {}
            Note::CopyFrom => self.copy_source = address,
            Note::Write => bytes.for_each(|byte| _ = self.unwritten.remove(&byte)),
            Note::CopyTo => {
                let is_unwritten =
                    |at: &u64| self.unwritten.contains(&(at - address + self.copy_source));
                let still: Vec<_> = bytes.clone().filter(is_unwritten).collect();
                bytes.for_each(|byte| _ = self.unwritten.remove(&byte));
                self.unwritten.extend(still);
            }
        }
        Ok(())
    }

    fn add_slot(&mut self, bytes: std::ops::Range<u64>) {
        self.regions.retain(|&start, region| start >= bytes.end || region.end <= bytes.start);
        self.regions.insert(
            bytes.start,
            Region { end: bytes.end, name: "a slot".into(), is_writable: true },
        );
        self.unwritten.extend(bytes);
    }

    fn region(&self, address: u64) -> Option<(u64, &Region)> {
        let (&start, region) = self.regions.range(..=address).next_back()?;
        (address <= region.end).then_some((start, region))
    }

    fn allows(&self, bytes: &std::ops::Range<u64>, writes: bool) -> bool {
        self.region(bytes.start)
            .is_some_and(|(_, it)| bytes.end <= it.end && (it.is_writable || !writes))
    }

    fn doubt(&mut self, flaw: &str) {
        self.flaw.get_or_insert_with(|| flaw.to_owned());
    }

    fn stop(&mut self, flaw: &str) -> Result<()> {
        self.flaw = Some(flaw.to_owned());
        Err(Error::new(flaw))
    }

    /// An address is shown by what it points into.
    fn observe(&mut self, (label, ty): &Label, bits: u64) {
        let value = match self.region(bits).filter(|_| matches!(ty, Type::Ptr | Type::I64)) {
            Some((start, region)) if start == bits => region.name.clone(),
            Some((start, region)) => format!("{} + {}", region.name, bits - start),
            None => Constant::from_bits(*ty, bits).to_string(),
        };
        let label = ENTRIES
            .iter()
            .find_map(|it| label.strip_prefix(it)?.strip_prefix(": "))
            .unwrap_or(label);
        self.lines.push(format!("{label} {value}"));
    }
}

/// The module with its checks. `padding` bytes of the stack are used up before the `entry` runs.
fn instrumented(program: &Program, entry: &str, padding: i64) -> Result<Module> {
    let mut module = program.module.clone();
    let check = module.declare_function(CHECK, Signature::new(&[Type::I64; 3], &[]))?;
    module.take_function(module.symbols().find(OBSERVE).expect("the harness has it"));
    let (symbols, functions) = module.functions_mut();
    for (symbol, func) in functions {
        let is_harness = !program.bodies.contains(&symbol);
        for inst in func.inst_list() {
            instrument(func, inst, check, is_harness)?;
        }
        if symbols[symbol].name() == entry {
            func.prepend(func.entry()).alloca_bytes(padding, 16);
        }
    }
    Ok(module)
}

fn instrument(func: &mut Function, inst: Inst, check: Symbol, is_harness: bool) -> Result<()> {
    let (op, operands) = (func.op(inst), func.operands(inst).to_vec());
    let size_of =
        |func: &mut Function, value: Value| func.int(Type::I64, func.ty(value).bytes().into());
    let null = func.int(Type::Ptr, 0);
    let zero = func.int(Type::I64, 0);
    let mut notes = match (op, &operands[..]) {
        (Op::Load(_), &[from]) => vec![(Note::Read, from, size_of(func, func.result(inst)))],
        (Op::Store(_), &[value, to]) | (Op::AtomicRmw(_) | Op::Cmpxchg, &[to, value, ..]) => {
            vec![(Note::Write, to, size_of(func, value))]
        }
        (Op::Memcpy, &[to, from, size]) => {
            vec![(Note::CopyFrom, from, size), (Note::CopyTo, to, size)]
        }
        (Op::Memset, &[to, _, size]) => vec![(Note::Write, to, size)],
        (Op::LifetimeStart | Op::LifetimeEnd, &[slot]) => vec![(Note::Forget, slot, zero)],
        (Op::Alloca(..), &[size]) => vec![(Note::Slot, func.result(inst), size)],
        _ if op.is_terminator() => vec![(Note::Block, null, zero)],
        (Op::Fence | Op::Barrier | Op::Phi | Op::Call(..), _) => Vec::new(),
        _ if op.is_division() || op.effects().is_pure() => Vec::new(),
        _ => return Err(Error::new(format!("`{}` cannot be replayed", op.name()))),
    };
    let float = operands.first().filter(|&&x| func.ty(x).is_float() && !is_harness);
    if let (Op::Store(_) | Op::Bitcast, Some(&float)) = (op, float) {
        let mut build = func.before(inst);
        let is_nan = build.fcmp(FloatCond::Uno, float, float);
        notes.push((Note::NanBits, null, build.cast(Op::Zext, is_nan, Type::I64)));
    }
    for (note, address, size) in notes {
        let mut build = if let Op::Alloca(..) = op { func.after(inst) } else { func.before(inst) };
        let args =
            [build.int(Type::I64, note as i64), build.cast(Op::Ptrtoint, address, Type::I64), size];
        build.effect(Op::Call(check, Default::default()), &args);
    }
    // Without markers, no two slots share their memory.
    if op.is_lifetime_marker() {
        func.remove(inst);
    }
    Ok(())
}

fn lock(monitor: &Mutex<Monitor>) -> MutexGuard<'_, Monitor> {
    monitor.lock().unwrap_or_else(PoisonError::into_inner)
}
