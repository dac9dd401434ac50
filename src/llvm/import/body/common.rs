//! A shorter way to read the instructions that most of unoptimized IR is made of: those on scalars, as LLVM
//! [spells](Spelled) them.
//!
//! Each reader gives `None` before it has emitted anything, and the instruction is then read by tokens.

use smallvec::SmallVec;

use super::super::cursor::Cursor;
use super::super::emit::Operand;
use super::super::spelled::Spelled;
use super::super::types::Ty;
use super::Body;
use crate::Result;
use crate::ir::{Access, Constant, IntCond, Op, Type, Value};

type Outcome = Option<Result<Operand>>;

impl<'a> Body<'a> {
    #[inline]
    pub(super) fn common_instruction(&mut self, mut text: Spelled<'a>) -> Outcome {
        match text.first()? {
            b'l' if text.eat("load ") => self.common_load(text),
            b's' if text.eat("store ") => self.common_store(text),
            b'g' if text.eat("getelementptr ") => self.common_address(text),
            b'b' if text.eat("br ") => self.common_branch(text),
            b'c' if text.eat("call void @llvm.lifetime.") => self.unwanted_marker(text),
            b'a' if text.eat("alloca ") => self.common_slot(text),
            b'i' if text.eat("icmp ") => self.common_comparison(text),
            _ => self.common_arithmetic(text),
        }
    }

    fn common_load(&mut self, mut text: Spelled<'a>) -> Outcome {
        let ty = text.scalar_type()?;
        let address = self.common_pointer(&mut text)?;
        text.alignment()?;
        self.cursor = text.end(&self.cursor)?;
        let value = self.emit.build().value(Op::Load(Access::Plain), ty, &[address]);
        Some(Ok(Operand::new(Ty::scalar(ty), value)))
    }

    fn common_store(&mut self, mut text: Spelled<'a>) -> Outcome {
        let (_, value) = self.common_typed_value(&mut text)?;
        let address = self.common_pointer(&mut text)?;
        text.alignment()?;
        self.cursor = text.end(&self.cursor)?;
        self.emit.build().effect(Op::Store(Access::Plain), &[value, address]);
        Some(Ok(Operand::void()))
    }

    fn common_address(&mut self, mut text: Spelled<'a>) -> Outcome {
        text.eat("inbounds ");
        text.eat("nuw ");
        let unit = self.unit;
        let ty = match text.eat("%") {
            true => unit.types.named(text.type_name()?)?,
            false => &Ty::scalar(text.scalar_type()?),
        };
        let base = self.common_pointer(&mut text)?;
        let mut indices = SmallVec::<[Operand; 2]>::new();
        let mut ahead = text;
        while ahead.eat(", ") && ahead.first() == Some(b'i') {
            let (ty, index) = self.common_typed_value(&mut ahead)?;
            indices.push(Operand::new(Ty::scalar(ty), index));
            text = ahead;
        }
        self.cursor = text.end(&self.cursor)?;
        Some(self.emit.element_address(ty, base, &indices).map(|it| Operand::new(Ty::Ptr, it)))
    }

    fn common_branch(&mut self, mut text: Spelled<'a>) -> Outcome {
        let condition = match text.eat("i1 ") {
            true => Some(self.common_value(&mut text, Type::I1).filter(|_| text.eat(", "))?),
            false => None,
        };
        let first = self.common_target(&mut text)?;
        let second = match condition {
            Some(_) => text.expect(", ").and_then(|()| self.common_target(&mut text))?,
            None => first,
        };
        self.cursor = text.end(&self.cursor)?;
        let branch = self.block_at(&first).and_then(|first| match condition {
            Some(condition) => {
                self.block_at(&second).map(|it| self.emit.build().br(condition, first, it))
            }
            None => Ok(self.emit.build().jump(first)),
        });
        Some(branch.map(|_| Operand::void()))
    }

    fn common_target(&self, text: &mut Spelled<'a>) -> Option<Cursor<'a>> {
        text.expect("label ")?;
        let at = *text;
        text.expect("%")?;
        text.word().map(|_| at.cursor(&self.cursor))
    }

    fn unwanted_marker(&mut self, mut text: Spelled<'a>) -> Outcome {
        (self.lifetimes.are_wanted == Some(false)).then_some(())?;
        (text.eat("start.p0(ptr %") || text.eat("end.p0(ptr %")).then_some(())?;
        text.word()?;
        text.expect(")")?;
        if text.eat(" #") {
            self.unit.groups.get(&text.number()?.try_into().ok()?)?.as_ref().ok()?;
        }
        self.cursor = text.end(&self.cursor)?;
        Some(Ok(Operand::void()))
    }

    fn common_slot(&mut self, mut text: Spelled<'a>) -> Outcome {
        let ty = text.scalar_type()?;
        let align = text.alignment()?.max(ty.bytes());
        self.cursor = text.end(&self.cursor)?;
        let size = self.emit.func.int(Type::I64, ty.bytes().into());
        let slot = self.emit.build().value(Op::Alloca(align, Some(ty)), Type::Ptr, &[size]);
        Some(Ok(Operand::new(Ty::Ptr, slot)))
    }

    fn common_comparison(&mut self, mut text: Spelled<'a>) -> Outcome {
        let cond = IntCond::from_name(text.word()?)?;
        text.expect(" ")?;
        let (ty, x) = self.common_typed_value(&mut text).filter(|(ty, _)| !ty.is_float())?;
        text.expect(", ")?;
        let y = self.common_value(&mut text, ty)?;
        self.cursor = text.end(&self.cursor)?;
        Some(Ok(Operand::bool(self.emit.build().icmp(cond, x, y))))
    }

    fn common_arithmetic(&mut self, mut text: Spelled<'a>) -> Outcome {
        let op = text.one_of([
            ("add ", Op::Add),
            ("sub ", Op::Sub),
            ("mul ", Op::Mul),
            ("and ", Op::And),
            ("or ", Op::Or),
            ("xor ", Op::Xor),
            ("shl ", Op::Shl),
            ("lshr ", Op::Lshr),
            ("ashr ", Op::Ashr),
            ("zext ", Op::Zext),
            ("sext ", Op::Sext),
            ("trunc ", Op::Trunc),
        ])?;
        text.eat("nuw ");
        text.eat("nsw ");
        let (ty, x) = self.common_typed_value(&mut text).filter(|(ty, _)| ty.is_int())?;
        if op.is_cast() {
            text.expect(" to ")?;
            let to = text.scalar_type()?;
            let is_valid =
                to.is_int() && to != ty && (to.bits() < ty.bits()) == matches!(op, Op::Trunc);
            self.cursor = text.end(&self.cursor).filter(|_| is_valid)?;
            return Some(Ok(Operand::new(Ty::scalar(to), self.emit.build().cast(op, x, to))));
        }
        text.expect(", ")?;
        let y = self.common_value(&mut text, ty)?;
        self.cursor = text.end(&self.cursor)?;
        Some(Ok(Operand::new(Ty::scalar(ty), self.emit.build().value(op, ty, &[x, y]))))
    }

    #[inline(always)]
    fn common_pointer(&mut self, text: &mut Spelled<'a>) -> Option<Value> {
        text.expect(", ptr %")?;
        self.locals.scalar(&text.local()?, Type::Ptr)
    }

    #[inline(always)]
    fn common_typed_value(&mut self, text: &mut Spelled<'a>) -> Option<(Type, Value)> {
        let ty = text.scalar_type()?;
        text.expect(" ")?;
        Some((ty, self.common_value(text, ty)?))
    }

    #[inline]
    fn common_value(&mut self, text: &mut Spelled<'a>, ty: Type) -> Option<Value> {
        if text.eat("%") {
            return self.locals.scalar(&text.local()?, ty);
        }
        let number = match ty {
            Type::Ptr => (text.word()? == "null").then_some(0)?,
            _ if ty.is_float() => return None,
            _ if text.eat("-") => -text.number()?.cast_signed(),
            _ => text.number()?.cast_signed(),
        };
        Some(self.emit.func.constant(Constant::int(ty, number)))
    }
}
