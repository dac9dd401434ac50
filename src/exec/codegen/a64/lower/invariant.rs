//! Constants and addresses. Each takes up to four instructions, so a tight loop gets them made ahead.

use dynasmrt::aarch64::encode_floating_point_immediate;
use regalloc2::VReg;

use crate::analysis::Loop;
use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::inst::{Arithmetic, Conversion, Inst};
use crate::exec::codegen::a64::operand::Addend;
use crate::exec::codegen::a64::registers::ZERO;
use crate::exec::codegen::a64::selected::{Address, Selected};
use crate::exec::codegen::a64::simd::Simd;
use crate::exec::codegen::inst::{Area, Bank, Size};
use crate::exec::codegen::select::{self, Base};
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known;
use crate::exec::codegen::{Layout, Reference};
use crate::ir::{Block, Constant, Function, IdMap, IdSet, Op, Symbol, Type};
use crate::transform::preheader;

/// More than this many would take the registers that a loop's own values need.
const MAX_AHEAD: usize = 8;
/// Vectors are counted apart, as they have more registers to spare.
const MAX_VECTORS_AHEAD: usize = 16;

/// What a register can be filled with from nothing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Invariant {
    Int(u64),
    Float(Constant),
    Vector(u128),
    /// This far into the fixed stack slots.
    Slot(i32),
    Address(Symbol, i32),
    /// The page of such an address.
    Page(Symbol, i32),
}

/// What to make where.
pub(crate) struct Invariants {
    /// For each hot block of an innermost loop without calls, the loop's preheader.
    preheaders: IdMap<Block, Option<Block>>,
    /// What such a block is to make, and the registers under which the loop knows that.
    ahead: IdMap<Block, Vec<(Invariant, VReg)>>,
}

impl Invariants {
    pub fn new(func: &Function, layout: &Layout) -> Self {
        let loops = func.loops();
        let hot = layout.order.iter().filter(|&&block| !layout.is_cold(block));
        let in_loops: Vec<_> = hot.filter_map(|&it| Some((it, loops.innermost(it)?))).collect();
        let calls = |block: Block| func.block_insts(block).any(|inst| func.op(inst).is_call());
        let calling: IdSet<Loop> =
            in_loops.iter().filter(|it| calls(it.0)).map(|it| it.1).collect();
        let mut by_loop = IdMap::<Loop, Option<Block>>::new();
        // Registers made now would not be kept across a `setjmp`, as `prepare` has the others.
        let may_keep = !in_loops.is_empty() && !func.calls_returns_twice();
        let is_tight = |&id: &Loop| {
            may_keep && layout.aligned.contains(loops.header(id)) && !calling.contains(id)
        };
        loops.iter().filter(is_tight).for_each(|id| by_loop[id] = preheader(func, &loops, id));
        let mut preheaders = IdMap::new();
        in_loops.into_iter().for_each(|(block, id)| preheaders[block] = by_loop[id]);
        Self { preheaders, ahead: IdMap::new() }
    }
}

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

    /// Makes what the loop has asked for, if `block` is its preheader.
    fn before_jump(&mut self, block: Block) {
        for (invariant, known_as) in std::mem::take(&mut self.state.ahead[block]) {
            let made = self.make(invariant);
            self.selector.rename(known_as, made);
        }
    }
}

impl Lower<'_> {
    pub(super) fn invariant(&mut self, invariant: Invariant) -> VReg {
        let root = self.selector.root;
        // A phi needs a register of its own anyway.
        let preheader = self.state.preheaders[self.func.block_of(root)];
        let Some(preheader) = preheader.filter(|_| self.func.op(root) != Op::Jump) else {
            return self.make(invariant);
        };
        let ahead = &mut self.state.ahead[preheader];
        let is_vector = |invariant| matches!(invariant, Invariant::Vector(_));
        let limit = if is_vector(invariant) { MAX_VECTORS_AHEAD } else { MAX_AHEAD };
        let alike = ahead.iter().filter(|it| is_vector(it.0) == is_vector(invariant));
        match ahead.iter().find(|it| it.0 == invariant) {
            Some(&(_, register)) => register,
            None if alike.count() == limit => self.make(invariant),
            None => {
                let is_float = matches!(invariant, Invariant::Float(_) | Invariant::Vector(_));
                let bank = if is_float { Bank::Float } else { Bank::Int };
                let register = self.selector.temp(bank.class());
                ahead.push((invariant, register));
                register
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
