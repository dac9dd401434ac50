//! The opcodes that share a handler with the instruction after them.
//!
//! They are the most frequent ones by `-profile`, over zlib, Lua, SQLite and the benchmark kernels. The
//! second instruction keeps its own handler too, so a branch or a trace's exit may still lead there.

use super::handlers::{Handler, Step, pair, step};
use super::opcode::Opcode;

macro_rules! pairs {
    (either { $($either:ident)* } second { $($second:ident)* }) => {
        /// The handler that runs both, if there is one.
        pub(super) fn handler(first: Opcode, second: Opcode) -> Option<Handler> {
            match first {
                $(Opcode::$either => after::<step::$either>(second),)*
                _ => None,
            }
        }

        fn after<First: Step>(second: Opcode) -> Option<Handler> {
            match second {
                $(Opcode::$either => Some(pair::<First, step::$either>),)*
                $(Opcode::$second => Some(pair::<First, step::$second>),)*
                _ => None,
            }
        }
    };
}

pairs! {
    either {
        Load8 Load16 Load32 Load64 Load8At Load32At Load64At Store32 Store64
        Move Const Add32Imm Add64 Add64Imm And32 And32Imm Lshr32Imm Sext32To64 AddShifted
        MulAdd64 FmulAdd64 BrEq32Imm BrNe32Imm BrNe64Imm BrNoBits
    }
    second {
        Load16At Store8 Store8At Sub32 Or32 Xor32 Select Jump Switch Return
        BrNe32 BrUle32 BrEq64Imm BrSlt64 StepSlt32Imm StepSlt64 StepSle64
    }
}
