//! The shapes of instructions: which operands, result and targets each kind takes.

use super::Type;

/// Which types may be written after the opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// No type is written.
    Untyped,
    Any,
    Int,
    IntOrPtr,
    Float,
    Number,
    /// An integer, or a vector of them.
    IntLanes,
    /// A float, or a vector of them.
    FloatLanes,
    NotFloat,
    Vector,
    IntVector,
    /// A vector that has one with wider lanes.
    Narrow,
    /// A vector that has one with narrower lanes.
    Wide,
    Bytes,
    Shorts,
}

/// The type of an operand or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    /// The type written after the opcode.
    Written,
    Fixed(Type),
    /// What a comparison of the written type gives.
    Truth,
    /// A lane of the written type.
    Lane,
    /// The written type, with lanes of twice the width.
    Wider,
    /// The written type, with lanes of half the width.
    Narrower,
}

/// A shape with a fixed number of everything, written `op [word] [type] operands…, targets…`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub class: Class,
    pub operands: &'static [Slot],
    pub result: Option<Slot>,
    pub targets: usize,
}

const T: Slot = Slot::Written;
const TRUTH: Slot = Slot::Truth;
const LANE: Slot = Slot::Lane;
const WIDER: Slot = Slot::Wider;
const NARROWER: Slot = Slot::Narrower;
const INT: Slot = Slot::Fixed(Type::I32);
const SUMS: Slot = Slot::Fixed(Type::I64x2);
const BOOL: Slot = Slot::Fixed(Type::I1);
const BYTE: Slot = Slot::Fixed(Type::I8);
const SIZE: Slot = Slot::Fixed(Type::I64);
const PTR: Slot = Slot::Fixed(Type::Ptr);

impl Layout {
    /// The operand or result whose type is written after the opcode.
    #[inline(always)]
    pub fn written(
        &self,
        operands: &[super::Value],
        results: &[super::Value],
    ) -> Option<super::Value> {
        match self.operands.iter().position(|&slot| slot == Slot::Written) {
            Some(index) => operands.get(index).copied(),
            None => results.first().copied().filter(|_| self.result == Some(Slot::Written)),
        }
    }
}

macro_rules! shapes {
    ($($name:ident: $class:ident, $operands:expr, $result:expr, $targets:literal;)* + $($special:ident),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Shape {
            $($name,)*
            $($special,)*
        }

        impl Shape {
            /// `None` for a shape with a syntax of its own.
            #[inline]
            pub fn layout(self) -> Option<Layout> {
                match self {
                    $(Shape::$name => Some(Layout {
                        class: Class::$class,
                        operands: &$operands,
                        result: $result,
                        targets: $targets,
                    }),)*
                    $(Shape::$special)|* => None,
                }
            }
        }
    };
}

shapes! {
    IntUnary:     IntLanes,   [T],               Some(T),        0;
    IntBinary:    IntLanes,   [T, T],            Some(T),        0;
    Division:     Int,        [T, T],            Some(T),        0;
    IntTest:      Int,        [T, T],            Some(BOOL),     0;
    IntCompare:   NotFloat,   [T, T],            Some(TRUTH),    0;
    FloatUnary:   FloatLanes, [T],               Some(T),        0;
    FloatBinary:  FloatLanes, [T, T],            Some(T),        0;
    FloatTernary: FloatLanes, [T, T, T],         Some(T),        0;
    FloatCompare: FloatLanes, [T, T],            Some(TRUTH),    0;
    Copy:         Any,        [T],               Some(T),        0;
    Select:       Any,        [BOOL, T, T],      Some(T),        0;
    MulAdd:       Number,     [T, T, T],         Some(T),        0;
    Ptradd:       Untyped,    [PTR, SIZE],       Some(PTR),      0;
    Address:      Untyped,    [PTR],             Some(PTR),      0;
    Load:         Any,        [PTR],             Some(T),        0;
    Store:        Any,        [T, PTR],          None,           0;
    Memcpy:       Untyped,    [PTR, PTR, SIZE],  None,           0;
    Memset:       Untyped,    [PTR, BYTE, SIZE], None,           0;
    AtomicRmw:    IntOrPtr,   [PTR, T],          Some(T),        0;
    Cmpxchg:      IntOrPtr,   [PTR, T, T],       Some(T),        0;
    StackSave:    Untyped,    [],                Some(PTR),      0;
    Pointer:      Untyped,    [PTR],             None,           0;
    Bare:         Untyped,    [],                None,           0;
    Jump:         Untyped,    [],                None,           1;
    Branch:       Untyped,    [BOOL],            None,           2;
    IntBranch:    IntOrPtr,   [T, T],            None,           2;
    FloatBranch:  Float,      [T, T],            None,           2;
    StepBranch:   Int,        [T, T, T],         Some(T),        2;
    Splat:        Vector,     [LANE],            Some(T),        0;
    Extract:      Vector,     [T],               Some(LANE),     0;
    Insert:       Vector,     [T, LANE],         Some(T),        0;
    Swizzle:      Bytes,      [T, T],            Some(T),        0;
    Blend:        Vector,     [TRUTH, T, T],     Some(T),        0;
    Bitmask:      Vector,     [T],               Some(INT),      0;
    Reduce:       IntVector,  [T],               Some(LANE),     0;
    VectorBinary: IntVector,  [T, T],            Some(T),        0;
    Widen:        Narrow,     [T],               Some(WIDER),    0;
    Narrow:       Wide,       [T, T],            Some(NARROWER), 0;
    Dot:          Shorts,     [T, T],            Some(WIDER),    0;
    Sad:          Bytes,      [T, T],            Some(SUMS),     0;
    + Cast, Phi, Alloca, Call, TailCall, Switch, Ret, Trap, LoadAt, StoreAt, Vector, Shuffle
}

impl Class {
    pub fn admits(self, ty: Type) -> bool {
        match self {
            Class::Untyped | Class::Any => true,
            Class::Int => ty.is_int(),
            Class::IntOrPtr => ty.is_int() || ty == Type::Ptr,
            Class::Float => ty.is_float(),
            Class::Number => ty.is_int() || ty.is_float(),
            Class::IntLanes => ty.lane().is_int(),
            Class::FloatLanes => ty.lane().is_float(),
            Class::NotFloat => !ty.lane().is_float(),
            Class::Vector => ty.is_vector(),
            Class::IntVector => ty.is_vector() && ty.lane().is_int(),
            Class::Narrow => ty.widened().is_some(),
            Class::Wide => ty.narrowed().is_some(),
            Class::Bytes => ty == Type::I8x16,
            Class::Shorts => ty == Type::I16x8,
        }
    }

    /// What is wanted in place of `found`. Whoever wrote a scalar is not told of vectors.
    pub fn describe(self, found: Type) -> &'static str {
        match self {
            Class::Untyped | Class::Any => "any type",
            Class::IntLanes | Class::NotFloat if found.is_vector() => "a vector of integers",
            Class::FloatLanes if found.is_vector() => "a vector of floats",
            Class::Int | Class::IntLanes => "an integer type",
            Class::IntOrPtr | Class::NotFloat => "an integer type or `ptr`",
            Class::Float | Class::FloatLanes => "`f32` or `f64`",
            Class::Number => "an integer or float type",
            Class::Vector => "a vector",
            Class::IntVector => "a vector of integers",
            Class::Narrow => "a vector with lanes of up to 32 bits",
            Class::Wide => "`i16x8`, `i32x4`, `i64x2` or `f64x2`",
            Class::Bytes => "`i8x16`",
            Class::Shorts => "`i16x8`",
        }
    }
}

impl Slot {
    #[inline]
    pub fn ty(self, written: Type) -> Type {
        match self {
            Slot::Written => written,
            Slot::Fixed(ty) => ty,
            Slot::Truth => written.compared(),
            Slot::Lane => written.lane(),
            Slot::Wider => written.widened().unwrap_or(written),
            Slot::Narrower => written.narrowed().unwrap_or(written),
        }
    }
}
