//! Checks each instruction alone: the number and types of its operands, results and targets.

use super::{Verifier, check_align, check_signature, declaration, facts, require};
use crate::ir::{Access, Attrs, IdSet, Inst, Layout, Narrowing, Op, Param, Passing, Type, Value};
use crate::{Error, Result};

impl Verifier<'_> {
    #[inline]
    pub(super) fn check_types(&self, inst: Inst) -> Result<()> {
        let func = self.func;
        let (op, operands) = func.view(inst);
        let mut named = operands.iter().filter_map(|&operand| func.as_symbol(operand));
        match op {
            Op::ThreadAddress => facts::check_thread_local(self.symbols, named.next())?,
            _ if self.has_odd_symbol => {
                named.try_for_each(|symbol| facts::check_named(self.symbols, symbol))?
            }
            _ => {}
        }
        if let Some(&result) = func.results(inst).iter().find(|&&result| !func.is_register(result))
        {
            return Err(Error::new(format!("{} cannot be assigned", self.describe(result))));
        }
        match op.shape().layout() {
            Some(layout) => self.check_layout(inst, layout),
            None => self.check_special(inst),
        }
    }

    #[inline]
    fn check_layout(&self, inst: Inst, layout: Layout) -> Result<()> {
        let (op, operands) = self.func.view(inst);
        let results = self.func.results(inst);
        self.expect_counts(
            inst,
            layout.operands.len(),
            layout.result.iter().len(),
            layout.targets,
        )?;
        let written = layout.written(operands, results).map_or(Type::Ptr, |it| self.func.ty(it));
        require(layout.class.admits(written), || {
            format!("`{}` needs {}, not `{written}`", op.name(), layout.class.describe(written))
        })?;
        require(written != Type::I1 || !matches!(op, Op::AtomicRmw(_) | Op::Cmpxchg), || {
            format!("`{}` needs whole bytes, not `i1`", op.name())
        })?;
        if written.is_vector() {
            check_vector_mode(op, written)?;
        }
        self.expect_all(operands, layout.operands.iter().map(|s| s.ty(written)))?;
        self.expect_all(results, layout.result.map(|slot| slot.ty(written)))
    }

    fn check_special(&self, inst: Inst) -> Result<()> {
        let func = self.func;
        let (op, operands) = func.view(inst);
        let count = operands.len();
        match op {
            Op::Phi => {
                self.expect_counts(inst, count, 1, count)?;
                self.expect_all(operands, std::iter::repeat(func.ty(func.result(inst))))
            }
            Op::Alloca(align, ty) => {
                self.expect_counts(inst, 1, 1, 0)?;
                self.expect_all(&[operands[0], func.result(inst)], [Type::I64, Type::Ptr])?;
                check_align(align)?;
                let fits = |ty: Type| func.as_int(operands[0]) == Some(ty.bytes().into());
                require(ty.is_none_or(fits), || "the size of the slot is not its type's".into())
            }
            Op::Call(..) | Op::CallIndirect(..) => self.check_call(inst),
            Op::Invoke(..) => self.check_call(inst).and_then(|()| self.check_handlers(inst)),
            Op::TailCall(..) => self.check_call(inst).and_then(|()| self.check_tail_call(inst)),
            Op::Switch => self.check_switch(inst),
            Op::Ret => {
                let results = func.signature().results();
                require(count == results.len(), || {
                    format!("the function returns {}, not {count}", plural(results.len(), "value"))
                })?;
                self.expect_counts(inst, count, 0, 0)?;
                self.expect_all(operands, types(results))
            }
            Op::Trap(_) => self.expect_counts(inst, 0, 0, 0),
            Op::LoadAt(scale, _) => {
                self.expect_counts(inst, count.clamp(1, 2), 1, 0)?;
                check_fused_access(op, func.ty(func.result(inst)))?;
                self.check_address(operands, scale)
            }
            Op::StoreAt(scale, _) => {
                self.expect_counts(inst, count.clamp(2, 3), 0, 0)?;
                check_fused_access(op, func.ty(operands[0]))?;
                self.check_address(&operands[1..], scale)
            }
            Op::Vector | Op::Shuffle => self.check_lane_list(inst),
            _ => {
                self.expect_counts(inst, 1, 1, 0)?;
                let (from, to) = (func.ty(operands[0]), func.ty(func.result(inst)));
                require(can_cast(op, from, to), || {
                    format!("`{}` cannot convert `{from}` to `{to}`", op.name())
                })
            }
        }
    }

    fn check_call(&self, inst: Inst) -> Result<()> {
        let func = self.func;
        let args = func.call_args(inst);
        let (signature, takes_more) = match func.view(inst) {
            (Op::Call(callee, attrs), _) => {
                let declared = declaration(self.symbols, callee)?;
                let name = declared.name();
                let twice = |attrs: Attrs| attrs.contains(Attrs::RETURNS_TWICE);
                require(twice(attrs) || !twice(declared.attrs()), || {
                    format!("the call lacks the `returns_twice` of `@{name}`")
                })?;
                let signature = declared.signature();
                let signature =
                    signature.ok_or_else(|| Error::new(format!("`@{name}` is not a function")))?;
                (signature, signature.variadic_from().is_some())
            }
            (Op::CallIndirect(id, _) | Op::Invoke(id, _) | Op::TailCall(id, _), &[callee, ..])
                if func.has_signature(id) =>
            {
                self.expect_all(&[callee], [Type::Ptr])?;
                check_signature(func.signature_of(id))?;
                (func.signature_of(id), false)
            }
            _ => return Err(Error::new("an indirect call needs a callee and a signature")),
        };
        let copies =
            || signature.params().iter().any(|it| matches!(it.passing, Passing::ByVal { .. }));
        require(!func.op(inst).attrs().contains(Attrs::READNONE) || !copies(), || {
            "a call reads its `byval` arguments, so it can be `readonly` but not `readnone`".into()
        })?;
        let wanted = signature.params().len();
        let check = || {
            require(args.len() == wanted || takes_more && args.len() > wanted, || {
                format!("the callee takes {}, not {}", plural(wanted, "argument"), args.len())
            })?;
            let caught = func.op(inst).extra_results();
            let results = signature.results().len() + caught.len();
            let results = if func.op(inst).is_tail_call() { 0 } else { results };
            self.expect_counts(inst, func.operands(inst).len(), results, 0)?;
            self.expect_all(args, types(signature.params()))?;
            self.expect_all(
                func.results(inst),
                types(signature.results()).chain(caught.iter().copied()),
            )
        };
        check().map_err(|error| error.with_help(format!("its signature is `{signature}`")))
    }

    fn check_tail_call(&self, inst: Inst) -> Result<()> {
        let func = self.func;
        let callee = func.callee(inst, self.symbols);
        let declared = callee.map_or(Attrs::NONE, |callee| self.symbols[callee].attrs());
        require(!(func.op(inst).attrs() | declared).contains(Attrs::RETURNS_TWICE), || {
            "a function that returns twice needs `call`, not `tail_call`".into()
        })?;
        func.signature().check_tail_call(&func.call_signature(inst, self.symbols))
    }

    fn check_handlers(&self, inst: Inst) -> Result<()> {
        require(self.func.handlers(inst).is_some(), || {
            "`invoke` needs a personality and clauses, whose operands are symbols or constants"
                .into()
        })?;
        let callee = self.func.callee(inst, self.symbols);
        let declared = callee.map_or(Attrs::NONE, |callee| self.symbols[callee].attrs());
        require(!(self.func.op(inst).attrs() | declared).contains(Attrs::RETURNS_TWICE), || {
            "a function that returns twice needs `call`, not `invoke`".into()
        })
    }

    pub(super) fn check_personalities(&self) -> Result<()> {
        let func = self.func;
        let first = func.personality();
        match func.invokes().find(|&it| func.handler_operands(it).first() != first.as_ref()) {
            Some(other) => {
                Err(self.locate(Error::new("a function can have only one personality"), other))
            }
            None => Ok(()),
        }
    }

    fn check_switch(&self, inst: Inst) -> Result<()> {
        let operands = self.func.operands(inst);
        self.expect_counts(inst, operands.len().max(1), 0, operands.len())?;
        let ty = self.func.ty(operands[0]);
        require(ty.is_int(), || format!("`switch` needs an integer type, not `{ty}`"))?;
        self.expect_all(operands, std::iter::repeat(ty))?;
        let mut seen = IdSet::new();
        operands[1..].iter().try_for_each(|&case| {
            require(self.func.as_int(case).is_some(), || {
                format!("the case {} is not a constant", self.describe(case))
            })?;
            require(seen.insert(case), || format!("the case {} appears twice", self.describe(case)))
        })
    }

    /// Checks a `vector` or a `shuffle`, which have an operand for each lane.
    fn check_lane_list(&self, inst: Inst) -> Result<()> {
        let (op, operands) = self.func.view(inst);
        self.expect_counts(inst, operands.len(), 1, 0)?;
        let ty = self.func.ty(self.func.result(inst));
        require(ty.is_vector(), || format!("`{}` needs a vector, not `{ty}`", op.name()))?;
        if op == Op::Vector {
            self.expect_counts(inst, ty.lanes() as usize, 1, 0)?;
            return self.expect_all(operands, std::iter::repeat(ty.lane()));
        }
        self.expect_counts(inst, 2 + ty.lanes() as usize, 1, 0)?;
        self.expect_all(operands, [ty, ty].into_iter().chain(std::iter::repeat(Type::I8)))?;
        let limit = 2 * i64::from(ty.lanes());
        operands[2..].iter().try_for_each(|&index| {
            require(self.func.as_int(index).is_some_and(|it| (0..limit).contains(&it)), || {
                format!(
                    "the index {} is not a constant from 0 to {}",
                    self.describe(index),
                    limit - 1
                )
            })
        })
    }

    fn check_address(&self, parts: &[Value], scale: u8) -> Result<()> {
        self.expect_all(parts, [Type::Ptr, Type::I64])?;
        require(matches!(scale, 1 | 2 | 4 | 8), || {
            format!("the scale is {scale}, not 1, 2, 4 or 8")
        })
    }

    #[inline(always)]
    fn expect_counts(
        &self,
        inst: Inst,
        operands: usize,
        results: usize,
        blocks: usize,
    ) -> Result<()> {
        let func = self.func;
        let found =
            [func.operands(inst).len(), func.results(inst).len(), func.block_operands(inst).len()];
        match found[0] == operands && found[1] == results && found[2] == blocks {
            true => Ok(()),
            false => Err(miscounted(func.op(inst), found, [operands, results, blocks])),
        }
    }

    #[inline(always)]
    fn expect_all(&self, values: &[Value], types: impl IntoIterator<Item = Type>) -> Result<()> {
        for (&value, wanted) in values.iter().zip(types) {
            if self.func.ty(value) != wanted {
                return Err(self.mistyped(value, wanted));
            }
        }
        Ok(())
    }

    #[cold]
    fn mistyped(&self, value: Value, wanted: Type) -> Error {
        let (name, found) = (self.describe(value), self.func.ty(value));
        Error::new(format!("{name} has type `{found}`, but `{wanted}` is expected"))
    }
}

#[cold]
fn miscounted(op: Op, found: [usize; 3], wanted: [usize; 3]) -> Error {
    let at = (0..3).find(|&at| found[at] != wanted[at]).unwrap_or(0);
    let wanted = plural(wanted[at], ["operand", "result", "block"][at]);
    Error::new(format!("`{}` needs {wanted}, not {}", op.name(), found[at]))
}

/// Checks that what `op` holds suits the vector type `ty`.
fn check_vector_mode(op: Op, ty: Type) -> Result<()> {
    let suits = |mode: &str, is_for_floats: bool| {
        require(is_for_floats == ty.lane().is_float(), || {
            format!("`{} {mode}` does not apply to `{ty}`", op.name())
        })
    };
    match op {
        Op::Extract(lane) | Op::Insert(lane) => require(u32::from(lane) < ty.lanes(), || {
            format!("`{ty}` has the lanes 0 to {}, not {lane}", ty.lanes() - 1)
        }),
        Op::Widen(mode) => suits(mode.name(), mode.cast() == Op::Fpext),
        Op::Narrow(mode) => suits(mode.name(), mode == Narrowing::Float),
        Op::Load(Access::Atomic) | Op::Store(Access::Atomic) => {
            Err(Error::new(format!("an atomic `{}` needs a scalar, not `{ty}`", op.name())))
        }
        _ => Ok(()),
    }
}

fn check_fused_access(op: Op, ty: Type) -> Result<()> {
    require(!ty.is_vector(), || format!("`{}` needs a scalar, not `{ty}`", op.name()))
}

fn can_cast(op: Op, from: Type, to: Type) -> bool {
    if from.is_vector() && to.is_vector() {
        return match op {
            Op::Bitcast => from != to,
            _ => from.lanes() == to.lanes() && can_cast(op, from.lane(), to.lane()),
        };
    }
    let ints = from.is_int() && to.is_int();
    match op {
        Op::Trunc => ints && from.bits() > to.bits(),
        Op::Zext | Op::Sext => ints && from.bits() < to.bits(),
        Op::Fptrunc => (from, to) == (Type::F64, Type::F32),
        Op::Fpext => (from, to) == (Type::F32, Type::F64),
        Op::Fptosi | Op::Fptoui => from.is_float() && to.is_int(),
        Op::Sitofp | Op::Uitofp => from.is_int() && to.is_float(),
        Op::Ptrtoint => from == Type::Ptr && to.is_int(),
        Op::Inttoptr => from.is_int() && to == Type::Ptr,
        _ => {
            let mixed = from.is_int() && to.is_float() || from.is_float() && to.is_int();
            mixed && from.bits() == to.bits()
        }
    }
}

fn types(params: &[Param]) -> impl Iterator<Item = Type> + '_ {
    params.iter().map(|param| param.ty)
}

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
