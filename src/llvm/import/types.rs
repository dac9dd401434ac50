//! LLVM's types: how they lie in memory, and how a value of each splits into our values.

use std::fmt;
use std::sync::Arc;

use super::float_format::{DOUBLE_DOUBLE, Format};
use super::refuse;
use crate::ir::Type;
use crate::{Error, Result};

/// The most scalars that one value may split into.
const MAX_PARTS: u64 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Ty {
    Void,
    Int(u32),
    Float(Type),
    Ptr,
    /// A float that we have no type for. Its parts are those of an integer of its width.
    OtherFloat(&'static Format),
    Vector(Arc<Compound>),
    Array(Arc<Compound>),
    Struct(Arc<Compound>),
    /// The result, and how many parameters come before a `...`.
    Function(Arc<(Ty, Option<usize>)>),
    /// A type without a layout, or one that holds such a type. This is its name.
    Opaque(Arc<String>),
}

/// The members of a vector, an array or a struct.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Compound {
    /// Each field with its offset; or the one element type with its stride.
    pub fields: Vec<(u64, Ty)>,
    pub count: u64,
    pub size: u64,
    pub align: u64,
    pub parts: u64,
    pub depth: u32,
}

impl Ty {
    pub const BOOL: Ty = Ty::Int(1);
    pub const I64: Ty = Ty::Int(64);

    #[inline]
    pub fn scalar(ty: Type) -> Self {
        match ty {
            Type::Ptr => Ty::Ptr,
            Type::F32 | Type::F64 => Ty::Float(ty),
            _ => Ty::Int(ty.bits()),
        }
    }

    /// Our type that is exactly this one.
    #[inline]
    pub fn native(&self) -> Option<Type> {
        match *self {
            Ty::Ptr => Some(Type::Ptr),
            Ty::Float(ty) => Some(ty),
            Ty::Int(bits @ (1 | 8 | 16 | 32 | 64)) => Some(limb_type(bits)),
            _ => None,
        }
    }

    #[inline]
    pub fn is_float(&self) -> bool {
        matches!(self, Ty::Float(_))
    }

    #[inline]
    pub fn compound(&self) -> Option<&Compound> {
        match self {
            Ty::Vector(compound) | Ty::Array(compound) | Ty::Struct(compound) => Some(compound),
            _ => None,
        }
    }

    /// The element of a vector; any other type is its own one lane.
    #[inline]
    pub fn lane(&self) -> &Ty {
        if let Ty::Vector(vector) = self { &vector.fields[0].1 } else { self }
    }

    #[inline]
    pub fn lane_count(&self) -> Option<u64> {
        if let Ty::Vector(vector) = self { Some(vector.count) } else { None }
    }

    /// A vector of `count` scalars. Its lanes lie bit to bit.
    pub fn vector(lane: Ty, count: u64) -> Ty {
        let size = (u64::from(lane.bits()) * count).div_ceil(8).next_power_of_two();
        let parts = match register_type(&lane, count) {
            Some(register) => count.div_ceil(register.lanes().into()),
            None => lane.part_count() * count,
        };
        let fields = vec![(u64::from(lane.bits() / 8), lane)];
        Ty::Vector(Arc::new(Compound { fields, count, size, align: size, parts, depth: 1 }))
    }

    /// As many lanes as this has, of another type.
    pub fn with_lane(&self, lane: Ty) -> Ty {
        match self.lane_count() {
            Some(count) => Ty::vector(lane, count),
            None => lane,
        }
    }

    /// The type of the registers that hold this vector, unless it has parts for each lane.
    #[inline]
    pub fn register(&self) -> Option<Type> {
        register_type(self.lane(), self.lane_count()?)
    }

    /// Whether this is a vector of `i1` that lies in vector registers.
    pub fn is_mask(&self) -> bool {
        self.register().is_some() && *self.lane() == Ty::BOOL
    }

    /// The width of a scalar or a vector; zero for any other type.
    pub fn bits(&self) -> u32 {
        match self {
            Ty::Int(bits) => *bits,
            Ty::Float(ty) => ty.bits(),
            Ty::Ptr => 64,
            Ty::OtherFloat(float) => float.bits,
            Ty::Vector(vector) => self.lane().bits() * vector.count as u32,
            _ => 0,
        }
    }

    /// The offset and type of a member.
    pub fn member(&self, index: u64) -> Result<(u64, &Ty)> {
        match (self, self.compound().filter(|compound| index < compound.count)) {
            (Ty::Struct(_), Some(record)) => {
                let (offset, field) = &record.fields[index as usize];
                Ok((*offset, field))
            }
            (_, Some(Compound { fields, .. })) => Ok((fields[0].0 * index, &fields[0].1)),
            _ => Err(Error::new(format!("`{self}` has no member {index}"))),
        }
    }

    /// How many of our values make one of this type.
    #[inline]
    pub fn part_count(&self) -> u64 {
        match self {
            Ty::Void => 0,
            Ty::Int(bits) | Ty::OtherFloat(Format { bits, .. }) => bits.div_ceil(64).into(),
            _ => self.compound().map_or(1, |compound| compound.parts),
        }
    }

    /// The types of those values. An integer is in limbs, the least significant first.
    pub fn part_types(&self) -> Result<Vec<Type>> {
        let mut types = Vec::new();
        for (_, leaf) in self.leaves()? {
            let ty = leaf.register().or(leaf.lane().native());
            let ty = ty.unwrap_or(limb_type(leaf.lane().bits()));
            types.extend(std::iter::repeat_n(ty, leaf.part_count() as usize));
        }
        Ok(types)
    }

    /// The scalars and vectors in a value of this type, each with its offset in memory.
    pub fn leaves(&self) -> Result<Vec<(u64, &Ty)>> {
        if self.part_count() > MAX_PARTS {
            return Err(refuse::unsupported(format!("a value of more than {MAX_PARTS} scalars")));
        }
        let (mut leaves, mut pending) = (Vec::new(), vec![(0, self)]);
        while let Some((offset, ty)) = pending.pop() {
            match ty.lane() {
                _ if ty.part_count() == 0 => {}
                Ty::Array(compound) | Ty::Struct(compound) => {
                    for index in (0..compound.count).rev() {
                        let (within, member) = ty.member(index)?;
                        pending.push((offset + within, member));
                    }
                }
                &Ty::OtherFloat(DOUBLE_DOUBLE) => return Err(refuse::double_double()),
                Ty::Int(_) | Ty::Float(_) | Ty::OtherFloat(_) | Ty::Ptr => {
                    leaves.push((offset, ty))
                }
                Ty::Opaque(name) if matches!(&name[..], "token" | "x86_mmx" | "x86_amx") => {
                    return Err(refuse::unsupported(format!("a value of type `{name}`")));
                }
                _ => return Err(Error::new(format!("no value can have the type `{ty}`"))),
            }
        }
        Ok(leaves)
    }
}

fn register_type(lane: &Ty, count: u64) -> Option<Type> {
    match (lane, count) {
        (_, 1) => None,
        // This is how clang passes a struct of two floats, which passes want to see as scalars.
        (Ty::Float(Type::F32), 2) => None,
        (Ty::Int(1), _) => Type::vector(limb_type(128 / count.next_power_of_two().min(16) as u32)),
        (Ty::Ptr, _) => Some(Type::I64x2),
        (Ty::Int(_) | Ty::Float(_), _) => Type::vector(lane.native()?),
        _ => None,
    }
}

/// The type of the registers that hold an integer of `bits` bits.
#[inline]
pub(super) fn limb_type(bits: u32) -> Type {
    match bits {
        1 => Type::I1,
        2..=8 => Type::I8,
        9..=16 => Type::I16,
        17..=32 => Type::I32,
        _ => Type::I64,
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ty::Void => out.write_str("void"),
            Ty::Int(bits) => write!(out, "i{bits}"),
            Ty::Float(Type::F32) => out.write_str("float"),
            Ty::Float(_) => out.write_str("double"),
            Ty::Ptr => out.write_str("ptr"),
            Ty::OtherFloat(float) => out.write_str(float.name),
            Ty::Vector(vector) => write!(out, "<{} x {}>", vector.count, self.lane()),
            Ty::Array(array) => write!(out, "[{} x {}]", array.count, array.fields[0].1),
            Ty::Struct(record) if record.depth > 2 => out.write_str("{ … }"),
            Ty::Struct(record) => {
                let fields: Vec<_> = record.fields.iter().map(|(_, ty)| ty.to_string()).collect();
                write!(out, "{{ {} }}", fields.join(", "))
            }
            Ty::Function(function) => write!(out, "{} (…)", function.0),
            Ty::Opaque(name) => out.write_str(name),
        }
    }
}
