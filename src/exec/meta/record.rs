//! Recording: the reference interpreter runs some steps, and the profile learns what they do.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use super::budget;
use super::guest::Guest;
use super::profile::{Context, Profile};
use super::subject::Subject;
use crate::exec::interp::{self, Stepper, Suspended};
use crate::exec::program::{DataStack, Program};
use crate::exec::system::{Incoming, Unwind, lock, releasing_signals};
use crate::ir::{Inst, Op, TraceHint, Value};

/// A long recording ends when so many steps in a row have shown nothing new, or at the latest after `MAX_INSTRUCTIONS`.
const QUIET_STEPS: u32 = 100;
const MAX_INSTRUCTIONS: u64 = 100_000;
/// A call is brief if it runs at most so many instructions, not counting the calls within it that are not.
const BRIEF: u64 = 150;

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
    /// Of the recording that has led here.
    pub cost: u64,
}

pub(super) struct Recorder<'a> {
    pub program: &'a Program,
    pub guest: &'a Guest,
    pub profile: &'a Mutex<Profile>,
    /// Whether to go on beyond the step that is under way.
    pub is_long: bool,
}

struct Frame {
    subject: Arc<Subject>,
    context: Context,
    /// The same for its call at any position.
    call: Context,
    instructions: u64,
}

impl Frame {
    fn outermost(subject: Arc<Subject>, context: Context) -> Self {
        Self { subject, context, call: Context::ANYWHERE, instructions: 0 }
    }

    fn callee(&self, call: Inst, subject: Arc<Subject>) -> Self {
        let [context, call] = [self.context, self.call].map(|it| it.within(call, &subject));
        Self { subject, context, call, instructions: 0 }
    }
}

type Frames = Vec<Frame>;

impl Recorder<'_> {
    pub fn run(&self, place: Place, call: &mut Incoming) -> Result<Handback, Unwind> {
        let stack = DataStack::of_this_thread()?;
        _ = STACK.try_with(|kept| kept.set(stack.clone()));
        let (mut frames, mut suspended) = (Frames::new(), Vec::<Suspended>::new());
        for PlaceInFrame { subject, inst, registers } in place.frames {
            frames.push(match frames.last().zip(suspended.last()) {
                Some((outer, caller)) => outer.callee(caller.inst, subject.clone()),
                None => Frame::outermost(subject.clone(), Context::at(place.position.unwrap_or(0))),
            });
            suspended.push(Suspended {
                body: subject.body.clone(),
                ir: subject.ir.clone(),
                inst,
                registers,
            });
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
        let (mut news, mut quiet, mut instructions) = (0, 0, 0);
        loop {
            instructions += self.finish_step(stepper, &mut frames)?;
            let cost = budget::RECORDING + instructions * budget::RECORDED;
            let inst = stepper.inst();
            let read = |values: &[Value]| values.iter().map(|&it| stepper.read(it)).collect();
            let Some(site) = self.guest.site_of(inst) else {
                return Ok(Handback {
                    site: self.guest.sites.len(),
                    words: read(root.operands(inst)),
                    cost,
                });
            };
            let next = stepper.read(root.operands(inst)[0]);
            let (live, mut profile) = (&self.guest.sites[site].live, lock(self.profile));
            position.replace(next).inspect(|&last| profile.add_step(last, next));
            for &value in live.iter().filter(|&&it| self.guest.root.addressing.contains(it)) {
                profile.add_value((Context::at(next), inst, value), stepper.read(value));
            }
            quiet = if std::mem::replace(&mut news, profile.news) == news { quiet + 1 } else { 0 };
            if !self.is_long || quiet == QUIET_STEPS || instructions > MAX_INSTRUCTIONS {
                return Ok(Handback { site, words: read(live), cost });
            }
            frames[0].context = Context::at(next);
            stepper.skip(&[]);
        }
    }

    /// Runs up to a position hint, or to a `ret` of the interpreter itself. Says how many instructions that took.
    fn finish_step(&self, stepper: &mut Stepper, frames: &mut Frames) -> Result<u64, Unwind> {
        let mut count = 0;
        loop {
            let is_outermost = frames.len() == 1;
            let frame = frames.last_mut().expect("the interpreter has a frame");
            frame.instructions += u64::from(!is_outermost);
            let (subject, inst) = (&*frame.subject, stepper.inst());
            match (subject.func().op(inst), subject.hint(inst)) {
                (_, Some(TraceHint::Position)) => return Ok(count),
                (Op::Ret, _) if is_outermost => return Ok(count),
                (Op::Ret, _) => stepper.step().map(|()| self.leave(frames))?,
                (_, Some(TraceHint::Promote)) => {
                    let value = subject.func().operands(inst)[0];
                    lock(self.profile).add_value((frame.context, inst, value), stepper.read(value));
                    stepper.skip(&[stepper.read(value)]);
                }
                (Op::Call(..) | Op::CallIndirect(..), _) => self.call(stepper, frames)?,
                _ if frame.instructions > 2 * BRIEF => stepper.step()?,
                _ => self.observe(stepper, subject, frame.context)?,
            }
            count += 1;
            // The step may be waiting for a signal.
            if count % MAX_INSTRUCTIONS == 0 {
                releasing_signals(|| Ok(()))?;
            }
        }
    }

    fn leave(&self, frames: &mut Frames) {
        let Frame { context, call, instructions, .. } = frames.pop().expect("there is a callee");
        let mut profile = lock(self.profile);
        [context, call].into_iter().for_each(|it| profile.add_call(it, instructions <= BRIEF));
        if let [_, .., caller] = &mut frames[..] {
            caller.instructions += if instructions <= BRIEF { instructions } else { 0 };
        }
    }

    fn call(&self, stepper: &mut Stepper, frames: &mut Frames) -> Result<(), Unwind> {
        let caller = frames.last().expect("the interpreter has a frame");
        let Frame { subject, context, .. } = caller;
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
        let callers = frames.iter().map(|frame| &frame.subject);
        let callee = match caller.instructions > BRIEF {
            true => None,
            false => self.guest.callee(self.program, address, &signature, callers)?,
        };
        let may_be_brief = |frame: &Frame| {
            let profile = lock(self.profile);
            profile.is_brief(frame.context).or(profile.is_brief(frame.call)).unwrap_or(true)
        };
        let Some(frame) = callee.map(|it| caller.callee(call, it)).filter(may_be_brief) else {
            return stepper.call_out(address);
        };
        stepper.enter(frame.subject.body.clone(), frame.subject.ir.clone())?;
        frames.push(frame);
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
