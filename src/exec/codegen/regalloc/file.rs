//! The registers of both banks, and what they hold at one point.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use regalloc2::{PReg, PRegSet, RegClass, VReg};

use super::demand::NEVER;

/// The integer registers count from 0, and those of floats from 32.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Reg(u8);

impl From<PReg> for Reg {
    fn from(register: PReg) -> Self {
        Self(register.hw_enc() as u8 + 32 * u8::from(register.class() != RegClass::Int))
    }
}

impl From<Reg> for PReg {
    fn from(Reg(number): Reg) -> Self {
        let class = if number < 32 { RegClass::Int } else { RegClass::Float };
        PReg::new(usize::from(number % 32), class)
    }
}

impl Reg {
    pub fn index(self) -> usize {
        usize::from(self.0 % 64)
    }
}

/// A set of registers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Mask(u64);

impl Mask {
    pub const NONE: Self = Self(0);

    pub fn of_class(class: RegClass) -> Self {
        Self(u64::from(u32::MAX) << if class == RegClass::Int { 0 } else { 32 })
    }

    pub fn has(self, register: Reg) -> bool {
        self.0 >> register.0 & 1 == 1
    }

    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || self.first().inspect(|&first| self = self - first))
    }

    /// Those that are also `preferred`, if there are any.
    pub fn prefer(self, preferred: Self) -> Self {
        if self & preferred == Self::NONE { self } else { self & preferred }
    }
}

impl From<Reg> for Mask {
    fn from(register: Reg) -> Self {
        Self(1 << register.0)
    }
}

impl From<PRegSet> for Mask {
    fn from(set: PRegSet) -> Self {
        set.into_iter().fold(Self::NONE, |mask, register| mask | Reg::from(register))
    }
}

impl<T: Into<Mask>> BitOr<T> for Mask {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Mask>> BitOrAssign<T> for Mask {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<Mask>> Sub<T> for Mask {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

impl BitAnd for Mask {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// A value in a register.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub value: VReg,
    pub register: Reg,
    /// Whether memory may lack it.
    pub is_dirty: bool,
}

/// A live value is in one register, or else in memory.
pub(super) struct File {
    pub taken: Mask,
    /// Those whose value has no use after the instruction at hand.
    pub dying: Mask,
    held: [Held; 64],
    /// Where each register's value is likely to be used next.
    next_uses: [f32; 64],
    registers: Vec<Option<Reg>>,
}

impl File {
    pub fn new(values: usize) -> Self {
        let nothing = Held { value: VReg::invalid(), register: Reg(0), is_dirty: false };
        let registers = vec![None; values];
        let [taken, dying] = [Mask::NONE; 2];
        Self { taken, dying, held: [nothing; 64], next_uses: [0.0; 64], registers }
    }

    pub fn register_of(&self, value: VReg) -> Option<Reg> {
        self.registers[value.vreg()]
    }

    /// For a register that is taken.
    pub fn held_in(&self, register: Reg) -> Held {
        self.held[register.index()]
    }

    pub fn next_use(&self, register: Reg) -> f32 {
        self.next_uses[register.index()]
    }

    pub fn set_next_use(&mut self, register: Reg, next_use: f32) {
        self.next_uses[register.index()] = next_use;
        self.dying = (self.dying - register) | Mask(u64::from(next_use == NEVER) << register.0);
    }

    pub fn contents(&self) -> impl Iterator<Item = Held> {
        self.taken.iter().map(|register| self.held_in(register))
    }

    pub fn put(&mut self, held: Held, next_use: f32) {
        debug_assert!(!self.taken.has(held.register) && self.register_of(held.value).is_none());
        self.taken |= held.register;
        self.held[held.register.index()] = held;
        self.set_next_use(held.register, next_use);
        self.registers[held.value.vreg()] = Some(held.register);
    }

    pub fn take(&mut self, register: Reg) -> Held {
        let held = self.held_in(register);
        self.taken = self.taken - register;
        self.dying = self.dying - register;
        self.registers[held.value.vreg()] = None;
        held
    }

    pub fn free(&mut self, registers: Mask) {
        registers.iter().for_each(|register| _ = self.take(register));
    }
}
