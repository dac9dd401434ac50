//! Terms for pure operations. A proof trusts these few rules, so all others are left to the solver.

use smallvec::SmallVec;

use super::{Kind, Sort, Term, Terms, bits_of};
use crate::ir::{Constant, IntCond, Op, Shape, Type};

impl Terms<'_> {
    /// `op` of `operands`, which gives a `ty`.
    pub fn op(&mut self, op: Op, ty: Type, operands: &[Term]) -> Term {
        let (ty, sign) = (bits_of(ty), 1 << (ty.bits() - 1));
        let constants: Option<SmallVec<[_; 3]>> =
            operands.iter().map(|&it| Some((self.ty(it), self.as_constant(it)?))).collect();
        match (op, operands) {
            (Op::Copy | Op::Bitcast, &[x]) => x,
            (Op::Ptrtoint | Op::Inttoptr, &[x]) => self.resize(x, ty),
            _ if constants.is_some() => {
                self.constant(ty, evaluate(op, ty, &constants.unwrap_or_default()))
            }
            (Op::Fneg, &[x]) => self.with_constant(Op::Xor, x, sign),
            (Op::Fabs, &[x]) => self.with_constant(Op::And, x, !sign),
            (Op::Icmp(cond), &[x, y]) => self.compare(cond, x, y),
            (Op::Ptradd, &[base, offset]) => self.ptradd(base, offset),
            (Op::Select, &[condition, x, y]) => match self.as_constant(condition) {
                Some(holds) => [y, x][holds as usize],
                None if x == y => x,
                None => self.make(Kind::Op(op), Sort::Bits(ty), operands),
            },
            (Op::Trunc, &[x]) => match self.view(x) {
                (Kind::Op(Op::Zext), &[narrow]) if self.ty(narrow) == ty => narrow,
                _ => self.make(Kind::Op(op), Sort::Bits(ty), operands),
            },
            (_, &[x, y]) if op.swapped() == Some(op) => self.commutative(op, ty, x, y),
            _ => self.make(Kind::Op(op), Sort::Bits(ty), operands),
        }
    }

    fn commutative(&mut self, op: Op, ty: Type, x: Term, y: Term) -> Term {
        let mut operands = [x, y];
        operands.sort_by_key(|&it| (self.as_constant(it).is_some(), it));
        match (op, self.view(operands[0])) {
            (Op::Xor, (Kind::Op(Op::Xor), &[inner, same])) if same == operands[1] => inner,
            _ => self.make(Kind::Op(op), Sort::Bits(ty), &operands),
        }
    }

    /// Each comparison is `eq`, `slt`, `ult`, or the opposite of one.
    fn compare(&mut self, cond: IntCond, x: Term, y: Term) -> Term {
        use IntCond::*;
        let (basic, operands, is_negated) = match cond {
            Eq | Ne => (Eq, [x.min(y), x.max(y)], cond == Ne),
            Slt | Sge => (Slt, [x, y], cond == Sge),
            Sgt | Sle => (Slt, [y, x], cond == Sle),
            Ult | Uge => (Ult, [x, y], cond == Uge),
            Ugt | Ule => (Ult, [y, x], cond == Ule),
        };
        let test = match x == y {
            true => self.truth(basic == Eq),
            false => self.make(Kind::Op(Op::Icmp(basic)), Sort::BOOL, &operands),
        };
        if is_negated { self.not(test) } else { test }
    }

    fn ptradd(&mut self, base: Term, offset: Term) -> Term {
        match self.as_constant(offset) {
            Some(offset) => self.offset(base, offset),
            None => self.make(Kind::Op(Op::Ptradd), Sort::WORD, &[base, offset]),
        }
    }

    pub fn offset(&mut self, address: Term, offset: u64) -> Term {
        let (base, first) = self.split_offset(address);
        match (self.as_constant(base), first.wrapping_add(offset)) {
            (Some(base), total) => self.word(base.wrapping_add(total)),
            (None, 0) => base,
            (None, total) => {
                let total = self.word(total);
                self.make(Kind::Op(Op::Ptradd), Sort::WORD, &[base, total])
            }
        }
    }

    /// An address without its constant offset, and that offset.
    pub fn split_offset(&self, address: Term) -> (Term, u64) {
        match self.view(address) {
            (Kind::Op(Op::Ptradd), &[base, offset]) => {
                self.as_constant(offset).map_or((address, 0), |offset| (base, offset))
            }
            _ => (address, 0),
        }
    }

    /// `x` as an integer of another width, without its sign.
    pub fn resize(&mut self, x: Term, to: Type) -> Term {
        match to.bits().cmp(&self.ty(x).bits()) {
            std::cmp::Ordering::Less => self.op(Op::Trunc, to, &[x]),
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Greater => self.op(Op::Zext, to, &[x]),
        }
    }

    /// The `ty` that starts at this byte of `x`.
    pub fn part(&mut self, x: Term, byte: u64, ty: Type) -> Term {
        let lowered = if byte == 0 { x } else { self.with_constant(Op::Lshr, x, 8 * byte) };
        self.resize(lowered, ty)
    }

    /// `part` at this byte of a `ty` that is otherwise zero.
    pub fn placed(&mut self, part: Term, byte: u64, ty: Type) -> Term {
        let wide = self.resize(part, ty);
        if byte == 0 { wide } else { self.with_constant(Op::Shl, wide, 8 * byte) }
    }

    /// For an operation whose result has the type of its operands.
    pub fn binary(&mut self, op: Op, x: Term, y: Term) -> Term {
        self.op(op, self.ty(x), &[x, y])
    }

    pub fn with_constant(&mut self, op: Op, x: Term, bits: u64) -> Term {
        let constant = self.constant(self.ty(x), bits);
        self.binary(op, x, constant)
    }

    pub fn not(&mut self, x: Term) -> Term {
        self.with_constant(Op::Xor, x, 1)
    }

    pub fn test(&mut self, cond: IntCond, x: Term, bits: u64) -> Term {
        let constant = self.constant(self.ty(x), bits);
        self.op(Op::Icmp(cond), Type::I1, &[x, constant])
    }

    /// Of any sort.
    pub fn differ(&mut self, x: Term, y: Term) -> Term {
        match self.sort(x) {
            _ if x == y => self.truth(false),
            Sort::Bits(_) => self.op(Op::Icmp(IntCond::Ne), Type::I1, &[x, y]),
            Sort::Memory => self.make(Kind::Op(Op::Icmp(IntCond::Ne)), Sort::BOOL, &[x, y]),
        }
    }

    pub fn is_nan(&mut self, x: Term) -> Term {
        self.op(Op::Fcmp(crate::ir::FloatCond::Uno), Type::I1, &[x, x])
    }
}

/// The float type of an integer's width.
fn float_of(ty: Type) -> Type {
    if ty.bits() == 32 { Type::F32 } else { Type::F64 }
}

/// What [`Op::eval`] gives for operands that are only bits. A trap gives zero.
pub(in crate::prove) fn evaluate(op: Op, ty: Type, operands: &[(Type, u64)]) -> u64 {
    let computes_floats =
        matches!(op.shape(), Shape::FloatUnary | Shape::FloatBinary | Shape::FloatTernary)
            || matches!(op, Op::Fptrunc | Op::Fpext);
    let takes_floats = computes_floats || matches!(op, Op::Fcmp(_) | Op::Fptosi | Op::Fptoui);
    let gives_float = computes_floats || matches!(op, Op::Sitofp | Op::Uitofp);
    let constant =
        |&(ty, bits)| Constant::from_bits(if takes_floats { float_of(ty) } else { ty }, bits);
    let operands: SmallVec<[_; 3]> = operands.iter().map(constant).collect();
    let result = op.eval(if gives_float { float_of(ty) } else { ty }, &operands);
    result.expect("the operation is pure").map_or(0, Constant::bits)
}
