//! Inline assembly for AArch64.

use super::Known;
use super::machine::{Class, Convention, Machine, Mention, Place, Register, numbered, of_class};

pub(super) struct A64;

const SCRATCH: u8 = 9;
const FP: u8 = 29;
const LR: u8 = 30;
const SP: u8 = 31;

/// An assembler takes only the instructions of the architecture that it is told, and text that tests
/// for a feature goes on to use it.
const ARCHITECTURE: &str = ".arch armv8.5-a+crc+crypto+fp16+rng+sve";

impl Machine for A64 {
    fn convention(&self) -> Convention {
        Convention {
            arguments: &[0, 1, 2, 3, 4, 5, 6, 7],
            results: [0, 1],
            scratch: SCRATCH,
            return_address: 0,
            always_saved: &[LR],
            stack_pointer: SP,
        }
    }

    fn is_callee_saved(&self, register: Register) -> bool {
        matches!(register, Register(Class::General, 18..=LR) | Register(Class::Vector, 8..=15))
    }

    fn register(&self, name: &str) -> Option<Register> {
        let after =
            |prefixes: &[&str], count| prefixes.iter().find_map(|it| numbered(name, it, count));
        let general = match name {
            "fp" => Some(FP),
            "lr" => Some(LR),
            "sp" | "wsp" => Some(SP),
            _ => after(&["x", "w", "r"], SP),
        };
        let vector = || after(&["v", "q", "d", "s", "h", "b", "z"], 32);
        (general.map(|number| Register(Class::General, number)))
            .or_else(|| Some(Register(Class::Vector, vector()?)))
    }

    fn registers(&self, code: &str) -> Vec<Register> {
        match code {
            // The platform may have a use of its own for `x18`.
            "r" | "g" | "p" | "X" => of_class(Class::General, (8..18).chain(0..8).chain(19..FP)),
            "w" => of_class(Class::Vector, (0..8).chain(16..32).chain(8..16)),
            "x" => of_class(Class::Vector, 0..16),
            "y" => of_class(Class::Vector, 0..8),
            _ => Vec::new(),
        }
    }

    fn allows_memory(&self, code: &str) -> bool {
        matches!(code, "m" | "o" | "Q" | "g" | "X")
    }

    fn width(&self, class: Class) -> u32 {
        if class == Class::General { 64 } else { 128 }
    }

    fn operand(&self, &Mention { place, slot, modifier, .. }: &Mention) -> Option<String> {
        use Class::{General, Vector};
        Some(match (place, modifier) {
            (&Place::Register(Register(General, number)), "" | "x") => general(number),
            (Place::Register(Register(General, SP)), "w") => "wsp".to_owned(),
            (Place::Register(Register(General, number)), "w") => format!("w{number}"),
            (Place::Register(Register(Vector, number)), "") => format!("v{number}"),
            (Place::Register(Register(Vector, number)), "b" | "h" | "s" | "d" | "q" | "z") => {
                format!("{modifier}{number}")
            }
            (&Place::Register(Register(General, base)), "a")
            | (&Place::Memory(Register(_, base)), "" | "a") => format!("[{}]", general(base)),
            (Place::Slot, "" | "a") => format!("[sp, #{slot}]"),
            (Place::Known(Known::Number(0)), "w" | "x") => format!("{modifier}zr"),
            (Place::Known(Known::Number(number)), "n") => number.wrapping_neg().to_string(),
            (Place::Known(Known::Number(number)), _) => number.to_string(),
            (Place::Known(Known::Address(name)), "" | "c") => name.clone(),
            _ => return None,
        })
    }

    fn enter(&self, size: u32) -> String {
        format!("{ARCHITECTURE}\nsub sp, sp, #{size}")
    }

    fn leave(&self, size: u32) -> String {
        format!("add sp, sp, #{size}\n.cfi_adjust_cfa_offset -{size}\nret")
    }

    fn load(&self, register: Register, bits: u32, base: u8, offset: u32) -> String {
        format!("ldr {}, [{}, #{offset}]", whole(register, bits), general(base))
    }

    fn store(&self, register: Register, bits: u32, base: u8, offset: u32) -> String {
        let address = format!("[{}, #{offset}]", general(base));
        match register {
            // No instruction stores it, so it borrows a register that the wrapper has saved.
            Register(Class::General, SP) => format!("mov x{LR}, sp\nstr x{LR}, {address}"),
            _ => format!("str {}, {address}", whole(register, bits)),
        }
    }

    fn store_flag(&self, condition: &str, offset: u32) -> String {
        format!("cset x{SCRATCH}, {condition}\nstr x{SCRATCH}, [sp, #{offset}]")
    }

    fn unwind_name(&self, register: Register) -> String {
        whole(register, 64)
    }
}

fn general(number: u8) -> String {
    if number == SP { "sp".to_owned() } else { format!("x{number}") }
}

fn whole(Register(class, number): Register, bits: u32) -> String {
    match (class, bits) {
        (Class::General, _) => general(number),
        (_, ..=64) => format!("d{number}"),
        _ => format!("q{number}"),
    }
}
