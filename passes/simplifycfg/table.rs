//! Lets a switch on an entry of a constant table switch on the index. That is what `goto *labels[op]` becomes.
//!
//! ```text
//! const @labels = { i64 7, i64 5 }
//! %label = load i64 (@labels + 8 * %op)      =>      switch i64 %op, other, [0, seven], [1, five]
//! switch i64 %label, other, [5, five], [7, seven]
//! ```

use std::collections::HashMap;

use irtool::prelude::*;

const MAX_ENTRIES: u64 = 1024;

pub fn switch_on_index(func: &mut Function, block: Block, symbols: &Symbols) -> Option<()> {
    let switch = func.terminator(block).filter(|&it| func.op(it) == Op::Switch)?;
    let mut entry = func.operands(switch)[0];
    if let Some((Op::Ptrtoint, &[address])) =
        func.def_view(entry).filter(|_| func.ty(entry) == Type::I64)
    {
        entry = address;
    }
    let phi = func.def(entry).filter(|&def| func.op(def) == Op::Phi);
    let sources = phi.map_or(vec![entry], |phi| func.operands(phi).to_vec());
    let (table, _) = sources.iter().find_map(|&it| look_up(func, it))?;
    let entries = entries(symbols, table, func.ty(entry))?;
    let index_of = |&source: &Value| match func.as_constant(source) {
        Some(known) => entries.iter().position(|&it| it == known.bits()).map(Err),
        None => look_up(func, source).filter(|it| it.0 == table).map(|(_, index)| Ok(index)),
    };
    let indices: Vec<_> = sources.iter().map(index_of).collect::<Option<_>>()?;
    let cases = func.operands(switch).iter().zip(func.block_operands(switch)).skip(1);
    let cases: HashMap<_, _> =
        cases.filter_map(|(&it, &to)| Some((func.as_constant(it)?.bits(), to))).collect();
    let (default, distinct) = (func.block_operands(switch)[0], cases.len());
    let mut unused = cases.clone();
    entries.iter().for_each(|entry| _ = unused.remove(entry));
    // Every target stays one, and the machine's own table is not much larger.
    (unused.is_empty() && entries.len() <= 4 * distinct).then_some(())?;
    let indices: Vec<_> = indices
        .into_iter()
        .map(|it| it.unwrap_or_else(|at| func.int(Type::I64, at as i64)))
        .collect();
    let index = match phi {
        Some(phi) => {
            let inputs: Vec<_> = func.block_operands(phi).iter().copied().zip(indices).collect();
            func.before(phi).phi(Type::I64, &inputs)
        }
        None => indices[0],
    };
    let (mut operands, mut targets) = (vec![index], vec![default]);
    for (at, &target) in (0..).zip(&entries).filter_map(|(at, it)| Some((at, cases.get(it)?))) {
        operands.push(func.int(Type::I64, at));
        targets.push(target);
    }
    func.set_terminator(block, Op::Switch, &operands, &targets);
    Some(())
}

/// The global and the index that `value` is loaded from.
fn look_up(func: &Function, value: Value) -> Option<(Symbol, Value)> {
    let (Op::Load(Access::Plain), &[address]) = func.def_view(value)? else { return None };
    let (Op::Ptradd, &[table, offset]) = func.def_view(address)? else { return None };
    let (Op::Shl, &[index, count]) = func.def_view(offset)? else { return None };
    // An index whose top bits are shifted out would be another number here.
    let is_short = match func.def_view(index)? {
        (Op::And, &[_, mask]) => func.as_constant(mask)?.bits() < MAX_ENTRIES,
        (op, _) => matches!(op, Op::Zext | Op::Sext),
    };
    let is_entry = func.as_int(count)? == i64::from(func.ty(value).bytes().ilog2());
    (is_short && is_entry).then_some((func.as_symbol(table)?, index))
}

fn entries(symbols: &Symbols, table: Symbol, ty: Type) -> Option<Vec<u64>> {
    let declared = &symbols[table];
    let global = declared.global().filter(|it| it.is_constant() && !declared.is_interposable())?;
    let size = u64::from(ty.bytes());
    let count = Some(global.size() / size)
        .filter(|&it| it <= MAX_ENTRIES && declared.section().is_none())?;
    let entry = |index| match global.read(index * size, ty)? {
        Datum::Scalar(constant) => Some(constant.bits()),
        _ => None,
    };
    (0..count).map(entry).collect()
}
