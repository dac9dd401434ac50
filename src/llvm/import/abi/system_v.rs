//! On x86-64, clang has taken the structs apart. What is left is that an `i128` is never split
//! between a register and the stack.

use super::{Arrangement, Group, Source, slot_size, takes_float_register};
use crate::ir::{Param, Passing, Type};

/// How many arguments of each class are passed in registers.
pub(in super::super) const INT_REGISTERS: usize = 6;
pub(in super::super) const FLOAT_REGISTERS: usize = 8;

/// Reorders and pads `params` so that each pair is in two registers, or aligned on the stack. A
/// register that a pair leaves free goes to the next integer. The first `fixed` are named.
pub(super) fn arrange(params: &[Param], fixed: usize, pairs: &[Group]) -> Arrangement {
    let starts_pair = |at: usize| pairs.binary_search_by_key(&at, |pair| pair.start).is_ok();
    let mut out = Arrangement::default();
    let mut used = Usage::default();
    let mut moved = None;
    for index in 0..params.len() {
        if starts_pair(index) && used.ints + 1 == INT_REGISTERS {
            let is_paired = |at: usize| starts_pair(at) || starts_pair(at - 1);
            let mut later = index + 2..if index < fixed { fixed } else { params.len() };
            moved = later.find(|&at| !is_paired(at) && takes_int_register(params[at]));
            out.sources.push(moved.map_or(Source::Padding(Type::I64), Source::Scalar));
            used.add(Type::I64.into());
        }
        if starts_pair(index) && used.ints >= INT_REGISTERS && used.stack % 16 != 0 {
            out.sources.push(Source::Padding(Type::I64));
            used.add(Type::I64.into());
        }
        if moved != Some(index) {
            out.sources.push(Source::Scalar(index));
            used.add(params[index]);
        }
        if index < fixed {
            out.fixed = out.sources.len();
        }
    }
    out
}

/// The registers and stack bytes that some arguments take.
#[derive(Default)]
struct Usage {
    ints: usize,
    floats: usize,
    stack: u64,
}

impl Usage {
    fn add(&mut self, param: Param) {
        let is_float = takes_float_register(param.ty);
        let size = slot_size(param.ty);
        match param.passing {
            Passing::ByVal { size, align } => {
                let start = self.stack.next_multiple_of(align.max(8).into());
                self.stack = start + u64::from(size).next_multiple_of(8);
            }
            _ if is_float && self.floats < FLOAT_REGISTERS => self.floats += 1,
            _ if !is_float && self.ints < INT_REGISTERS => self.ints += 1,
            _ => self.stack = self.stack.next_multiple_of(size) + size,
        }
    }
}

fn takes_int_register(param: Param) -> bool {
    !takes_float_register(param.ty) && !matches!(param.passing, Passing::ByVal { .. })
}
