//! Parses one instruction, as its opcode's shape directs.

use smallvec::{SmallVec, smallvec};

use super::body::BodyParser;
use super::extension::read_hints;
use super::items::find_symbol;
use crate::ir::{
    Access, Attrs, Class, Clause, FloatCond, Handlers, IntCond, Layout, Narrowing, Op, Param,
    Passing, Position, Reduction, Rmw, Shape, Signature, Type, Value, Widening, X87,
};
use crate::{Error, Result};

/// The types of an instruction's results.
type Results = SmallVec<[Type; 2]>;

/// The alignment of an `alloca` of bytes that states none: enough for any type.
const BYTES_ALIGN: u32 = 16;

impl<'t> BodyParser<'t, '_> {
    pub fn instruction(&mut self, position: Option<Position>) -> Result<()> {
        let names = self.result_names()?;
        let word = self.tokens.peek();
        let blank = Op::from_name(word).ok_or_else(|| self.unknown_opcode(word))?;
        self.tokens.take();
        self.operands.clear();
        self.targets.clear();
        let (op, types) = self.arguments(blank)?;

        let results: SmallVec<[Value; 2]> = if names.is_empty() && op.is_call() {
            types.iter().map(|&ty| self.func.add_register(ty)).collect()
        } else if names.len() == types.len() {
            let named = names.iter().zip(types);
            named.map(|(name, ty)| self.register(name, ty, true)).collect::<Result<_>>()?
        } else {
            let fault = match types.len() {
                0 => format!("this `{word}` has no result to assign"),
                1 => format!("`{word}` has one result: write `%name = {word} …`"),
                count => format!("this `{word}` has {count} results"),
            };
            return Err(self.source.error(names.first().unwrap_or(&word), fault));
        };
        let mut build = self.func.append(self.block);
        let inst = build.with_position(position).inst(op, &self.operands, &self.targets, &results);
        if self.tokens.enter_hints() {
            self.func.set_extensions(inst, read_hints(&self.source, &mut self.tokens)?);
        }
        Ok(())
    }

    fn result_names(&mut self) -> Result<SmallVec<[&'t str; 2]>> {
        let mut names = SmallVec::new();
        while self.tokens.peek().starts_with('%') {
            names.push(self.tokens.take());
            if !self.tokens.eat(",") {
                return self.tokens.expect("=").map(|()| names);
            }
        }
        if names.is_empty() { Ok(names) } else { Err(self.tokens.expected("a register")) }
    }

    fn unknown_opcode(&self, word: &str) -> Error {
        let error = self.tokens.expected("an instruction").with_suggestion(word, Op::NAMES);
        match self.tokens.peek_second() {
            "" => error.with_help("a label ends with `:`"),
            _ => error,
        }
    }

    /// Reads all after the opcode, and fills in the blanks of `op`.
    fn arguments(&mut self, op: Op) -> Result<(Op, Results)> {
        let parsed = match (op.shape(), op.shape().layout()) {
            (Shape::Extract | Shape::Insert, Some(layout)) => self.with_lane(op, layout)?,
            (Shape::Widen | Shape::Narrow, Some(layout)) => {
                (self.modifier(op)?, self.resizing(layout)?)
            }
            (_, Some(layout)) => (self.modifier(op)?, self.plain(layout)?),
            (Shape::Cast, _) => (op, smallvec![self.cast()?]),
            (Shape::Vector | Shape::Shuffle, _) => (op, smallvec![self.lane_list(op)?]),
            (Shape::Phi, _) => (op, smallvec![self.phi()?]),
            (Shape::Alloca, _) => (self.alloca()?, smallvec![Type::Ptr]),
            (Shape::Call, _) => self.call(op)?,
            (Shape::TailCall, _) => (self.call(op)?.0, smallvec![]),
            (Shape::LoadAt | Shape::StoreAt, _) => self.addressed(op)?,
            (Shape::Switch, _) => (op, self.switch().map(|()| smallvec![])?),
            (Shape::Trap, _) => (Op::Trap(self.source.number(self.tokens.take())?), smallvec![]),
            _ => (op, self.ret().map(|()| smallvec![])?),
        };
        if self.tokens.at_end() {
            Ok(parsed)
        } else {
            Err(self.tokens.expected("the end of the line"))
        }
    }

    /// Reads the word between an opcode and its type.
    fn modifier(&mut self, op: Op) -> Result<Op> {
        let mut access = || match Access::from_name(self.tokens.peek()) {
            Some(access) => (self.tokens.take(), access).1,
            None => Access::Plain,
        };
        Ok(match op {
            Op::Load(_) => Op::Load(access()),
            Op::Store(_) => Op::Store(access()),
            Op::Icmp(_) => Op::Icmp(self.one_of(IntCond::ALL, IntCond::from_name)?),
            Op::BrIcmp(_) => Op::BrIcmp(self.one_of(IntCond::ALL, IntCond::from_name)?),
            Op::BrStep(_) => Op::BrStep(self.one_of(IntCond::ALL, IntCond::from_name)?),
            Op::Fcmp(_) => Op::Fcmp(self.one_of(FloatCond::ALL, FloatCond::from_name)?),
            Op::BrFcmp(_) => Op::BrFcmp(self.one_of(FloatCond::ALL, FloatCond::from_name)?),
            Op::X87(_) => Op::X87(self.one_of(X87::ALL, X87::from_name)?),
            Op::AtomicRmw(_) => Op::AtomicRmw(self.one_of(Rmw::ALL, Rmw::from_name)?),
            Op::Reduce(_) => Op::Reduce(self.one_of(Reduction::ALL, Reduction::from_name)?),
            Op::Widen(_) => Op::Widen(self.one_of(Widening::ALL, Widening::from_name)?),
            Op::Narrow(_) => Op::Narrow(self.one_of(Narrowing::ALL, Narrowing::from_name)?),
            _ => op,
        })
    }

    fn one_of<T: ToString>(&mut self, all: &[T], parse: fn(&str) -> Option<T>) -> Result<T> {
        let word = parse(self.tokens.peek()).ok_or_else(|| {
            let names: Vec<_> = all.iter().map(T::to_string).collect();
            self.tokens.expected(&format!("one of {}", names.join(", ")))
        })?;
        self.tokens.take();
        Ok(word)
    }

    fn ty(&mut self) -> Result<Type> {
        self.source.ty(self.tokens.take())
    }

    fn plain(&mut self, layout: Layout) -> Result<Results> {
        let written = if layout.class == Class::Untyped { Type::Ptr } else { self.ty()? };
        for index in 0..layout.operands.len() + layout.targets {
            if index > 0 {
                self.tokens.expect(",")?;
            }
            match layout.operands.get(index) {
                Some(slot) => self.operand(slot.ty(written))?,
                None => self.target()?,
            }
        }
        Ok(layout.result.iter().map(|slot| slot.ty(written)).collect())
    }

    /// `i64 %x`
    fn typed_operand(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand(ty).map(|()| ty)
    }

    /// `i32 %x to i64`
    fn cast(&mut self) -> Result<Type> {
        self.typed_operand()?;
        self.tokens.expect("to")?;
        self.ty()
    }

    /// `i32x4 %v, 3` or `i32x4 %v, %x, 3`
    fn with_lane(&mut self, op: Op, layout: Layout) -> Result<(Op, Results)> {
        let results = self.plain(layout)?;
        self.tokens.expect(",")?;
        let lane = self.source.number(self.tokens.take())?;
        Ok((
            if op.shape() == Shape::Extract { Op::Extract(lane) } else { Op::Insert(lane) },
            results,
        ))
    }

    /// `i16x8 %v to i32x4` or `i32x4 %x, %y to i16x8`
    fn resizing(&mut self, layout: Layout) -> Result<Results> {
        self.plain(layout)?;
        self.tokens.expect("to")?;
        Ok(smallvec![self.ty()?])
    }

    /// `i64x2 %a, %b`, or for a shuffle `i64x2 %x, %y, 0, 2`
    fn lane_list(&mut self, op: Op) -> Result<Type> {
        let ty = self.ty()?;
        while self.operands.is_empty() || self.tokens.eat(",") {
            self.operand(match op {
                Op::Vector => ty.lane(),
                _ if self.operands.len() < 2 => ty,
                _ => Type::I8,
            })?;
        }
        Ok(ty)
    }

    /// `i64 [0, entry], [%next, body]`
    fn phi(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        while !self.tokens.at_end() && (self.operands.is_empty() || self.tokens.eat(",")) {
            self.value_and_block(ty)?;
            // LLVM lists a predecessor once for each edge, and people do from habit.
            if let ([.., a, b], [.., from_a, from_b]) = (&*self.operands, &*self.targets)
                && (a, from_a) == (b, from_b)
            {
                self.operands.pop();
                self.targets.pop();
            }
        }
        Ok(ty)
    }

    /// `i32 %x, otherwise, [1, one], [2, two]`
    fn switch(&mut self) -> Result<()> {
        let ty = self.typed_operand()?;
        self.tokens.expect(",")?;
        self.target()?;
        while self.tokens.eat(",") {
            self.value_and_block(ty)?;
        }
        Ok(())
    }

    fn value_and_block(&mut self, ty: Type) -> Result<()> {
        self.tokens.expect("[")?;
        self.operand(ty)?;
        self.tokens.expect(",")?;
        self.target()?;
        self.tokens.expect("]")
    }

    fn ret(&mut self) -> Result<()> {
        let mut more = !self.tokens.eat("void") && !self.tokens.at_end();
        while more {
            self.typed_operand()?;
            more = self.tokens.eat(",");
        }
        Ok(())
    }

    /// `i64`, `40, align 8` or `%size, align 16`
    fn alloca(&mut self) -> Result<Op> {
        let ty = match self.tokens.peek().starts_with(char::is_alphabetic) {
            true => Some(self.ty()?),
            false => None,
        };
        match ty {
            Some(ty) => self.operands.push(self.func.int(Type::I64, ty.bytes().into())),
            None => self.operand(Type::I64)?,
        }
        let mut align = ty.map_or(BYTES_ALIGN, Type::bytes);
        if self.tokens.eat(",") {
            self.tokens.expect("align")?;
            align = self.source.number(self.tokens.take())?;
        }
        Ok(Op::Alloca(align, ty))
    }

    /// `i32 [%base + %index * 4 + 8]`, with the value and a comma before the bracket for a store
    fn addressed(&mut self, op: Op) -> Result<(Op, Results)> {
        let (ty, stores) = (self.ty()?, op.shape() == Shape::StoreAt);
        if stores {
            self.operand(ty)?;
            self.tokens.expect(",")?;
        }
        self.tokens.expect("[")?;
        self.operand(Type::Ptr)?;
        let (mut scale, mut offset) = (1, 0);
        let mut plus = self.tokens.eat("+");
        if plus && (self.tokens.peek().starts_with('%') || self.tokens.peek_second() == "*") {
            self.operand(Type::I64)?;
            if self.tokens.eat("*") {
                scale = self.source.number(self.tokens.take())?;
            }
            plus = self.tokens.eat("+");
        }
        if !plus && self.tokens.eat("-") {
            let word = self.tokens.take();
            let size: u32 = self.source.number(word)?;
            let too_far = || self.source.error(word, "the offset does not fit 32 bits");
            offset = 0i32.checked_sub_unsigned(size).ok_or_else(too_far)?;
        } else if plus || self.tokens.peek().starts_with('-') {
            offset = self.source.number(self.tokens.take())?;
        }
        self.tokens.expect("]")?;
        Ok(match stores {
            true => (Op::StoreAt(scale, offset), smallvec![]),
            false => (Op::LoadAt(scale, offset), smallvec![ty]),
        })
    }

    /// `[indirect] i32 @callee(ptr %x, ..., i64 %y) attributes`, and then an `invoke`'s handlers
    fn call(&mut self, blank: Op) -> Result<(Op, Results)> {
        let indirect = self.tokens.eat("indirect");
        let mut signature = self.call_results()?;
        let token = self.tokens.peek();
        let callee = match token.starts_with('@') && !indirect {
            true => Some(find_symbol(&self.source, self.symbols, token)?),
            false => None,
        };
        let is_operand = callee.is_none() || blank.may_name_callee();
        match is_operand {
            true => self.operand(Type::Ptr)?,
            false => _ = self.tokens.take(),
        }
        signature = self.call_arguments(signature)?;
        let declared = callee.map(|callee| &self.symbols[callee]);
        let mut attrs = declared.map_or(Attrs::NONE, |declared| declared.attrs());
        let catches = matches!(blank, Op::Invoke(..));
        while !(self.tokens.at_end() || catches && self.tokens.peek() == "personality") {
            attrs = attrs | self.source.attribute(self.tokens.take())?;
        }
        if catches {
            let operands = self.handlers()?.to_operands(&mut self.func);
            self.operands.extend(operands);
        }
        let results = signature.results().iter().map(|result| result.ty);
        let results = results.chain(blank.extra_results().iter().copied()).collect();
        if let Some(declared) = declared.and_then(|declared| declared.signature()) {
            if !agrees(&signature, declared) {
                let fault = format!("`{token}` is declared as `{declared}`, not `{signature}`");
                return Err(self.source.error(token, fault));
            }
            if is_operand {
                let extra = signature.params()[declared.params().len()..].iter().copied();
                signature = extra.fold(declared.clone(), Signature::with_param);
            }
        }
        Ok(match callee.filter(|_| !is_operand) {
            Some(callee) => (Op::Call(callee, attrs), results),
            None => (blank.with_signature(self.func.add_signature(&signature), attrs), results),
        })
    }

    /// `personality @p, catch @type, filter(@one, @other), cleanup`
    fn handlers(&mut self) -> Result<Handlers> {
        self.tokens.expect("personality")?;
        let mut handlers = Handlers::new(self.address()?);
        while self.tokens.eat(",") {
            if self.tokens.eat("catch") {
                handlers.clauses.push(Clause::Catch(self.address()?));
            } else if self.tokens.eat("filter") {
                handlers.clauses.push(Clause::Filter(self.addresses()?));
            } else if self.tokens.eat("cleanup") {
                handlers.cleanup = true;
            } else {
                return Err(self.tokens.expected("`catch`, `filter` or `cleanup`"));
            }
        }
        Ok(handlers)
    }

    /// `(@one, @other)`
    fn addresses(&mut self) -> Result<Vec<Value>> {
        let mut list = Vec::new();
        self.tokens.expect("(")?;
        while !self.tokens.eat(")") {
            if !list.is_empty() {
                self.tokens.expect(",")?;
            }
            list.push(self.address()?);
        }
        Ok(list)
    }

    fn address(&mut self) -> Result<Value> {
        self.operand(Type::Ptr).map(|()| self.operands.pop().expect("it was just read"))
    }

    /// Nothing, `void`, `i32` or `(i64, f64)`
    fn call_results(&mut self) -> Result<Signature> {
        let mut signature = Signature::default();
        if self.tokens.eat("void")
            || self.tokens.peek_second() == "(" && self.tokens.peek().starts_with(['%', '@'])
        {
            return Ok(signature);
        }
        let listed = self.tokens.eat("(");
        loop {
            signature = signature.with_result(self.param()?);
            if !listed {
                return Ok(signature);
            } else if !self.tokens.eat(",") {
                return self.tokens.expect(")").map(|()| signature);
            }
        }
    }

    fn call_arguments(&mut self, mut signature: Signature) -> Result<Signature> {
        self.tokens.expect("(")?;
        let mut more = self.tokens.peek() != ")";
        while more {
            signature = if signature.variadic_from().is_none() && self.tokens.eat("...") {
                signature.variadic()
            } else {
                let param = self.param()?;
                self.operand(param.ty)?;
                signature.with_param(param)
            };
            more = self.tokens.eat(",");
        }
        self.tokens.expect(")").map(|()| signature)
    }

    /// A type, and how it is passed.
    fn param(&mut self) -> Result<Param> {
        let ty = self.ty()?;
        let passing = if self.tokens.eat("signext") {
            Passing::SignExt
        } else if self.tokens.eat("zeroext") {
            Passing::ZeroExt
        } else if self.tokens.eat("sret") {
            Passing::Sret
        } else if self.tokens.eat("x87") {
            Passing::X87
        } else if self.tokens.eat("byval") {
            let mut number_after = |mark| {
                self.tokens.expect(mark)?;
                self.source.number(self.tokens.take())
            };
            let passing = Passing::ByVal { size: number_after("(")?, align: number_after(",")? };
            self.tokens.expect(")").map(|()| passing)?
        } else {
            Passing::Direct
        };
        Ok(Param::new(ty, passing))
    }
}

/// A direct call takes `...` and the ways of passing from the declaration, and may only repeat them.
fn agrees(call: &Signature, declared: &Signature) -> bool {
    let same = |(said, known): (&Param, &Param)| *said == known.ty.into() || said == known;
    let (fixed, extra) = call.params().split_at(declared.params().len().min(call.params().len()));
    fixed.len() == declared.params().len()
        && call.results().len() == declared.results().len()
        && fixed
            .iter()
            .zip(declared.params())
            .chain(call.results().iter().zip(declared.results()))
            .all(same)
        && (extra.is_empty() || declared.variadic_from().is_some())
        && extra.iter().all(|param| param.passing == Passing::Direct)
        && call.variadic_from().is_none_or(|at| Some(at) == declared.variadic_from())
}
