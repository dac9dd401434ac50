//! What each opcode does, and how one instruction leads to the next.
//!
//! An instruction holds the address of its *handler*, and each handler ends by calling the next one.
//! An optimizing build makes that call a jump, so every opcode has an indirect branch of its own for
//! the CPU to predict. Nothing depends on that: after `fuel` instructions the chain returns.

use super::bytecode::Header;
use super::machine::{At, Machine, Stop};
use super::opcode::{Opcode, with_opcode_table};
use crate::ir::{Constant, FloatCond, IntCond, Op, Trap, Type};

pub(super) type Handler = unsafe fn(At, &mut Machine, fuel: u32);

/// Where an instruction leads.
pub(super) enum Flow {
    Next,
    Goto(At),
    /// Leaves the rest to a slower handler, which keeps this one free of a stack frame.
    Slow(Handler),
    Trap(Trap),
}

/// An opcode, as a type.
pub(super) trait Step {
    /// # Safety
    /// `at` must be an instruction with this opcode, in a frame that was made for its function.
    unsafe fn step(at: At, machine: &mut Machine) -> Flow;
}

/// The handler for one instruction.
unsafe fn single<S: Step>(at: At, machine: &mut Machine, fuel: u32) {
    // SAFETY: a handler is only called for its own opcode.
    unsafe { follow(S::step(at, machine), at, machine, fuel) }
}

/// The handler for an instruction and the one after it, with no dispatch in between.
pub(super) unsafe fn pair<A: Step, B: Step>(at: At, machine: &mut Machine, fuel: u32) {
    // SAFETY: a handler is only called for its own opcodes.
    unsafe {
        match A::step(at, machine) {
            Flow::Next => follow(B::step(at.next(), machine), at.next(), machine, fuel),
            other => follow(other, at, machine, fuel),
        }
    }
}

#[inline(always)]
unsafe fn follow(flow: Flow, at: At, machine: &mut Machine, fuel: u32) {
    // SAFETY: the caller gives the instruction that `flow` came from.
    unsafe {
        match flow {
            Flow::Next => at.next().run(machine, fuel),
            Flow::Goto(to) => to.run(machine, fuel),
            Flow::Slow(handler) => handler(at, machine, fuel),
            Flow::Trap(trap) => machine.trap(at, trap),
        }
    }
}

/// Reading and writing what an instruction's fields name. See [`Step::step`] for their safety.
#[expect(unsafe_op_in_unsafe_fn, reason = "one condition covers every line")]
impl At {
    #[inline]
    unsafe fn slot(self, ty: Type, index: u32) -> Constant {
        Constant::from_bits(ty, self.get(index))
    }

    #[inline]
    unsafe fn put(self, bits: u64) -> Flow {
        self.set(self.d, bits);
        Flow::Next
    }

    /// `[a + c]`
    #[inline]
    unsafe fn address<T>(self) -> *mut T {
        self.get(self.a).wrapping_add(self.c as i32 as u64) as *mut T
    }

    /// `[a + (b << shift) + c]`
    #[inline]
    unsafe fn element<T>(self) -> *mut T {
        self.address::<T>().wrapping_byte_add(self.get(self.b).wrapping_shl(self.shift) as usize)
    }

    #[inline]
    unsafe fn branch_if(self, condition: bool) -> Flow {
        if !condition {
            return Flow::Next;
        }
        // Keeps this a branch. As a conditional move, it would stall every fetch.
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
        Flow::Goto(self.moved(self.d as i32))
    }

    #[inline]
    unsafe fn step_and_branch(self, cond: IntCond, limit: Constant) -> Flow {
        let sum = self.get(self.a).wrapping_add(self.c as i32 as u64);
        let next = Constant::from_bits(limit.ty(), sum);
        self.set(self.a, next.bits());
        self.branch_if(cond.holds(next, limit))
    }
}

#[inline]
fn immediate(ty: Type, field: u32) -> Constant {
    Constant::from_bits(ty, field as i32 as u64)
}

macro_rules! eval {
    ($op:expr, $ty:ident, $($operand:expr),*) => {
        match $op.eval(Type::$ty, &[$($operand),*]) {
            Some(Ok(result)) => result.bits(),
            Some(Err(trap)) => return Flow::Trap(trap),
            None => unreachable!("the table holds only what can be evaluated"),
        }
    };
}

/// Defines a [`Step`] for each opcode.
macro_rules! steps {
    (|$at:ident, $machine:ident| $($opcode:ident => $body:expr,)*) => {
        pub(super) mod step {
            $(pub struct $opcode;)*
        }

        $(impl Step for step::$opcode {
            #[inline]
            #[allow(unused_variables, unused_unsafe, reason = "one frame serves every body")]
            unsafe fn step($at: At, $machine: &mut Machine) -> Flow {
                // SAFETY: bytecode names only slots of its frame, and the program vouches for its addresses.
                unsafe { $body }
            }
        })*

        impl Opcode {
            pub(super) fn handler(self) -> Handler {
                match self {
                    $(Self::$opcode => single::<step::$opcode>,)*
                }
            }
        }
    };
}

/// Spells out the rows of the table, before the opcodes that have code of their own.
macro_rules! with_rows {
    (
        { |$at:ident, $machine:ident| $($own:tt)* }
        binary { $($binary:ident $binary_imm:ident = $op:expr, $ty:ident;)* }
        compare { $($set:ident $set_imm:ident $br:ident $br_imm:ident = $test:expr, $t:ident;)* }
        step { $($step:ident $step_imm:ident = $cond:ident, $s:ident;)* }
        muladd { $($muladd:ident $muladd_imm:ident = $muladd_op:expr, $m:ident;)* }
        unary { $($unary:ident = $unary_op:expr, $from:ident, $to:ident;)* }
        load { $($load:ident $load_at:ident = $read:ty, $kept:ty;)* }
        store { $($store:ident $store_at:ident $store_imm:ident = $written:ty;)* }
    ) => {
        steps! { |$at, $machine|
            $(
                $binary => $at.put(eval!($op, $ty, $at.slot(Type::$ty, $at.a), $at.slot(Type::$ty, $at.b))),
                $binary_imm => $at.put(eval!($op, $ty, $at.slot(Type::$ty, $at.a), immediate(Type::$ty, $at.b))),
            )*
            $(
                $set => $at.put(eval!($test, I1, $at.slot(Type::$t, $at.a), $at.slot(Type::$t, $at.b))),
                $set_imm => $at.put(eval!($test, I1, $at.slot(Type::$t, $at.a), immediate(Type::$t, $at.b))),
                $br => $at.branch_if(eval!($test, I1, $at.slot(Type::$t, $at.a), $at.slot(Type::$t, $at.b)) != 0),
                $br_imm => $at.branch_if(eval!($test, I1, $at.slot(Type::$t, $at.a), immediate(Type::$t, $at.b)) != 0),
            )*
            $(
                $step => $at.step_and_branch(IntCond::$cond, $at.slot(Type::$s, $at.b)),
                $step_imm => $at.step_and_branch(IntCond::$cond, immediate(Type::$s, $at.b)),
            )*
            $(
                $muladd => $at.put(eval!($muladd_op, $m, $at.slot(Type::$m, $at.a), $at.slot(Type::$m, $at.b), $at.slot(Type::$m, $at.c))),
                $muladd_imm => $at.put(eval!($muladd_op, $m, $at.slot(Type::$m, $at.a), immediate(Type::$m, $at.b), $at.slot(Type::$m, $at.c))),
            )*
            $($unary => $at.put(eval!($unary_op, $to, $at.slot(Type::$from, $at.a))),)*
            $(
                $load => $at.put(u64::from($at.address::<$read>().read_unaligned() as $kept)),
                $load_at => $at.put(u64::from($at.element::<$read>().read_unaligned() as $kept)),
            )*
            $(
                $store => store($at.address(), $at.get($at.d) as $written),
                $store_at => store($at.element(), $at.get($at.d) as $written),
                $store_imm => store($at.address(), $at.d as i32 as $written),
            )*
            $($own)*
        }
    };
}

#[inline]
unsafe fn store<T>(address: *mut T, value: T) -> Flow {
    // SAFETY: the program vouches for its addresses.
    unsafe { address.write_unaligned(value) };
    Flow::Next
}

with_opcode_table!(with_rows { |at, machine|
    Move => at.put(at.get(at.a)),
    Const => at.put(u64::from(at.b) << 32 | u64::from(at.a)),
    Select => at.put(at.get(std::hint::select_unpredictable(at.get(at.a) != 0, at.b, at.c))),
    Memcpy => {
        let (to, from) = (at.get(at.a) as *mut u8, at.get(at.b) as *const u8);
        to.copy_from(from, at.get(at.c) as usize);
        Flow::Next
    },
    AddShifted => at.put(at.get(at.a).wrapping_add(at.get(at.b).wrapping_shl(at.shift))),
    FrameAddress => at.put(at.frame.expose_provenance() as u64 + u64::from(at.a)),
    Generic => Flow::Slow(super::slow::generic),
    Jump => Flow::Goto(at.moved(at.d as i32)),
    BrNoBits => at.branch_if(at.get(at.a) & at.b as i32 as u64 == 0),
    BrAnyBits => at.branch_if(at.get(at.a) & at.b as i32 as u64 != 0),
    Switch => match at.code().switches.get_unchecked(at.b as usize).dense_distance(at.get(at.a)) {
        Some(distance) => Flow::Goto(at.moved(distance)),
        None => Flow::Slow(super::slow::switch),
    },
    Call => {
        let site = at.code().calls.get_unchecked(at.a as usize);
        let known = site.known.get().filter(|&(address, _)| address as u64 == at.read(site.callee));
        match known.and_then(|(_, callee)| machine.push_frame(&*callee, site, at)) {
            Some(entry) => Flow::Goto(entry),
            None => Flow::Slow(super::slow::call),
        }
    },
    TailCall => Flow::Slow(super::tail_call::handler),
    Return => {
        let &Header { caller, call, .. } = at.header();
        machine.context.stack.reset(at.frame.addr() - size_of::<Header>());
        match caller.is_null() {
            true => Flow::Slow(|at, machine, _| machine.stop(at, Ok(Stop::Returned(at.results())))),
            false => {
                let call = At { pc: call, frame: caller };
                machine.move_into(call.code());
                Flow::Goto(call.complete_call([at.get(at.a), at.get(at.b)]))
            }
        }
    },
    Loop => {
        let countdown = &at.code().loops.get_unchecked(at.a as usize).countdown;
        if countdown.get() == 1 {
            return Flow::Slow(|at, machine, _| machine.stop(at.next(), Ok(Stop::Loop(at.a))));
        }
        countdown.set(countdown.get() - 1);
        Flow::Next
    },
});
