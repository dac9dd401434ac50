//! The instructions that refer to a label, in their short and their long forms.

use super::inst::{Arithmetic, Inst, MoveWide};
use super::operand::{Addend, Condition, Offset, Transfer, Width};
use super::registers::{SCRATCH, SECOND_SCRATCH};
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::target::{BranchCondition, LabelUse};

/// A way to refer to a label.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    Jump,
    Call,
    /// Far away, this skips a jump.
    Branch(Condition),
    /// Puts the address of a label further on in a register.
    Address {
        rd: u8,
    },
    /// Loads a float or a vector from there.
    Literal {
        width: Width,
        rt: u8,
    },
}

impl From<Condition> for Reach {
    fn from(condition: Condition) -> Self {
        Reach::Branch(condition)
    }
}

impl LabelUse for Reach {
    const JUMP: Self = Reach::Jump;
    const CALL: Self = Reach::Call;

    fn is_near(self, distance: i64) -> bool {
        let bits = match self {
            Reach::Jump | Reach::Call => return true,
            Reach::Branch(condition) => condition.distance_bits(),
            Reach::Address { .. } | Reach::Literal { .. } => 19,
        };
        (-2 << bits..2 << bits).contains(&(distance + 4))
    }

    fn size(self, is_short: bool) -> u32 {
        let long = match self {
            Reach::Jump | Reach::Call => 4,
            Reach::Branch(_) => 8,
            Reach::Address { .. } => 16,
            Reach::Literal { .. } => 20,
        };
        if is_short { 4 } else { long }
    }

    fn write(self, bytes: &mut Vec<u8>, is_short: bool, distance: i32) {
        let distance = distance + self.size(is_short) as i32;
        let mut put = |inst: Inst<u8>| bytes.extend(inst.encode().to_le_bytes());
        match self {
            Reach::Jump => put(Inst::Jump { distance }),
            Reach::Call => put(Inst::Call { distance }),
            Reach::Branch(condition) if is_short => put(Inst::Branch { condition, distance }),
            Reach::Branch(condition) => {
                put(Inst::Branch { condition: condition.negated(), distance: 8 });
                put(Inst::Jump { distance: distance - 4 });
            }
            Reach::Address { rd } if is_short => put(Inst::Address { rd, distance }),
            Reach::Address { rd } => far_address(rd, distance).into_iter().for_each(put),
            Reach::Literal { width, rt } if is_short => {
                put(Inst::LoadLiteral { width, rt, distance })
            }
            Reach::Literal { width, rt } => {
                far_address(SECOND_SCRATCH, distance).into_iter().for_each(&mut put);
                let transfer = Transfer::Load(width);
                put(Inst::Transfer {
                    transfer,
                    rt,
                    base: SECOND_SCRATCH,
                    offset: Offset::Scaled(0),
                });
            }
        }
    }
}

fn far_address(rd: u8, distance: i32) -> [Inst<u8>; 4] {
    let size = Size::Qword;
    let set = |op, half: u8| {
        let bits = (distance >> (16 * half)) as u16;
        Inst::MoveWide { op, size, rd: SCRATCH, bits, half }
    };
    let addend = Addend::register(SCRATCH);
    [
        Inst::Address { rd, distance: 0 },
        set(MoveWide::Movz, 0),
        set(MoveWide::Movk, 1),
        Inst::Arithmetic { op: Arithmetic::Add, size, rd, rn: rd, addend },
    ]
}
