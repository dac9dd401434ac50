//! What a module says about the machine that it was compiled for.

use super::abi::Abi;
use super::cursor::Cursor;
use super::lexer::Token;
use super::refuse;
use crate::Result;
use crate::ir::Attrs;

pub(super) struct Target {
    /// The alignment of integers over 64 bits.
    pub wide_align: u64,
    /// `None` for any other than ours.
    pub known_abi: Option<Abi>,
    /// That of the machine for which code will be made.
    pub assumed_abi: Abi,
    /// Whether the module is clang's for x86-64, where a struct may look like two scalars.
    pub splits_structs: bool,
}

impl Target {
    /// Reads the `target` lines. Without them, the machine is the assumed one.
    pub fn new(settings: &[Cursor], text: &str, assumed_abi: Abi) -> Result<Self> {
        let mut target = Self {
            wide_align: 16,
            known_abi: Some(assumed_abi),
            assumed_abi,
            splits_structs: false,
        };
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
                "asm" => {}
                _ => return Err(key.expected("`datalayout` or `triple`")),
            }
        }
        target.splits_structs = target.abi() == Abi::SystemV && has_noundef_register(text);
        Ok(target)
    }

    /// The rules that calls follow.
    #[inline]
    pub fn abi(&self) -> Abi {
        self.known_abi.unwrap_or(self.assumed_abi)
    }

    /// The attribute of a function that depends on the ABI.
    pub fn binding(&self) -> Attrs {
        self.known_abi.map_or(Attrs::NONE, Abi::attribute)
    }

    /// The name in C of the `@name` at `cursor`. Apple's headers give some as the assembler has them.
    pub fn symbol_name<'a>(&self, cursor: &Cursor, name: &'a str) -> &'a str {
        let is_raw = self.abi() == Abi::Apple && cursor.spelling().starts_with(r#"@"\01"#);
        name.strip_prefix('_').filter(|_| is_raw).unwrap_or(name)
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
        self.known_abi = match machine {
            _ if triple.contains("windows") => None,
            "x86_64" | "amd64" => Some(Abi::SystemV),
            "aarch64" | "arm64" if triple.contains("-apple") => Some(Abi::Apple),
            "aarch64" | "arm64" => Some(Abi::Aapcs64),
            _ => None,
        };
        Ok(())
    }
}

/// Clang writes this on nearly every parameter.
fn has_noundef_register(text: &str) -> bool {
    const WORD: &str = "noundef";
    let mut rests =
        memchr::memmem::find_iter(text.as_bytes(), WORD).map(|at| &text[at + WORD.len()..]);
    rests.any(|rest| rest.starts_with(char::is_whitespace) && rest.trim_start().starts_with('%'))
}
