//! Random choices. The sequence is our own, so that a seed names one program whatever a dependency does.

use crate::ir::{Constant, Type};

/// SplitMix64: Steele, Lea and Flood, "Fast Splittable Pseudorandom Number Generators".
pub struct Rng(u64);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, bound: i64) -> i64 {
        (self.bits() % bound as u64) as i64
    }

    pub fn one_in(&mut self, odds: i64) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as i64) as usize]
    }

    /// A number that is likely to sit on some boundary.
    pub fn constant(&mut self, ty: Type) -> Constant {
        if ty.is_vector() {
            let is_splat = ty.lane().is_float() || !self.one_in(4);
            let lane = self.constant(ty.lane());
            return if is_splat {
                Constant::splat(ty, lane)
            } else {
                Constant::from_bits(ty, self.bits())
            };
        }
        let power = 1i64 << self.below(if ty.is_float() { 64 } else { ty.bits().into() });
        let least = 1i64 << (ty.bits() - 1);
        let number = match self.below(10) {
            0 | 1 if ty.is_float() => return self.odd_float(ty),
            0 => self.pick(&[least, !least, i32::MAX.into(), i32::MIN.into(), u32::MAX.into()]),
            1 | 2 => self.pick(&[0, 1, -1]),
            3 => power,
            4 => self.pick(&[power.wrapping_sub(1), power.wrapping_add(1), power.wrapping_neg()]),
            5 => self.pick(&[7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 127, 128, 255, 256, 65535]),
            6 | 7 => self.below(25) - 8,
            _ => self.bits() as i64 >> self.below(64),
        };
        Constant::int(ty, number)
    }

    fn odd_float(&mut self, ty: Type) -> Constant {
        let odd = [-0.0, 0.5, -1.5, 0.1, 1e-40, 5e-324, 3e38, 1e300, 2f64.powi(63), 2f64.powi(64)];
        let special = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        let number = if self.one_in(4) { self.pick(&special) } else { self.pick(&odd) };
        if ty == Type::F32 { (number as f32).into() } else { number.into() }
    }
}
