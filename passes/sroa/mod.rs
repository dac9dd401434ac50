//! `sroa`: splits stack slots that hold several values, and promotes the pieces as `mem2reg` does.
//!
//! ```text
//! %pair = alloca 16, align 8
//! memcpy %pair, %from, 16                  %p = ptradd %from, 8
//! %field = ptradd %pair, 8         =>      %y = load i64 %p
//! %y = load i64 %field
//! ```
//!
//! If every access to a slot is at a constant offset, the slot is cut wherever one begins or ends. Then
//! each access covers whole pieces, and becomes accesses to those. But a vector is never cut: a scalar
//! within it is one of its lanes.

mod bits;
mod vectors;

use std::ops::Range;

use irtool::prelude::*;

use super::mem2reg::promote;
use vectors::Vectors;

/// The most pieces that a block copy or fill may turn into.
const MAX_PIECES: usize = 12;

struct Sroa;

register_pass!(function "sroa", "Splits stack slots into scalars, and promotes them to SSA", Sroa);

/// An instruction that reads or writes part of a slot through its operand number `operand`.
struct Use {
    inst: Inst,
    operand: usize,
    bytes: Range<u64>,
    /// `None` for a block copy or fill.
    ty: Option<Type>,
}

/// A slot of its own for part of a slot.
struct Piece {
    offset: u64,
    ty: Type,
    slot: Value,
}

impl FunctionPass for Sroa {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        split_and_promote(func, cx);
        Ok(())
    }
}

pub(super) fn split_and_promote(func: &mut Function, cx: &mut Context) {
    // A slot's address may be kept in another slot, so each step can make work for the other.
    let mut slots = promote(func, cx);
    let has_vectors = !slots.is_empty() && func.has_vectors();
    loop {
        let before = slots.len();
        slots.retain(|&slot| func.has_inst(slot) && split(func, slot, has_vectors).is_none());
        if slots.len() == before {
            return;
        }
        cx.count("slots split", before - slots.len());
        slots = promote(func, cx);
    }
}

fn split(func: &mut Function, alloca: Inst, has_vectors: bool) -> Option<()> {
    let (mut uses, others) = find_uses(func, alloca)?;
    let vectors =
        if has_vectors { Vectors::find(func, alloca, &uses)? } else { Vectors::default() };
    let lanes: Vec<Use> = uses.extract_if(.., |used| vectors.has_lane(used)).collect();
    let layout = cut(&uses, &vectors);
    let covered = |used: &Use| {
        let place = |offset| layout.partition_point(|&(start, _)| start < offset);
        place(used.bytes.start)..place(used.bytes.end)
    };
    // Such a slot is a scalar already, and stays in memory for a reason of `mem2reg`'s.
    let is_scalar = |used: &Use| layout.len() == 1 && used.ty == Some(layout[0].1);
    let is_whole =
        lanes.is_empty() && others.iter().all(|&inst| func.op(inst).is_lifetime_marker());
    if is_whole && uses.iter().all(is_scalar)
        || uses.iter().any(|used| covered(used).len() > MAX_PIECES)
    {
        return None;
    }

    let piece = |&(offset, ty): &(u64, Type)| {
        let slot = func.before(alloca).alloca(ty);
        func.name_after(slot, func.result(alloca));
        Piece { offset, ty, slot }
    };
    let pieces: Vec<Piece> = layout.iter().map(piece).collect();
    for used in &uses {
        rewrite(func, used, &pieces[covered(used)]);
    }
    for used in &lanes {
        let after = pieces.partition_point(|piece| piece.offset <= used.bytes.start);
        vectors::rewrite_lane(func, used, &pieces[after - 1]);
    }
    for &start in &others {
        if func.op(start) == Op::LifetimeStart && func.block_of(start) != func.entry() {
            pieces
                .iter()
                .for_each(|piece| _ = func.before(start).effect(Op::LifetimeStart, &[piece.slot]));
        }
    }
    others.into_iter().chain([alloca]).for_each(|inst| func.remove(inst));
    Some(())
}

/// The accesses to a slot, and its `ptradd`s and lifetime markers, if that is all that uses it.
fn find_uses(func: &Function, alloca: Inst) -> Option<(Vec<Use>, Vec<Inst>)> {
    let size = func.as_constant(func.operands(alloca)[0])?.bits();
    let (mut uses, mut others) = (Vec::new(), Vec::new());
    let mut pending = vec![(func.result(alloca), 0u64)];
    while let Some((address, offset)) = pending.pop() {
        for inst in func.users(address) {
            let scalar = |value| (func.ty(value).bytes().into(), Some(func.ty(value)));
            let (operand, (length, ty)) = match func.view(inst) {
                (Op::Ptradd, &[_, bytes]) => {
                    pending
                        .push((func.result(inst), offset.wrapping_add_signed(func.as_int(bytes)?)));
                    others.push(inst);
                    continue;
                }
                (Op::LifetimeStart | Op::LifetimeEnd, _) => {
                    others.push(inst);
                    continue;
                }
                (Op::Load(Access::Plain), _) => (0, scalar(func.result(inst))),
                (Op::Store(Access::Plain), &[value, _]) if value != address => (1, scalar(value)),
                (Op::Memcpy | Op::Memset, &[to, _, count]) => {
                    let length = func.as_constant(count)?.bits();
                    (length <= 16 * MAX_PIECES as u64).then_some(())?;
                    (usize::from(to != address), (length, None))
                }
                _ => return None,
            };
            let end = offset.checked_add(length).filter(|&end| end <= size)?;
            uses.push(Use { inst, operand, bytes: offset..end, ty });
        }
    }
    // A copy within the slot is two uses, and cannot be rewritten one side at a time.
    uses.sort_by_key(|used| used.inst);
    uses.windows(2).all(|pair| pair[0].inst != pair[1].inst).then_some((uses, others))
}

/// The offset and type of each piece, in order. Bytes that nothing touches get none.
fn cut(uses: &[Use], vectors: &Vectors) -> Vec<(u64, Type)> {
    // Each boundary, with the change there in how many accesses are under way.
    let mut boundaries: Vec<(u64, isize)> =
        uses.iter().flat_map(|used| [(used.bytes.start, 1), (used.bytes.end, -1)]).collect();
    boundaries.sort_unstable();
    let (mut layout, mut open) = (Vec::new(), 0);
    for pair in boundaries.windows(2) {
        open += pair[0].1;
        let (mut offset, end) = (pair[0].0, pair[1].0);
        while open > 0 && offset < end {
            let int = || bits::int_type(1 << (end - offset).min(8).ilog2());
            let ty = vectors.starting(offset..end).unwrap_or_else(int);
            layout.push((offset, ty));
            offset += u64::from(ty.bytes());
        }
    }
    // A piece that is ever accessed as a float or a pointer is one, and needs no conversion there.
    for wanted in [Type::F32, Type::F64, Type::Ptr] {
        for used in uses.iter().filter(|used| used.ty == Some(wanted)) {
            let at = layout.partition_point(|&(offset, _)| offset < used.bytes.start);
            if layout[at].1.bytes() == wanted.bytes() {
                layout[at].1 = wanted;
            }
        }
    }
    layout
}

fn rewrite(func: &mut Function, used: &Use, pieces: &[Piece]) {
    let (op, operands) = (func.op(used.inst), func.operands(used.inst).to_vec());
    let within = |piece: &Piece| piece.offset - used.bytes.start;
    let build = &mut func.before(used.inst);
    let other_side = |build: &mut Builder, piece: &Piece| match within(piece) {
        0 => operands[1 - used.operand],
        offset => build.ptradd(operands[1 - used.operand], offset as i64),
    };
    if let (Op::Load(_), Some(ty)) = (op, used.ty) {
        let parts: Vec<_> = pieces.iter().map(|p| (within(p), build.load(p.ty, p.slot))).collect();
        let value = bits::join(build, &parts, ty);
        return func.replace_with_value(used.inst, value);
    }
    for piece in pieces {
        let (value, to) = match (op, used.operand) {
            (Op::Memset, _) => (bits::repeat(build, operands[1], piece.ty), piece.slot),
            (Op::Memcpy, 0) => {
                let from = other_side(build, piece);
                (build.load(piece.ty, from), piece.slot)
            }
            (Op::Memcpy, _) => (build.load(piece.ty, piece.slot), other_side(build, piece)),
            _ => (bits::extract(build, operands[0], within(piece), piece.ty), piece.slot),
        };
        build.store(value, to);
    }
    func.remove(used.inst);
}
