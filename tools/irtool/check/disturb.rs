//! Changes what a program must not depend on: its addresses, and memory that it has not written.
//!
//! The change is made to the IR, so it works in every engine. A program that gives the same result
//! with each of the [`FILLS`] is taken to depend on neither.

use irtool::prelude::*;

/// Zero is what `mem2reg` makes of an unwritten slot. The others have either sign.
pub const FILLS: [u8; 3] = [0x00, 0xff, 0x5a];

/// Surrounds each global and stack slot with `fill`, which a slot also holds before and after its life.
pub fn disturb(module: &mut Module, fill: u8) -> Result<()> {
    // The margin differs by fill, and so do the low bits of addresses.
    let margin = 16 + 16 * u32::from(fill % 4);
    module.functions_mut().1.for_each(|(_, func)| surround_slots(func, fill, margin));
    let extend = |declared: &irtool::ir::Declaration| {
        // The members of a section are an array.
        let global = declared.global().filter(|_| declared.section().is_none())?;
        let pieces = global.pieces().map(|(_, datum)| datum.clone());
        let pieces = pieces.chain([Datum::Bytes(vec![fill; margin as usize])]);
        Some((declared.name().to_owned(), with_pieces(global, pieces)))
    };
    let globals: Vec<_> = module.symbols().iter().filter_map(|(_, it)| extend(it)).collect();
    globals.into_iter().try_for_each(|(name, global)| module.define_global(&name, global).map(drop))
}

/// A global like `model`, with other contents.
pub fn with_pieces(model: &Global, pieces: impl Iterator<Item = Datum>) -> Global {
    let make = if model.is_constant() { Global::constant } else { Global::variable };
    make(pieces).with_align(model.align())
}

fn surround_slots(func: &mut Function, fill: u8, margin: u32) {
    let pattern = u64::from_ne_bytes([fill; 8]);
    let fill = func.int(Type::I8, fill.into());
    let mut frame = Vec::new();
    for inst in func.inst_list() {
        let (Op::Alloca(align, ty), &[size]) = func.view(inst) else { continue };
        // Most slots are such, and one store is far quicker than what follows.
        if let Some(ty) = ty.filter(|&ty| is_plain_variable(func, inst, ty)) {
            let (value, slot) =
                (func.constant(Constant::from_bits(ty, pattern)), func.result(inst));
            func.after(inst).store(value, slot);
            continue;
        }
        let is_marker = |&user: &Inst| func.op(user).is_lifetime_marker();
        let markers: Vec<_> = func.users(func.result(inst)).filter(is_marker).collect();
        let (margin, is_static) = (margin.next_multiple_of(align), func.static_alloca(inst));
        let size = match func.as_int(size) {
            Some(size) => func.int(Type::I64, size.saturating_add(2 * i64::from(margin))),
            None => func.before(inst).binary(Op::Add, size, 2 * i64::from(margin)),
        };
        let (start, margin) =
            (func.before(inst).alloca_bytes(size, align), func.int(Type::I64, margin.into()));
        func.before(inst).effect(Op::Memset, &[start, fill, size]);
        func.rewrite(inst, Op::Ptradd, &[start, margin]);
        markers.into_iter().for_each(|it| func.rewrite(it, Op::Memset, &[start, fill, size]));
        frame.extend(is_static.map(|_| [start, fill, size]));
    }
    for inst in func.inst_list() {
        if func.op(inst) == Op::Ret {
            frame.iter().for_each(|slot| _ = func.before(inst).effect(Op::Memset, slot));
        }
    }
}

/// Whether a slot is only ever loaded and stored as `ty`, so that nothing can reach past it.
fn is_plain_variable(func: &Function, alloca: Inst, ty: Type) -> bool {
    let slot = func.result(alloca);
    func.users(slot).all(|user| match func.view(user) {
        (Op::Load(_), _) => func.ty(func.result(user)) == ty,
        (Op::Store(_), &[value, _]) => value != slot && func.ty(value) == ty,
        _ => false,
    })
}

/// Does the like for `malloc`, in the process that is about to run the program.
#[cfg(backend)]
#[expect(unsafe_code, reason = "the program allocates with C's `malloc`")]
pub fn disturb_heap(fill: u8) {
    // SAFETY: the block is never used. It only moves those that follow.
    std::hint::black_box(unsafe { libc::malloc(4096 + 48 * usize::from(fill)) });
    // The C library fills fresh blocks with the complement of the low byte.
    #[cfg(target_env = "gnu")]
    // SAFETY: this only sets an option of the allocator.
    unsafe {
        libc::mallopt(libc::M_PERTURB, 0x100 | i32::from(!fill))
    };
}

/// With no backend, a program cannot call `malloc`.
#[cfg(not(backend))]
pub fn disturb_heap(_fill: u8) {}
