//! Reads the blocks of one function in the JSON form.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::read::{Places, Raw, attrs, constant, convert, find_symbol, param, ty};
use super::{Text, debug_info};
use crate::ir::{Block, Function, Importance, Op, Position, Signature, Symbols, Type, Value};
use crate::text::parts::modes;
use crate::text::syntax::Source;
use crate::text::{assemble_signature, json, with_mode};
use crate::{Error, Result};

/// A function that has been declared.
pub(super) struct Unread<'t, 'f> {
    pub func: Function,
    /// Each parameter, with its name.
    pub params: Vec<(Raw<'t>, Option<Text<'t>>)>,
    pub blocks: Vec<json::Block<Raw<'t>>>,
    pub places: Places<'f>,
}

pub(super) fn read_body<'t>(
    source: Source<'t>,
    symbols: &Symbols,
    body: Unread<'t, '_>,
) -> Result<Function> {
    let Unread { func, params, blocks, mut places } = body;
    let mut reader =
        BodyReader { symbols, func, registers: FxHashMap::default(), blocks: FxHashMap::default() };
    for (index, (raw, name)) in params.into_iter().enumerate() {
        let named = name.map_or(Ok(()), |name| reader.name_param(index, name));
        named.map_err(|error| source.locate(error, raw.get()))?;
    }
    for block in &blocks {
        convert(source, block.name, |name| reader.add_block(name, block.insts.is_empty()))?;
    }
    for (id, block) in reader.func.block_list().into_iter().zip(&blocks) {
        for &raw in &block.insts {
            convert(source, raw, |inst: json::Inst<'t>| {
                let position = places.of(source, raw, inst.at)?;
                let call = inst.within.filter(|_| matches!(places, Places::Stated(_)));
                let position = debug_info::within(position, call, reader.func.debug_info())?;
                reader.inst(id, inst, position)
            })?;
        }
    }
    Ok(reader.func)
}

struct BodyReader<'t, 's> {
    symbols: &'s Symbols,
    func: Function,
    registers: FxHashMap<Text<'t>, Value>,
    blocks: FxHashMap<Text<'t>, Block>,
}

impl<'t> BodyReader<'t, '_> {
    fn name_param(&mut self, index: usize, name: Text<'t>) -> Result<()> {
        let register = self.func.params()[index];
        self.func.set_value_name(register, &name);
        match self.registers.insert(name.clone(), register) {
            Some(_) => Err(Error::new(format!("two parameters are named `{name}`"))),
            None => Ok(()),
        }
    }

    fn add_block(&mut self, name: Text<'t>, is_empty: bool) -> Result<()> {
        let block = if self.blocks.is_empty() { self.func.entry() } else { self.func.add_block() };
        self.func.set_block_name(block, &name);
        match self.blocks.insert(name.clone(), block) {
            Some(_) => Err(Error::new(format!("the block `{name}` is defined twice"))),
            None if is_empty => Err(Error::new(format!("the block `{name}` is empty"))),
            None => Ok(()),
        }
    }

    fn inst(
        &mut self,
        block: Block,
        mut inst: json::Inst<'t>,
        position: Option<Position>,
    ) -> Result<()> {
        let op = self.op(&mut inst)?;
        let mut values = |list: Option<Vec<_>>| -> Result<Vec<_>> {
            list.into_iter().flatten().map(|operand| self.operand(operand)).collect()
        };
        let (args, mut results) = (values(inst.args)?, values(inst.results)?);
        if results.is_empty() {
            results = self.ignored_results(op);
        }
        let blocks = inst.blocks.iter().flatten().map(|name| self.block(name));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let new =
            self.func.append(block).with_position(position).inst(op, &args, &blocks, &results);
        if let Some(hints) = inst.hints {
            let hints = hints.iter().filter_map(|hint| hint.read(Importance::Hint).transpose());
            self.func.set_extensions(new, hints.collect::<Result<_>>()?);
        }
        Ok(())
    }

    /// Takes the keys that the operation holds, and refuses those that it would ignore.
    fn op(&mut self, inst: &mut json::Inst) -> Result<Op> {
        let name = inst.op.take().ok_or_else(|| Error::new("`op` is missing"))?;
        let blank = Op::from_name(&name).ok_or_else(|| {
            Error::new(format!("unknown operation `{name}`")).with_suggestion(&name, Op::NAMES)
        })?;
        let op = with_mode(blank, inst.mode.as_deref()).ok_or_else(|| match &*modes(blank) {
            [] => Error::new(format!("`{name}` has no `mode`")),
            all => Error::new(format!("the `mode` of `{name}` is one of {}", all.join(", "))),
        })?;
        let needs = |key: &str| Error::new(format!("`{name}` needs `{key}`"));
        let mut address = || (inst.scale.take().unwrap_or(1), inst.offset.take().unwrap_or(0));
        let op = match op {
            Op::Alloca(_, ty) => {
                Op::Alloca(inst.align.take().or(ty.map(Type::bytes)).ok_or(needs("align"))?, ty)
            }
            Op::Trap(_) => Op::Trap(inst.code.take().ok_or(needs("code"))?),
            Op::Extract(_) => Op::Extract(inst.lane.take().ok_or(needs("lane"))?),
            Op::Insert(_) => Op::Insert(inst.lane.take().ok_or(needs("lane"))?),
            Op::LoadAt(..) | Op::StoreAt(..) => match (op, address()) {
                (Op::LoadAt(..), (scale, offset)) => Op::LoadAt(scale, offset),
                (_, (scale, offset)) => Op::StoreAt(scale, offset),
            },
            Op::Call(..) => self.call(inst)?,
            _ if op.signature().is_some() => {
                let stated = signature(inst.signature.take().ok_or(needs("signature"))?)?;
                let attrs = attrs(&inst.attrs.take().unwrap_or_default())?;
                op.with_signature(self.func.add_signature(&stated), attrs)
            }
            _ => op,
        };
        let left_over = [
            ("align", inst.align.is_some()),
            ("code", inst.code.is_some()),
            ("lane", inst.lane.is_some()),
            ("scale", inst.scale.is_some()),
            ("offset", inst.offset.is_some()),
            ("callee", inst.callee.is_some()),
            ("signature", inst.signature.is_some()),
            ("attrs", inst.attrs.is_some()),
        ];
        match left_over.into_iter().find(|&(_, present)| present) {
            Some((key, _)) => Err(Error::new(format!("`{name}` has no `{key}`"))),
            None => Ok(op),
        }
    }

    fn call(&mut self, inst: &mut json::Inst) -> Result<Op> {
        let attrs = attrs(&inst.attrs.take().unwrap_or_default())?;
        match (inst.callee.take(), inst.signature.take()) {
            (Some(name), None) => {
                let callee = find_symbol(self.symbols, &name)?;
                Ok(Op::Call(callee, attrs | self.symbols[callee].attrs()))
            }
            (None, Some(stated)) => {
                Ok(Op::CallIndirect(self.func.add_signature(&signature(stated)?), attrs))
            }
            _ => Err(Error::new("a call has a `callee`, or a `signature` if it is indirect")),
        }
    }

    /// A call may leave its results out.
    fn ignored_results(&mut self, op: Op) -> Vec<Value> {
        let signature = match op {
            Op::Call(callee, _) => self.symbols[callee].signature(),
            Op::TailCall(..) => None,
            _ => op.signature().map(|id| self.func.signature_of(id)),
        };
        let results = signature.map_or(Vec::new(), |signature| signature.results().to_vec());
        let types =
            results.iter().map(|result| result.ty).chain(op.extra_results().iter().copied());
        types.map(|ty| self.func.add_register(ty)).collect()
    }

    fn operand(&mut self, operand: json::Operand<'t>) -> Result<Value> {
        let stated = operand.r#type.as_deref();
        match (operand.reg, operand.r#const, operand.symbol) {
            (Some(name), None, None) => self.register(name, ty(stated)?),
            (None, Some(literal), None) => Ok(self.func.constant(constant(ty(stated)?, &literal)?)),
            (None, None, Some(name)) if matches!(stated, None | Some("ptr")) => {
                Ok(self.func.address(find_symbol(self.symbols, &name)?))
            }
            (None, None, Some(_)) => Err(Error::new("an address has the type `ptr`")),
            _ => Err(Error::new("an operand has one of `reg`, `const` and `symbol`")),
        }
    }

    fn register(&mut self, name: Text<'t>, ty: Type) -> Result<Value> {
        match self.registers.entry(name) {
            Entry::Occupied(known) if self.func.ty(*known.get()) == ty => Ok(*known.get()),
            Entry::Occupied(known) => {
                let (name, before) = (known.key(), self.func.ty(*known.get()));
                Err(Error::new(format!("`%{name}` has type `{ty}` here, but `{before}` before")))
            }
            Entry::Vacant(entry) => {
                let register = self.func.add_register(ty);
                self.func.set_value_name(register, entry.key());
                Ok(*entry.insert(register))
            }
        }
    }

    fn block(&self, name: &str) -> Result<Block> {
        self.blocks.get(name).copied().ok_or_else(|| {
            Error::new(format!("the block `{name}` is not defined in `@{}`", self.func.name()))
                .with_suggestion(name, self.blocks.keys())
        })
    }
}

fn signature(stated: json::Signature) -> Result<Signature> {
    let params = stated.params.iter().flatten().map(param).collect::<Result<Vec<_>>>()?;
    let results = stated.results.iter().flatten().map(param).collect::<Result<Vec<_>>>()?;
    assemble_signature(&params, &results, stated.variadic_from)
}
