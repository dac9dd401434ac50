//! Private functions that do the work of `memcpy` and `memset`, for a module that defines C's.
//!
//! Compiled code calls the C library for a large block. The linker would bind that call to the module's
//! own function, which may do anything, and may well be built on the instruction that calls it.

use crate::ir::{Declaration, Linkage, Module, Symbol};
use crate::{Result, text};

/// The names that a backend, ours or LLVM's, calls for those instructions.
const C_NAMES: [&str; 3] = ["memcpy", "memmove", "memset"];

/// Each goes by words, and then by bytes. The copy goes backwards if `to` lies within the source.
const SOURCE: &str = "
func @irtool.memmove(%to: ptr, %from: ptr, %left: i64) nonssa {
entry:
  %start = ptrtoint ptr %to to i64
  %source = ptrtoint ptr %from to i64
  %distance = sub i64 %start, %source
  %overlaps = icmp ult i64 %distance, %left
  %last_word = sub i64 %left, 8
  %at = select i64 %overlaps, %last_word, 0
  %step = select i64 %overlaps, -8, 8
  jump words
words:
  %has_word = icmp uge i64 %left, 8
  br %has_word, word, rest
word:
  %p = ptradd %from, %at
  %word = load i64 %p
  %q = ptradd %to, %at
  store i64 %word, %q
  %at = add i64 %at, %step
  %left = sub i64 %left, 8
  jump words
rest:
  %last_byte = sub i64 %left, 1
  %at = select i64 %overlaps, %last_byte, %at
  %step = ashr i64 %step, 3
  jump bytes
bytes:
  %has_byte = icmp ne i64 %left, 0
  br %has_byte, byte, done
byte:
  %p = ptradd %from, %at
  %byte = load i8 %p
  %q = ptradd %to, %at
  store i8 %byte, %q
  %at = add i64 %at, %step
  %left = sub i64 %left, 1
  jump bytes
done:
  ret
}

func @irtool.memset(%to: ptr, %byte: i8, %left: i64) nonssa {
entry:
  %wide = zext i8 %byte to i64
  %word = mul i64 %wide, 0x0101010101010101
  jump words
words:
  %has_word = icmp uge i64 %left, 8
  br %has_word, word, bytes
word:
  store i64 %word, %to
  %to = ptradd %to, 8
  %left = sub i64 %left, 8
  jump words
bytes:
  %has_byte = icmp ne i64 %left, 0
  br %has_byte, byte, done
byte:
  store i8 %byte, %to
  %to = ptradd %to, 1
  %left = sub i64 %left, 1
  jump bytes
done:
  ret
}";

/// Internal functions with the operands of `memcpy` and of `memset`.
#[derive(Clone, Copy)]
pub(crate) struct BlockFunctions {
    pub copy: Symbol,
    pub fill: Symbol,
}

impl BlockFunctions {
    /// A copy of `module` that has them, if it defines one of C's names in a way that `binds` a call.
    pub fn added_to(
        module: &Module,
        binds: impl Fn(&Declaration) -> bool,
    ) -> Result<Option<(Module, Self)>> {
        let symbols = module.symbols();
        let mut named = C_NAMES.iter().filter_map(|name| Some(&symbols[symbols.find(name)?]));
        if !named.any(|declared| declared.is_defined_or_alias() && binds(declared)) {
            return Ok(None);
        }
        let mut module = module.clone();
        let mut ours = text::parse(SOURCE, "<block functions>")?;
        let mut add = |stem: &str| -> Result<Symbol> {
            let symbol = ours.symbols().find(stem).expect("the source defines it");
            ours.rename(symbol, &module.unused_name(stem))?;
            let mut func = ours.take_function(symbol).expect("the source defines it");
            func.inst_list().into_iter().for_each(|inst| func.set_position(inst, None));
            let symbol = module.define_function(func)?;
            module.set_linkage(symbol, Linkage::Internal);
            Ok(symbol)
        };
        let added = Self { copy: add("irtool.memmove")?, fill: add("irtool.memset")? };
        Ok(Some((module, added)))
    }
}
