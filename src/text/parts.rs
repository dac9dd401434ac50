//! Takes operations and signatures apart, and puts them together, for the forms that store the parts.

use crate::ir::{
    Access, Extension, FloatCond, Importance, IntCond, Narrowing, Op, Param, Reduction, Rmw,
    Signature, Type, Widening, X87,
};
use crate::{Error, Result};

/// The one word that `op` holds beside its name: a condition, a kind of access or a slot's type.
pub(crate) fn mode_of(op: Op) -> Option<&'static str> {
    match op {
        Op::Icmp(cond) | Op::BrIcmp(cond) | Op::BrStep(cond) => Some(cond.name()),
        Op::Fcmp(cond) | Op::BrFcmp(cond) => Some(cond.name()),
        Op::Load(access) | Op::Store(access) if access != Access::Plain => Some(access.name()),
        Op::AtomicRmw(rmw) => Some(rmw.name()),
        Op::X87(mode) => Some(mode.name()),
        Op::Reduce(mode) => Some(mode.name()),
        Op::Widen(mode) => Some(mode.name()),
        Op::Narrow(mode) => Some(mode.name()),
        Op::Alloca(_, ty) => ty.map(Type::name),
        _ => None,
    }
}

/// The inverse of [`mode_of`]. `None` if `op` has no such mode.
pub(crate) fn with_mode(op: Op, mode: Option<&str>) -> Option<Op> {
    Some(match (op, mode) {
        (Op::Icmp(_), _) => Op::Icmp(IntCond::from_name(mode?)?),
        (Op::BrIcmp(_), _) => Op::BrIcmp(IntCond::from_name(mode?)?),
        (Op::BrStep(_), _) => Op::BrStep(IntCond::from_name(mode?)?),
        (Op::Fcmp(_), _) => Op::Fcmp(FloatCond::from_name(mode?)?),
        (Op::BrFcmp(_), _) => Op::BrFcmp(FloatCond::from_name(mode?)?),
        (Op::AtomicRmw(_), _) => Op::AtomicRmw(Rmw::from_name(mode?)?),
        (Op::Reduce(_), _) => Op::Reduce(Reduction::from_name(mode?)?),
        (Op::Widen(_), _) => Op::Widen(Widening::from_name(mode?)?),
        (Op::Narrow(_), _) => Op::Narrow(Narrowing::from_name(mode?)?),
        (Op::X87(_), _) => Op::X87(X87::from_name(mode?)?),
        (Op::Load(_), Some(mode)) => Op::Load(Access::from_name(mode)?),
        (Op::Store(_), Some(mode)) => Op::Store(Access::from_name(mode)?),
        (Op::Alloca(align, _), Some(mode)) => Op::Alloca(align, Some(Type::from_name(mode)?)),
        (_, Some(_)) => return None,
        (_, None) => op,
    })
}

/// Every mode of `op`, for an error to list.
pub(super) fn modes(op: Op) -> Vec<&'static str> {
    fn names<T: Copy>(all: &[T], name: fn(T) -> &'static str) -> Vec<&'static str> {
        all.iter().copied().map(name).collect()
    }
    match op {
        Op::Icmp(_) | Op::BrIcmp(_) | Op::BrStep(_) => names(IntCond::ALL, IntCond::name),
        Op::Fcmp(_) | Op::BrFcmp(_) => names(FloatCond::ALL, FloatCond::name),
        Op::Load(_) | Op::Store(_) => names(Access::ALL, Access::name),
        Op::AtomicRmw(_) => names(Rmw::ALL, Rmw::name),
        Op::Reduce(_) => names(Reduction::ALL, Reduction::name),
        Op::Widen(_) => names(Widening::ALL, Widening::name),
        Op::Narrow(_) => names(Narrowing::ALL, Narrowing::name),
        Op::X87(_) => names(X87::ALL, X87::name),
        Op::Alloca(..) => names(Type::ALL, Type::name),
        _ => Vec::new(),
    }
}

pub(crate) fn assemble_signature(
    params: &[Param],
    results: &[Param],
    variadic_from: Option<usize>,
) -> Result<Signature> {
    let (fixed, extra) = params
        .split_at_checked(variadic_from.unwrap_or(params.len()))
        .ok_or_else(|| Error::new("`variadic_from` is beyond the parameters"))?;
    let signature = fixed.iter().copied().fold(Signature::default(), Signature::with_param);
    let signature = if variadic_from.is_some() { signature.variadic() } else { signature };
    let signature = extra.iter().copied().fold(signature, Signature::with_param);
    Ok(results.iter().copied().fold(signature, Signature::with_result))
}

/// Whether to read the extension `word`, which is written as one of this kind, or to skip it.
pub(super) fn is_wanted(word: &str, written: Importance) -> Result<bool> {
    match (Extension::importance_of(word), written) {
        (None, Importance::Hint) => Ok(false),
        (None, Importance::Meaning) => Err(Error::new(format!("unknown attribute `{word}`"))),
        (Some(known), _) if known == written => Ok(true),
        (Some(Importance::Meaning), _) => Err(Error::new(format!("`{word}` is not a hint"))),
        (Some(Importance::Hint), _) => Err(Error::new(format!("`{word}` is a hint"))
            .with_help(format!("write `!{word}`, or in JSON list it under `hints`"))),
    }
}
