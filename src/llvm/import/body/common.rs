//! A shorter way to read the lines that most of unoptimized IR is made of: instructions on scalars, as LLVM
//! [spells](Spelled) them.
//!
//! Each reader gives `None` before it has emitted anything, and the line is then read by tokens. It must check
//! all types itself, as the verifier does not look at those of its instruction again.

use smallvec::SmallVec;

use super::super::emit::Operand;
use super::super::spelled::Spelled;
use super::super::types::Ty;
use super::Body;
use crate::Result;
use crate::ir::{Access, Block, Constant, Id, Inst, IntCond, Op, Symbol, Type, Value, check_align};

impl<'a> Body<'a> {
    /// Reads a run of common lines, and says whether it has come to one that is not.
    pub(super) fn common_lines(&mut self) -> Result<bool> {
        let mut text = Spelled::at(&self.cursor);
        loop {
            let (place, first_inst) = (self.cursor.place(), self.emit.func.inst_bound());
            self.emit.position = self.unit.position(&self.cursor);
            let Some(result) = self.common_line(&mut text) else {
                self.cursor.read_again();
                return Ok(true);
            };
            if let Some(id) = text.plain_attachments() {
                self.sources.push((place, id));
            }
            let is_last = self.emit.func.terminator(self.emit.block).is_some();
            if !is_last && first_inst < self.emit.func.inst_bound() {
                self.well_typed.insert(Inst::from_index(first_inst));
            }
            if is_last || !text.next_line() {
                let mut start = self.cursor;
                self.cursor = text.cursor(&start);
                self.attachments(place, result, first_inst, is_last).or_else(|error| {
                    start.read_again();
                    self.recover(start, error)
                })?;
                return Ok(false);
            }
            self.cursor.skip_to_next_line(text.rest());
        }
    }

    /// Gives the result, if there is one.
    #[inline(always)]
    fn common_line(&mut self, text: &mut Spelled<'a>) -> Option<Option<Value>> {
        if !text.eat("%") {
            return self.common_effect(text).map(|()| None);
        }
        let (start, name) = (text.rest(), text.local().filter(|it| self.locals.is_new(it))?);
        let spelling = &start[..start.len() - text.rest().len()];
        text.expect(" = ")?;
        let first_new = self.emit.func.value_bound();
        let value = self.common_definition(text)?;
        if self.keeps_names && value.index() >= first_new {
            self.emit.func.set_value_name(value, spelling);
        }
        self.locals.add_scalar(name, self.emit.func.ty(value), value);
        Some(Some(value))
    }

    #[inline(always)]
    fn common_effect(&mut self, text: &mut Spelled<'a>) -> Option<()> {
        match text.first()? {
            b's' if text.eat("store ") => self.common_store(text),
            b'b' if text.eat("br ") => self.common_branch(text),
            b'c' if text.eat("call void @llvm.lifetime.") => self.unwanted_marker(text),
            b'c' if text.eat("call ") && !self.unit.keeps_frames => {
                let call = self.read_common_call(text).filter(|it| it.result.is_none())?;
                self.emit_common_call(&call);
                Some(())
            }
            b'r' if text.eat("ret ") => self.common_return(text),
            _ => None,
        }
    }

    #[inline(always)]
    fn common_definition(&mut self, text: &mut Spelled<'a>) -> Option<Value> {
        match text.first()? {
            b'l' if text.eat("load ") => self.common_load(text),
            b'g' if text.eat("getelementptr ") => self.common_address(text),
            b'a' if text.eat("alloca ") => self.common_slot(text),
            b'i' if text.eat("icmp ") => self.common_comparison(text),
            b'c' if !self.unit.keeps_frames && text.eat("call ") => {
                let call = self.read_common_call(text).filter(|it| it.result.is_some())?;
                self.emit_common_call(&call)
            }
            _ => self.common_arithmetic(text),
        }
    }

    fn common_load(&mut self, text: &mut Spelled<'a>) -> Option<Value> {
        let ty = text.scalar_type()?;
        let address = self.common_pointer(text)?;
        text.alignment()?;
        text.end()?;
        Some(self.emit.build().value(Op::Load(Access::Plain), ty, &[address]))
    }

    fn common_store(&mut self, text: &mut Spelled<'a>) -> Option<()> {
        let (_, value) = self.common_typed_value(text)?;
        let address = self.common_pointer(text)?;
        text.alignment()?;
        text.end()?;
        self.emit.build().effect(Op::Store(Access::Plain), &[value, address]);
        Some(())
    }

    fn common_address(&mut self, text: &mut Spelled<'a>) -> Option<Value> {
        text.eat("inbounds ");
        text.eat("nuw ");
        let is_array = text.eat("[");
        if is_array {
            text.number().filter(|&count| count < 1 << 20 && text.eat(" x "))?;
        }
        let unit = self.unit;
        let ty = match text.eat("%") {
            true => unit.types.named(text.long_name()?)?,
            false => &Ty::scalar(text.scalar_type()?),
        };
        (!is_array || text.eat("]")).then_some(())?;
        let base = self.common_pointer(text)?;
        // The index after this one counts the array's elements.
        (!is_array || text.eat(", i64 0") && text.starts_with(", i")).then_some(())?;
        let mut indices = SmallVec::<[Operand; 2]>::new();
        while text.starts_with(", i") && text.eat(", ") {
            let (ty, index) = self.common_typed_value(text)?;
            indices.push(Operand::new(Ty::scalar(ty), index));
        }
        text.end()?;
        // The tokens lead to the same error, and then it is of no account what was emitted.
        self.emit.element_address(ty, base, &indices).ok()
    }

    fn common_branch(&mut self, text: &mut Spelled<'a>) -> Option<()> {
        if !text.eat("i1 ") {
            let target = self.common_target(text)?;
            return text.end().map(|()| _ = self.emit.build().jump(target));
        }
        let condition = self.common_value(text, Type::I1).filter(|_| text.eat(", "))?;
        let first = self.common_target(text).filter(|_| text.eat(", "))?;
        let second = self.common_target(text)?;
        text.end().map(|()| _ = self.emit.build().br(condition, first, second))
    }

    #[inline]
    fn common_target(&mut self, text: &mut Spelled<'a>) -> Option<Block> {
        text.expect("label ")?;
        let offset = self.cursor.offset_of(text.rest());
        text.expect("%")?;
        self.locals.block(text.local()?, offset, &mut self.emit.func).ok()
    }

    fn common_return(&mut self, text: &mut Spelled<'a>) -> Option<()> {
        let (ty, value) = match text.eat("void") {
            true => (Ty::Void, None),
            false => self.common_typed_value(text).map(|(ty, it)| (Ty::scalar(ty), Some(it)))?,
        };
        text.end().filter(|()| ty == self.result.0)?;
        self.emit.build().ret(value.as_slice());
        Some(())
    }

    fn unwanted_marker(&mut self, text: &mut Spelled<'a>) -> Option<()> {
        (self.lifetimes.are_wanted == Some(false)).then_some(())?;
        (text.eat("start.p0(ptr %") || text.eat("end.p0(ptr %")).then_some(())?;
        text.word()?;
        text.expect(")")?;
        self.common_facts(text)?;
        text.end()
    }

    fn common_slot(&mut self, text: &mut Spelled<'a>) -> Option<Value> {
        let ty = text.scalar_type()?;
        let align = text.alignment()?.max(ty.bytes());
        text.end().and(check_align(align).ok())?;
        let size = self.emit.func.int(Type::I64, ty.bytes().into());
        Some(self.emit.build().value(Op::Alloca(align, Some(ty)), Type::Ptr, &[size]))
    }

    fn common_comparison(&mut self, text: &mut Spelled<'a>) -> Option<Value> {
        let cond = IntCond::from_name(text.word()?)?;
        text.expect(" ")?;
        let (ty, x) = self.common_typed_value(text).filter(|(ty, _)| !ty.is_float())?;
        text.expect(", ")?;
        let y = self.common_value(text, ty)?;
        text.end().map(|()| self.emit.build().icmp(cond, x, y))
    }

    fn common_arithmetic(&mut self, text: &mut Spelled<'a>) -> Option<Value> {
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
        let (ty, x) = self.common_typed_value(text).filter(|(ty, _)| ty.is_int())?;
        if op.is_cast() {
            text.expect(" to ")?;
            let to = text.scalar_type()?;
            let is_valid =
                to.is_int() && to != ty && (to.bits() < ty.bits()) == matches!(op, Op::Trunc);
            return text.end().filter(|()| is_valid).map(|()| self.emit.build().cast(op, x, to));
        }
        text.expect(", ")?;
        let y = self.common_value(text, ty)?;
        text.end().map(|()| self.emit.build().value(op, ty, &[x, y]))
    }

    #[inline(always)]
    fn common_pointer(&mut self, text: &mut Spelled<'a>) -> Option<Value> {
        if text.eat(", ptr %") {
            return self.locals.scalar(&text.local()?, Type::Ptr);
        }
        text.expect(", ptr ")?;
        self.common_value(text, Type::Ptr)
    }

    /// What follows an `@`, if its address is simply that of a symbol.
    pub(super) fn common_symbol(&self, text: &mut Spelled<'a>) -> Option<Symbol> {
        let &(symbol, 0) = self.unit.addresses.get(text.long_name()?)? else { return None };
        let is_special = self.emit.symbols[symbol].is_thread_local()
            || self.unit.relative_tables.contains(symbol);
        (!is_special).then_some(symbol)
    }

    #[inline(always)]
    fn common_typed_value(&mut self, text: &mut Spelled<'a>) -> Option<(Type, Value)> {
        let ty = text.scalar_type()?;
        text.expect(" ")?;
        Some((ty, self.common_value(text, ty)?))
    }

    #[inline]
    pub(super) fn common_value(&mut self, text: &mut Spelled<'a>, ty: Type) -> Option<Value> {
        if text.eat("%") {
            return self.locals.scalar(&text.local()?, ty);
        }
        let number = match ty {
            Type::Ptr if text.eat("@") => {
                return self.common_symbol(text).map(|it| self.emit.func.address(it));
            }
            Type::I1 if text.eat("true") => 1,
            Type::I1 if text.eat("false") => 0,
            Type::Ptr => (text.word()? == "null").then_some(0)?,
            _ if ty.is_float() => return None,
            _ if text.eat("-") => -text.number()?.cast_signed(),
            _ => text.number()?.cast_signed(),
        };
        Some(self.emit.func.constant(Constant::int(ty, number)))
    }
}
