//! The instructions of the x87.

use super::Address;
use super::build::Field;
use crate::exec::codegen::operation::{X87Format, X87Operation};
use crate::exec::codegen::target::*;
use crate::exec::codegen::x64::encode::Opcode;
use crate::exec::codegen::x64::inst::Inst;
use crate::exec::codegen::x64::{Lower, X64};

impl SelectX87<X64> for Lower<'_> {
    fn x87_push(&mut self, format: X87Format, from: Address) {
        let (opcode, [load, _]) = encoding(format);
        self.no_result(opcode, Field::Extension(load), from);
    }

    fn x87_pop(&mut self, format: X87Format, to: Address) {
        let (opcode, [_, store]) = encoding(format);
        self.no_result(opcode, Field::Extension(store), to);
    }

    fn x87_compute(&mut self, operation: X87Operation) {
        self.selector.emit(Inst::X87(operation), []);
    }
}

/// The opcode, with its extensions for `fld` and `fstp`.
fn encoding(format: X87Format) -> (Opcode, [u8; 2]) {
    match format {
        X87Format::F32 => (Opcode::X87_F32, [0, 3]),
        X87Format::F64 => (Opcode::X87_F64, [0, 3]),
        X87Format::F80 => (Opcode::X87_F80, [5, 7]),
        X87Format::I64 => (Opcode::X87_I64, [5, 7]),
    }
}
