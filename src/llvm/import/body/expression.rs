//! The operations that only compute. Each is written almost the same as an instruction and as a
//! constant expression, which puts its operands in parentheses.

use smallvec::SmallVec;

use super::super::emit::{Emitter, Operand};
use super::super::lexer::Token;
use super::super::type_table::keyword_type;
use super::super::types::Ty;
use super::super::vocabulary::{Kind as Words, treatment};
use super::Body;
use crate::ir::{FloatCond, IntCond, Op};
use crate::{Error, Result};

#[derive(Clone, Copy)]
enum Kind {
    Integer(Op),
    Float(Op),
    Remainder,
    Negate,
    Cast(Op),
    IntCompare,
    FloatCompare,
    Select,
    Address,
    ExtractValue,
    InsertValue,
    ExtractLane,
    InsertLane,
    Shuffle,
}

#[inline]
fn kind(opcode: &str) -> Option<Kind> {
    Some(match opcode {
        "getelementptr" => Kind::Address,
        "icmp" => Kind::IntCompare,
        "fcmp" => Kind::FloatCompare,
        "select" => Kind::Select,
        "add" | "sub" | "mul" | "sdiv" | "udiv" | "srem" | "urem" | "and" | "or" | "xor"
        | "shl" | "lshr" | "ashr" => Kind::Integer(Op::from_name(opcode)?),
        "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptosi" | "fptoui" | "sitofp"
        | "uitofp" | "ptrtoint" | "inttoptr" | "bitcast" => Kind::Cast(Op::from_name(opcode)?),
        "ptrtoaddr" => Kind::Cast(Op::Ptrtoint),
        "addrspacecast" => Kind::Cast(Op::Bitcast),
        "fadd" | "fsub" | "fmul" | "fdiv" => Kind::Float(Op::from_name(opcode)?),
        "frem" => Kind::Remainder,
        "fneg" => Kind::Negate,
        "extractvalue" => Kind::ExtractValue,
        "insertvalue" => Kind::InsertValue,
        "extractelement" => Kind::ExtractLane,
        "insertelement" => Kind::InsertLane,
        "shufflevector" => Kind::Shuffle,
        _ => return None,
    })
}

#[inline]
pub(in crate::llvm::import) fn is_expression(opcode: &str) -> bool {
    kind(opcode).is_some()
}

impl Body<'_> {
    /// Reads what follows `opcode`.
    pub(super) fn expression(&mut self, opcode: &str) -> Result<Operand> {
        let kind = kind(opcode).ok_or_else(|| self.cursor.expected("an expression"))?;
        self.skip_flags()?;
        let condition = self.cursor;
        if matches!(kind, Kind::IntCompare | Kind::FloatCompare) {
            self.cursor.advance();
        }
        let is_constant = self.depth > 0;
        if is_constant {
            self.cursor.expect(Token::OpenParen)?;
        }
        let result = match kind {
            Kind::Address => self.element_address(),
            Kind::Integer(op) => self.integer(op),
            Kind::Cast(op) => self.cast(op),
            Kind::IntCompare => match IntCond::from_name(condition.word()) {
                Some(cond) => self.int_compare(cond),
                None => Err(condition.expected("a condition such as `eq`, `slt` or `ult`")),
            },
            Kind::FloatCompare => {
                match (FloatCond::from_name(condition.word()), condition.word()) {
                    (None, word) if word != "true" && word != "false" => {
                        Err(condition.expected("a condition such as `oeq`, `olt` or `une`"))
                    }
                    (cond, word) => self.float_compare(cond.ok_or(word == "true")),
                }
            }
            Kind::Float(op) => self.float(opcode, Some(op)),
            Kind::Remainder => self.float(opcode, None),
            Kind::Negate => {
                let x = self.typed_value()?;
                require_float(opcode, &x)?;
                match x.ty.native() {
                    Some(_) => {
                        Ok(Operand::new(x.ty.clone(), self.emit.build().unary(Op::Fneg, x.value())))
                    }
                    None if x.ty.lane().is_other_float() => {
                        self.emit.lanewise([&x], |emit, [x]| Ok(emit.change_sign(Op::Fneg, x)))
                    }
                    None => self.emit.unary(Op::Fneg, &x),
                }
            }
            Kind::Select => self.select(),
            Kind::ExtractValue | Kind::InsertValue => {
                self.member(matches!(kind, Kind::InsertValue))
            }
            Kind::ExtractLane | Kind::InsertLane | Kind::Shuffle => self.lanes(opcode, kind),
        };
        if is_constant && result.is_ok() {
            self.cursor.expect(Token::CloseParen)?;
        }
        result
    }

    /// Each flag only allows LLVM to give poison or to round differently.
    #[inline]
    pub(super) fn skip_flags(&mut self) -> Result<()> {
        loop {
            let word = self.cursor.word();
            if word.is_empty()
                || treatment(Words::Flag, word).is_none() && !self.is_unknown_flag()?
            {
                return Ok(());
            }
            self.cursor.advance();
            if word == "inrange" {
                self.cursor.skip_arguments()?;
            }
        }
    }

    /// Whether the word at the cursor stands where only a flag can, and if so warns of it.
    fn is_unknown_flag(&self) -> Result<bool> {
        let word = self.cursor.word();
        // A short word is taken for a condition, so that a misspelt one stays an error.
        let may_be_condition = word.len() <= 3 || matches!(word, "true" | "false");
        if may_be_condition || keyword_type(word).is_some() {
            return Ok(false);
        }
        let mut next = self.cursor.next();
        let is_flag = next.token == Token::Word || self.unit.types.parse(&mut next).is_ok();
        if is_flag {
            self.unit.warnings.check(Words::Flag, word, &self.cursor)?;
        }
        Ok(is_flag)
    }

    /// Two operands of one type, which an instruction names once.
    #[inline]
    fn pair(&mut self) -> Result<[Operand; 2]> {
        let x = self.typed_value()?;
        self.cursor.expect(Token::Comma)?;
        let ty = if self.depth > 0 { self.ty()? } else { x.ty.clone() };
        let y = self.value(ty)?;
        y.expect(&x.ty).map(|()| [x, y])
    }

    fn integer(&mut self, op: Op) -> Result<Operand> {
        let [x, y] = self.pair()?;
        require(matches!(x.ty.lane(), Ty::Int(_)), op.name(), "integers", &x)?;
        match x.ty.native() {
            Some(ty) => Ok(Operand::new(
                y.ty.clone(),
                self.emit.build().value(op, ty, &[x.value(), y.value()]),
            )),
            None => self.emit.binary(op, &x, &y),
        }
    }

    /// Without an `op`, this is `frem`.
    fn float(&mut self, opcode: &str, op: Option<Op>) -> Result<Operand> {
        let [x, y] = self.pair()?;
        if x.ty.lane().is_other_float() {
            return self.emit.lanewise([&x, &y], |emit, [x, y]| match op {
                Some(op) => emit.float_arithmetic(op, x, y),
                None => emit.float_remainder(x, y),
            });
        }
        require_float(opcode, &x)?;
        match (op, x.ty.native()) {
            (Some(op), Some(_)) => {
                Ok(Operand::new(x.ty.clone(), self.emit.build().binary(op, x.value(), y.value())))
            }
            (Some(op), None) => self.emit.binary(op, &x, &y),
            (None, _) => self.emit.lanewise([&x, &y], |emit, [x, y]| {
                emit.call_maths("fmod", &[x.clone(), y.clone()], &x.ty)
            }),
        }
    }

    fn int_compare(&mut self, cond: IntCond) -> Result<Operand> {
        let [x, y] = self.pair()?;
        require(matches!(x.ty.lane(), Ty::Int(_) | Ty::Ptr), "icmp", "integers or pointers", &x)?;
        match x.ty.native() {
            Some(_) => Ok(Operand::bool(self.emit.build().icmp(cond, x.value(), y.value()))),
            None => self.emit.test(Op::Icmp(cond), &x, &y),
        }
    }

    /// The condition is one of ours, or else always true or always false.
    fn float_compare(&mut self, cond: Result<FloatCond, bool>) -> Result<Operand> {
        let [x, y] = self.pair()?;
        if let (Ok(cond), Ty::OtherFloat(_)) = (cond, x.ty.lane()) {
            let compare = |emit: &mut Emitter, [x, y]: [&Operand; 2]| {
                Ok(Operand::bool(emit.compare_floats(cond, x, y)))
            };
            return self.emit.lanewise([&x, &y], compare);
        }
        require_float("fcmp", &x)?;
        match (cond, x.ty.native()) {
            (Ok(cond), Some(_)) => {
                Ok(Operand::bool(self.emit.build().fcmp(cond, x.value(), y.value())))
            }
            (Ok(cond), None) => self.emit.test(Op::Fcmp(cond), &x, &y),
            (Err(always), _) => Ok(self.emit.splat(&x.ty.with_lane(Ty::BOOL), always.into())),
        }
    }

    fn cast(&mut self, op: Op) -> Result<Operand> {
        let x = self.typed_value()?;
        self.cursor.expect_word("to")?;
        let to = self.ty()?;
        self.emit.cast(op, &x, &to)
    }

    fn select(&mut self) -> Result<Operand> {
        let condition = self.typed_value()?;
        let (x, y) = (self.next_typed_value()?, self.next_typed_value()?);
        y.expect(&x.ty)?;
        if x.ty.lane_count().is_some() && condition.ty != Ty::BOOL {
            return self.emit.choose(&condition, &x, &y);
        }
        condition.expect(&Ty::BOOL)?;
        Ok(match x.ty.native() {
            Some(_) => Operand::new(
                x.ty.clone(),
                self.emit.build().select(condition.value(), x.value(), y.value()),
            ),
            None => self.emit.select(condition.value(), &x, &y),
        })
    }

    fn element_address(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        let base = self.next_typed_value()?;
        require(*base.ty.lane() == Ty::Ptr, "getelementptr", "a pointer", &base)?;
        let mut indices = SmallVec::<[Operand; 4]>::new();
        while self.cursor.eat(Token::Comma) {
            self.skip_flags()?;
            indices.push(self.typed_value()?);
        }
        let mut counts =
            indices.iter().chain([&base]).filter_map(|operand| operand.ty.lane_count());
        let Some(count) = counts.next() else {
            return Ok(Operand::new(
                Ty::Ptr,
                self.emit.element_address(&ty, base.value(), &indices)?,
            ));
        };
        if counts.any(|other| other != count) {
            return Err(Error::new("the vectors differ in length"));
        }
        let shape = Ty::vector(Ty::Ptr, count);
        if let (Some(_), [index]) = (self.emit.unmasked(&shape), &indices[..]) {
            return self.emit.element_addresses(&ty, &base, index, &shape);
        }
        let lane = |lane| {
            let indices: Vec<_> = indices.iter().map(|index| self.emit.lane(index, lane)).collect();
            let base = self.emit.lane(&base, lane).value();
            Ok(Operand::new(Ty::Ptr, self.emit.element_address(&ty, base, &indices)?))
        };
        let lanes = (0..count as usize).map(lane).collect::<Result<Vec<_>>>()?;
        Ok(self.emit.vector(&lanes))
    }

    /// `extractvalue` or `insertvalue`.
    fn member(&mut self, inserts: bool) -> Result<Operand> {
        let mut whole = self.typed_value()?;
        let new = if inserts { Some(self.next_typed_value()?) } else { None };
        let mut path = Vec::new();
        while self.cursor.eat(Token::Comma) {
            path.push(self.cursor.number()?);
        }
        let (ty, range) = whole.locate(&path)?;
        let Some(new) = new else { return Ok(Operand { ty, parts: whole.parts[range].into() }) };
        new.expect(&ty)?;
        whole.parts[range].copy_from_slice(&new.parts);
        Ok(whole)
    }

    fn lanes(&mut self, opcode: &str, kind: Kind) -> Result<Operand> {
        let vector = self.typed_value()?;
        require(vector.ty.lane_count().is_some(), opcode, "a vector", &vector)?;
        let other =
            if let Kind::ExtractLane = kind { None } else { Some(self.next_typed_value()?) };
        if let (Kind::Shuffle, Some(second)) = (kind, &other) {
            let picks = self.shuffle_picks()?;
            return self.emit.shuffle(&vector, second, &picks);
        }
        let index = self.next_typed_value()?;
        require(matches!(index.ty, Ty::Int(_)), opcode, "an integer index", &index)?;
        match other {
            Some(new) => {
                new.expect(vector.ty.lane())?;
                self.emit.insert_lane(&vector, &new, &index)
            }
            None => self.emit.extract_lane(&vector, &index),
        }
    }
}

#[inline]
pub(super) fn require(holds: bool, opcode: &str, wanted: &str, found: &Operand) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::new(format!("`{opcode}` needs {wanted}, not `{}`", found.ty)))
    }
}

fn require_float(opcode: &str, x: &Operand) -> Result<()> {
    require(matches!(x.ty.lane(), Ty::Float(_) | Ty::OtherFloat(_)), opcode, "floats", x)
}
