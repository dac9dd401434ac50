//! Constants and addresses. Each takes up to four instructions, so a tight loop gets them made ahead.

use dynasmrt::aarch64::encode_floating_point_immediate;
use regalloc2::{Operand, RegClass, VReg};

use super::build::ZERO;
use crate::analysis::Loop;
use crate::exec::codegen::inst::{Area, Size};
use crate::exec::codegen::lower::Lower;
use crate::exec::codegen::select::{self, Base, class_of};
use crate::exec::codegen::target::encode::{precise, word};
use crate::exec::codegen::target::inst::Inst;
use crate::exec::codegen::target::jump::ADRP;
use crate::exec::codegen::{Layout, Options, Reference};
use crate::ir::{Block, Constant, Function, IdMap, IdSet, Op, Symbol, Type};
use crate::transform::preheader;

/// More than this many would take the registers that a loop's own values need.
const MAX_AHEAD: usize = 8;

/// What a register can be filled with from nothing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Invariant {
    Int(u64),
    Float(Constant),
    /// This far into the fixed stack slots.
    Slot(i32),
    Address(Symbol, i32),
    /// The page of such an address.
    Page(Symbol, i32),
}

/// What to make where.
pub(crate) struct Choices {
    /// For each hot block of an innermost loop without calls, the loop's preheader.
    preheaders: IdMap<Block, Option<Block>>,
    /// What such a block is to make, and the registers under which the loop knows that.
    ahead: IdMap<Block, Vec<(Invariant, VReg)>>,
}

impl Choices {
    pub fn new(func: &Function, layout: &Layout, options: Options) -> Self {
        // Every CPU has all the instructions that are used.
        _ = options.baseline_cpu;
        let loops = func.loops();
        let hot = layout.order.iter().filter(|&&block| !layout.cold.contains(block));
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

impl Lower<'_> {
    pub fn constant(&mut self, bits: u64) -> VReg {
        self.invariant(Invariant::Int(bits))
    }

    pub fn float_constant(&mut self, constant: Constant) -> VReg {
        self.invariant(Invariant::Float(constant))
    }

    /// A register that holds the base of `address` plus its offset.
    pub fn fixed_address(&mut self, select::Address { base, offset, .. }: select::Address) -> VReg {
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
    pub fn before_jump(&mut self, block: Block) {
        for (invariant, known_as) in std::mem::take(&mut self.target.ahead[block]) {
            let made = self.make(invariant);
            self.selector.rename(known_as, made);
        }
    }

    pub(super) fn invariant(&mut self, invariant: Invariant) -> VReg {
        let root = self.selector.root;
        // A phi needs a register of its own anyway.
        let preheader = self.target.preheaders[self.func.block_of(root)];
        let Some(preheader) = preheader.filter(|_| self.func.op(root) != Op::Jump) else {
            return self.make(invariant);
        };
        let ahead = &mut self.target.ahead[preheader];
        match ahead.iter().find(|it| it.0 == invariant) {
            Some(&(_, register)) => register,
            None if ahead.len() == MAX_AHEAD => self.make(invariant),
            None => {
                let ty = if let Invariant::Float(constant) = invariant {
                    constant.ty()
                } else {
                    Type::I64
                };
                let register = self.selector.temp(class_of(ty));
                ahead.push((invariant, register));
                register
            }
        }
    }

    fn make(&mut self, invariant: Invariant) -> VReg {
        match invariant {
            Invariant::Int(bits) => self.define(RegClass::Int, Inst::Constant(bits)),
            Invariant::Float(constant) => self.make_float(constant),
            Invariant::Slot(offset) => self.frame_address(Area::Slots, offset),
            Invariant::Page(symbol, offset) => {
                self.linked(ADRP, None, Reference::Address(symbol), offset)
            }
            Invariant::Address(symbol, offset) if self.symbols[symbol].is_defined() => {
                let page = self.make(Invariant::Page(symbol, offset));
                self.linked(word!(add x0, x0, 0), Some(page), Reference::Address(symbol), offset)
            }
            Invariant::Address(symbol, offset) => {
                let page = self.linked(ADRP, None, Reference::Slot(symbol), 0);
                let address =
                    self.linked(word!(ldr x0, [x0]), Some(page), Reference::Slot(symbol), 0);
                self.offset(address, offset)
            }
        }
    }

    fn make_float(&mut self, constant: Constant) -> VReg {
        let (size, short) = (Size::of(constant.ty()), constant.float() as f32);
        match encode_floating_point_immediate(short)
            .filter(|_| f64::from(short) == constant.float())
        {
            Some(field) => {
                self.float_op(precise(word!(fmov s0, 2.0), size) | u32::from(field) << 13, &[])
            }
            None if constant.bits() == 0 => self.float_op(word!(fmov d0, x0), &[ZERO]),
            None => self.define(RegClass::Float, Inst::Pooled(constant.bits(), size)),
        }
    }

    pub(super) fn frame_address(&mut self, area: Area, offset: i32) -> VReg {
        self.define(RegClass::Int, Inst::FrameAddress(area, offset))
    }

    fn define(&mut self, class: RegClass, inst: Inst) -> VReg {
        let result = self.selector.temp(class);
        self.selector.emit(inst, [Operand::reg_def(result)]);
        result
    }

    fn linked(&mut self, word: u32, page: Option<VReg>, to: Reference, addend: i32) -> VReg {
        let result = self.selector.temp(RegClass::Int);
        let inst = Inst::Linked(word, if page.is_some() { 0b11 } else { 0b01 }, to, addend);
        self.selector
            .emit(inst, [Operand::reg_def(result)].into_iter().chain(page.map(Operand::reg_use)));
        result
    }
}
