//! What a module says about the machine that it was compiled for.

use super::cursor::Cursor;
use super::lexer::Token;
use super::refuse;
use crate::Result;

pub(super) struct Target {
    /// The alignment of integers over 64 bits.
    pub wide_align: u64,
    /// Whether a `va_list` is that of x86-64 System V.
    pub system_v: bool,
}

impl Target {
    /// Reads the `target` and `module asm` lines. Without them, the machine is x86-64 Linux.
    pub fn new(settings: &[Cursor]) -> Result<Self> {
        let mut target = Self { wide_align: 16, system_v: true };
        for setting in settings {
            let mut cursor = setting.next();
            let key = cursor.take(Token::Word)?;
            cursor.eat(Token::Equals);
            let text = cursor.take(Token::String)?;
            cursor.expect(Token::End)?;
            let value = text.name();
            match key.word() {
                _ if value.trim().is_empty() => {}
                "datalayout" => target.read_layout(&value).map_err(|error| text.locate(error))?,
                "triple" => target.read_triple(&value).map_err(|error| text.locate(error))?,
                "asm" => return Err(setting.locate(refuse::inline_assembly())),
                _ => return Err(key.expected("`datalayout` or `triple`")),
            }
        }
        Ok(target)
    }

    fn read_layout(&mut self, layout: &str) -> Result<()> {
        self.wide_align = 8;
        for rule in layout.split('-') {
            match rule.split(':').collect::<Vec<_>>()[..] {
                ["E"] => return Err(refuse::unsupported("a big-endian target")),
                ["p" | "p0", bits, ..] if bits != "64" => return Err(refuse::pointer_size(bits)),
                ["i128", "128", ..] => self.wide_align = 16,
                _ => {}
            }
        }
        Ok(())
    }

    fn read_triple(&mut self, triple: &str) -> Result<()> {
        let machine = triple.split('-').next().unwrap_or_default();
        if matches!(machine, "i386" | "i486" | "i586" | "i686" | "arm" | "wasm32" | "riscv32") {
            return Err(refuse::pointer_size("32"));
        }
        self.system_v = matches!(machine, "x86_64" | "amd64") && !triple.contains("windows");
        Ok(())
    }
}
