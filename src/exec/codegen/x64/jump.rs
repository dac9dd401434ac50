//! The instructions whose bytes depend on where they are.

use super::inst::Condition;
use crate::exec::codegen::target::LabelUse;

/// A way to refer to a label.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    Jump(Option<Condition>),
    Call,
    /// The four bytes that start `back` bytes ago hold the distance from here, plus `offset`.
    Operand {
        offset: i32,
        back: u8,
    },
}

impl From<Condition> for Reach {
    fn from(condition: Condition) -> Self {
        Reach::Jump(Some(condition))
    }
}

impl LabelUse for Reach {
    const JUMP: Self = Reach::Jump(None);
    const CALL: Self = Reach::Call;

    fn is_near(self, distance: i64) -> bool {
        !matches!(self, Reach::Jump(_)) || i8::try_from(distance).is_ok()
    }

    fn size(self, is_short: bool) -> u32 {
        match self {
            Reach::Jump(_) if is_short => 2,
            Reach::Jump(condition) => 5 + u32::from(condition.is_some()),
            Reach::Call => 5,
            Reach::Operand { .. } => 0,
        }
    }

    fn write(self, bytes: &mut Vec<u8>, is_short: bool, distance: i32) {
        match self {
            Reach::Jump(condition) if is_short => {
                return bytes.extend([condition.map_or(0xeb, |it| 0x70 + it.0), distance as u8]);
            }
            Reach::Jump(None) => bytes.push(0xe9),
            Reach::Jump(Some(condition)) => bytes.extend([0x0f, 0x80 + condition.0]),
            Reach::Call => bytes.push(0xe8),
            Reach::Operand { offset, back } => {
                let at = bytes.len() - usize::from(back);
                return bytes[at..at + 4].copy_from_slice(&(distance + offset).to_le_bytes());
            }
        }
        bytes.extend(distance.to_le_bytes());
    }
}

/// Pads with as few `nop` instructions as will do.
pub(super) fn pad(bytes: &mut Vec<u8>, mut len: usize) {
    const NOPS: [&[u8]; 9] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0x00],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while len > 0 {
        let nop = NOPS[len.min(NOPS.len()) - 1];
        bytes.extend(nop);
        len -= nop.len();
    }
}
