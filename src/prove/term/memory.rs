//! Loads and stores. A load looks past the stores that certainly lie elsewhere.

use super::{Kind, Sort, Term, Terms};
use crate::ir::Type;

/// How many stores a load looks past, and through how many merges.
const MAX_STORES: usize = 200;
const MAX_MERGES: usize = 12;

impl Terms<'_> {
    /// `value` has whole bytes.
    pub fn store(&mut self, mut memory: Term, address: Term, value: Term) -> Term {
        if let (Kind::Store, &[earlier, same, old]) = self.view(memory)
            && same == address
            && self.ty(old).bytes() <= self.ty(value).bytes()
        {
            memory = earlier;
        }
        self.make(Kind::Store, Sort::Memory, &[memory, address, value])
    }

    pub fn load(&mut self, memory: Term, address: Term, ty: Type) -> Term {
        self.load_within(memory, address, ty, MAX_MERGES)
    }

    fn load_within(&mut self, memory: Term, address: Term, ty: Type, merges: usize) -> Term {
        if let Some(&known) = self.loads.get(&(memory, address, ty)) {
            return known;
        }
        let source = self.last_write(memory, address, ty);
        let value = match self.view(source) {
            (Kind::Store, &[_, to, value]) => self.stored_part(to, value, address, ty),
            (Kind::Merge, &[guard, first, second]) if merges > 0 => {
                let [x, y] =
                    [first, second].map(|it| self.load_within(it, address, ty, merges - 1));
                Some(self.choose(guard, x, y))
            }
            _ => None,
        };
        let value =
            value.unwrap_or_else(|| self.make(Kind::Load, Sort::Bits(ty), &[source, address]));
        self.loads.insert((memory, address, ty), value);
        value
    }

    /// The memory without the latest stores that cannot have written these bytes.
    fn last_write(&self, mut memory: Term, address: Term, ty: Type) -> Term {
        for _ in 0..MAX_STORES {
            match self.view(memory) {
                (Kind::Store, &[earlier, to, value])
                    if self.are_apart(to, self.ty(value), address, ty) =>
                {
                    memory = earlier;
                }
                _ => break,
            }
        }
        memory
    }

    fn stored_part(&mut self, to: Term, value: Term, address: Term, ty: Type) -> Option<Term> {
        let spare = self.ty(value).bytes().checked_sub(ty.bytes())?;
        let byte = self.distance(to, address).filter(|&byte| byte <= spare.into())?;
        Some(self.part(value, byte, ty))
    }

    fn distance(&self, from: Term, to: Term) -> Option<u64> {
        let ((base, start), (other, end)) = (self.split_offset(from), self.split_offset(to));
        (base == other).then(|| end.wrapping_sub(start))
    }

    /// An access that leaves the object which its address was made from is undefined.
    fn are_apart(&self, first: Term, first_ty: Type, second: Term, second_ty: Type) -> bool {
        if let Some(gap) = self.distance(first, second) {
            return gap >= first_ty.bytes().into()
                && gap.wrapping_neg() >= second_ty.bytes().into();
        }
        let object = |address| self.origin(address).map(|it| (it, &self.objects[it as usize]));
        match (object(first), object(second)) {
            (Some((a, one)), Some((b, other))) => a != b && one.is_distinct && other.is_distinct,
            (Some((_, one)), None) => one.is_slot && self.is_from_parameter(second),
            (None, Some((_, other))) => other.is_slot && self.is_from_parameter(first),
            (None, None) => false,
        }
    }

    /// The offset of a `ty` at `address` in its object, if that is known and the bytes lie within it.
    pub fn offset_within_object(&self, address: Term, ty: Type) -> Option<u64> {
        let (base, offset) = self.split_offset(address);
        let (Kind::Address(object), _) = self.view(base) else { return None };
        let last = self.objects[object as usize].size.checked_sub(ty.bytes().into())?;
        (offset <= last).then_some(offset)
    }

    /// What a parameter points to is older than the function's slots.
    fn is_from_parameter(&self, mut address: Term) -> bool {
        while let (Kind::Op(crate::ir::Op::Ptradd), &[base, _]) = self.view(address) {
            address = base;
        }
        matches!(self.view(address).0, Kind::Variable(name, ..) if self.names.get(Self::PARAMETER) == Some(&name))
    }

    /// The name of the variables that are the arguments.
    pub const PARAMETER: &'static str = "parameter";

    /// The memory once the bytes of `object` have become unspecified, for this `reason`.
    pub fn forget(&mut self, mut memory: Term, object: u32, reason: &str) -> Term {
        if !self.forgets {
            return memory;
        }
        let mut kept = Vec::new();
        while let (Kind::Store, &[earlier, to, value]) = self.view(memory)
            && kept.len() < MAX_STORES
        {
            kept.extend((self.origin(to) != Some(object)).then_some((to, value)));
            memory = earlier;
        }
        // A store through a pointer of unknown origin may be to the object, so those stay inside.
        let inside = kept
            .iter()
            .position(|&(to, _)| self.origin(to).is_none() && !self.is_from_parameter(to));
        let (outer, inner) = kept.split_at(inside.unwrap_or(kept.len()));
        let memory =
            inner.iter().rfold(memory, |memory, &(to, value)| self.store(memory, to, value));
        let address = self.address(object);
        let memory = self.unknown(reason, &[memory, address], Sort::Memory);
        outer.iter().rfold(memory, |memory, &(to, value)| self.store(memory, to, value))
    }
}
