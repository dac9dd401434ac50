//! Addresses, loads from constants, block operations and calls.

use irtool::prelude::*;
use irtool::transform;

use super::Folder;

impl Folder<'_> {
    pub(super) fn ptradd(&mut self, base: Value, offset: Value) -> Option<Value> {
        match (self.func.as_int(offset), self.constant_def(base), self.constant_def(offset)) {
            (Some(0), ..) => Some(base),
            (Some(c), Some((Op::Ptradd, a, d)), _) => {
                Some(self.binary(Op::Ptradd, a, c.wrapping_add(d)))
            }
            (None, Some((Op::Ptradd, a, c)), _) if self.is_used_once(base) => {
                let element = self.binary(Op::Ptradd, a, offset);
                Some(self.binary(Op::Ptradd, element, c))
            }
            (None, _, Some((Op::Add, index, c))) if self.is_used_once(offset) => {
                let element = self.binary(Op::Ptradd, base, index);
                Some(self.binary(Op::Ptradd, element, c))
            }
            _ => None,
        }
    }

    /// `(p + offset) - p`, of addresses turned into integers.
    pub(super) fn pointer_distance(&mut self, x: Value, y: Value) -> Option<Value> {
        let ((Op::Ptrtoint, end), (Op::Ptrtoint, start)) = (self.unary_def(x)?, self.unary_def(y)?)
        else {
            return None;
        };
        let (op, base, offset) = self.binary_def(end)?;
        (op == Op::Ptradd && base == start).then(|| self.resize(Op::Zext, offset, self.func.ty(x)))
    }

    pub(super) fn load(&mut self, ty: Type, address: Value) -> Option<Value> {
        let (base, offset) = match self.constant_def(address) {
            Some((Op::Ptradd, base, offset)) => (base, offset.try_into().ok()?),
            _ => (address, 0),
        };
        let declared = &self.symbols[self.func.as_symbol(base)?];
        let global = declared.global().filter(|_| !declared.is_interposable())?;
        global.is_constant().then_some(())?;
        if ty.is_vector() {
            return self.load_lanes(global, offset, ty);
        }
        match global.read(offset, ty)? {
            Datum::Scalar(constant) => Some(self.func.constant(constant)),
            Datum::Address(symbol, offset) => Some(self.emit(|build| build.ptradd(symbol, offset))),
            _ => None,
        }
    }

    fn load_lanes(&mut self, global: &Global, offset: u64, ty: Type) -> Option<Value> {
        let lane =
            |index| match global.read(offset + u64::from(index * ty.lane().bytes()), ty.lane())? {
                Datum::Scalar(constant) => Some(constant),
                _ => None,
            };
        let lanes: Vec<_> = (0..ty.lanes()).map(lane).collect::<Option<_>>()?;
        Some(self.known_vector(ty, &lanes))
    }

    /// Whether `copy` fills a whole slot from a constant, and all else only reads it. Rust does that to index one.
    fn is_copy_of_constant(&self, copy: Inst) -> bool {
        const MAX_USERS: usize = 256;
        let func = &*self.func;
        let &[slot, source, count] = func.operands(copy) else { return false };
        let size = func.def(slot).and_then(|it| func.static_alloca(it)).map(|(size, _)| size);
        let declared = func.as_symbol(source).map(|it| &self.symbols[it]);
        let global = declared.filter(|it| !it.is_interposable()).and_then(|it| it.global());
        if !global.is_some_and(Global::is_constant)
            || size.is_none()
            || size != func.as_constant(count).map(Constant::bits)
        {
            return false;
        }
        let (mut addresses, mut room) = (vec![slot], MAX_USERS);
        while let Some(address) = addresses.pop() {
            for user in func.users(address).filter(|&it| it != copy) {
                match func.view(user) {
                    _ if room == 0 => return false,
                    (Op::Ptradd, _) => addresses.push(func.result(user)),
                    (Op::Memcpy, &[to, ..]) if to != address => {}
                    (Op::Load(Access::Plain) | Op::LifetimeStart | Op::LifetimeEnd, _) => {}
                    _ => return false,
                }
                room -= 1;
            }
        }
        true
    }

    /// Folds an instruction that is there for its effect.
    pub(super) fn effect(&mut self, inst: Inst) -> Option<()> {
        match self.func.view(inst) {
            (Op::Memcpy, &[slot, source, _]) if self.is_copy_of_constant(inst) => {
                let is_marker = |&user: &Inst| self.func.op(user).is_lifetime_marker();
                let markers: Vec<_> = self.func.users(slot).filter(is_marker).collect();
                markers.into_iter().chain([inst]).for_each(|it| self.remove(it));
                if let Some(alloca) = self.func.def(slot) {
                    self.replace(alloca, source);
                }
            }
            (op @ (Op::Memcpy | Op::Memset), &[to, source, count]) => {
                let count = self.func.as_constant(count)?.bits();
                if count > 0 {
                    let ty = Type::int(u32::try_from(count).ok()?.checked_mul(8)?)?;
                    let value = match op {
                        Op::Memcpy => self.emit(|build| build.load(ty, source)),
                        _ => {
                            let byte = self.func.as_constant(source)?.bits();
                            self.func.constant(Constant::from_bits(ty, byte * (u64::MAX / 0xff)))
                        }
                    };
                    self.func.before(inst).store(value, to);
                }
                self.remove(inst);
            }
            (Op::Invoke(..), _) if !transform::may_unwind(self.func, inst, self.symbols) => {
                transform::remove_handlers(self.func, inst, self.symbols);
            }
            (Op::CallIndirect(id, attrs), &[callee, ref args @ ..]) => {
                let symbol = self.func.as_symbol(callee)?;
                let declared = &self.symbols[symbol];
                (declared.signature()? == self.func.signature_of(id)).then_some(())?;
                let args = args.to_vec();
                self.func.rewrite(inst, Op::Call(symbol, attrs | declared.attrs()), &args);
            }
            _ => return None,
        }
        Some(())
    }
}
