//! How LLVM spells names, types, constants and signatures.

use rustc_hash::FxHashMap;

use crate::ir::{Attrs, Constant, Param, Passing, Signature, Type};

/// Hands out names that differ from each other.
#[derive(Default)]
pub(super) struct Namer {
    /// Each name that is taken, with the last suffix tried on it.
    taken: FxHashMap<String, u32>,
}

impl Namer {
    /// `wish` or a name like it, after `sigil` and in quotes if it needs them.
    pub fn unique(&mut self, sigil: char, wish: &str) -> String {
        let wish = wish.replace('\0', "_");
        let mut name = wish.clone();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(wish.clone()).or_default();
            *suffix += 1;
            name = format!("{wish}.{suffix}");
        }
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._".contains(&byte);
        let spelled = match name.bytes().all(is_plain) && !name.starts_with(char::is_numeric) {
            true => format!("{sigil}{name}"),
            false => format!("{sigil}{}", quoted(name.as_bytes())),
        };
        self.taken.insert(name, 0);
        spelled
    }
}

pub(super) fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => text += &format!("\\{byte:02X}"),
        }
    }
    text + "\""
}

pub(super) fn join(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut text = String::new();
    for item in items {
        text += if text.is_empty() { "" } else { ", " };
        text += item.as_ref();
    }
    text
}

pub(super) fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::F32 => "float",
        Type::F64 => "double",
        Type::I8x16 => "<16 x i8>",
        Type::I16x8 => "<8 x i16>",
        Type::I32x4 => "<4 x i32>",
        Type::I64x2 => "<2 x i64>",
        Type::F32x4 => "<4 x float>",
        Type::F64x2 => "<2 x double>",
        _ => ty.name(),
    }
}

/// The type as the name of an intrinsic has it.
pub(super) fn suffix(ty: Type) -> String {
    if ty.is_vector() { format!("v{}{}", ty.lanes(), ty.lane()) } else { ty.to_string() }
}

/// An integer of so many bits, or a vector of those with as many lanes as `model`.
pub(super) fn int_like(model: Type, bits: u32) -> String {
    if model.is_vector() { format!("<{} x i{bits}>", model.lanes()) } else { format!("i{bits}") }
}

pub(super) fn int(ty: Type, value: i64) -> String {
    constant(Constant::int(ty, value))
}

pub(super) fn vector(lanes: impl IntoIterator<Item = Constant>) -> String {
    let typed = |lane: Constant| format!("{} {}", type_name(lane.ty()), constant(lane));
    format!("<{}>", join(lanes.into_iter().map(typed)))
}

pub(super) fn constant(constant: Constant) -> String {
    let bits = constant.bits();
    match constant.ty() {
        Type::Ptr if bits != 0 => format!("inttoptr (i64 {} to ptr)", constant.signed()),
        // A conversion would not keep the payload.
        Type::F32 if constant.float().is_nan() => {
            format!("0x{:016X}", bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)
        }
        // Both widths are written as the bits of a `double`.
        Type::F32 | Type::F64 => format!("0x{:016X}", constant.float().to_bits()),
        ty if ty.is_vector() => vector((0..ty.lanes()).map(|index| constant.lane(index))),
        _ => constant.to_string(),
    }
}

/// What follows `define` or `declare` and the linkage. `param_name` names a parameter by its index.
pub(super) fn head<'a>(
    name: &str,
    signature: &Signature,
    attrs: Attrs,
    param_name: impl Fn(usize) -> &'a str,
) -> String {
    let named =
        |index| format!("{} {}", param(signature, index), param_name(index)).trim_end().to_owned();
    let params = (0..signature.params().len()).map(named);
    let params = join(params.chain(signature.variadic_from().map(|_| "...".to_owned())));
    format!("{} {name}({params}){}", result(signature), attributes(attrs))
}

/// The type of a parameter, with its attributes.
pub(super) fn param(signature: &Signature, index: usize) -> String {
    let Param { ty, passing, .. } = signature.params()[index];
    match passing {
        Passing::ByVal { size, align } => format!("ptr byval([{size} x i8]) align {align}"),
        // LLVM allows it only on a named parameter of a function without results.
        Passing::Sret if signature.results().is_empty() && signature.variadic_from() != Some(0) => {
            "ptr sret([0 x i8])".to_owned()
        }
        Passing::SignExt | Passing::ZeroExt => format!("{} {}", type_name(ty), extension(passing)),
        _ => type_name(ty).to_owned(),
    }
}

/// The type of the results, with its attributes.
pub(super) fn result(signature: &Signature) -> String {
    if let Some(ty) = super::x87::result_type(signature) {
        return ty.to_owned();
    }
    match signature.results() {
        [only] => {
            format!("{} {}", extension(only.passing), type_name(only.ty)).trim_start().to_owned()
        }
        [] => "void".to_owned(),
        several => format!("{{ {} }}", join(several.iter().map(|result| type_name(result.ty)))),
    }
}

fn extension(passing: Passing) -> &'static str {
    match passing {
        Passing::SignExt => "signext",
        Passing::ZeroExt => "zeroext",
        _ => "",
    }
}

/// The attributes of a function or call, each after a space.
pub(super) fn attributes(attrs: Attrs) -> String {
    let spell = |name| match name {
        // LLVM refuses `alwaysinline` beside `noinline`.
        "inline" | "always_inline" => " inlinehint".to_owned(),
        "readnone" => " willreturn nounwind memory(none)".to_owned(),
        "readonly" if attrs.contains(Attrs::READNONE) => String::new(),
        "readonly" => " willreturn nounwind memory(read)".to_owned(),
        _ => format!(" {name}"),
    };
    attrs.without(attrs.abi()).names().map(spell).collect()
}
