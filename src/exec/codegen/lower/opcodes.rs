//! What each opcode is selected as. A new opcode does not compile until it has its arm here.

use regalloc2::VReg;

use super::Lower;
use crate::exec::codegen::inst::{Area, Bank, Inst, Size};
use crate::exec::codegen::operation::{
    FloatBinary, FloatCast, FloatUnary, IntBinary, IntUnary, Logic, Rotation, Rounding, Shift,
    Test, VectorBinary,
};
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::needed::without_idle_mask;
use crate::ir::{self, Op, Trap, Type, Value};

impl<T: Target> Lower<'_, T>
where
    Self: Select<T>,
{
    /// Emits the instructions for `inst`. A jump adds to `args` what it passes to its target's phis.
    pub(super) fn select(&mut self, inst: ir::Inst, args: &mut Vec<VReg>) {
        let func = self.func;
        let (op, operands) = func.view(inst);
        let ty = || func.ty(func.result(inst));
        let [x, y, z] = [0, 1, 2].map(|index| move || operands[index]);
        let binary = |this: &mut Self, op| match ty() {
            ty if ty.is_vector() => this.lanes_binary(op, x(), y()),
            ty => this.int_binary(op, ty, x(), y()),
        };
        let unary = |this: &mut Self, op| match ty() {
            ty if ty.is_vector() => this.lanes_unary(op, x()),
            ty => this.int_unary(op, ty, x()),
        };
        let convert = |this: &mut Self, cast| match ty() {
            ty if ty.is_vector() => this.convert_lanes(cast, x()),
            ty => this.float_cast(cast, x(), ty),
        };
        let vector = |this: &mut Self, op| this.vector_binary(op, x(), y());
        let test = || Test::of((op, operands)).expect("it is a test");
        let register = match op {
            Op::Add | Op::Ptradd => binary(self, IntBinary::Add),
            Op::Sub => binary(self, IntBinary::Sub),
            Op::Mul => binary(self, IntBinary::Mul),
            Op::Smulh => binary(self, IntBinary::HighProduct { signed: true }),
            Op::Umulh => binary(self, IntBinary::HighProduct { signed: false }),
            Op::Sdiv => binary(self, IntBinary::Quotient { signed: true }),
            Op::Udiv => binary(self, IntBinary::Quotient { signed: false }),
            Op::Srem => binary(self, IntBinary::Remainder { signed: true }),
            Op::Urem => binary(self, IntBinary::Remainder { signed: false }),
            Op::And => match ty().is_vector().then(|| without_idle_mask(func, inst)) {
                Some(Some(unmasked)) => self.reg(unmasked),
                _ => binary(self, IntBinary::Logic(Logic::And)),
            },
            Op::Or => binary(self, IntBinary::Logic(Logic::Or)),
            Op::Xor => binary(self, IntBinary::Logic(Logic::Xor)),
            Op::Shl => binary(self, IntBinary::Shift(Shift::Shl)),
            Op::Lshr => binary(self, IntBinary::Shift(Shift::Lshr)),
            Op::Ashr => binary(self, IntBinary::Shift(Shift::Ashr)),
            Op::Rotl => binary(self, IntBinary::Rotate(Rotation::Left)),
            Op::Rotr => binary(self, IntBinary::Rotate(Rotation::Right)),
            Op::Ctpop => unary(self, IntUnary::Ctpop),
            Op::Ctlz => unary(self, IntUnary::Ctlz),
            Op::Cttz => unary(self, IntUnary::Cttz),
            Op::Bswap => unary(self, IntUnary::Bswap),
            Op::Icmp(_) | Op::Fcmp(_) if ty().is_vector() => self.comparison_mask(test()),
            Op::Icmp(_)
            | Op::Fcmp(_)
            | Op::SaddOverflow
            | Op::UaddOverflow
            | Op::SsubOverflow
            | Op::UsubOverflow
            | Op::SmulOverflow
            | Op::UmulOverflow => self.truth_value(test()),

            Op::Fadd => self.float_binary(FloatBinary::Add, x(), y()),
            Op::Fsub => self.float_binary(FloatBinary::Sub, x(), y()),
            Op::Fmul => self.float_binary(FloatBinary::Mul, x(), y()),
            Op::Fdiv => self.float_binary(FloatBinary::Div, x(), y()),
            Op::Fneg => self.float_unary(FloatUnary::Neg, x()),
            Op::Fabs => self.float_unary(FloatUnary::Abs, x()),
            Op::Sqrt => self.float_unary(FloatUnary::Sqrt, x()),
            Op::Floor => self.float_unary(FloatUnary::Round(Rounding::Down), x()),
            Op::Ceil => self.float_unary(FloatUnary::Round(Rounding::Up), x()),
            Op::Ftrunc => self.float_unary(FloatUnary::Round(Rounding::TowardsZero), x()),
            Op::Rint => self.float_unary(FloatUnary::Round(Rounding::Current), x()),
            Op::Fma => self.fused_multiply_add(x(), y(), z()),
            Op::Fmin => self.float_binary(FloatBinary::Min, x(), y()),
            Op::Fmax => self.float_binary(FloatBinary::Max, x(), y()),

            Op::Trunc | Op::Zext | Op::Ptrtoint | Op::Inttoptr => self.resize(x(), ty()),
            Op::Sext => self.resize_signed(x(), ty()),
            Op::Fptrunc | Op::Fpext => self.float_cast(FloatCast::Resize, x(), ty()),
            Op::Fptosi => convert(self, FloatCast::ToSigned),
            Op::Fptoui => convert(self, FloatCast::ToUnsigned),
            Op::Sitofp => convert(self, FloatCast::FromSigned),
            Op::Uitofp => convert(self, FloatCast::FromUnsigned),
            Op::Bitcast if ty().is_vector() => self.reg(x()),
            Op::Bitcast => match Bank::of(ty()) {
                Bank::Int => self.float_cast(FloatCast::ToBits, x(), ty()),
                Bank::Float => self.float_cast(FloatCast::FromBits, x(), ty()),
            },

            Op::Phi if self.selector.has_params(func.block_of(inst)) => return,
            Op::Copy if self.is_from_invoke(x()) => {
                self.receive_from_invoke(func.result(inst), x())
            }
            Op::Copy | Op::Phi => self.reg(x()),
            Op::Select => self.select_value(x(), y(), z()),

            Op::ThreadAddress => self.thread_address(x()),
            Op::Alloca(..) => self.alloca(x()),
            Op::FrameAddress => self.frame_record(),
            Op::ReturnAddress => self.return_address(),
            Op::CallerStack => self.address_in_register(T::Address::in_frame(Area::Incoming, 0)),
            Op::StackSave => self.save_stack(),
            Op::StackRestore => return self.restore_stack(x()),
            Op::Load(access) => self.load_value(access, ty(), x()),
            Op::Store(access) => return self.store_any(access, x(), y()),
            Op::Memcpy => return self.memcpy(x(), y(), z()),
            Op::Memset => return self.memset(x(), y(), z()),
            Op::AtomicRmw(rmw) => self.read_modify_write(rmw, ty(), x(), y()),
            Op::Cmpxchg => self.compare_exchange(ty(), x(), y(), z()),
            Op::Fence => return self.selector.emit(Inst::Fence, []),
            Op::Barrier | Op::LifetimeStart | Op::LifetimeEnd => return,
            Op::VaStart => return self.va_start(x()),
            Op::X87(mode) => return self.x87(mode, x()),

            Op::Call(callee, _) => return self.call(inst, Some(callee)),
            Op::CallIndirect(..) => return self.call(inst, None),
            Op::Invoke(..) => return self.invoke(inst),
            Op::Resume => return self.resume(x()),
            Op::Br if self.follows_invoke(inst) => return,
            Op::Jump => return self.jump(inst, args),
            Op::Br => return self.branch(x(), func.block_operands(inst)),
            Op::Switch => return self.jump_table(x(), func.block_operands(inst)),
            Op::Ret => return self.ret(operands),
            Op::TailCall(..) => return self.tail_call(inst),
            Op::Trap(code) => return self.selector.emit(Inst::Trap(Trap::Code(code)), []),
            Op::Unreachable => return self.selector.emit(Inst::Trap(Trap::Unreachable), []),

            Op::Vector => self.gather(operands),
            Op::Splat => self.splat(x()),
            Op::Extract(lane) => self.extract_lane(x(), lane),
            Op::Insert(lane) => self.insert_value(x(), y(), lane),
            Op::Shuffle => self.shuffle_values(inst),
            Op::Swizzle => self.swizzle(x(), y()),
            Op::Blend => self.blend(x(), y(), z()),
            Op::Bitmask => self.bitmask(x()),
            Op::Reduce(how) => self.reduce(how, x()),
            Op::Smin => vector(self, VectorBinary::Min { signed: true }),
            Op::Smax => vector(self, VectorBinary::Max { signed: true }),
            Op::Umin => vector(self, VectorBinary::Min { signed: false }),
            Op::Umax => vector(self, VectorBinary::Max { signed: false }),
            Op::SaddSat => vector(self, VectorBinary::SaturatingAdd { signed: true }),
            Op::UaddSat => vector(self, VectorBinary::SaturatingAdd { signed: false }),
            Op::SsubSat => vector(self, VectorBinary::SaturatingSub { signed: true }),
            Op::UsubSat => vector(self, VectorBinary::SaturatingSub { signed: false }),
            Op::Uavg => vector(self, VectorBinary::Average),
            Op::Dot => vector(self, VectorBinary::Dot),
            Op::Sad => vector(self, VectorBinary::Sad),
            Op::Widen(how) => self.widen(how, x()),
            Op::Narrow(how) => self.narrow(how, x(), y()),

            Op::MulAdd
            | Op::LoadAt(..)
            | Op::StoreAt(..)
            | Op::BrIcmp(_)
            | Op::BrFcmp(_)
            | Op::BrStep(_) => unreachable!("`prepare` expands `{}`", op.name()),
        };
        self.selector.define(func.result(inst), register);
    }

    /// A register holds its value zero-extended, so only narrowing takes an instruction.
    fn resize(&mut self, x: Value, to: Type) -> VReg {
        if to.bits() >= self.func.ty(x).bits() { self.reg(x) } else { self.truncated(x, to) }
    }

    fn resize_signed(&mut self, x: Value, to: Type) -> VReg {
        let wide = self.sign_extend(x, Size::full(to));
        self.wrap(to, wide)
    }
}
