//! Recording: the reference interpreter runs some steps, and the profile learns what they do.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use super::guest::Guest;
use super::profile::{Context, Profile};
use super::subject::Subject;
use crate::exec::interp::{self, Stepper, Suspended};
use crate::exec::program::{DataStack, Program};
use crate::exec::system::{Incoming, Unwind, lock};
use crate::ir::{Inst, Op, TraceHint, Value};

/// A long recording ends when so many steps in a row have shown nothing new, or at the latest after `MAX_STEPS`.
const QUIET_STEPS: u32 = 150;
const MAX_STEPS: u32 = 20_000;
/// A call within a step that has run so many instructions is only finished. What it does then is not noted.
const MAX_NOTES_PER_STEP: u32 = 10_000;

thread_local! {
    static STACK: OnceCell<Rc<DataStack>> = const { OnceCell::new() };
}

/// Where the interpreter is, with its live registers. The outermost frame comes first.
pub(super) struct Place {
    pub frames: Vec<PlaceInFrame>,
    /// That of the step that is under way, or that has just ended.
    pub position: Option<u64>,
}

pub(super) struct PlaceInFrame {
    pub subject: Arc<Subject>,
    pub inst: Inst,
    pub registers: Vec<(Value, u64)>,
}

/// Where machine code is to go on, as [`tracer_signature`](super::lower::tracer_signature) has it.
pub(super) struct Handback {
    pub site: usize,
    pub words: Vec<u64>,
}

pub(super) struct Recorder<'a> {
    pub program: &'a Program,
    pub guest: &'a Guest,
    pub profile: &'a Mutex<Profile>,
    /// Whether to go on beyond the step that is under way.
    pub is_long: bool,
}

/// The function of each frame, and its context.
type Frames = Vec<(Arc<Subject>, Context)>;

impl Recorder<'_> {
    pub fn run(&self, place: Place, call: &mut Incoming) -> Result<Handback, Unwind> {
        let stack = DataStack::of_this_thread()?;
        _ = STACK.try_with(|kept| kept.set(stack.clone()));
        let (mut frames, mut suspended) = (Frames::new(), Vec::<Suspended>::new());
        for PlaceInFrame { subject, inst, registers } in place.frames {
            let context = match frames.last().zip(suspended.last()) {
                Some(((_, outer), caller)) => outer.within(caller.inst, &subject),
                None => Context::at(place.position.unwrap_or(0)),
            };
            suspended.push(Suspended {
                body: subject.body.clone(),
                ir: subject.ir.clone(),
                inst,
                registers,
            });
            frames.push((subject, context));
        }
        let drive = |stepper: &mut Stepper| self.drive(stepper, frames, place.position);
        interp::resume(self.program, &stack, suspended, call, drive)
    }

    fn drive(
        &self,
        stepper: &mut Stepper,
        mut frames: Frames,
        mut position: Option<u64>,
    ) -> Result<Handback, Unwind> {
        let root = self.guest.root.func();
        let (mut news, mut quiet) = (0, 0);
        for steps in 0.. {
            self.finish_step(stepper, &mut frames)?;
            let inst = stepper.inst();
            let read = |values: &[Value]| values.iter().map(|&it| stepper.read(it)).collect();
            let Some(site) = self.guest.site_of(inst) else {
                return Ok(Handback {
                    site: self.guest.sites.len(),
                    words: read(root.operands(inst)),
                });
            };
            let next = stepper.read(root.operands(inst)[0]);
            let (live, mut profile) = (&self.guest.sites[site].live, lock(self.profile));
            position.replace(next).inspect(|&last| profile.add_step(last, next));
            for &value in live.iter().filter(|&&it| self.guest.root.addressing.contains(it)) {
                profile.add_value((Context::at(next), inst, value), stepper.read(value));
            }
            quiet = if std::mem::replace(&mut news, profile.news) == news { quiet + 1 } else { 0 };
            if !self.is_long || quiet == QUIET_STEPS || steps == MAX_STEPS {
                return Ok(Handback { site, words: read(live) });
            }
            frames[0].1 = Context::at(next);
            stepper.skip(&[]);
        }
        unreachable!("the steps are bounded")
    }

    /// Runs up to a position hint, or to a `ret` of the interpreter itself.
    fn finish_step(&self, stepper: &mut Stepper, frames: &mut Frames) -> Result<(), Unwind> {
        for count in 0u64.. {
            let (subject, context) = frames.last().cloned().expect("the interpreter has a frame");
            let (func, inst) = (subject.func(), stepper.inst());
            match (func.op(inst), subject.hint(inst)) {
                (_, Some(TraceHint::Position)) => break,
                (Op::Ret, _) if frames.len() == 1 => break,
                (Op::Ret, _) => stepper.step().map(|()| _ = frames.pop())?,
                (_, Some(TraceHint::Promote)) => {
                    let value = func.operands(inst)[0];
                    lock(self.profile).add_value((context, inst, value), stepper.read(value));
                    stepper.skip(&[stepper.read(value)]);
                }
                (Op::Call(..) | Op::CallIndirect(..), _) => self.call(stepper, frames)?,
                _ if count > MAX_NOTES_PER_STEP.into() => stepper.step()?,
                _ => self.observe(stepper, &subject, context)?,
            }
        }
        Ok(())
    }

    fn call(&self, stepper: &mut Stepper, frames: &mut Frames) -> Result<(), Unwind> {
        let (subject, context) = frames.last().expect("the interpreter has a frame");
        let (func, call) = (subject.func(), stepper.inst());
        let address = match func.view(call) {
            (Op::Call(callee, _), _) => subject.body.unit.entry(callee).callee(),
            (_, operands) => {
                let address = stepper.read(operands[0]);
                lock(self.profile).add_value((*context, call, operands[0]), address);
                address as usize
            }
        };
        let signature = func.call_signature(call, &subject.ir.origin.symbols);
        let callers = frames.iter().map(|(subject, _)| subject);
        let Some(callee) = self.guest.callee(self.program, address, &signature, callers)? else {
            return stepper.call_out(address);
        };
        stepper.enter(callee.body.clone(), callee.ir.clone())?;
        let context = context.within(call, &callee);
        frames.push((callee, context));
        Ok(())
    }

    /// Runs an instruction that stays in its frame.
    fn observe(
        &self,
        stepper: &mut Stepper,
        subject: &Subject,
        context: Context,
    ) -> Result<(), Unwind> {
        let (func, inst) = (subject.func(), stepper.inst());
        let access = |address: Value, size: u64| {
            lock(self.profile).add_access((context, inst, address), stepper.read(address), size)
        };
        match func.view(inst) {
            (Op::Load(_), &[address]) => access(address, func.ty(func.result(inst)).bytes().into()),
            (Op::Store(_), &[value, address]) => access(address, func.ty(value).bytes().into()),
            (Op::Memset, &[to, _, size]) => access(to, stepper.read(size)),
            (Op::Memcpy, &[to, from, size]) => {
                [to, from].into_iter().for_each(|it| access(it, stepper.read(size)))
            }
            _ => {}
        }
        stepper.step()?;
        match func.op(inst) {
            Op::Br | Op::Switch => {
                lock(self.profile).add_branch((context, inst, func.block_of(stepper.inst())))
            }
            Op::Load(_) if subject.addressing.contains(func.result(inst)) => {
                let result = func.result(inst);
                lock(self.profile).add_value((context, inst, result), stepper.read(result));
            }
            _ => {}
        }
        Ok(())
    }
}
