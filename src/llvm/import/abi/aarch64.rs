//! On AArch64, clang passes a small struct as an array. That, or an `i128`, goes wholly in registers
//! or wholly on the stack, and in the second case no later argument gets a register of its class.
//!
//! This is stage C of the AAPCS64. Apple differs in three ways: an `i128` may start in an odd
//! register, named arguments on the stack take only their own size, and variadic ones are all there.

use super::{Arrangement, Group, Source, slot_size, takes_float_register};
use crate::ir::{Param, Passing, Type};

/// How many arguments of each class are passed in registers.
const REGISTERS: usize = 8;

/// Pads and packs `params` so that each group lands where C expects it. The first `fixed` are named.
pub(super) fn arrange(
    params: &[Param],
    fixed: usize,
    groups: &[Group],
    is_apple: bool,
) -> Arrangement {
    let mut placer = Placer { params, is_apple, ..Placer::default() };
    let mut groups = groups.iter().peekable();
    let mut index = 0;
    while index < params.len() {
        placer.is_variadic = index >= fixed;
        let group = groups.next_if(|group| group.start == index);
        match group {
            Some(group) => placer.add_group(group),
            None => placer.add(Source::Scalar(index)),
        }
        index += group.map_or(1, |group| group.count);
        if !placer.is_variadic {
            placer.out.fixed = placer.out.sources.len();
        }
    }
    placer.out
}

/// Follows where the backend will put each scalar.
#[derive(Default)]
struct Placer<'a> {
    params: &'a [Param],
    is_apple: bool,
    is_variadic: bool,
    /// How many integer and float registers are taken.
    taken: [usize; 2],
    stack: u64,
    out: Arrangement,
}

impl Placer<'_> {
    fn add_group(&mut self, &Group { start, count, align }: &Group) {
        let ty = self.params[start].ty;
        let padding = Source::Padding(if takes_float_register(ty) { Type::F64 } else { Type::I64 });
        let takes_even_pair = align == 16 && !takes_float_register(ty) && !self.is_apple;
        if takes_even_pair && self.free_registers(ty) % 2 == 1 {
            self.add(padding);
        }
        let fits = count <= self.free_registers(ty);
        while !fits && self.free_registers(ty) > 0 {
            self.add(padding);
        }
        if !fits && align == 16 && self.stack.div_ceil(8) % 2 == 1 {
            self.add(padding);
        }
        // The struct lies on the stack as it does in memory, so two `f32`s share a slot.
        let members = start..start + count;
        if !fits && ty == Type::F32 && !self.packs_stack() {
            for low in members.clone().step_by(2) {
                self.add(Source::Floats(low, Some(low + 1).filter(|at| members.contains(at))));
            }
        } else {
            members.for_each(|at| self.add(Source::Scalar(at)));
        }
    }

    fn add(&mut self, source: Source) {
        let Param { ty, passing, .. } = source.param(self.params);
        match passing {
            Passing::ByVal { size, align } => {
                self.take_stack(u64::from(size).next_multiple_of(8), align.max(8).into())
            }
            // It has a register of its own.
            Passing::Sret => {}
            _ if self.free_registers(ty) > 0 => {
                self.taken[usize::from(takes_float_register(ty))] += 1
            }
            _ if self.packs_stack() => self.take_stack(ty.bytes().into(), ty.bytes().into()),
            _ => self.take_stack(slot_size(ty), slot_size(ty)),
        }
        self.out.sources.push(source);
    }

    fn free_registers(&self, ty: Type) -> usize {
        match self.is_apple && self.is_variadic {
            true => 0,
            false => REGISTERS - self.taken[usize::from(takes_float_register(ty))],
        }
    }

    fn packs_stack(&self) -> bool {
        self.is_apple && !self.is_variadic
    }

    fn take_stack(&mut self, size: u64, align: u64) {
        self.stack = self.stack.next_multiple_of(align) + size;
    }
}
