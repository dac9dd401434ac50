//! The VM's inner loop.

use smallvec::SmallVec;

use super::bytecode::{Argument, Bytecode, CallSite, Generic, Header};
use super::opcode::{Instr, Opcode, with_opcode_table};
use crate::exec::native::target::VaList;
use crate::exec::runtime::long_jump::{JumpBuffer, Setjmp};
use crate::exec::runtime::{Results, Runtime, Unwind, memory};
use crate::ir::{Constant, FloatCond, IntCond, Op, Trap, Type};

/// One run of the VM, from a call that came by the C ABI until it returns.
///
/// `pc` always points into the bytecode that `frame` was made for, and that bytecode names only slots
/// within the frame. All `unsafe` code here relies on that, and on the program's own addresses.
pub(crate) struct Machine<'r> {
    pub runtime: &'r Runtime,
    pub pc: *const Instr,
    pub frame: *mut u64,
    /// That of the outermost frame. A variadic function is always called by the C ABI, so it is one.
    pub(super) va_list: VaList,
}

/// Why the machine has stopped.
pub(crate) enum Stop {
    /// The outermost frame has returned.
    Returned(Results),
    /// The loop of this number is due. `pc` is just past its `Loop` instruction.
    Loop(u32),
    /// One instruction has run, as was asked.
    Stepped,
}

impl<'r> Machine<'r> {
    /// The function of the current frame.
    #[inline]
    pub fn code(&self) -> &'r Bytecode {
        // SAFETY: see the type. Bytecode lives until the engine changes, which it cannot during a call.
        unsafe { &*header(self.frame).code }
    }

    /// Runs until something needs attention, or for just one instruction, which ignores loops.
    pub fn execute<const ONE_STEP: bool>(&mut self) -> Result<Stop, Unwind> {
        // In locals, so that they stay in registers.
        let (mut pc, mut frame) = (self.pc, self.frame);
        // SAFETY: see the type.
        unsafe {
            loop {
                let it = &*pc;
                let slot = |index: u32| frame.add(index as usize);
                let get = |ty: Type, index: u32| Constant::from_bits(ty, *slot(index));
                let immediate = |ty: Type, field: u32| Constant::from_bits(ty, field as i32 as u64);
                let at = || (*slot(it.a)).wrapping_add(it.c as i32 as u64);
                let indexed = || at().wrapping_add(*slot(it.b) << it.shift);

                // Each arm gives the address of the next instruction.
                macro_rules! put {
                    ($bits:expr) => {{
                        *slot(it.d) = $bits;
                        pc.add(1)
                    }};
                }
                macro_rules! eval {
                    ($op:expr, $ty:ident, $($operand:expr),*) => {
                        match $op.eval(Type::$ty, &[$($operand),*]) {
                            Some(Ok(result)) => result.bits(),
                            Some(Err(trap)) => return Err(self.trap(trap, pc, frame)),
                            None => unreachable!("the table holds only what can be evaluated"),
                        }
                    };
                }
                macro_rules! branch_if {
                    ($condition:expr) => {
                        if $condition {
                            // Keeps this a branch. As a conditional move, it would stall every fetch.
                            std::arch::asm!("", options(nomem, nostack, preserves_flags));
                            pc.byte_offset(it.d as i32 as isize)
                        } else {
                            pc.add(1)
                        }
                    };
                }
                macro_rules! step {
                    ($cond:ident, $ty:ident, $limit:expr) => {{
                        let next =
                            eval!(Op::Add, $ty, get(Type::$ty, it.a), immediate(Type::$ty, it.c));
                        *slot(it.a) = next;
                        branch_if!(
                            IntCond::$cond.holds(Constant::from_bits(Type::$ty, next), $limit)
                        )
                    }};
                }
                macro_rules! store {
                    ($address:expr, $ty:ty, $bits:expr) => {{
                        ($address as *mut $ty).write_unaligned($bits as $ty);
                        pc.add(1)
                    }};
                }
                macro_rules! slowly {
                    ($work:expr) => {{
                        (self.pc, self.frame) = (pc, frame);
                        $work?;
                        frame = self.frame;
                        self.pc
                    }};
                }
                macro_rules! dispatch {
                    (
                        { $($own:tt)* }
                        binary { $($binary:ident $binary_imm:ident = $op:expr, $ty:ident;)* }
                        compare { $($set:ident $set_imm:ident $br:ident $br_imm:ident = $test:expr, $t:ident;)* }
                        step { $($step:ident $step_imm:ident = $cond:ident, $s:ident;)* }
                        muladd { $($muladd:ident $muladd_imm:ident = $m:ident;)* }
                        unary { $($unary:ident = $unary_op:expr, $from:ident, $to:ident;)* }
                        load { $($load:ident $load_at:ident = $read:ty, $kept:ty;)* }
                        store { $($store:ident $store_at:ident $store_imm:ident = $written:ty;)* }
                    ) => {
                        match it.opcode {
                            $(
                                Opcode::$binary => put!(eval!($op, $ty, get(Type::$ty, it.a), get(Type::$ty, it.b))),
                                Opcode::$binary_imm => put!(eval!($op, $ty, get(Type::$ty, it.a), immediate(Type::$ty, it.b))),
                            )*
                            $(
                                Opcode::$set => put!(eval!($test, I1, get(Type::$t, it.a), get(Type::$t, it.b))),
                                Opcode::$set_imm => put!(eval!($test, I1, get(Type::$t, it.a), immediate(Type::$t, it.b))),
                                Opcode::$br => branch_if!(eval!($test, I1, get(Type::$t, it.a), get(Type::$t, it.b)) != 0),
                                Opcode::$br_imm => branch_if!(eval!($test, I1, get(Type::$t, it.a), immediate(Type::$t, it.b)) != 0),
                            )*
                            $(
                                Opcode::$step => step!($cond, $s, get(Type::$s, it.b)),
                                Opcode::$step_imm => step!($cond, $s, immediate(Type::$s, it.b)),
                            )*
                            $(
                                Opcode::$muladd => put!(eval!(Op::MulAdd, $m, get(Type::$m, it.a), get(Type::$m, it.b), get(Type::$m, it.c))),
                                Opcode::$muladd_imm => put!(eval!(Op::MulAdd, $m, get(Type::$m, it.a), immediate(Type::$m, it.b), get(Type::$m, it.c))),
                            )*
                            $(Opcode::$unary => put!(eval!($unary_op, $to, get(Type::$from, it.a))),)*
                            $(
                                Opcode::$load => put!(u64::from((at() as *const $read).read_unaligned() as $kept)),
                                Opcode::$load_at => put!(u64::from((indexed() as *const $read).read_unaligned() as $kept)),
                            )*
                            $(
                                Opcode::$store => store!(at(), $written, *slot(it.d)),
                                Opcode::$store_at => store!(indexed(), $written, *slot(it.d)),
                                Opcode::$store_imm => store!(at(), $written, it.d as i32),
                            )*
                            $($own)*
                        }
                    };
                }

                pc = with_opcode_table!(dispatch {
                    Opcode::Move => put!(*slot(it.a)),
                    Opcode::Const => put!(u64::from(it.b) << 32 | u64::from(it.a)),
                    Opcode::Select => put!(*slot(std::hint::select_unpredictable(*slot(it.a) != 0, it.b, it.c))),
                    Opcode::AddShifted => put!((*slot(it.a)).wrapping_add(*slot(it.b) << it.shift)),
                    Opcode::FrameAddress => put!(frame.expose_provenance() as u64 + u64::from(it.a)),
                    Opcode::Generic => slowly!(self.generic()),
                    Opcode::Jump => pc.byte_offset(it.d as i32 as isize),
                    Opcode::BrNoBits => branch_if!(*slot(it.a) & it.b as i32 as u64 == 0),
                    Opcode::BrAnyBits => branch_if!(*slot(it.a) & it.b as i32 as u64 != 0),
                    Opcode::Switch => {
                        let table = (&(*header(frame).code).switches).get_unchecked(it.b as usize);
                        pc.byte_offset(table.distance(*slot(it.a)) as isize)
                    }
                    Opcode::Call => {
                        let site = (&(*header(frame).code).calls).get_unchecked(it.a as usize);
                        match site.known.get() {
                            Some((address, callee)) if address as u64 == read(site.callee, frame) => {
                                frame = self.push_frame(&*callee, site, pc, frame)?;
                                (*callee).at(0)
                            }
                            _ => slowly!(self.call(site)),
                        }
                    }
                    Opcode::Return => {
                        let (results, &Header { caller, call, .. }) = ([*slot(it.a), *slot(it.b)], header(frame));
                        self.runtime.data_stack.reset(frame.addr() - size_of::<Header>());
                        if caller.is_null() {
                            return Ok(Stop::Returned(results));
                        }
                        frame = caller;
                        complete_call(call, frame, results)
                    }
                    Opcode::Loop => {
                        let countdown = &(&(*header(frame).code).loops).get_unchecked(it.a as usize).countdown;
                        if !ONE_STEP && countdown.get() == 1 {
                            (self.pc, self.frame) = (pc.add(1), frame);
                            return Ok(Stop::Loop(it.a));
                        }
                        countdown.set(countdown.get() - u32::from(!ONE_STEP));
                        pc.add(1)
                    }
                });
                if ONE_STEP {
                    (self.pc, self.frame) = (pc, frame);
                    return Ok(Stop::Stepped);
                }
            }
        }
    }

    #[inline]
    unsafe fn push_frame(
        &self,
        callee: &Bytecode,
        site: &CallSite,
        pc: *const Instr,
        caller: *mut u64,
    ) -> Result<*mut u64, Unwind> {
        let start = self.runtime.data_stack.allocate(callee.frame_size.into(), 1);
        let start =
            start.ok_or_else(|| self.runtime.trap(Trap::StackOverflow, callee.symbol, None))?;
        // SAFETY: the frame is fresh, and has a slot for each parameter.
        unsafe {
            let frame = callee.make_frame(start, caller, pc);
            site.args
                .iter()
                .enumerate()
                .for_each(|(index, &arg)| *frame.add(index) = read(arg, caller));
            Ok(frame)
        }
    }

    /// The address that the `Call` at `pc` is about to call.
    pub fn callee(&self, site: &CallSite) -> usize {
        // SAFETY: see the type.
        unsafe { read(site.callee, self.frame) as usize }
    }

    /// Makes a call whose callee is not known to have bytecode.
    #[inline(never)]
    fn call(&mut self, site: &CallSite) -> Result<(), Unwind> {
        let (runtime, address, frame) = (self.runtime, self.callee(site), self.frame);
        let ours = runtime.direct_callee(address, &site.signature);
        let callee = ours.map(|symbol| runtime.tiers.enter(runtime, symbol)).transpose()?.flatten();
        // SAFETY: see the type. The program promises a function of this signature, or a `jmp_buf`.
        unsafe {
            if let Some(callee) = callee {
                site.known.set((!runtime.kind.compiles_functions()).then_some((address, callee)));
                self.frame = self.push_frame(callee, site, self.pc, frame)?;
                self.pc = callee.at(0);
                return Ok(());
            }
            let mut args = site.args.iter().map(|&arg| read(arg, frame));
            let results = match Setjmp::at(address) {
                Some(kind) => {
                    let resume = [
                        self.id(),
                        frame.expose_provenance(),
                        self.pc.expose_provenance(),
                        runtime.data_stack.top(),
                    ];
                    JumpBuffer::set_by_interpreter(
                        [(); 2].map(|()| args.next().unwrap_or(0)),
                        kind,
                        resume,
                    );
                    Results::default()
                }
                None => site.plan.call(address, args)?,
            };
            self.pc = complete_call(self.pc, frame, results);
        }
        Ok(())
    }

    /// Goes on after the `setjmp` if `unwind` is a `longjmp` to one of our frames.
    pub(super) fn catch_long_jump(&mut self, unwind: Unwind) -> Result<(), Unwind> {
        let ([_, frame, call, stack_top], value) = unwind.resume_in(self.id()).ok_or(unwind)?;
        self.runtime.data_stack.reset(stack_top);
        self.frame = frame as *mut u64;
        // SAFETY: the program promises that the frame still lives.
        self.pc =
            unsafe { complete_call(call as *const Instr, self.frame, [(value as u32).into(), 0]) };
        Ok(())
    }

    /// Tells this run from the others that are active.
    fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    #[inline(never)]
    fn generic(&mut self) -> Result<(), Unwind> {
        // SAFETY: see the type.
        unsafe {
            let Generic { op, ty, ref operands } = self.code().generics[(*self.pc).a as usize];
            let constant = |&(ty, operand): &(Type, Argument)| {
                Constant::from_bits(ty, read(operand, self.frame))
            };
            let operands: SmallVec<[Constant; 4]> = operands.iter().map(constant).collect();
            let outcome =
                memory::perform(op, ty, &operands, &self.runtime.data_stack, &self.va_list);
            *self.frame.add((*self.pc).d as usize) =
                outcome.map_err(|trap| self.trap(trap, self.pc, self.frame))?;
            self.pc = self.pc.add(1);
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn trap(&self, trap: Trap, pc: *const Instr, frame: *mut u64) -> Unwind {
        // SAFETY: see the type.
        let code = unsafe { &*header(frame).code };
        self.runtime.trap(
            trap,
            code.symbol,
            code.func.position(code.origins[code.index_of(pc)].inst),
        )
    }
}

#[inline]
unsafe fn header<'a>(frame: *mut u64) -> &'a Header {
    // SAFETY: the caller gives a frame.
    unsafe { &*frame.cast::<Header>().sub(1) }
}

#[inline]
unsafe fn read(argument: Argument, frame: *mut u64) -> u64 {
    match argument {
        // SAFETY: the caller gives the frame that the argument belongs to.
        Argument::Slot(slot) => unsafe { *frame.add(slot as usize) },
        Argument::Constant(bits) => bits,
    }
}

/// Puts the results of a `Call` where it wants them, and gives the instruction after it.
#[inline]
unsafe fn complete_call(call: *const Instr, frame: *mut u64, results: Results) -> *const Instr {
    // SAFETY: the caller gives a call of the frame's function.
    unsafe {
        *frame.add((*call).d as usize) = results[0];
        *frame.add((*call).c as usize) = results[1];
        call.add(1)
    }
}
