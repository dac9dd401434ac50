//! The numbers with which a function is tried.

use irtool::prelude::*;
use rustc_hash::FxHashSet;

/// The constants of a function, and their neighbours.
pub struct Values {
    ints: Vec<i64>,
    floats: Vec<f64>,
}

impl Values {
    /// Those that only one of the two versions has come first.
    pub fn of(before: &Function, after: &Function) -> Self {
        let [old, new] = [before, after].map(constants);
        let [in_old, in_new] =
            [&old, &new].map(|all| all.iter().copied().collect::<FxHashSet<_>>());
        let mut seen = FxHashSet::default();
        let mut all: Vec<_> = old.into_iter().chain(new).filter(|&it| seen.insert(it)).collect();
        all.sort_by_key(|it| in_old.contains(it) && in_new.contains(it));
        let (mut ints, mut floats) = (Vec::new(), Vec::new());
        for constant in all {
            if constant.ty().is_float() {
                let step = |by| {
                    Constant::from_bits(constant.ty(), constant.bits().wrapping_add_signed(by))
                };
                floats.extend([0, -1, 1].map(|by| step(by).float()));
            } else {
                // `x - 5` is written `x + -5`.
                let value = constant.signed();
                ints.extend([
                    value,
                    value.wrapping_sub(1),
                    value.wrapping_add(1),
                    value.wrapping_neg(),
                ]);
            }
        }
        let mut seen = FxHashSet::default();
        ints.retain(|&value| seen.insert(value));
        Self { ints, floats }
    }

    pub fn count(&self) -> usize {
        self.ints.len().max(self.floats.len())
    }

    /// One of the constants, as a `ty`. Those of the other kind serve if there are none of its own.
    pub fn constant(&self, ty: Type, index: usize) -> Constant {
        let int = index.checked_rem(self.ints.len()).map(|index| self.ints[index]);
        let real = index.checked_rem(self.floats.len()).map(|index| self.floats[index]);
        match ty.is_float() {
            true => float(ty, real.unwrap_or(int.unwrap_or(0) as f64)),
            false => Constant::int(ty, int.unwrap_or(real.unwrap_or(0.0) as i64)),
        }
    }

    pub fn pick(&self, ty: Type, rng: &mut fastrand::Rng) -> Constant {
        let [x, y] = [(); 2].map(|()| self.constant(ty, rng.usize(..self.count().max(1))));
        match rng.u8(..16) {
            0..2 => Constant::zero(ty),
            2..6 => number(ty, rng.i64(-2..20)),
            6..8 => boundary(ty, rng.u8(..BOUNDARIES)),
            8 => Constant::from_bits(ty, rng.u64(..)),
            // What makes `x + 5 < 10` turn.
            9..11 if ty.is_int() => Constant::int(ty, x.signed().wrapping_add(y.signed())),
            _ => x,
        }
    }
}

/// The numbers among the operands, in order.
fn constants(func: &Function) -> Vec<Constant> {
    // Offsets and the sizes of slots are rarely what a function tests for.
    let insts = func.insts().filter(|&inst| !matches!(func.op(inst), Op::Ptradd | Op::Alloca(..)));
    let all = insts.flat_map(|inst| func.operands(inst)).filter_map(|&it| func.as_constant(it));
    all.filter(|it| it.ty() != Type::Ptr).map(|it| it.lane(0)).collect()
}

pub fn number(ty: Type, value: i64) -> Constant {
    if ty.is_float() { float(ty, value as f64 / 4.0) } else { Constant::int(ty, value) }
}

pub const BOUNDARIES: u8 = 10;

pub fn boundary(ty: Type, index: u8) -> Constant {
    let (index, max) = (usize::from(index), (ty.mask() >> 1) as i64);
    if ty.is_int() {
        let half = 1 << (ty.bits() / 2);
        return Constant::int(
            ty,
            [0, 1, -1, 2, ty.bits().into(), half, max, !max, -max, -2][index],
        );
    }
    let (tiny, huge) = if ty == Type::F32 { (1e-45, f32::MAX.into()) } else { (5e-324, f64::MAX) };
    let infinity = f64::INFINITY;
    float(ty, [0.0, 1.0, -1.0, -0.0, 0.1, tiny, huge, infinity, -infinity, f64::NAN][index])
}

fn float(ty: Type, value: f64) -> Constant {
    if ty == Type::F32 { (value as f32).into() } else { value.into() }
}
