//! The registers of one call.

use crate::ir::{Function, Id, IdMap, Value};

pub(super) struct Registers {
    /// By value: a scalar zero-extended, or the low half of a vector.
    words: Vec<u64>,
    high_halves: IdMap<Value, u64>,
}

impl Registers {
    pub fn new(func: &Function) -> Self {
        Self { words: vec![0; func.value_bound()], high_halves: IdMap::new() }
    }

    pub fn word(&self, register: Value) -> u64 {
        self.words[register.index()]
    }

    pub fn high_half(&self, vector: Value) -> u64 {
        self.high_halves[vector]
    }

    /// Gives each of `registers` the next of `words`, and a vector the next two.
    #[inline]
    pub fn write(
        &mut self,
        func: &Function,
        registers: &[Value],
        words: impl IntoIterator<Item = u64>,
    ) {
        let mut words = words.into_iter();
        for &register in registers {
            let ty = func.ty(register);
            self.words[register.index()] = words.next().unwrap_or(0) & ty.mask();
            if ty.is_vector() {
                self.high_halves[register] = words.next().unwrap_or(0);
            }
        }
    }
}
