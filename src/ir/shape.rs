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
}

/// The type of an operand or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    /// The type written after the opcode.
    Written,
    Fixed(Type),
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
const BOOL: Slot = Slot::Fixed(Type::I1);
const BYTE: Slot = Slot::Fixed(Type::I8);
const SIZE: Slot = Slot::Fixed(Type::I64);
const PTR: Slot = Slot::Fixed(Type::Ptr);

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
    IntUnary:     Int,      [T],               Some(T),    0;
    IntBinary:    Int,      [T, T],            Some(T),    0;
    IntTest:      Int,      [T, T],            Some(BOOL), 0;
    IntCompare:   IntOrPtr, [T, T],            Some(BOOL), 0;
    FloatUnary:   Float,    [T],               Some(T),    0;
    FloatBinary:  Float,    [T, T],            Some(T),    0;
    FloatCompare: Float,    [T, T],            Some(BOOL), 0;
    Copy:         Any,      [T],               Some(T),    0;
    Select:       Any,      [BOOL, T, T],      Some(T),    0;
    MulAdd:       Number,   [T, T, T],         Some(T),    0;
    Ptradd:       Untyped,  [PTR, SIZE],       Some(PTR),  0;
    Load:         Any,      [PTR],             Some(T),    0;
    Store:        Any,      [T, PTR],          None,       0;
    Memcpy:       Untyped,  [PTR, PTR, SIZE],  None,       0;
    Memset:       Untyped,  [PTR, BYTE, SIZE], None,       0;
    AtomicRmw:    IntOrPtr, [PTR, T],          Some(T),    0;
    Cmpxchg:      IntOrPtr, [PTR, T, T],       Some(T),    0;
    StackSave:    Untyped,  [],                Some(PTR),  0;
    Pointer:      Untyped,  [PTR],             None,       0;
    Bare:         Untyped,  [],                None,       0;
    Jump:         Untyped,  [],                None,       1;
    Branch:       Untyped,  [BOOL],            None,       2;
    IntBranch:    IntOrPtr, [T, T],            None,       2;
    FloatBranch:  Float,    [T, T],            None,       2;
    StepBranch:   Int,      [T, T, T],         Some(T),    2;
    + Cast, Phi, Alloca, Call, Switch, Ret, Trap, LoadAt, StoreAt
}

impl Class {
    pub fn admits(self, ty: Type) -> bool {
        match self {
            Class::Untyped | Class::Any => true,
            Class::Int => ty.is_int(),
            Class::IntOrPtr => !ty.is_float(),
            Class::Float => ty.is_float(),
            Class::Number => ty != Type::Ptr,
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Class::Untyped | Class::Any => "any type",
            Class::Int => "an integer type",
            Class::IntOrPtr => "an integer type or `ptr`",
            Class::Float => "`f32` or `f64`",
            Class::Number => "an integer or float type",
        }
    }
}

impl Slot {
    #[inline]
    pub fn ty(self, written: Type) -> Type {
        match self {
            Slot::Written => written,
            Slot::Fixed(ty) => ty,
        }
    }
}
