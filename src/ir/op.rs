//! The opcode table. One row gives an operation's name, shape and effects to the parser, the
//! printer, the verifier and the passes.

use std::hash::{Hash, Hasher};

use super::op_numbers::{Field, padded};
use super::{
    Attrs, FloatCond, Id, IntCond, Narrowing, Reduction, Shape, SignatureId, Symbol, Type,
    Widening, words,
};

macro_rules! opcodes {
    ($($(#[$doc:meta])* $variant:ident $(($($role:ident: $field:ty = $blank:expr),*))?
        => $name:literal, $shape:ident, $effects:ident;)*) => {
        /// What an instruction does. Match it together with the operands:
        ///
        /// ```
        /// # use irtool::prelude::*;
        /// fn is_doubling(func: &Function, inst: Inst) -> bool {
        ///     match func.view(inst) {
        ///         (Op::Add, &[x, y]) => x == y,
        ///         (Op::Shl, &[_, count]) => func.as_int(count) == Some(1),
        ///         _ => false,
        ///     }
        /// }
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Op {
            $($(#[$doc])* $variant $(($($field),*))?,)*
        }

        impl Op {
            /// The name in the text form.
            pub fn name(self) -> &'static str {
                match self {
                    $(Op::$variant { .. } => $name,)*
                }
            }

            /// Every name, with repeats where operations share one.
            pub(crate) const NAMES: &[&str] = &[$($name),*];

            /// The first operation of this name, with blanks for the caller to fill in.
            #[expect(unreachable_patterns, reason = "both kinds of call are written `call`")]
            pub(crate) fn from_name(name: &str) -> Option<Op> {
                match name {
                    $($name => Some(Op::$variant $(($($blank),*))?),)*
                    _ => None,
                }
            }

            #[inline]
            pub(crate) fn shape(self) -> Shape {
                match self {
                    $(Op::$variant { .. } => Shape::$shape,)*
                }
            }

            /// The most that the operation may do. [`Function::effects`](super::Function::effects)
            /// knows an instruction's operands and attributes, and may say less.
            #[inline]
            pub(crate) fn effects(self) -> Effects {
                match self {
                    $(Op::$variant { .. } => Effects::$effects,)*
                }
            }

            /// The row in the table, and the fields.
            #[inline(always)]
            pub(super) fn to_numbers(self) -> [u32; 3] {
                let [first, second] = match self {
                    $(Op::$variant $(($($role),*))? => padded([$($($role.to_number()),*)?]),)*
                };
                let row = match self {
                    $(Op::$variant { .. } => Row::$variant,)*
                };
                [row as u32, first, second]
            }

            #[inline(always)]
            pub(super) fn from_numbers([row, fields @ ..]: [u32; 3]) -> Option<Op> {
                let mut fields = fields.into_iter();
                Some(match [$(Row::$variant),*].get(row as usize)? {
                    $(Row::$variant => Op::$variant $(($(<$field>::from_number(fields.next()?)?),*))?,)*
                })
            }

            /// Says what the numbers of operations and types stand for.
            pub(crate) fn vocabulary() -> String {
                let mut words = Type::meanings();
                $(
                    words.push(stringify!($variant));
                    $($(words.push(stringify!($role)); words.extend(<$field>::meanings());)*)?
                )*
                words.join(" ")
            }
        }

        #[derive(Clone, Copy)]
        enum Row {
            $($variant,)*
        }
    };
}

opcodes! {
    /// `[x, y]`: the wrapped sum.
    Add => "add", IntBinary, NONE;
    /// `[x, y]`: the wrapped difference.
    Sub => "sub", IntBinary, NONE;
    /// `[x, y]`: the low half of the product.
    Mul => "mul", IntBinary, NONE;
    /// `[x, y]`: the high half of the signed product.
    Smulh => "smulh", IntBinary, NONE;
    /// `[x, y]`: the high half of the unsigned product.
    Umulh => "umulh", IntBinary, NONE;
    /// `[x, y]`: the signed quotient, rounded to zero. Traps on zero and on overflow.
    Sdiv => "sdiv", Division, TRAPS;
    /// `[x, y]`: the unsigned quotient. Traps on zero.
    Udiv => "udiv", Division, TRAPS;
    /// `[x, y]`: the remainder, with the sign of `x`. Traps where `sdiv` does.
    Srem => "srem", Division, TRAPS;
    /// `[x, y]`: the unsigned remainder. Traps on zero.
    Urem => "urem", Division, TRAPS;
    /// `[x, y]`: bitwise and.
    And => "and", IntBinary, NONE;
    /// `[x, y]`: bitwise or.
    Or => "or", IntBinary, NONE;
    /// `[x, y]`: bitwise exclusive or.
    Xor => "xor", IntBinary, NONE;
    /// `[x, count]`: shift left. Every count is taken modulo the width.
    Shl => "shl", IntBinary, NONE;
    /// `[x, count]`: shift right, filling with zeros.
    Lshr => "lshr", IntBinary, NONE;
    /// `[x, count]`: shift right, filling with the sign.
    Ashr => "ashr", IntBinary, NONE;
    /// `[x, count]`: rotate left.
    Rotl => "rotl", IntBinary, NONE;
    /// `[x, count]`: rotate right.
    Rotr => "rotr", IntBinary, NONE;
    /// `[x]`: the number of set bits.
    Ctpop => "ctpop", IntUnary, NONE;
    /// `[x]`: the number of leading zeros; the width, for zero.
    Ctlz => "ctlz", IntUnary, NONE;
    /// `[x]`: the number of trailing zeros; the width, for zero.
    Cttz => "cttz", IntUnary, NONE;
    /// `[x]`: the bytes in reverse order.
    Bswap => "bswap", IntUnary, NONE;
    /// `[x, y]`: whether the signed sum overflows.
    SaddOverflow => "sadd_overflow", IntTest, NONE;
    /// `[x, y]`: whether the unsigned sum overflows.
    UaddOverflow => "uadd_overflow", IntTest, NONE;
    /// `[x, y]`: whether the signed difference overflows.
    SsubOverflow => "ssub_overflow", IntTest, NONE;
    /// `[x, y]`: whether the unsigned difference overflows.
    UsubOverflow => "usub_overflow", IntTest, NONE;
    /// `[x, y]`: whether the signed product overflows.
    SmulOverflow => "smul_overflow", IntTest, NONE;
    /// `[x, y]`: whether the unsigned product overflows.
    UmulOverflow => "umul_overflow", IntTest, NONE;
    /// `[x, y]`: compares integers or pointers. Vectors give a mask, whose lanes are -1 or 0.
    Icmp(cond: IntCond = IntCond::Eq) => "icmp", IntCompare, NONE;

    /// `[x, y]`: the rounded sum.
    Fadd => "fadd", FloatBinary, NONE;
    /// `[x, y]`: the rounded difference.
    Fsub => "fsub", FloatBinary, NONE;
    /// `[x, y]`: the rounded product.
    Fmul => "fmul", FloatBinary, NONE;
    /// `[x, y]`: the rounded quotient.
    Fdiv => "fdiv", FloatBinary, NONE;
    /// `[x]`: flips the sign bit.
    Fneg => "fneg", FloatUnary, NONE;
    /// `[x]`: clears the sign bit.
    Fabs => "fabs", FloatUnary, NONE;
    /// `[x]`: the rounded square root.
    Sqrt => "sqrt", FloatUnary, NONE;
    /// `[x]`: rounded down to an integer.
    Floor => "floor", FloatUnary, NONE;
    /// `[x]`: rounded up to an integer.
    Ceil => "ceil", FloatUnary, NONE;
    /// `[x]`: rounded towards zero to an integer.
    Ftrunc => "ftrunc", FloatUnary, NONE;
    /// `[x]`: rounded to the nearest integer, and on a tie to the even one.
    Rint => "rint", FloatUnary, NONE;
    /// `[x, y, z]`: `x * y + z`, rounded once.
    Fma => "fma", FloatTernary, NONE;
    /// `[x, y]`: the lesser. A NaN loses to a number, and `-0.0` is less than `0.0`.
    Fmin => "fmin", FloatBinary, NONE;
    /// `[x, y]`: the greater, likewise.
    Fmax => "fmax", FloatBinary, NONE;
    /// `[x, y]`: compares floats. Vectors give a mask, as for `icmp`.
    Fcmp(cond: FloatCond = FloatCond::Oeq) => "fcmp", FloatCompare, NONE;

    /// `[x]`: to a narrower integer.
    Trunc => "trunc", Cast, NONE;
    /// `[x]`: to a wider integer, filling with zeros.
    Zext => "zext", Cast, NONE;
    /// `[x]`: to a wider integer, filling with the sign.
    Sext => "sext", Cast, NONE;
    /// `[x]`: `f64` to `f32`.
    Fptrunc => "fptrunc", Cast, NONE;
    /// `[x]`: `f32` to `f64`.
    Fpext => "fpext", Cast, NONE;
    /// `[x]`: float to signed integer, rounded to zero and saturated; a NaN gives zero.
    Fptosi => "fptosi", Cast, NONE;
    /// `[x]`: float to unsigned integer, likewise.
    Fptoui => "fptoui", Cast, NONE;
    /// `[x]`: signed integer to the nearest float.
    Sitofp => "sitofp", Cast, NONE;
    /// `[x]`: unsigned integer to the nearest float.
    Uitofp => "uitofp", Cast, NONE;
    /// `[x]`: the low bits of an address.
    Ptrtoint => "ptrtoint", Cast, NONE;
    /// `[x]`: an integer, zero-extended, as an address.
    Inttoptr => "inttoptr", Cast, NONE;
    /// `[x]`: the same bits, between an integer and a float of one width, or two vectors.
    Bitcast => "bitcast", Cast, NONE;

    /// `[x]`: `x` itself.
    Copy => "copy", Copy, NONE;
    /// `[condition, if_true, if_false]`.
    Select => "select", Select, NONE;
    /// One operand for each predecessor: see [`Function::phi_inputs`](super::Function::phi_inputs).
    Phi => "phi", Phi, PINNED;

    /// `[base, offset]`: an address plus an `i64` count of bytes.
    Ptradd => "ptradd", Ptradd, NONE;
    /// `[symbol]`: the address of this thread's copy of a thread-local global.
    ThreadAddress => "thread_address", Address, NONE;
    /// `[size]`: fresh stack memory, until the function returns. Holds the alignment, and the type
    /// if it was written with one.
    Alloca(align: u32 = 1, ty: Option<Type> = None) => "alloca", Alloca, PINNED;
    /// `[]`: a mark for `stackrestore`.
    StackSave => "stacksave", StackSave, PINNED;
    /// `[mark]`: frees what `alloca` gave out since the mark was taken.
    StackRestore => "stackrestore", Pointer, MEMORY;
    /// `[]`: where the function's frame record is, or would be. The return address is in its second word.
    FrameAddress => "frame_address", StackSave, PINNED;
    /// `[]`: where the function will return to.
    ReturnAddress => "return_address", StackSave, PINNED;
    /// `[]`: the stack pointer that the caller had before the call.
    CallerStack => "caller_stack", StackSave, PINNED;
    /// `[slot]`: a hint that the result of an `alloca` is in use from here on. It counts as a write
    /// of unspecified bytes to the whole slot.
    LifetimeStart => "lifetime_start", Pointer, WRITES;
    /// `[slot]`: a hint that the slot is not accessed until its next `lifetime_start`. It counts as
    /// the same write.
    LifetimeEnd => "lifetime_end", Pointer, WRITES;
    /// `[address]`.
    Load(access: Access = Access::Plain) => "load", Load, READS;
    /// `[value, address]`.
    Store(access: Access = Access::Plain) => "store", Store, WRITES;
    /// `[to, from, count]`: copies bytes. The ranges may overlap.
    Memcpy => "memcpy", Memcpy, MEMORY;
    /// `[to, byte, count]`: fills bytes.
    Memset => "memset", Memset, WRITES;
    /// `[address, value]`: atomically combines `value` into memory, and gives what was there.
    AtomicRmw(rmw: Rmw = Rmw::Xchg) => "atomicrmw", AtomicRmw, MEMORY;
    /// `[address, expected, new]`: atomically stores `new` if memory holds `expected`, and gives
    /// what was there.
    Cmpxchg => "cmpxchg", Cmpxchg, MEMORY;
    /// `[]`: orders memory accesses between threads.
    Fence => "fence", Bare, MEMORY;
    /// `[]`: does nothing, but no memory access moves across it.
    Barrier => "barrier", Bare, MEMORY;
    /// `[list]`: fills in a C `va_list` for the function's variadic arguments.
    VaStart => "va_start", Pointer, MEMORY;
    /// `[address]`: computes with the 80-bit floats there, and stores the result. Only x86-64 has it.
    X87(kind: super::X87 = super::X87::Add) => "x87", Pointer, MEMORY;

    /// `[arguments…]`. The attributes include those of the callee's declaration.
    Call(callee: Symbol = Symbol::from_index(0), attrs: Attrs = Attrs::NONE)
        => "call", Call, ANY;
    /// `[callee, arguments…]`.
    CallIndirect(id: SignatureId = SignatureId::from_index(0), attrs: Attrs = Attrs::NONE)
        => "call", Call, ANY;
    /// `[callee, arguments…, handlers…]`: a call that catches exceptions. After the callee's results it
    /// gives the exception, null if there is none, and the selector. See
    /// [`Function::handlers`](super::Function::handlers).
    Invoke(id: SignatureId = SignatureId::from_index(0), attrs: Attrs = Attrs::NONE)
        => "invoke", Call, ANY;

    /// `[]`, with one target.
    Jump => "jump", Jump, CONTROL;
    /// `[condition]`, with the targets for true and for false.
    Br => "br", Branch, CONTROL;
    /// `[x, cases…]`, with the default target and then one for each case.
    Switch => "switch", Switch, CONTROL;
    /// `[results…]`.
    Ret => "ret", Ret, CONTROL;
    /// `[callee, arguments…]`: ends the function, frees its frame, and lets the callee return in its place.
    TailCall(id: SignatureId = SignatureId::from_index(0), attrs: Attrs = Attrs::NONE)
        => "tail_call", TailCall, HANDS_OVER;
    /// `[exception]`: leaves the function with an exception that it has caught only to clean up.
    Resume => "resume", Pointer, CONTROL;
    /// `[]`: stops the program with this code.
    Trap(code: u32 = 0) => "trap", Trap, CONTROL;
    /// `[]`: traps.
    Unreachable => "unreachable", Bare, CONTROL;

    /// Fused `[x, y, z]`: `x * y + z`, of integers or of floats (rounded twice).
    MulAdd => "muladd", MulAdd, NONE;
    /// Fused `[base]` or `[base, index]`: a plain load from `base + index * scale + offset`. Holds
    /// the scale (1, 2, 4 or 8) and the offset.
    LoadAt(scale: u8 = 1, offset: i32 = 0) => "load_at", LoadAt, READS;
    /// Fused `[value, base]` or `[value, base, index]`: a plain store, addressed like `load_at`.
    StoreAt(scale: u8 = 1, offset: i32 = 0) => "store_at", StoreAt, WRITES;
    /// Fused `[x, y]`: `icmp`, then `br`.
    BrIcmp(cond: IntCond = IntCond::Eq) => "br_icmp", IntBranch, CONTROL;
    /// Fused `[x, y]`: `fcmp`, then `br`.
    BrFcmp(cond: FloatCond = FloatCond::Oeq) => "br_fcmp", FloatBranch, CONTROL;
    /// Fused `[x, step, limit]`: gives `x + step`, and branches on comparing that with `limit`.
    /// All operands are read before the result is written.
    BrStep(cond: IntCond = IntCond::Eq) => "br_step", StepBranch, CONTROL;

    /// `[lanes…]`: the vector of these scalars.
    Vector => "vector", Vector, NONE;
    /// `[x]`: the vector with `x` in every lane.
    Splat => "splat", Splat, NONE;
    /// `[vector]`: this lane of it.
    Extract(lane: u8 = 0) => "extract", Extract, NONE;
    /// `[vector, x]`: the vector with `x` in this lane.
    Insert(lane: u8 = 0) => "insert", Insert, NONE;
    /// `[x, y, indices…]`: for each lane, the one that a constant `i8` picks. It counts through the
    /// lanes of `x`, and then those of `y`.
    Shuffle => "shuffle", Shuffle, NONE;
    /// `[x, indices]`: for each byte, the one of `x` that its index picks, or zero if that is over 15.
    Swizzle => "swizzle", Swizzle, NONE;
    /// `[mask, x, y]`: the bits of `x` where those of the mask are set, and elsewhere those of `y`.
    Blend => "blend", Blend, NONE;
    /// `[vector]`: an `i32` of the lanes' top bits, with that of lane 0 lowest.
    Bitmask => "bitmask", Bitmask, NONE;
    /// `[vector]`: its integer lanes, combined into one.
    Reduce(kind: Reduction = Reduction::Add) => "reduce", Reduce, NONE;
    /// `[x, y]`: in each lane, the signed minimum.
    Smin => "smin", VectorBinary, NONE;
    /// `[x, y]`: in each lane, the signed maximum.
    Smax => "smax", VectorBinary, NONE;
    /// `[x, y]`: in each lane, the unsigned minimum.
    Umin => "umin", VectorBinary, NONE;
    /// `[x, y]`: in each lane, the unsigned maximum.
    Umax => "umax", VectorBinary, NONE;
    /// `[x, y]`: in each lane, the signed sum, saturated.
    SaddSat => "sadd_sat", VectorBinary, NONE;
    /// `[x, y]`: in each lane, the unsigned sum, saturated.
    UaddSat => "uadd_sat", VectorBinary, NONE;
    /// `[x, y]`: in each lane, the signed difference, saturated.
    SsubSat => "ssub_sat", VectorBinary, NONE;
    /// `[x, y]`: in each lane, the unsigned difference, saturated.
    UsubSat => "usub_sat", VectorBinary, NONE;
    /// `[x, y]`: in each lane, the unsigned average, rounded up.
    Uavg => "uavg", VectorBinary, NONE;
    /// `[vector]`: half of its lanes, at twice the width.
    Widen(kind: Widening = Widening::Slow) => "widen", Widen, NONE;
    /// `[x, y]`: the lanes of `x` and then those of `y`, at half the width.
    Narrow(kind: Narrowing = Narrowing::Wrap) => "narrow", Narrow, NONE;
    /// `[x, y]`: from two `i16x8`, the `i32x4` of the wrapped sums of neighbouring signed products.
    Dot => "dot", Dot, NONE;
    /// `[x, y]`: from two `i8x16`, the `i64x2` of the sums of the absolute differences of eight
    /// unsigned bytes.
    Sad => "sad", Sad, NONE;
}

impl Op {
    /// Whether this ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        self.effects().ends_block()
    }

    /// The most that it may do with the attributes or the kind of access that it has.
    #[inline]
    pub(crate) fn effects_with_attrs(self) -> Effects {
        match self {
            Op::Load(access) | Op::Store(access) if access != Access::Plain => Effects::MEMORY,
            Op::TailCall(..) => self.effects(),
            _ if self.attrs().contains(Attrs::READNONE) => Effects::NONE,
            _ if self.attrs().contains(Attrs::READONLY) => Effects::READS,
            _ => self.effects(),
        }
    }

    /// Whether this is a direct or an indirect call, or an `invoke`.
    #[inline]
    pub fn is_call(self) -> bool {
        self.shape() == Shape::Call
    }

    /// Whether this is `tail_call`, which is a terminator and not a [call](Self::is_call).
    #[inline]
    pub fn is_tail_call(self) -> bool {
        matches!(self, Op::TailCall(..))
    }

    /// Whether this converts its operand to another type.
    #[inline]
    pub fn is_cast(self) -> bool {
        self.shape() == Shape::Cast
    }

    /// Whether this is `sdiv`, `udiv`, `srem` or `urem`.
    #[inline]
    pub fn is_division(self) -> bool {
        matches!(self, Op::Sdiv | Op::Udiv | Op::Srem | Op::Urem)
    }

    /// Whether this is `lifetime_start` or `lifetime_end`. To remove all those of a slot is always right.
    #[inline]
    pub fn is_lifetime_marker(self) -> bool {
        matches!(self, Op::LifetimeStart | Op::LifetimeEnd)
    }

    /// Whether this is `frame_address`, `return_address` or `caller_stack`.
    #[inline]
    pub fn describes_frame(self) -> bool {
        matches!(self, Op::FrameAddress | Op::ReturnAddress | Op::CallerStack)
    }

    /// Whether this stands for a sequence of plainer operations.
    #[inline]
    pub fn is_fused(self) -> bool {
        use Op::*;
        matches!(self, MulAdd | LoadAt(..) | StoreAt(..) | BrIcmp(_) | BrFcmp(_) | BrStep(_))
    }

    /// The operation that gives the same result from two operands in the other order.
    #[inline]
    pub fn swapped(self) -> Option<Op> {
        use Op::*;
        match self {
            Add | Mul | Smulh | Umulh | And | Or | Xor | Fadd | Fmul | Fmin | Fmax => Some(self),
            SaddOverflow | UaddOverflow | SmulOverflow | UmulOverflow => Some(self),
            Smin | Smax | Umin | Umax | SaddSat | UaddSat | Uavg | Dot | Sad => Some(self),
            Icmp(cond) => Some(Icmp(cond.swapped())),
            Fcmp(cond) => Some(Fcmp(cond.swapped())),
            _ => None,
        }
    }

    /// The type of the result, where `written` is the type after the opcode.
    #[inline]
    pub(crate) fn result_type(self, written: Type) -> Type {
        let result = self.shape().layout().and_then(|layout| layout.result);
        result.map_or(written, |slot| slot.ty(written))
    }

    /// A call's attributes; none for any other operation.
    #[inline]
    pub fn attrs(self) -> Attrs {
        match self {
            Op::Call(_, attrs) | Op::CallIndirect(_, attrs) | Op::Invoke(_, attrs) => attrs,
            Op::TailCall(_, attrs) => attrs,
            _ => Attrs::NONE,
        }
    }

    /// The same call with other attributes. Any other operation stays as it is.
    pub fn with_attrs(self, attrs: Attrs) -> Op {
        match (self, self.signature()) {
            (Op::Call(callee, _), _) => Op::Call(callee, attrs),
            (_, Some(id)) => self.with_signature(id, attrs),
            _ => self,
        }
    }

    /// The signature of a call whose callee is its first operand.
    #[inline]
    pub fn signature(self) -> Option<SignatureId> {
        match self {
            Op::CallIndirect(id, _) | Op::Invoke(id, _) | Op::TailCall(id, _) => Some(id),
            _ => None,
        }
    }

    /// The same kind of call with another signature and attributes.
    pub(crate) fn with_signature(self, id: SignatureId, attrs: Attrs) -> Op {
        match self {
            Op::Invoke(..) => Op::Invoke(id, attrs),
            Op::TailCall(..) => Op::TailCall(id, attrs),
            _ => Op::CallIndirect(id, attrs),
        }
    }

    /// Whether this calls its first operand directly, if that is a function's symbol.
    #[inline]
    pub(crate) fn may_name_callee(self) -> bool {
        matches!(self, Op::Invoke(..) | Op::TailCall(..))
    }
}

/// Of what an operation holds, only the callee is needed to tell many apart. To pass over the rest spares a jump that is
/// hard to predict.
impl Hash for Op {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let callee = if let Op::Call(callee, _) = self { callee.index() } else { 0 };
        (std::mem::discriminant(self), callee).hash(state);
    }
}

words! {
    /// How a load or store touches memory.
    pub enum Access {
        /// May be merged, moved or dropped.
        Plain = "plain",
        /// Happens exactly as written.
        Volatile = "volatile",
        /// Indivisible and sequentially consistent. The address must be aligned.
        Atomic = "atomic",
    }
}

words! {
    /// How `atomicrmw` combines its operand with memory.
    pub enum Rmw {
        /// Replaces.
        Xchg = "xchg",
        /// Adds.
        Add = "add",
        /// Subtracts from memory.
        Sub = "sub",
        /// Bitwise and.
        And = "and",
        /// Bitwise or.
        Or = "or",
        /// Bitwise exclusive or.
        Xor = "xor",
    }
}

/// What an instruction may do beside computing its results from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects(u8);

impl Effects {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const READS: Self = Self(1);
    const WRITES: Self = Self(2);
    pub(crate) const TRAPS: Self = Self(4);
    /// The result depends on where and when the instruction runs.
    const PINNED: Self = Self(8);
    const CONTROL: Self = Self(16);
    pub(crate) const MEMORY: Self = Self(Self::READS.0 | Self::WRITES.0);
    const ANY: Self = Self(Self::MEMORY.0 | Self::TRAPS.0);
    const HANDS_OVER: Self = Self(Self::ANY.0 | Self::CONTROL.0);

    #[inline]
    pub(crate) fn ends_block(self) -> bool {
        self.0 & Self::CONTROL.0 != 0
    }

    /// The results depend on the operands alone, and nothing else happens.
    #[inline]
    pub fn is_pure(self) -> bool {
        self == Self::NONE
    }

    /// The instruction may be dropped if its results are unused.
    #[inline]
    pub fn is_removable(self) -> bool {
        self.0 & !(Self::READS.0 | Self::PINNED.0) == 0
    }

    /// The instruction may read memory.
    #[inline]
    pub fn reads_memory(self) -> bool {
        self.0 & Self::READS.0 != 0
    }

    /// The instruction may write memory. Volatile and atomic loads count, which keeps them in order.
    #[inline]
    pub fn writes_memory(self) -> bool {
        self.0 & Self::WRITES.0 != 0
    }

    /// Though it is no terminator, the instruction may trap or never come back.
    #[inline]
    pub fn may_trap(self) -> bool {
        self.0 & Self::TRAPS.0 != 0
    }
}
