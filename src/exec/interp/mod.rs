//! The reference interpreter. It runs the IR in any form, as plainly as possible, and is the judge of
//! the passes and of the other engines. Vector code it runs as `scalarize` defines it.

mod counts;
mod registers;
mod stepper;
mod tail_call;

use std::sync::Arc;

use smallvec::SmallVec;

pub(super) use counts::Counts;
use registers::Registers;
pub(super) use stepper::{Stepper, Suspended, resume};

use super::codegen::CallPlan;
use super::program::{Body, DataStack, Ir, Program, Whereabouts, memory};
use super::system::long_jump::{JumpBuffer, Setjmp};
use super::system::{
    Incoming, Results, Unwind, VaList, call_by_plan, calling_out, invoke_by_plan, releasing_signals,
};
use crate::call_stack::CallStack;
use crate::ir::{Constant, Function, Id, Inst, Op, Trap, Type, Value, ValueKind};

type Operands = SmallVec<[Constant; 4]>;

/// Answers a call of `body` that came by the C ABI.
pub(super) fn run(
    program: &Program,
    stack: &DataStack,
    counts: Option<&Counts>,
    body: &Arc<Body>,
    call: &mut Incoming,
) -> Result<Results, Unwind> {
    let stack_mark = stack.top();
    let va_list = call.va_list();
    let frame = Frame::new(program, stack, body.clone(), call.args())?;
    let ir = frame.ir.clone();
    let outcome = Whereabouts::interpret(&ir.origin, |whereabouts| {
        let callers = Vec::new();
        let mut interpreter =
            Interpreter { program, stack, whereabouts, counts, frame, callers, va_list };
        interpreter
            .run(call)
            .map_err(|unwind| unwind.with_frames(|stack| interpreter.add_frames(0, stack)))
    });
    stack.reset(stack_mark);
    outcome
}

struct Interpreter<'r> {
    program: &'r Program,
    stack: &'r DataStack,
    whereabouts: &'r Whereabouts,
    counts: Option<&'r Counts>,
    frame: Frame,
    callers: Vec<Frame>,
    /// That of the outermost frame. A variadic function is always called by the C ABI, so it is one.
    va_list: VaList,
}

struct Frame {
    body: Arc<Body>,
    ir: Arc<Ir>,
    registers: Registers,
    /// The instruction being executed; in a caller, the call.
    inst: Inst,
    stack_mark: usize,
    /// The end of the slots that are part of the frame, which `stackrestore` does not free.
    floor: usize,
}

impl Frame {
    fn new(
        program: &Program,
        stack: &DataStack,
        body: Arc<Body>,
        args: impl Iterator<Item = u64>,
    ) -> Result<Self, Unwind> {
        let ir = program.optimized(&body, |_| {})?.expect("this engine makes no machine code");
        Self::of(ir, stack, body, args)
    }

    fn of(
        ir: Arc<Ir>,
        stack: &DataStack,
        body: Arc<Body>,
        args: impl Iterator<Item = u64>,
    ) -> Result<Self, Unwind> {
        let func = &ir.func;
        let stack_mark = stack.top();
        // The registers are on the heap, but count against the stack, so that recursion has an end.
        let size = size_of::<Self>() + 8 * func.value_bound();
        stack.allocate(size as u64, 1).ok_or_else(|| ir.origin.overflow())?;
        let mut registers = Registers::new(func);
        registers.write(func, func.params(), args);
        let inst = func.first_inst(func.entry()).expect("a block ends with a terminator");
        Ok(Self { body, ir, registers, inst, stack_mark, floor: stack_mark })
    }

    fn at(&self) -> (&Function, Inst) {
        (&self.ir.func, self.inst)
    }
}

impl Interpreter<'_> {
    fn run(&mut self, call: &mut Incoming) -> Result<Results, Unwind> {
        loop {
            match self.step(call) {
                Ok(None) => {}
                Ok(Some(results)) => return Ok(results),
                Err(unwind) => self.catch_long_jump(unwind)?,
            }
        }
    }

    /// Executes one instruction. Gives the results once the outermost frame returns.
    fn step(&mut self, call: &mut Incoming) -> Result<Option<Results>, Unwind> {
        let (func, inst) = self.frame.at();
        self.whereabouts.move_into(&self.frame.ir.origin);
        self.whereabouts.position.set(func.position(inst));
        self.count(inst);
        match func.view(inst) {
            (Op::Switch, &[x, ref cases @ ..]) => {
                let x = Some(self.read(x));
                let case = cases.iter().position(|&case| func.as_constant(case) == x);
                self.branch(case.map_or(0, |index| index + 1));
            }
            (op, operands) => {
                let operands = self.read_words(operands);
                match op {
                    Op::Extract(half) => self.complete(&[operands[usize::from(half)].bits()]),
                    Op::Vector | Op::Bitcast if operands.len() == 2 => {
                        self.complete(&[operands[0].bits(), operands[1].bits()])
                    }
                    Op::Ret => return Ok(self.ret(&operands)),
                    Op::TailCall(..) => return self.tail_call(&operands, call),
                    Op::Resume => return Err(Unwind::Exception(operands[0].bits() as usize)),
                    Op::Invoke(..) => self.invoke(&operands)?,
                    _ if op.is_call() => self.call(&operands)?,
                    _ if op.describes_frame() => self.describe_frame(op),
                    _ if op.is_terminator() => self.terminate(op, &operands)?,
                    _ => {
                        let result = self.compute(op, &operands)?;
                        self.complete(&[result]);
                    }
                }
            }
        }
        Ok(None)
    }

    /// Executes an instruction that neither calls nor branches, and gives its result if it has one.
    fn compute(&mut self, op: Op, operands: &[Constant]) -> Result<u64, Unwind> {
        let (func, inst) = self.frame.at();
        let result_type = func.results(inst).first().map(|&result| func.ty(result));
        let ty = result_type.or(operands.first().map(|first| first.ty())).unwrap_or(Type::I8);
        // SAFETY: the program chose the addresses, and promises that they are live.
        let outcome = unsafe { memory::perform(op, ty, operands, self.stack, &self.va_list) };
        let result = outcome.map_err(|trap| self.trap(trap))?;
        let stack = self.stack;
        if func.static_alloca(inst).is_some() {
            self.frame.floor = stack.top();
        } else if op == Op::StackRestore {
            stack.reset(stack.top().max(self.frame.floor));
        }
        if let (Op::Alloca(..), &[size]) = (op, operands) {
            // Zero is what `mem2reg` gives for a slot that is read before it is written.
            // SAFETY: these bytes were just allocated.
            unsafe { (result as *mut u8).write_bytes(0, size.bits() as usize) };
        }
        Ok(result)
    }

    fn describe_frame(&mut self, op: Op) {
        // No address has these upper bits, so each call has a number of its own.
        let number =
            |caller: &Frame| Arc::as_ptr(&caller.ir).addr() ^ caller.inst.index().reverse_bits();
        let call = self.callers.last().map(number);
        self.complete(&[self.stack.describe_frame(op, self.frame.stack_mark, call)]);
    }

    fn terminate(&mut self, op: Op, operands: &[Constant]) -> Result<(), Unwind> {
        let takes_first = match (op, operands) {
            (Op::Jump, _) => true,
            (Op::Br, &[condition]) => condition.bits() == 1,
            (Op::BrIcmp(cond), &[x, y]) => cond.holds(x, y),
            (Op::BrFcmp(cond), &[x, y]) => cond.holds(x, y),
            (Op::BrStep(cond), &[x, step, limit]) => {
                let next = Constant::from_bits(x.ty(), x.bits().wrapping_add(step.bits()));
                let Frame { ref ir, ref mut registers, inst, .. } = self.frame;
                registers.write(&ir.func, ir.func.results(inst), [next.bits()]);
                cond.holds(next, limit)
            }
            // What is left only traps.
            _ => return self.compute(op, operands).map(|_| ()),
        };
        self.branch(usize::from(!takes_first));
        Ok(())
    }

    /// Goes to one of the targets of the current instruction. All phis there read before any writes.
    fn branch(&mut self, index: usize) {
        let (func, inst) = self.frame.at();
        let from = func.block_of(inst);
        let to = func.block_operands(inst)[index];
        let input =
            |phi| self.read(func.phi_input(phi, from).expect("a phi names each predecessor"));
        let inputs: Operands = func.phis(to).map(input).collect();
        self.frame.inst = func.first_inst(to).expect("a block ends with a terminator");
        for input in inputs {
            self.count(self.frame.inst);
            self.complete(&[input.bits()]);
        }
    }

    fn call(&mut self, operands: &[Constant]) -> Result<(), Unwind> {
        let (func, inst) = self.frame.at();
        let (address, callee, args) = match func.op(inst) {
            Op::Call(callee, _) => {
                let entry = self.frame.body.unit.entry(callee);
                (entry.callee(), entry.body(), operands)
            }
            _ => {
                let address = operands[0].bits() as usize;
                (address, self.program.body_at(address), &operands[1..])
            }
        };
        let signature = func.call_signature(inst, &self.frame.ir.origin.symbols);
        let mut args = args.iter().map(|arg| arg.bits());
        if let Some(callee) = callee.filter(|callee| callee.can_enter_directly(&signature)) {
            let frame = Frame::new(self.program, self.stack, callee, args)?;
            self.callers.push(std::mem::replace(&mut self.frame, frame));
        } else if let Some(kind) = Setjmp::at(address) {
            let resume = [self.id(), self.callers.len(), inst.index(), self.stack.top()];
            let args = [(); 2].map(|()| args.next().unwrap_or(0));
            // SAFETY: the program promises a `jmp_buf`.
            unsafe { JumpBuffer::set_by_interpreter(args, kind, resume) };
            self.complete(&[0]);
        } else {
            // SAFETY: the program promises a function of this signature.
            let call = || unsafe { call_by_plan(&CallPlan::new(&signature), address, args) };
            let results = calling_out(|stack| self.add_frames(0, stack), call)?;
            self.complete(&results);
        }
        Ok(())
    }

    /// Always calls by the C ABI, so that the unwinder finds a frame with the handlers.
    fn invoke(&mut self, operands: &[Constant]) -> Result<(), Unwind> {
        let (func, inst) = self.frame.at();
        let (unit, symbols) = (&self.frame.body.unit, &self.frame.ir.origin.symbols);
        let named = func.callee(inst, symbols).map(|callee| unit.entry(callee).callee());
        let address = named.unwrap_or(operands[0].bits() as usize);
        let signature = func.call_signature(inst, symbols);
        let plan = CallPlan::new(&signature);
        let catcher = self.program.catcher(unit, func, inst)?;
        let args = operands[1..].iter().map(|arg| arg.bits());
        // SAFETY: the program promises a function of this signature.
        let call =
            || releasing_signals(|| unsafe { invoke_by_plan(catcher, &plan, address, args) });
        let (results, caught) = calling_out(|stack| self.add_frames(0, stack), call)?;
        let own = signature.result_words();
        self.complete(&[&results[..own], &caught].concat());
        Ok(())
    }

    fn ret(&mut self, values: &[Constant]) -> Option<Results> {
        let results =
            std::array::from_fn(|index| values.get(index).map_or(0, |value| value.bits()));
        self.leave_with(results)
    }

    fn leave_with(&mut self, results: Results) -> Option<Results> {
        self.stack.reset(self.frame.stack_mark);
        let Some(caller) = self.callers.pop() else { return Some(results) };
        self.frame = caller;
        self.complete(&results);
        None
    }

    /// Goes on after the `setjmp` if `unwind` is a `longjmp` to one of our frames.
    fn catch_long_jump(&mut self, unwind: Unwind) -> Result<(), Unwind> {
        let resume =
            unwind.resume_in(self.id()).filter(|([_, depth, ..], _)| *depth <= self.callers.len());
        let ([_, depth, setjmp, stack_top], value) = resume.ok_or(unwind)?;
        if let Some(frame) = self.callers.drain(depth..).next() {
            self.frame = frame;
        }
        self.frame.inst = Inst::from_index(setjmp);
        self.stack.reset(stack_top);
        self.complete(&[value as u64]);
        Ok(())
    }

    /// Tells this run from the others that are active.
    fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Writes the results of the current instruction, and moves to the next.
    fn complete(&mut self, results: &[u64]) {
        let Frame { ref ir, inst, .. } = self.frame;
        let func = &ir.func;
        self.frame.registers.write(func, func.results(inst), results.iter().copied());
        self.frame.inst = func.next_inst(inst).expect("a block ends with a terminator");
    }

    /// Gives a vector as two operands, one for each half.
    fn read_words(&self, values: &[Value]) -> Operands {
        let mut operands = Operands::new();
        for &value in values {
            let low = self.read(value);
            operands.push(low);
            if low.ty().is_vector() {
                operands.push(Constant::from_bits(low.ty(), self.frame.registers.high_half(value)));
            }
        }
        operands
    }

    fn read(&self, value: Value) -> Constant {
        let func = &self.frame.ir.func;
        match func.kind(value) {
            ValueKind::Register => {
                Constant::from_bits(func.ty(value), self.frame.registers.word(value))
            }
            ValueKind::Constant(constant) => constant,
            ValueKind::Symbol(symbol) => {
                Constant::from_bits(Type::Ptr, self.frame.body.unit.address(symbol) as u64)
            }
        }
    }

    fn count(&self, inst: Inst) {
        if let Some(counts) = self.counts {
            counts.add(&self.frame.body, &self.frame.ir, inst);
        }
    }

    /// Adds the frames of this run to a stack, but for the innermost `skipped`.
    fn add_frames(&self, skipped: usize, stack: &mut CallStack) {
        let frames = [&self.frame].into_iter().chain(self.callers.iter().rev());
        for Frame { ir, inst, .. } in frames.skip(skipped) {
            ir.origin.places(&ir.func).add_frames(ir.func.position(*inst), stack);
            if stack.is_cut() {
                break;
            }
        }
    }

    fn trap(&self, trap: Trap) -> Unwind {
        self.frame.ir.origin.trap(trap, self.frame.ir.func.position(self.frame.inst))
    }
}
