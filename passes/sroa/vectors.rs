//! The parts of a slot that hold vectors.

use std::ops::Range;

use irtool::prelude::*;

use super::{Piece, Use, bits};

const SIZE: u64 = 16;

#[derive(Default)]
pub struct Vectors {
    /// The offset and type of each that is accessed whole, in order.
    accessed: Vec<(u64, Type)>,
    /// Whether the slot is aligned for vectors. If so, what is only copied may well be one.
    is_aligned: bool,
}

impl Vectors {
    /// `None` if an access covers part of a vector, and is not one of its lanes.
    pub fn find(func: &Function, alloca: Inst, uses: &[Use]) -> Option<Self> {
        let vector = |used: &Use| Some((used.bytes.start, used.ty.filter(|ty| ty.is_vector())?));
        let mut accessed: Vec<_> = uses.iter().filter_map(vector).collect();
        accessed.sort_by_key(|&(offset, _)| offset);
        accessed.dedup_by_key(|&mut (offset, _)| offset);
        let is_aligned = matches!(func.op(alloca), Op::Alloca(16.., _));
        let this = Self { accessed, is_aligned };
        let cuts = |at: u64| this.around(at).is_some_and(|start| start < at);
        let fits =
            |used: &Use| this.has_lane(used) || !cuts(used.bytes.start) && !cuts(used.bytes.end);
        uses.iter().all(fits).then_some(this)
    }

    /// Whether `used` is a scalar that is aligned within a vector.
    pub fn has_lane(&self, used: &Use) -> bool {
        let scalar = used.ty.filter(|ty| !ty.is_vector());
        let within = self.around(used.bytes.start).map(|start| used.bytes.start - start);
        scalar.zip(within).is_some_and(|(ty, offset)| offset.is_multiple_of(ty.bytes().into()))
    }

    /// The type of the vector with which these uncut bytes start.
    pub fn starting(&self, bytes: Range<u64>) -> Option<Type> {
        let found = self.accessed.binary_search_by_key(&bytes.start, |&(offset, _)| offset);
        let has_room = bytes.start.is_multiple_of(SIZE) && bytes.end - bytes.start >= SIZE;
        let guess = (self.is_aligned && has_room).then_some(Type::I64x2);
        found.ok().map(|at| self.accessed[at].1).or(guess)
    }

    /// The start of the vector that holds the byte at `offset`.
    fn around(&self, offset: u64) -> Option<u64> {
        let after = self.accessed.partition_point(|&(start, _)| start <= offset);
        Some(self.accessed[after.checked_sub(1)?].0).filter(|start| offset - start < SIZE)
    }
}

/// Turns a load or store of a scalar into an `extract` from `piece`, or an `insert`.
pub fn rewrite_lane(func: &mut Function, used: &Use, piece: &Piece) {
    let ty = used.ty.expect("a lane is a scalar");
    let view = Type::vector(ty).or_else(|| Type::vector(bits::int_type(ty.bytes())));
    let view = view.expect("there is a vector of each size of integer");
    let lane = ((used.bytes.start - piece.offset) / u64::from(ty.bytes())) as u8;
    let (op, stored) = (func.op(used.inst), func.operands(used.inst)[0]);
    let build = &mut func.before(used.inst);
    let whole = build.load(view, piece.slot);
    if let Op::Load(_) = op {
        let value = build.extract(whole, lane);
        let value = bits::convert(build, value, ty);
        return func.replace_with_value(used.inst, value);
    }
    let value = bits::convert(build, stored, view.lane());
    let changed = build.insert(whole, value, lane);
    build.store(changed, piece.slot);
    func.remove(used.inst);
}
