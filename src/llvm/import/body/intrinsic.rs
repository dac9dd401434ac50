//! The intrinsics for memory, the stack and hints. Those that compute are in [`maths`](super::maths).

use super::super::abi::Abi;
use super::super::emit::Operand;
use super::super::types::Ty;
use super::super::{machine, refuse};
use super::Body;
use super::expression::require;
use crate::Result;
use crate::ir::{Access, Attrs, Linkage, Op, Type, Value};

/// Whether a call of `llvm.<name>` can go, with zero in place of any result.
#[inline]
pub(super) fn only_informs(name: &str) -> bool {
    let families = [
        "dbg.",
        "assume",
        "va_end",
        "prefetch",
        "invariant.",
        "is.constant.",
        "donothing",
        "sideeffect",
        "experimental.noalias.",
        "codeview.annotation",
        "pseudoprobe",
        "pcmarker",
        "reloc.none",
        "allow.sanitize.",
        "get.dynamic.area.offset",
        "fake.use",
        "x86.sse2.pause",
        "aarch64.hint",
        "aarch64.isb",
        "aarch64.prefetch",
    ];
    families.iter().any(|family| name.starts_with(family))
}

/// The name of an intrinsic without the types that follow it: `memcpy` for `memcpy.p0.p0.i64`.
fn family(name: &str) -> &str {
    let is_type = |rest: &str| match rest.as_bytes() {
        [b'i' | b'f' | b'p' | b'v', digit, ..] | [b'b', b'f', digit, ..] => digit.is_ascii_digit(),
        _ => false,
    };
    let end = name.match_indices('.').map(|(at, _)| at).find(|&at| is_type(&name[at + 1..]));
    &name[..end.unwrap_or(name.len())]
}

impl Body<'_> {
    /// Lowers a call of `llvm.<name>`. The caller checks the type of what comes back.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        args: &[Operand],
        result: &Ty,
    ) -> Result<Operand> {
        let is_set = |this: &Self, flag: &Operand| {
            flag.parts.iter().any(|&it| this.emit.func.as_int(it) != Some(0))
        };
        match (family(name), args) {
            (
                family @ ("memcpy" | "memmove" | "memcpy.inline" | "memset" | "memset.inline"),
                [to, from, count, .., volatile],
            ) => {
                let op = if family.starts_with("memset") { Op::Memset } else { Op::Memcpy };
                let operands = [scalar(to)?, scalar(from)?, self.size(count, false)?];
                match is_set(self, volatile) {
                    true => self.emit.volatile_block(op, operands),
                    false => _ = self.emit.build().effect(op, &operands),
                }
            }
            ("experimental.memset.pattern", [to, pattern, count, volatile]) => {
                let count = self.size(count, false)?;
                let access = if is_set(self, volatile) { Access::Volatile } else { Access::Plain };
                self.emit.store_many(scalar(to)?, pattern, count, access)?;
            }
            ("va_start", [list]) => self.emit.start_arguments(scalar(list)?)?,
            ("va_copy", [to, from]) => self.emit.copy_arguments(scalar(to)?, scalar(from)?)?,
            // On x86-64, instructions see what was written without it.
            ("clear_cache", [_, _]) if self.unit.target.abi() == Abi::SystemV => {}
            ("clear_cache", [_, _]) => _ = self.emit.call_library("__clear_cache", args, result)?,
            ("aarch64.dmb" | "aarch64.dsb", _) => _ = self.emit.build().effect(Op::Fence, &[]),
            ("stacksave", []) => {
                return Ok(Operand::new(
                    Ty::Ptr,
                    self.emit.build().value(Op::StackSave, Type::Ptr, &[]),
                ));
            }
            ("stackrestore", [mark]) => _ = self.emit.build().effect(Op::StackRestore, &mark.parts),
            // Reading the operand has taken this thread's address.
            ("threadlocal.address", [address]) => return Ok(address.clone()),
            ("readcyclecounter" | "readsteadycounter", []) => return self.emit.clock(),
            ("get.rounding" | "flt.rounds", []) => return self.emit.rounding_mode(),
            ("debugtrap", []) => self.debug_trap()?,
            // The check that this guards is made.
            ("allow.runtime.check" | "allow.ubsan.check", _) => return Ok(self.emit.int(1, 1)),
            ("trap" | "ubsantrap", _) => {
                let code =
                    args.first().and_then(|code| self.emit.func.as_constant(*code.parts.first()?));
                self.emit.build().trap(code.map_or(0, |code| code.bits() as u32));
                self.emit.start_block();
            }
            ("expect" | "expect.with.probability", [x, rest @ ..]) => {
                return Ok(self.expect(x, rest));
            }
            ("var.annotation", [slot, rest @ ..]) => _ = self.annotate_value(slot, rest),
            ("annotation", [x, rest @ ..]) => return Ok(self.annotate_value(x, rest)),
            ("ptr.annotation", [field, rest @ ..]) => return Ok(self.annotate_users(field, rest)),
            (
                "ssa.copy"
                | "launder.invariant.group"
                | "strip.invariant.group"
                | "arithmetic.fence",
                [x, ..],
            ) => return Ok(x.clone()),
            // The size is unknown: the least that it could be, or the most.
            ("objectsize", [_, least, ..]) if matches!(result, Ty::Int(_)) => {
                let size = if is_set(self, least) { 0 } else { -1 };
                return Ok(self.emit.int(result.bits(), size));
            }
            ("ptrmask", [pointer, mask]) => {
                let address = self.emit.cast(Op::Ptrtoint, pointer, &mask.ty)?;
                let masked = self.emit.binary(Op::And, &address, mask)?;
                return self.emit.cast(Op::Inttoptr, &masked, &pointer.ty);
            }
            (family, _) => {
                if let Some(value) = self.frame_intrinsic(family, args)? {
                    return Ok(value);
                }
                if let Some(done) = machine::intrinsic(&mut self.emit, family, args, result)? {
                    return Ok(done);
                }
                return self.compute(family, args, result)?.ok_or_else(|| refuse::intrinsic(name));
            }
        }
        Ok(Operand::void())
    }

    /// Raises `SIGTRAP`, after which a debugger or a handler may let the program go on.
    fn debug_trap(&mut self) -> Result<()> {
        const SIGTRAP: i64 = 5;
        let symbols = self.emit.symbols;
        let is_own = |raise| {
            self.unit.has_body.contains(raise) && symbols[raise].linkage() != Linkage::Internal
        };
        if symbols.find("raise").is_some_and(is_own) {
            return Err(refuse::unsupported("`llvm.debugtrap` in a module that defines `raise`"));
        }
        let signal = self.emit.int(32, SIGTRAP);
        self.emit.call_c("raise", &[signal], &Ty::Int(32), Attrs::NONE).map(drop)
    }

    /// A count or an offset, as an `i64`.
    pub(super) fn size(&mut self, x: &Operand, signed: bool) -> Result<Value> {
        require(matches!(x.ty, Ty::Int(_)), "call", "an integer size", x)?;
        Ok(self.emit.resize(x, 64, signed).value())
    }
}

fn scalar(x: &Operand) -> Result<Value> {
    require(x.ty.native().is_some(), "call", "a scalar", x).map(|()| x.value())
}
