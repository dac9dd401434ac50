//! The VM's opcodes.
//!
//! Most are an IR operation at one type, and are rows of a table. Such a row has no code of its own:
//! its handler is [`Op::eval`] with constant arguments, which the Rust compiler boils down to one or
//! two machine instructions. What has no opcode runs through the same function the slow way.

use super::handlers::Handler;
use crate::ir::{FloatCond, IntCond, Op, Type};

/// One instruction. Each opcode says which fields it uses, and for what.
#[derive(Clone, Copy)]
pub(crate) struct Instr {
    /// Runs this instruction, and perhaps the next one too.
    pub(super) handler: Handler,
    pub opcode: Opcode,
    /// The logarithm of an index's scale.
    pub shift: u32,
    /// The slot of the result, or the distance of a branch in bytes, or the value to store.
    pub d: u32,
    /// Slots, or immediates, which are sign-extended.
    pub a: u32,
    pub b: u32,
    pub c: u32,
}

/// Passes the table to a macro. Where a row has two opcodes, the second takes `b` as an immediate.
macro_rules! with_opcode_table {
    ($user:ident $($extra:tt)*) => { $user! { $($extra)*
        // d = a op b
        binary {
            Add32 Add32Imm = Op::Add, I32;      Add64 Add64Imm = Op::Add, I64;
            Sub32 Sub32Imm = Op::Sub, I32;      Sub64 Sub64Imm = Op::Sub, I64;
            Mul32 Mul32Imm = Op::Mul, I32;      Mul64 Mul64Imm = Op::Mul, I64;
            Sdiv32 Sdiv32Imm = Op::Sdiv, I32;   Sdiv64 Sdiv64Imm = Op::Sdiv, I64;
            Udiv32 Udiv32Imm = Op::Udiv, I32;   Udiv64 Udiv64Imm = Op::Udiv, I64;
            Srem32 Srem32Imm = Op::Srem, I32;   Srem64 Srem64Imm = Op::Srem, I64;
            Urem32 Urem32Imm = Op::Urem, I32;   Urem64 Urem64Imm = Op::Urem, I64;
            And32 And32Imm = Op::And, I32;      And64 And64Imm = Op::And, I64;
            Or32 Or32Imm = Op::Or, I32;         Or64 Or64Imm = Op::Or, I64;
            Xor32 Xor32Imm = Op::Xor, I32;      Xor64 Xor64Imm = Op::Xor, I64;
            Shl32 Shl32Imm = Op::Shl, I32;      Shl64 Shl64Imm = Op::Shl, I64;
            Lshr32 Lshr32Imm = Op::Lshr, I32;   Lshr64 Lshr64Imm = Op::Lshr, I64;
            Shl8 Shl8Imm = Op::Shl, I8;         Shl16 Shl16Imm = Op::Shl, I16;
            Lshr8 Lshr8Imm = Op::Lshr, I8;      Lshr16 Lshr16Imm = Op::Lshr, I16;
            Ashr32 Ashr32Imm = Op::Ashr, I32;   Ashr64 Ashr64Imm = Op::Ashr, I64;
            Rotl32 Rotl32Imm = Op::Rotl, I32;   Rotl64 Rotl64Imm = Op::Rotl, I64;
            Rotr32 Rotr32Imm = Op::Rotr, I32;   Rotr64 Rotr64Imm = Op::Rotr, I64;
            Smulh32 Smulh32Imm = Op::Smulh, I32;    Smulh64 Smulh64Imm = Op::Smulh, I64;
            Umulh32 Umulh32Imm = Op::Umulh, I32;    Umulh64 Umulh64Imm = Op::Umulh, I64;
            AddOverflow64 AddOverflow64Imm = Op::SaddOverflow, I64;
            SubOverflow64 SubOverflow64Imm = Op::SsubOverflow, I64;
            MulOverflow64 MulOverflow64Imm = Op::SmulOverflow, I64;
            Fadd32 Fadd32Imm = Op::Fadd, F32;   Fadd64 Fadd64Imm = Op::Fadd, F64;
            Fsub32 Fsub32Imm = Op::Fsub, F32;   Fsub64 Fsub64Imm = Op::Fsub, F64;
            Fmul32 Fmul32Imm = Op::Fmul, F32;   Fmul64 Fmul64Imm = Op::Fmul, F64;
            Fdiv32 Fdiv32Imm = Op::Fdiv, F32;   Fdiv64 Fdiv64Imm = Op::Fdiv, F64;
            Fmin32 Fmin32Imm = Op::Fmin, F32;   Fmin64 Fmin64Imm = Op::Fmin, F64;
            Fmax32 Fmax32Imm = Op::Fmax, F32;   Fmax64 Fmax64Imm = Op::Fmax, F64;
        }
        // d = a cond b; if a cond b, go to d
        compare {
            Slt8 Slt8Imm BrSlt8 BrSlt8Imm = Op::Icmp(IntCond::Slt), I8;
            Sle8 Sle8Imm BrSle8 BrSle8Imm = Op::Icmp(IntCond::Sle), I8;
            Sgt8 Sgt8Imm BrSgt8 BrSgt8Imm = Op::Icmp(IntCond::Sgt), I8;
            Sge8 Sge8Imm BrSge8 BrSge8Imm = Op::Icmp(IntCond::Sge), I8;
            Slt16 Slt16Imm BrSlt16 BrSlt16Imm = Op::Icmp(IntCond::Slt), I16;
            Sle16 Sle16Imm BrSle16 BrSle16Imm = Op::Icmp(IntCond::Sle), I16;
            Sgt16 Sgt16Imm BrSgt16 BrSgt16Imm = Op::Icmp(IntCond::Sgt), I16;
            Sge16 Sge16Imm BrSge16 BrSge16Imm = Op::Icmp(IntCond::Sge), I16;
            Eq32 Eq32Imm BrEq32 BrEq32Imm = Op::Icmp(IntCond::Eq), I32;
            Ne32 Ne32Imm BrNe32 BrNe32Imm = Op::Icmp(IntCond::Ne), I32;
            Slt32 Slt32Imm BrSlt32 BrSlt32Imm = Op::Icmp(IntCond::Slt), I32;
            Sle32 Sle32Imm BrSle32 BrSle32Imm = Op::Icmp(IntCond::Sle), I32;
            Sgt32 Sgt32Imm BrSgt32 BrSgt32Imm = Op::Icmp(IntCond::Sgt), I32;
            Sge32 Sge32Imm BrSge32 BrSge32Imm = Op::Icmp(IntCond::Sge), I32;
            Ult32 Ult32Imm BrUlt32 BrUlt32Imm = Op::Icmp(IntCond::Ult), I32;
            Ule32 Ule32Imm BrUle32 BrUle32Imm = Op::Icmp(IntCond::Ule), I32;
            Ugt32 Ugt32Imm BrUgt32 BrUgt32Imm = Op::Icmp(IntCond::Ugt), I32;
            Uge32 Uge32Imm BrUge32 BrUge32Imm = Op::Icmp(IntCond::Uge), I32;
            Eq64 Eq64Imm BrEq64 BrEq64Imm = Op::Icmp(IntCond::Eq), I64;
            Ne64 Ne64Imm BrNe64 BrNe64Imm = Op::Icmp(IntCond::Ne), I64;
            Slt64 Slt64Imm BrSlt64 BrSlt64Imm = Op::Icmp(IntCond::Slt), I64;
            Sle64 Sle64Imm BrSle64 BrSle64Imm = Op::Icmp(IntCond::Sle), I64;
            Sgt64 Sgt64Imm BrSgt64 BrSgt64Imm = Op::Icmp(IntCond::Sgt), I64;
            Sge64 Sge64Imm BrSge64 BrSge64Imm = Op::Icmp(IntCond::Sge), I64;
            Ult64 Ult64Imm BrUlt64 BrUlt64Imm = Op::Icmp(IntCond::Ult), I64;
            Ule64 Ule64Imm BrUle64 BrUle64Imm = Op::Icmp(IntCond::Ule), I64;
            Ugt64 Ugt64Imm BrUgt64 BrUgt64Imm = Op::Icmp(IntCond::Ugt), I64;
            Uge64 Uge64Imm BrUge64 BrUge64Imm = Op::Icmp(IntCond::Uge), I64;
            // The other conditions are these with their operands exchanged.
            Foeq32 Foeq32Imm BrFoeq32 BrFoeq32Imm = Op::Fcmp(FloatCond::Oeq), F32;
            Fune32 Fune32Imm BrFune32 BrFune32Imm = Op::Fcmp(FloatCond::Une), F32;
            Folt32 Folt32Imm BrFolt32 BrFolt32Imm = Op::Fcmp(FloatCond::Olt), F32;
            Fole32 Fole32Imm BrFole32 BrFole32Imm = Op::Fcmp(FloatCond::Ole), F32;
            Fult32 Fult32Imm BrFult32 BrFult32Imm = Op::Fcmp(FloatCond::Ult), F32;
            Fule32 Fule32Imm BrFule32 BrFule32Imm = Op::Fcmp(FloatCond::Ule), F32;
            Foeq64 Foeq64Imm BrFoeq64 BrFoeq64Imm = Op::Fcmp(FloatCond::Oeq), F64;
            Fune64 Fune64Imm BrFune64 BrFune64Imm = Op::Fcmp(FloatCond::Une), F64;
            Folt64 Folt64Imm BrFolt64 BrFolt64Imm = Op::Fcmp(FloatCond::Olt), F64;
            Fole64 Fole64Imm BrFole64 BrFole64Imm = Op::Fcmp(FloatCond::Ole), F64;
            Fult64 Fult64Imm BrFult64 BrFult64Imm = Op::Fcmp(FloatCond::Ult), F64;
            Fule64 Fule64Imm BrFule64 BrFule64Imm = Op::Fcmp(FloatCond::Ule), F64;
        }
        // a += immediate c; if a cond b, go to d
        step {
            StepNe32 StepNe32Imm = Ne, I32;     StepNe64 StepNe64Imm = Ne, I64;
            StepSlt32 StepSlt32Imm = Slt, I32;  StepSlt64 StepSlt64Imm = Slt, I64;
            StepSle32 StepSle32Imm = Sle, I32;  StepSle64 StepSle64Imm = Sle, I64;
            StepSgt32 StepSgt32Imm = Sgt, I32;  StepSgt64 StepSgt64Imm = Sgt, I64;
            StepSge32 StepSge32Imm = Sge, I32;  StepSge64 StepSge64Imm = Sge, I64;
            StepUlt32 StepUlt32Imm = Ult, I32;  StepUlt64 StepUlt64Imm = Ult, I64;
            StepUle32 StepUle32Imm = Ule, I32;  StepUle64 StepUle64Imm = Ule, I64;
            StepUgt32 StepUgt32Imm = Ugt, I32;  StepUgt64 StepUgt64Imm = Ugt, I64;
        }
        // d = a * b + c
        muladd {
            MulAdd32 MulAdd32Imm = Op::MulAdd, I32;     MulAdd64 MulAdd64Imm = Op::MulAdd, I64;
            FmulAdd32 FmulAdd32Imm = Op::MulAdd, F32;   FmulAdd64 FmulAdd64Imm = Op::MulAdd, F64;
            Fma32 Fma32Imm = Op::Fma, F32;              Fma64 Fma64Imm = Op::Fma, F64;
        }
        // d = op a
        unary {
            Sext8To32 = Op::Sext, I8, I32;          Sext8To64 = Op::Sext, I8, I64;
            Sext16To32 = Op::Sext, I16, I32;        Sext16To64 = Op::Sext, I16, I64;
            Sext32To64 = Op::Sext, I32, I64;
            Ctpop32 = Op::Ctpop, I32, I32;          Ctpop64 = Op::Ctpop, I64, I64;
            Ctlz32 = Op::Ctlz, I32, I32;            Ctlz64 = Op::Ctlz, I64, I64;
            Cttz32 = Op::Cttz, I32, I32;            Cttz64 = Op::Cttz, I64, I64;
            Bswap32 = Op::Bswap, I32, I32;          Bswap64 = Op::Bswap, I64, I64;
            Fneg32 = Op::Fneg, F32, F32;            Fneg64 = Op::Fneg, F64, F64;
            Fabs32 = Op::Fabs, F32, F32;            Fabs64 = Op::Fabs, F64, F64;
            Sqrt32 = Op::Sqrt, F32, F32;            Sqrt64 = Op::Sqrt, F64, F64;
            Floor32 = Op::Floor, F32, F32;          Floor64 = Op::Floor, F64, F64;
            Ceil32 = Op::Ceil, F32, F32;            Ceil64 = Op::Ceil, F64, F64;
            Ftrunc32 = Op::Ftrunc, F32, F32;        Ftrunc64 = Op::Ftrunc, F64, F64;
            Rint32 = Op::Rint, F32, F32;            Rint64 = Op::Rint, F64, F64;
            Fpext = Op::Fpext, F32, F64;            Fptrunc = Op::Fptrunc, F64, F32;
            Int32ToF32 = Op::Sitofp, I32, F32;      Int32ToF64 = Op::Sitofp, I32, F64;
            Int64ToF64 = Op::Sitofp, I64, F64;      Uint64ToF64 = Op::Uitofp, I64, F64;
            Uint32ToF64 = Op::Uitofp, I32, F64;     F32ToInt32 = Op::Fptosi, F32, I32;
            F64ToInt32 = Op::Fptosi, F64, I32;      F64ToInt64 = Op::Fptosi, F64, I64;
        }
        // d = [a + immediate c]; d = [a + (b << shift) + immediate c]: read as one type, kept as another
        load {
            Load8 Load8At = u8, u64;            Load16 Load16At = u16, u64;
            Load32 Load32At = u32, u64;         Load64 Load64At = u64, u64;
            Load8S32 Load8S32At = i8, u32;      Load16S32 Load16S32At = i16, u32;
            Load32S64 Load32S64At = i32, u64;
        }
        // The same two addresses = d; the first address = immediate d
        store {
            Store8 Store8At Store8Imm = u8;     Store16 Store16At Store16Imm = u16;
            Store32 Store32At Store32Imm = u32; Store64 Store64At Store64Imm = u64;
        }
    }};
}
pub(super) use with_opcode_table;

macro_rules! define {
    (
        binary { $($binary:ident $binary_imm:ident = $binary_op:expr, $binary_ty:ident;)* }
        compare { $($set:ident $set_imm:ident $br:ident $br_imm:ident = $test:expr, $test_ty:ident;)* }
        step { $($step:ident $step_imm:ident = $step_cond:ident, $step_ty:ident;)* }
        muladd { $($muladd:ident $muladd_imm:ident = $muladd_op:expr, $muladd_ty:ident;)* }
        unary { $($unary:ident = $unary_op:expr, $from:ident, $to:ident;)* }
        load { $($load:ident $load_at:ident = $read:ty, $kept:ty;)* }
        store { $($store:ident $store_at:ident $store_imm:ident = $written:ty;)* }
    ) => {
        define! { @opcodes
            $($binary $binary_imm)* $($set $set_imm $br $br_imm)* $($step $step_imm)*
            $($muladd $muladd_imm)* $($unary)* $($load $load_at)* $($store $store_at $store_imm)*
            /// d = a
            Move
            /// d = the bits of immediates a, below, and b
            Const
            /// d = b if a, or else c
            Select
            /// Copies c bytes from b to a.
            Memcpy
            /// d = a + (b << shift)
            AddShifted
            /// d = the frame's address + immediate a
            FrameAddress
            /// Runs the generic operation a.
            Generic
            /// Goes to d.
            Jump
            /// Goes to d if a & immediate b is zero, or if it is not.
            BrNoBits BrAnyBits
            /// Goes where table b says for a.
            Switch
            /// Makes the call a, with results to d and c.
            Call
            /// Makes the call a in place of the function, or else like `Call`.
            TailCall
            /// Returns a and b, and from the outermost frame also c and d.
            Return
            /// Counts a round of loop a, and stops if that has a trace or is due for one.
            Loop
        }

        impl Opcode {
            /// The forms with `b` in a slot and as an immediate.
            pub(super) fn binary(op: Op, ty: Type) -> Option<[Self; 2]> {
                $(if (op, ty) == ($binary_op, Type::$binary_ty) { return Some([Self::$binary, Self::$binary_imm]); })*
                $(if (op, ty) == ($test, Type::$test_ty) { return Some([Self::$set, Self::$set_imm]); })*
                $(if (op, ty) == ($muladd_op, Type::$muladd_ty) { return Some([Self::$muladd, Self::$muladd_imm]); })*
                None
            }

            pub(super) fn branch(test: Op, ty: Type) -> Option<[Self; 2]> {
                $(if (test, ty) == ($test, Type::$test_ty) { return Some([Self::$br, Self::$br_imm]); })*
                None
            }

            pub(super) fn step(cond: IntCond, ty: Type) -> Option<[Self; 2]> {
                match (cond, ty) {
                    $((IntCond::$step_cond, Type::$step_ty) => Some([Self::$step, Self::$step_imm]),)*
                    _ => None,
                }
            }

            pub(super) fn unary(op: Op, from: Type, to: Type) -> Option<Self> {
                $(if (op, from, to) == ($unary_op, Type::$from, Type::$to) { return Some(Self::$unary); })*
                None
            }
        }
    };
    (@opcodes $($(#[$doc:meta])* $name:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Opcode {
            $($(#[$doc])* $name,)*
        }

        impl Opcode {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }
        }
    };
}

with_opcode_table!(define);
