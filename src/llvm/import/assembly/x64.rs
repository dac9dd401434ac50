//! Inline assembly for x86-64.

use super::Known;
use super::machine::{Class, Convention, Machine, Mention, Place, Register, numbered, of_class};

pub(super) struct X64;

/// The 16-bit names of the first eight general registers.
const NAMES: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
const RAX: u8 = 0;
const RSP: u8 = 4;

impl Machine for X64 {
    fn convention(&self) -> Convention {
        Convention {
            arguments: &[7, 6, 2, 1, 8, 9],
            results: [RAX, 2],
            scratch: RAX,
            return_address: 8,
            always_saved: &[],
            stack_pointer: RSP,
        }
    }

    fn is_callee_saved(&self, register: Register) -> bool {
        matches!(register, Register(Class::General, 3 | 5 | 12..=15))
    }

    fn register(&self, name: &str) -> Option<Register> {
        let has_name = |&number: &u8| [8, 16, 32, 64].iter().any(|&it| general(number, it) == name);
        let vector = || ["xmm", "ymm", "zmm"].iter().find_map(|prefix| numbered(name, prefix, 32));
        let x87 = || numbered(name.strip_suffix(')')?, "st(", 8);
        ((0..16).find(has_name).map(|number| Register(Class::General, number)))
            .or_else(|| Some(Register(Class::Vector, vector()?)))
            .or_else(|| Some(Register(Class::X87, if name == "st" { 0 } else { x87()? })))
    }

    fn registers(&self, code: &str) -> Vec<Register> {
        let general = |numbers: &[u8]| of_class(Class::General, numbers.iter().copied());
        match code {
            "r" | "q" | "l" | "g" | "p" | "X" | "^jr" | "^jR" => {
                general(&[0, 1, 2, 6, 7, 8, 9, 10, 11, 3, 12, 13, 14, 15, 5])
            }
            "R" => general(&[0, 1, 2, 6, 7, 3, 5]),
            "Q" => general(&[0, 1, 2, 3]),
            "a" | "A" => general(&[0]),
            "c" => general(&[1]),
            "d" => general(&[2]),
            "b" => general(&[3]),
            "S" => general(&[6]),
            "D" => general(&[7]),
            "x" | "v" | "^Y2" | "^Yi" | "^Yt" => of_class(Class::Vector, 0..16),
            "^Yz" => of_class(Class::Vector, [0]),
            "f" => of_class(Class::X87, 0..8),
            "t" => of_class(Class::X87, [0]),
            "u" => of_class(Class::X87, [1]),
            _ => Vec::new(),
        }
    }

    fn allows_memory(&self, code: &str) -> bool {
        matches!(code, "m" | "o" | "V" | "g" | "X")
    }

    fn width(&self, class: Class) -> u32 {
        match class {
            Class::General => 64,
            Class::Vector => 512,
            Class::X87 => 80,
        }
    }

    fn operand(&self, mention: &Mention) -> Option<String> {
        let Mention { place, bits, slot, modifier, is_intel } = *mention;
        let sigil = if is_intel || modifier == "V" { "" } else { "%" };
        let memory = |base: u8, offset: u32| {
            let offset = offset + if modifier == "H" { 8 } else { 0 };
            match (general(base, 64), offset) {
                (base, _) if is_intel => format!("[{base} + {offset}]"),
                (base, 0) => format!("(%{base})"),
                (base, _) => format!("{offset}(%{base})"),
            }
        };
        Some(match (place, modifier) {
            (&Place::Register(Register(Class::General, base)), "a") => memory(base, 0),
            (&Place::Register(register), "A") => format!("*{sigil}{}", name(register, bits, "q")?),
            (&Place::Register(register), _) => {
                format!("{sigil}{}", name(register, bits, modifier)?)
            }
            (&Place::Memory(Register(_, base)), _) => memory(base, 0),
            (Place::Slot, _) => memory(RSP, slot),
            (Place::Known(known), _) => constant(known, modifier, is_intel)?,
            (Place::Flag(_), _) => return None,
        })
    }

    fn enter(&self, size: u32) -> String {
        format!("sub ${size}, %rsp")
    }

    fn leave(&self, size: u32) -> String {
        format!("add ${size}, %rsp\n.cfi_adjust_cfa_offset -{size}\nret")
    }

    fn load(&self, register: Register, bits: u32, base: u8, offset: u32) -> String {
        let address = format!("{offset}(%{})", general(base, 64));
        match register.0 {
            Class::X87 => format!("fld{} {address}", x87_suffix(bits)),
            _ => format!("{} {address}, %{}", mover(register, bits), whole(register, bits)),
        }
    }

    fn store(&self, register: Register, bits: u32, base: u8, offset: u32) -> String {
        let address = format!("{offset}(%{})", general(base, 64));
        match register.0 {
            Class::X87 => format!("fstp{} {address}", x87_suffix(bits)),
            _ => format!("{} %{}, {address}", mover(register, bits), whole(register, bits)),
        }
    }

    fn store_flag(&self, condition: &str, offset: u32) -> String {
        format!("movq $0, {offset}(%rsp)\nset{condition} {offset}(%rsp)")
    }

    fn unwind_name(&self, register: Register) -> String {
        format!("%{}", whole(register, 64))
    }
}

/// The name of a register that holds `bits` bits, unless the modifier asks for another width.
fn name(register: Register, bits: u32, modifier: &str) -> Option<String> {
    let Register(class, number) = register;
    Some(match (class, modifier) {
        (Class::General, "" | "V" | "P") => general(number, bits),
        (Class::General, "b") => general(number, 8),
        (Class::General, "h") if number < 4 => NAMES[usize::from(number)].replace('x', "h"),
        (Class::General, "w") => general(number, 16),
        (Class::General, "k") => general(number, 32),
        (Class::General, "q") => general(number, 64),
        (Class::Vector, "x") => whole(register, 128),
        (Class::Vector, "t") => whole(register, 256),
        (Class::Vector, "g") => whole(register, 512),
        (Class::Vector | Class::X87, "" | "V") => whole(register, bits),
        _ => return None,
    })
}

fn general(number: u8, bits: u32) -> String {
    match (NAMES.get(usize::from(number)), bits) {
        (Some(name), ..=8) => format!("{}l", name.trim_end_matches('x')),
        (Some(name), ..=16) => (*name).to_owned(),
        (Some(name), ..=32) => format!("e{name}"),
        (Some(name), _) => format!("r{name}"),
        (None, ..=8) => format!("r{number}b"),
        (None, ..=16) => format!("r{number}w"),
        (None, ..=32) => format!("r{number}d"),
        (None, _) => format!("r{number}"),
    }
}

fn whole(Register(class, number): Register, bits: u32) -> String {
    match (class, bits) {
        (Class::General, _) => general(number, 64),
        (Class::Vector, ..=128) => format!("xmm{number}"),
        (Class::Vector, ..=256) => format!("ymm{number}"),
        (Class::Vector, _) => format!("zmm{number}"),
        (Class::X87, _) => format!("st({number})"),
    }
}

fn mover(register: Register, bits: u32) -> &'static str {
    match (register, bits) {
        (Register(Class::General, _), _) | (Register(_, ..16), ..=64) => "movq",
        (Register(_, ..16), ..=128) => "movups",
        _ => "vmovups",
    }
}

fn x87_suffix(bits: u32) -> &'static str {
    match bits {
        ..=32 => "s",
        33..=64 => "l",
        _ => "t",
    }
}

fn constant(known: &Known, modifier: &str, is_intel: bool) -> Option<String> {
    Some(match (known, modifier) {
        (Known::Number(number), "n") => number.wrapping_neg().to_string(),
        (Known::Number(number), "c" | "P" | "p" | "a") => number.to_string(),
        (Known::Number(number), _) if is_intel => number.to_string(),
        (Known::Number(number), _) => format!("${number}"),
        (Known::Address(name), "c" | "P" | "p") => name.clone(),
        (Known::Address(name), "a") if is_intel => format!("[rip + {name}]"),
        (Known::Address(name), "a") => format!("{name}(%rip)"),
        (Known::Address(name), "") if is_intel => format!("offset {name}"),
        (Known::Address(name), "") => format!("${name}"),
        (Known::Address(_), _) => return None,
    })
}
