//! Constants and addresses. Each takes up to four instructions, so a tight loop gets them made ahead.

use dynasmrt::aarch64::encode_floating_point_immediate;
use regalloc2::VReg;

use crate::exec::codegen::Reference;
use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::inst::{Arithmetic, Conversion, Inst};
use crate::exec::codegen::a64::operand::Addend;
use crate::exec::codegen::a64::registers::ZERO;
use crate::exec::codegen::a64::selected::{Address, Selected};
use crate::exec::codegen::a64::simd::Simd;
use crate::exec::codegen::inst::{Area, Bank, Size};
use crate::exec::codegen::lower::Invariant;
use crate::exec::codegen::select::{self, Base};
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known;
use crate::ir::{Constant, Type};

impl SelectConstant for Lower<'_> {
    fn constant(&mut self, bits: u64) -> VReg {
        self.invariant(Invariant::Int(bits))
    }

    fn float_constant(&mut self, constant: Constant) -> VReg {
        self.invariant(Invariant::Float(constant))
    }

    fn fixed_address(&mut self, select::Address { base, offset, .. }: select::Address) -> VReg {
        match base {
            Base::Slot(start) => self.invariant(Invariant::Slot(start as i32 + offset)),
            Base::Symbol(symbol) => self.invariant(Invariant::Address(symbol, offset)),
            Base::Value(value) => {
                let base = self.reg(value);
                self.offset(base, offset)
            }
        }
    }

    fn make(&mut self, invariant: Invariant) -> VReg {
        match invariant {
            Invariant::Int(bits) => self.define(Bank::Int, |rd| Selected::Constant { rd, bits }),
            Invariant::Float(constant) => self.make_float(constant),
            Invariant::Vector(bits) if bits == known::splat(Size::Byte, bits as u64) => {
                self.simd(|rd| Simd::Bytes { rd, byte: bits as u8 })
            }
            Invariant::Vector(bits) => {
                let number = self.selector.pool_vector(bits);
                self.define(Bank::Float, |rd| Selected::PooledVector { rd, number })
            }
            Invariant::Slot(offset) => self.frame_address(Area::Slots, offset),
            Invariant::Page(symbol, offset) => self.page(Reference::Address(symbol), offset),
            Invariant::Address(symbol, offset) if self.is_at_fixed_distance(symbol) => {
                self.own_address(Reference::Address(symbol), offset)
            }
            Invariant::Address(symbol, offset) => {
                let reference = Reference::Slot(symbol);
                let page = self.page(reference, 0);
                let address = self.load(Type::Ptr, Address::InPage { page, reference, addend: 0 });
                self.offset(address, offset)
            }
        }
    }
}

impl Lower<'_> {
    fn make_float(&mut self, constant: Constant) -> VReg {
        let size = Size::of(constant.ty());
        let short = constant.float() as f32;
        let is_exact = f64::from(short) == constant.float();
        match (encode_floating_point_immediate(short).filter(|_| is_exact), constant.bits()) {
            (Some(encoded), _) => {
                self.define(Bank::Float, |rd| Inst::FloatImmediate { size, rd, encoded })
            }
            (None, 0) => self.convert(Conversion::FromBits, Size::Qword, Size::Qword, ZERO),
            (None, bits) => self.define(Bank::Float, |rd| Selected::Pooled { size, rd, bits }),
        }
    }

    pub(super) fn frame_address(&mut self, area: Area, offset: i32) -> VReg {
        self.define(Bank::Int, |rd| Selected::FrameAddress { rd, area, offset })
    }

    fn page(&mut self, reference: Reference, addend: i32) -> VReg {
        self.define(Bank::Int, |rd| Selected::Linked { inst: Inst::Page { rd }, reference, addend })
    }

    /// The page, and then the place within it.
    fn own_address(&mut self, reference: Reference, addend: i32) -> VReg {
        let rn = self.page(reference, addend);
        let add = |rd| Inst::Arithmetic {
            op: Arithmetic::Add,
            size: Size::Qword,
            rd,
            rn,
            addend: Addend::Immediate(0),
        };
        self.define(Bank::Int, |rd| Selected::Linked { inst: add(rd), reference, addend })
    }
}
