//! What the interpreters share: the operations on memory and on the stack.
//!
//! Every function here is unsafe for one reason: the program chose the address, and promises that it
//! is live. That is the same promise that its machine code would rely on.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

use smallvec::SmallVec;

use super::stack::DataStack;
use crate::exec::system::{VaList, thread_address};
use crate::ir::{Access, Constant, Op, Rmw, Trap, Type};

/// Performs any operation that neither calls nor branches, and gives its result if it has one. `ty` is
/// the type of that result, or else of the first operand.
#[inline]
pub(crate) unsafe fn perform(
    op: Op,
    ty: Type,
    operands: &[Constant],
    stack: &DataStack,
    va_list: &VaList,
) -> Result<u64, Trap> {
    if let Some(outcome) = op.eval(ty, operands) {
        return outcome.map(Constant::bits);
    }
    let bits: SmallVec<[u64; 4]> = operands.iter().map(|operand| operand.bits()).collect();
    let address = |parts: &[u64], scale: u8, offset: i32| {
        let index = parts.get(1).map_or(0, |index| index.wrapping_mul(scale.into()));
        parts[0].wrapping_add(index).wrapping_add_signed(offset.into())
    };
    // SAFETY: see the top of the file.
    unsafe {
        Ok(match (op, bits.as_slice()) {
            (Op::Trap(code), _) => return Err(Trap::Code(code)),
            (Op::Unreachable, _) => return Err(Trap::Unreachable),
            (Op::Alloca(align, _), &[size]) => {
                stack.allocate(size, align as usize).ok_or(Trap::StackOverflow)? as u64
            }
            (Op::ThreadAddress, &[image]) => thread_address(image as usize) as u64,
            (Op::StackSave, _) => stack.top() as u64,
            (Op::StackRestore, &[mark]) => {
                stack.reset(mark as usize);
                0
            }
            (Op::VaStart, &[list]) => {
                (list as *mut VaList).write_unaligned(*va_list);
                0
            }
            (Op::LoadAt(scale, offset), parts) => {
                access(Op::Load(Access::Plain), ty, &[address(parts, scale, offset)])
            }
            (Op::StoreAt(scale, offset), &[value, ref parts @ ..]) => {
                access(Op::Store(Access::Plain), ty, &[value, address(parts, scale, offset)])
            }
            _ => access(op, ty, &bits),
        })
    }
}

/// Evaluates `$body` with `$int` and `$atomic` as the Rust types of `$ty`'s size.
macro_rules! by_size {
    ($ty:expr, $int:ident, $atomic:ident => $body:expr) => {
        by_size!($ty, $int, $atomic => $body, 1 u8 AtomicU8, 2 u16 AtomicU16, 4 u32 AtomicU32, _ u64 AtomicU64)
    };
    ($ty:expr, $int:ident, $atomic:ident => $body:expr, $($size:tt $rust:ident $cell:ident),*) => {
        match $ty.bytes() {
            $($size => {
                type $int = $rust;
                type $atomic = $cell;
                $body
            })*
        }
    };
}

/// A value that may sit at any address.
#[repr(C, packed)]
struct Unaligned<T>(T);

/// Performs a load, a store, an atomic or a block operation on zero-extended operands, and gives its
/// result, if it has one. `ty` is the type accessed.
#[allow(clippy::unnecessary_cast, reason = "one body serves every size")]
unsafe fn access(op: Op, ty: Type, operands: &[u64]) -> u64 {
    // SAFETY: see the top of the file.
    let bits = unsafe {
        by_size!(ty, Int, Atomic => {
            let cell = |address: u64| Atomic::from_ptr(address as *mut Int);
            let plain = |address: u64| address as *mut Unaligned<Int>;
            let old: Int = match (op, operands) {
                (Op::Load(Access::Atomic), &[at]) => cell(at).load(SeqCst),
                (Op::Load(_), &[at]) => plain(at).read_volatile().0,
                (Op::Store(Access::Atomic), &[value, at]) => cell(at).swap(value as Int, SeqCst),
                (Op::AtomicRmw(Rmw::Xchg), &[at, value]) => cell(at).swap(value as Int, SeqCst),
                (Op::AtomicRmw(Rmw::Add), &[at, value]) => cell(at).fetch_add(value as Int, SeqCst),
                (Op::AtomicRmw(Rmw::Sub), &[at, value]) => cell(at).fetch_sub(value as Int, SeqCst),
                (Op::AtomicRmw(Rmw::And), &[at, value]) => cell(at).fetch_and(value as Int, SeqCst),
                (Op::AtomicRmw(Rmw::Or), &[at, value]) => cell(at).fetch_or(value as Int, SeqCst),
                (Op::AtomicRmw(Rmw::Xor), &[at, value]) => cell(at).fetch_xor(value as Int, SeqCst),
                (Op::Cmpxchg, &[at, expected, new]) => {
                    let outcome = cell(at).compare_exchange(expected as Int, new as Int, SeqCst, SeqCst);
                    outcome.unwrap_or_else(|old| old)
                }
                (Op::Store(_), &[value, at]) => {
                    plain(at).write_volatile(Unaligned(value as Int));
                    0
                }
                _ => {
                    block_access(op, operands);
                    0
                }
            };
            old as u64
        })
    };
    bits & ty.mask()
}

unsafe fn block_access(op: Op, operands: &[u64]) {
    // SAFETY: see the top of the file. With a count of zero, the addresses may be anything.
    unsafe {
        match (op, operands) {
            (Op::Memcpy | Op::Memset, [_, _, 0]) => {}
            (Op::Barrier | Op::LifetimeStart | Op::LifetimeEnd, _) => {}
            (Op::Memcpy, &[to, from, count]) => {
                (to as *mut u8).copy_from(from as _, count as usize)
            }
            (Op::Memset, &[to, byte, count]) => {
                (to as *mut u8).write_bytes(byte as u8, count as usize)
            }
            (Op::X87(mode), &[address]) => super::x87::perform(mode, address),
            (Op::Fence, _) => std::sync::atomic::fence(SeqCst),
            _ => unreachable!("`{}` is no access to memory", op.name()),
        }
    }
}
