//! Values: what they are, who defines them and who uses them.

use super::{Form, Function, Name};
use crate::ir::{Constant, Id, IdSet, Inst, Op, Symbol, Type, Value, those};

/// What a [`Value`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ValueKind {
    /// A parameter, or the result of an instruction.
    Register,
    /// A constant. Equal constants are the same value.
    Constant(Constant),
    /// The address of a function or global.
    Symbol(Symbol),
}

/// [`ValueKind`] with what else is known, packed into 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ValueData {
    Register { ty: Type, def: Option<Inst>, name: Option<Name> },
    Constant { ty: Type, bits: u64 },
    Symbol { ty: Type, symbol: Symbol },
}

impl Function {
    /// A new register, which no instruction defines yet.
    #[inline]
    pub fn add_register(&mut self, ty: Type) -> Value {
        self.values.push(ValueData::Register { ty, def: None, name: None });
        Value::from_index(self.values.len() - 1)
    }

    /// The value of a constant.
    #[inline]
    pub fn constant(&mut self, constant: impl Into<Constant>) -> Value {
        let constant = constant.into();
        let data = ValueData::Constant { ty: constant.ty(), bits: constant.bits() };
        self.intern(ValueKind::Constant(constant), data)
    }

    /// The value of [`Constant::int`].
    #[inline]
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.constant(Constant::int(ty, value))
    }

    /// The value that is the address of `symbol`.
    pub fn address(&mut self, symbol: Symbol) -> Value {
        self.intern(ValueKind::Symbol(symbol), ValueData::Symbol { ty: Type::Ptr, symbol })
    }

    fn intern(&mut self, kind: ValueKind, data: ValueData) -> Value {
        // Most are there already, and `entry` is slow to say so.
        self.interned.get(&kind).copied().unwrap_or_else(|| {
            let value = Value::from_index(self.values.len());
            self.values.push(data);
            self.interned.insert(kind, value);
            value
        })
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        match self.values[value.index()] {
            ValueData::Register { ty, .. }
            | ValueData::Constant { ty, .. }
            | ValueData::Symbol { ty, .. } => ty,
        }
    }

    /// What `value` stands for.
    #[inline]
    pub fn kind(&self, value: Value) -> ValueKind {
        match self.values[value.index()] {
            ValueData::Register { .. } => ValueKind::Register,
            ValueData::Constant { ty, bits } => {
                ValueKind::Constant(Constant::from_own_bits(ty, bits))
            }
            ValueData::Symbol { symbol, .. } => ValueKind::Symbol(symbol),
        }
    }

    /// Whether `value` is neither a constant nor a symbol's address.
    #[inline]
    pub fn is_register(&self, value: Value) -> bool {
        matches!(self.values[value.index()], ValueData::Register { .. })
    }

    /// Whether `value` is one of the [`params`](Self::params).
    #[inline]
    pub fn is_param(&self, value: Value) -> bool {
        value.index() < self.params.len()
    }

    /// The constant that `value` is.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        match self.values[value.index()] {
            ValueData::Constant { ty, bits } => Some(Constant::from_own_bits(ty, bits)),
            _ => None,
        }
    }

    /// The signed value of an integer or pointer constant. For `i1`, true is -1.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<i64> {
        let is_whole = |it: &Constant| it.ty().is_int() || it.ty() == Type::Ptr;
        self.as_constant(value).filter(is_whole).map(Constant::signed)
    }

    /// The symbol whose address `value` is.
    #[inline]
    pub fn as_symbol(&self, value: Value) -> Option<Symbol> {
        match self.values[value.index()] {
            ValueData::Symbol { symbol, .. } => Some(symbol),
            _ => None,
        }
    }

    /// The instruction that defines `value`. `None` for a parameter or constant, and for every
    /// register outside SSA form, where no one instruction is the definition.
    #[inline]
    pub fn def(&self, value: Value) -> Option<Inst> {
        match self.values[value.index()] {
            ValueData::Register { def, .. } if self.form == Form::Ssa => def,
            _ => None,
        }
    }

    /// The [`view`](Self::view) of the instruction that defines `value`.
    #[inline]
    pub fn def_view(&self, value: Value) -> Option<(Op, &[Value])> {
        self.def(value).map(|inst| self.view(inst))
    }

    /// The instructions that read `value`, once for each time they do, in no fixed order.
    #[inline]
    pub fn users(&self, value: Value) -> impl Iterator<Item = Inst> + '_ {
        self.operands.users(value)
    }

    /// How many operands are `value`. Takes constant time.
    #[inline]
    pub fn use_count(&self, value: Value) -> usize {
        self.operands.use_count(value)
    }

    /// The instructions that write one of these registers, in no fixed order.
    pub(crate) fn writers(&self, registers: &IdSet<Value>) -> impl Iterator<Item = Inst> {
        let writes = |&inst: &Inst| self.results(inst).iter().any(|&it| registers.contains(it));
        let may_write = |inst: Inst| {
            let data = &self.insts[inst.index()];
            let first = data.result.unwrap_or(Value::from_index(self.values.len()));
            data.block.is_some() & (data.has_several_results | registers.contains(first))
        };
        those(self.insts.len(), may_write).into_iter().filter(writes)
    }

    /// The symbols that the function calls or takes the address of, with repeats.
    pub fn referenced_symbols(&self) -> impl Iterator<Item = Symbol> + '_ {
        let callees = self.insts.iter().filter_map(|inst| match inst.op {
            Op::Call(callee, _) if inst.block.is_some() => Some(callee),
            _ => None,
        });
        self.symbol_operands().map(|(_, symbol)| symbol).chain(callees)
    }

    /// The symbols that are operands, and not just callees.
    pub(crate) fn taken_addresses(&self) -> impl Iterator<Item = Symbol> + '_ {
        let takes = |user: Inst, value: Value| {
            !self.op(user).may_name_callee() || self.operands(user)[1..].contains(&value)
        };
        let is_taken = move |value: Value| self.users(value).any(|user| takes(user, value));
        self.symbol_operands().filter(move |&(value, _)| is_taken(value)).map(|(_, symbol)| symbol)
    }

    pub(crate) fn symbol_operands(&self) -> impl Iterator<Item = (Value, Symbol)> + '_ {
        let values = (0..self.values.len()).map(Value::from_index);
        values.filter_map(|v| Some((v, self.as_symbol(v).filter(|_| self.use_count(v) > 0)?)))
    }

    /// Replaces each symbol that the function refers to by `map` of it, as moving to another module
    /// requires.
    pub fn map_symbols(&mut self, mut map: impl FnMut(Symbol) -> Symbol) {
        self.interned.retain(|kind, _| !matches!(kind, ValueKind::Symbol(_)));
        for value in (0..self.values.len()).map(Value::from_index) {
            if let Some(symbol) = self.as_symbol(value).filter(|_| self.use_count(value) > 0) {
                let mapped = map(symbol);
                self.values[value.index()] = ValueData::Symbol { ty: Type::Ptr, symbol: mapped };
                let first = *self.interned.entry(ValueKind::Symbol(mapped)).or_insert(value);
                self.operands.replace_all(value, first);
            }
        }
        for inst in self.insts.iter_mut().filter(|inst| inst.block.is_some()) {
            if let Op::Call(callee, _) = &mut inst.op {
                *callee = map(*callee);
            }
        }
        self.revision += 1;
    }

    #[inline]
    pub(super) fn set_def(&mut self, value: Value, def: Option<Inst>) {
        if let ValueData::Register { def: known, .. } = &mut self.values[value.index()] {
            *known = def;
        }
    }
}
