//! How LLVM's parameters and results become ours, so that calls still follow the C ABI.
//!
//! Each value is passed as its parts, here called scalars, with three exceptions. A vector or a float that C
//! has in one register and we do not travels in a [carrier](Abi::carrier). A result of too many scalars goes
//! through memory. And the backend places each scalar by itself, so the scalars of a [`Group`] are kept
//! together by padding.

mod aarch64;
mod library;
mod other_float;
mod system_v;
mod x87;

use smallvec::SmallVec;

pub(super) use library::depends_on;
pub(super) use system_v::{FLOAT_REGISTERS, INT_REGISTERS};

use super::attributes::{Departure, Manner};
use super::target::Target;
use super::types::{Compound, Ty};
use crate::Result;
use crate::ir::{Attrs, Param, Passing, Signature, Type};

/// A C ABI.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Abi {
    /// That of x86-64 outside Windows.
    SystemV,
    /// That of AArch64, and Apple's variant of it.
    Aapcs64,
    Apple,
}

impl Abi {
    pub fn with_attribute(attribute: Attrs) -> Self {
        match attribute {
            Attrs::ABI_AARCH64 => Self::Aapcs64,
            Attrs::ABI_APPLE => Self::Apple,
            _ => Self::SystemV,
        }
    }

    /// The attribute of a function that suits only this ABI.
    pub fn attribute(self) -> Attrs {
        match self {
            Self::SystemV => Attrs::ABI_X86_64,
            Self::Aapcs64 => Attrs::ABI_AARCH64,
            Self::Apple => Attrs::ABI_APPLE,
        }
    }

    /// The type whose bits `leaf` crosses a call as, if it is not its own.
    pub fn carrier(self, leaf: &Ty) -> Option<Ty> {
        if leaf.lane().is_other_float() {
            return other_float::carrier(leaf);
        }
        match (leaf.lane_count()?, leaf.bits()) {
            (1, _) if self == Self::SystemV => None,
            (_, 64) => Some(Ty::Float(Type::F64)),
            _ => None,
        }
    }

    /// Whether `leaf` crosses a call as C expects. A vector in several registers does not.
    pub fn suits_c(self, leaf: &Ty) -> bool {
        match (self, leaf.lane_count()) {
            (_, None) => true,
            _ if self.carrier(leaf).is_some() || fills_vector_register(leaf) => true,
            (Self::SystemV, _) => leaf.bits() <= 64,
            (_, Some(count)) => count == 1 && leaf.lane().is_float(),
        }
    }

    /// Whether a value of this type is passed otherwise than LLVM passes it.
    fn departs_for(self, ty: &Ty) -> Result<bool> {
        let is_whole = |leaf: &Ty| match leaf.lane_count() {
            None => true,
            _ if self.carrier(leaf).is_some() => {
                leaf.lane().native().map_or(leaf.lane().is_other_float(), |lane| lane != Type::I1)
            }
            Some(count) => fills_vector_register(leaf) || count == 1 && self.suits_c(leaf),
        };
        Ok(ty.compound().is_some() && !ty.leaves()?.iter().all(|(_, leaf)| is_whole(leaf)))
    }

    /// Whether LLVM too returns these `scalars` of `ty` through memory, and eight bytes apart.
    fn shares_result_memory(self, ty: &Ty, scalars: &[Param]) -> bool {
        let (int_registers, float_registers) = if self == Self::SystemV { (3, 4) } else { (8, 8) };
        let floats = scalars.iter().filter(|it| it.ty.is_float()).count();
        let is_words = |it: &Compound| it.align == 8 && it.size == 8 * scalars.len() as u64;
        (scalars.len() - floats > int_registers || floats > float_registers)
            && scalars.iter().all(|it| it.ty.bits() == 64)
            && ty.compound().is_some_and(is_words)
    }

    fn returns_in_registers(self, results: &[Param]) -> bool {
        let is_like_first = |it: &Param| takes_float_register(it.ty) && it.ty == results[0].ty;
        let takes_four = || self != Self::SystemV && results.iter().all(is_like_first);
        results.len() <= 2 || results.len() <= Signature::MAX_RESULTS && takes_four()
    }

    /// The group that `scalars` are, if they are one. They come from one argument of type `ty`.
    fn group(self, ty: &Ty, manner: Manner, start: usize, scalars: &[Param]) -> Option<Group> {
        let fills_register = |it: &Param| takes_float_register(it.ty) || it.ty.bits() == 64;
        let is_like_first = |it: &Param| fills_register(it) && it.ty == scalars[0].ty;
        let align = match (self, ty) {
            (_, Ty::Int(128)) => 16,
            (Self::SystemV, _) => return None,
            (_, Ty::Int(65..=128)) => 16,
            (_, Ty::Array(_)) if !scalars.is_empty() && scalars.iter().all(is_like_first) => {
                manner.stack_align.min(16)
            }
            _ => return None,
        };
        Some(Group { start, count: scalars.len(), align })
    }
}

/// Whether LLVM has `leaf` in one vector register just as we do. It counts three lanes as four.
fn fills_vector_register(leaf: &Ty) -> bool {
    let is_three = leaf.lane_count() == Some(3) && leaf.bits() == 96;
    leaf.register().is_some() && !leaf.is_mask() && (leaf.bits() == 128 || is_three)
}

fn takes_float_register(ty: Type) -> bool {
    ty.is_float() || ty.is_vector()
}

/// The size of a value of type `ty` on the stack, or among results in memory.
pub(super) fn slot_size(ty: Type) -> u64 {
    ty.bytes().max(8).into()
}

/// The scalars of one argument that C puts all in registers or all on the stack.
struct Group {
    start: usize,
    count: usize,
    /// The alignment on the stack, where that is more than a slot's.
    align: u32,
}

/// What one of our parameters holds. The numbers count the scalars of LLVM's.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Scalar(usize),
    /// Two `f32`s, or one and nothing, in the halves of an `f64`.
    Floats(usize, Option<usize>),
    Padding(Type),
}

impl Source {
    fn param(self, scalars: &[Param]) -> Param {
        match self {
            Self::Scalar(at) => scalars[at],
            Self::Floats(..) => Type::F64.into(),
            Self::Padding(ty) => ty.into(),
        }
    }
}

#[derive(Default)]
struct Arrangement {
    sources: Vec<Source>,
    /// How many of them are not variadic.
    fixed: usize,
}

type Params = SmallVec<[Param; 8]>;

/// The lowered form of one function type.
#[derive(Default)]
pub(super) struct Convention {
    pub params: Params,
    pub results: Params,
    variadic_from: Option<usize>,
    /// The first parameter is the address of the results, which lie there in [slots](slot_size).
    pub returns_in_memory: bool,
    /// What each parameter holds, unless they are just the scalars in order.
    pub sources: Option<Vec<Source>>,
    /// The ABI's attribute, if C would pass these values in another way elsewhere. The private mark, if
    /// LLVM would do so even here.
    pub binding: Attrs,
}

impl Convention {
    /// `fixed` is the number of `params` before a `...`.
    pub fn new<'a>(
        target: &Target,
        params: impl Iterator<Item = (&'a Ty, Manner)>,
        fixed: Option<usize>,
        (result, passing): (&Ty, Passing),
    ) -> Result<Self> {
        let (mut this, abi) = (Self::default(), target.abi());
        let on_x87 = x87::results(result);
        let is_on_x87 = on_x87.is_some();
        match on_x87 {
            Some(results) => this.results = results,
            None => push_params(&mut this.results, abi, result, passing)?,
        }
        if !is_on_x87 && !abi.returns_in_registers(&this.results) {
            this.returns_in_memory = true;
            this.params.push(Param::new(Type::Ptr, Passing::Sret));
        }
        let mut is_bound = is_on_x87 || !is_portable_result(result, &this.results);
        let mut is_private = abi.departs_for(result)?
            || !is_on_x87 && x87::is_inside(result)
            || this.returns_in_memory && !abi.shares_result_memory(result, &this.results);
        let (mut groups, mut half) = (Vec::new(), None);
        for (index, (ty, manner)) in params.enumerate() {
            let (ty, manner) = x87::parameter(ty, manner);
            let start = this.params.len();
            if fixed == Some(index) {
                this.variadic_from = Some(start);
            }
            // LLVM allows `sret` second, after a `this` pointer.
            let is_late = manner.passing == Passing::Sret && start > 0;
            let passing = if is_late { Passing::Direct } else { manner.passing };
            push_params(&mut this.params, abi, ty, passing)?;
            is_private |= manner.convention != Departure::None || is_late && abi != Abi::SystemV;
            if ty.native().is_none() {
                is_private |= abi.departs_for(ty)? || x87::is_inside(ty);
                is_private |= other_float::is_packed_on_stack(abi, ty, &this.params);
                groups.extend(abi.group(ty, manner, start, &this.params[start..]));
            }
            // For x86-64, clang splits a struct into two scalars that it does not call `noundef`.
            let before = std::mem::replace(&mut half, (!manner.is_defined).then_some(ty));
            let is_split = before.zip(half).is_some_and(|(a, b)| a.is_float() || b.is_float());
            is_bound |= is_split && target.splits_structs || !is_portable(abi, ty, manner);
        }
        this.variadic_from = this.variadic_from.or(fixed.map(|_| this.params.len()));
        this.binding = match is_bound {
            _ if is_private => Attrs::ABI_PRIVATE,
            true => target.binding(),
            false => Attrs::NONE,
        };
        if !groups.is_empty() {
            this.keep_together(abi, &groups);
        }
        Ok(this)
    }

    fn keep_together(&mut self, abi: Abi, groups: &[Group]) {
        let fixed = self.variadic_from.unwrap_or(self.params.len());
        let Arrangement { sources, fixed } = match abi {
            Abi::SystemV => system_v::arrange(&self.params, fixed, groups),
            _ => aarch64::arrange(&self.params, fixed, groups, abi == Abi::Apple),
        };
        self.params = sources.iter().map(|source| source.param(&self.params)).collect();
        self.variadic_from = self.variadic_from.map(|_| fixed);
        self.sources = Some(sources);
    }

    /// The results that are in registers.
    pub fn direct_results(&self) -> &[Param] {
        if self.returns_in_memory { &[] } else { &self.results }
    }

    pub fn signature(&self) -> Signature {
        let (fixed, extra) = self.params.split_at(self.variadic_from.unwrap_or(self.params.len()));
        let add = |signature: Signature, &param: &Param| signature.with_param(param);
        let mut signature = fixed.iter().fold(Signature::default(), add);
        if self.variadic_from.is_some() {
            signature = extra.iter().fold(signature.variadic(), add);
        }
        self.direct_results().iter().fold(signature, |all, &result| all.with_result(result))
    }

    /// Whether a call of this form can go straight to a function declared as `declared`.
    pub fn suits(&self, declared: &Signature) -> bool {
        let Some((fixed, extra)) = self.params.split_at_checked(declared.params().len()) else {
            return false;
        };
        let in_memory = |param: &Param| matches!(param.passing, Passing::ByVal { .. });
        let agree = |ours: &[Param], theirs: &[Param]| {
            let same = |(a, b): (&Param, &Param)| {
                a.ty == b.ty
                    && (a.passing == b.passing || a.passing == Passing::Direct && !in_memory(b))
            };
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(same)
        };
        agree(fixed, declared.params())
            && agree(self.direct_results(), declared.results())
            && (extra.is_empty() || declared.variadic_from().is_some())
            && extra.iter().all(|param| param.passing == Passing::Direct)
    }

    /// `attrs`, less the promises that passing values in memory breaks.
    pub fn honest(&self, attrs: Attrs) -> Attrs {
        let copies = |param: &Param| matches!(param.passing, Passing::ByVal { .. });
        if self.returns_in_memory {
            attrs.without(Attrs::READNONE | Attrs::READONLY)
        } else if attrs.contains(Attrs::READNONE) && self.params.iter().any(copies) {
            attrs.without(Attrs::READNONE) | Attrs::READONLY
        } else {
            attrs
        }
    }
}

/// Whether clang passes the C type behind this parameter in the same way for every ABI.
#[inline]
fn is_portable(abi: Abi, ty: &Ty, manner: Manner) -> bool {
    match (ty, manner.passing) {
        (_, Passing::ByVal { .. } | Passing::Sret) => false,
        // The others need it extended, and nothing says how.
        (Ty::Int(2..32), Passing::Direct) => abi != Abi::Aapcs64,
        (Ty::Int(bits), _) => *bits <= 64,
        _ => ty.native().is_some() && !manner.is_copy,
    }
}

/// One scalar comes back in the same place everywhere. So do two integers, and two `double`s.
#[inline]
fn is_portable_result(ty: &Ty, scalars: &[Param]) -> bool {
    let is_plain = || ty.leaves().is_ok_and(|all| all.iter().all(|it| it.1.lane_count().is_none()));
    match scalars {
        [] | [_] => ty.compound().is_none() || is_plain(),
        [a, b] if a.ty.is_float() => a.ty == Type::F64 && b.ty == Type::F64 && is_plain(),
        [a, b] => a.ty.bits() == 64 && !b.ty.is_float() && is_plain(),
        _ => false,
    }
}

#[inline]
fn push_params(params: &mut Params, abi: Abi, ty: &Ty, passing: Passing) -> Result<()> {
    match ty.native() {
        // AArch64 wants a `bool` to fill its byte, and LLVM sees to that without being told.
        Some(Type::I1) if abi == Abi::Aapcs64 && passing == Passing::Direct => {
            params.push(Param::new(Type::I1, Passing::ZeroExt))
        }
        Some(native) => params.push(Param::new(native, passing)),
        None if matches!(ty, Ty::Void) => {}
        None => {
            let passing = if matches!(ty, Ty::Int(..64)) { passing } else { Passing::Direct };
            for (_, leaf) in ty.leaves()? {
                let types = abi.carrier(leaf).as_ref().unwrap_or(leaf).part_types()?;
                params.extend(types.into_iter().map(|ty| Param::new(ty, passing)));
            }
        }
    }
    Ok(())
}
