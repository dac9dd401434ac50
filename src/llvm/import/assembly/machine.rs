//! What inline assembly needs to know of a target.

use super::Known;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    General,
    Vector,
    /// A place on the x87's stack, from the top.
    X87,
}

/// Its number is the one in the encoding of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Register(pub Class, pub u8);

/// Where the text finds an operand.
#[derive(Clone)]
pub(super) enum Place {
    Register(Register),
    /// In the memory that a register points to.
    Memory(Register),
    /// In its slot of the wrapper's frame.
    Slot,
    Known(Known),
    /// An output that tells whether this condition holds after the text.
    Flag(String),
}

/// An operand as the template names it.
pub(super) struct Mention<'a> {
    pub place: &'a Place,
    pub bits: u32,
    /// Its distance from the stack pointer.
    pub slot: u32,
    pub modifier: &'a str,
    pub is_intel: bool,
}

/// The general registers of C's convention.
pub(super) struct Convention {
    pub arguments: &'static [u8],
    pub results: [u8; 2],
    /// One that a callee need not keep, and that holds no argument.
    pub scratch: u8,
    /// How many bytes a call pushes.
    pub return_address: u32,
    /// Those that must be saved whether or not the statement says that it changes them.
    pub always_saved: &'static [u8],
    pub stack_pointer: u8,
}

pub(super) trait Machine {
    fn convention(&self) -> Convention;

    fn is_callee_saved(&self, register: Register) -> bool;

    /// The register that has this name, at any width.
    fn register(&self, name: &str) -> Option<Register>;

    /// The registers that a constraint's letter allows, the cheapest first.
    fn registers(&self, code: &str) -> Vec<Register>;

    fn allows_memory(&self, code: &str) -> bool;

    /// The widest value that a register of this class holds.
    fn width(&self, class: Class) -> u32;

    /// `None` if the modifier does not suit the place.
    fn operand(&self, mention: &Mention) -> Option<String>;

    /// Moves the stack pointer down by `size` bytes.
    fn enter(&self, size: u32) -> String;

    /// Moves it back, and returns.
    fn leave(&self, size: u32) -> String;

    /// Fills `register` with `bits` bits, which are `offset` bytes after where `base` points.
    fn load(&self, register: Register, bits: u32, base: u8, offset: u32) -> String;

    fn store(&self, register: Register, bits: u32, base: u8, offset: u32) -> String;

    /// Stores 0 or 1 as a word of the frame. It keeps the flags, and may use the scratch register.
    fn store_flag(&self, condition: &str, offset: u32) -> String;

    /// The name of a whole register in a `.cfi` directive.
    fn unwind_name(&self, register: Register) -> String;
}

pub(super) fn of_class(class: Class, numbers: impl IntoIterator<Item = u8>) -> Vec<Register> {
    numbers.into_iter().map(|number| Register(class, number)).collect()
}

/// The number after `prefix` in a register's name, if it is below `count`.
pub(super) fn numbered(name: &str, prefix: &str, count: u8) -> Option<u8> {
    name.strip_prefix(prefix)?.parse().ok().filter(|&number| number < count)
}
