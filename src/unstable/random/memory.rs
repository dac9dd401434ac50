//! Random pointers and memory accesses.

use super::{Generator, REACH};
use crate::ir::{Access, Op, Rmw, Type, Value};

impl Generator<'_> {
    /// A pointer into a region that may be written.
    pub fn pointer(&mut self) -> Value {
        let (region, cursor) = (self.rng.pick(&self.regions), self.program.cursor);
        match self.rng.below(6) {
            0 => self.build().load(Type::Ptr, cursor),
            1 => {
                let offset = self.index(Type::I64, REACH - 1);
                let mut build = self.build();
                let start = build.cast(Op::Ptrtoint, region, Type::I64);
                let sum = build.binary(Op::Add, start, offset);
                build.cast(Op::Inttoptr, sum, Type::Ptr)
            }
            _ => self.pointer_into(region),
        }
    }

    pub fn pointer_into(&mut self, region: Value) -> Value {
        let offset = match self.rng.one_in(2) {
            true => self.func.int(Type::I64, self.rng.below(REACH)),
            false => self.index(Type::I64, REACH - 1),
        };
        self.build().ptradd(region, offset)
    }

    /// Two pointers into one region, so that their order and distance are defined.
    pub fn related_pointers(&mut self) -> [Value; 2] {
        let region = self.rng.pick(&self.regions);
        [(); 2].map(|()| self.pointer_into(region))
    }

    pub fn base(&mut self) -> Value {
        if self.rng.one_in(2) { self.rng.pick(&self.regions) } else { self.operand(Type::Ptr) }
    }

    pub fn load(&mut self, ty: Type) -> Value {
        let constants = self.func.address(self.program.constants);
        let base = if self.rng.one_in(4) { constants } else { self.base() };
        let (op, parts) = self.address(base, ty, Op::Load, Op::LoadAt);
        self.build().value(op, ty, &parts)
    }

    fn store(&mut self, base: Value) {
        // What a stored `i1` leaves in the rest of its byte is not for a program to know.
        let ty = Some(self.number_type()).filter(|&ty| ty != Type::I1).unwrap_or(Type::I8);
        let value = self.expression(ty, 2);
        let value = self.without_nan(value);
        let (op, mut operands) = self.address(base, ty, Op::Store, Op::StoreAt);
        operands.insert(0, value);
        self.build().effect(op, &operands);
    }

    /// An access to a `ty` within the reach of `base`, and the parts of its address.
    fn address(
        &mut self,
        base: Value,
        ty: Type,
        plain: fn(Access) -> Op,
        fused: fn(u8, i32) -> Op,
    ) -> (Op, Vec<Value>) {
        // Few offsets, so that accesses often meet or overlap.
        let offset =
            self.rng.pick(&[0, 0, 0, 1, 4, 8, 8, 16, if ty.is_vector() { 24 } else { 30 }]);
        let scale = self.rng.pick(&[1, 2, 4, 8]);
        let index = self.rng.one_in(3).then(|| self.index(Type::I64, 3));
        if self.fuses && !ty.is_vector() {
            let parts = [base].into_iter().chain(index).collect();
            return (fused(if index.is_some() { scale } else { 1 }, offset), parts);
        }
        let access = if self.rng.one_in(16) { Access::Volatile } else { Access::Plain };
        let mut build = self.build();
        let element = index.map_or(base, |index| {
            let bytes = build.binary(Op::Mul, index, i64::from(scale));
            build.ptradd(base, bytes)
        });
        let address = if offset == 0 { element } else { build.ptradd(element, i64::from(offset)) };
        (plain(access), vec![address])
    }

    pub fn memory_statement(&mut self) {
        match self.rng.below(19) {
            9 | 10 => self.move_between_slots(),
            0 => self.atomic(),
            8 => self.join_bytes(),
            1 => self.use_dynamic_slot(),
            2 | 3 => self.use_record(),
            4 => {
                let (pointer, cursor) = (self.pointer_into(self.regions[0]), self.program.cursor);
                self.build().store(pointer, cursor);
            }
            5 => {
                let operands = [self.base(), self.base(), self.length()];
                self.build().effect(Op::Memcpy, &operands);
            }
            6 => {
                let operands = [self.base(), self.operand(Type::I8), self.length()];
                self.build().effect(Op::Memset, &operands);
            }
            7 => self.overwrite_and_restore(),
            _ => {
                let base = self.base();
                self.store(base);
            }
        }
    }

    /// In a loop, the load then meets its own result among the stores that lead to it.
    fn overwrite_and_restore(&mut self) {
        let (place, new) = (self.rng.pick(&self.regions), self.operand(Type::I32));
        let mut build = self.build();
        let (old, aside) = (build.load(Type::I32, place), build.ptradd(place, 16));
        build.store(old, aside);
        build.store(new, place);
        let restores = self.operand(Type::I1);
        self.when(restores, |this| _ = this.build().store(old, place));
    }

    /// A value goes from slot to slot. Now and then one is used out of turn, so that they must stay apart.
    fn move_between_slots(&mut self) {
        let (entry, size) = (self.func.entry(), self.func.int(Type::I64, REACH));
        let slots = [(); 3].map(|()| self.func.prepend(entry).alloca_bytes(REACH, 8));
        let mut source = self.base();
        for (index, slot) in slots.into_iter().enumerate() {
            self.build().effect(Op::LifetimeStart, &[slot]);
            self.build().effect(Op::Memcpy, &[slot, source, size]);
            let is_late = index > 0 && self.rng.one_in(3);
            if index > 0 && !is_late {
                self.build().effect(Op::LifetimeEnd, &[source]);
            }
            self.store(slot);
            if is_late {
                let word = self.load_word(source);
                self.observe(word);
                self.build().effect(Op::LifetimeEnd, &[source]);
            }
            source = slot;
        }
        let word = self.load_word(source);
        self.observe(word);
        let to = self.base();
        self.build().effect(Op::Memcpy, &[to, source, size]);
        self.build().effect(Op::LifetimeEnd, &[source]);
    }

    fn load_word(&mut self, base: Value) -> Value {
        let (op, parts) = self.address(base, Type::I64, Op::Load, Op::LoadAt);
        self.build().value(op, Type::I64, &parts)
    }

    /// A number from its bytes, in either order or with one out of place.
    fn join_bytes(&mut self) {
        let (ty, base) = (self.rng.pick(&[Type::I16, Type::I32, Type::I64]), self.base());
        let mut offsets: Vec<_> = (0..i64::from(ty.bytes())).collect();
        if self.rng.one_in(2) {
            offsets.reverse();
        }
        offsets[0] += i64::from(self.rng.one_in(4));
        let mut number = self.func.int(ty, 0);
        let mut build = self.build();
        for (place, offset) in (0..).zip(offsets) {
            let address = build.ptradd(base, offset);
            let byte = build.load(Type::I8, address);
            let wide = build.cast(Op::Zext, byte, ty);
            let part = build.binary(Op::Shl, wide, 8 * place);
            number = build.binary(Op::Or, number, part);
        }
        self.observe(number);
    }

    fn length(&mut self) -> Value {
        match self.rng.below(3) {
            0 => self.index(Type::I64, REACH - 1),
            1 => self.func.int(Type::I64, self.rng.below(REACH + 1)),
            _ => self.func.int(Type::I64, 1 << self.rng.below(6)),
        }
    }

    fn atomic(&mut self) {
        let ty = self.rng.pick(&[Type::I8, Type::I16, Type::I32, Type::I64]);
        let (data, offset) = (self.regions[0], self.index(Type::I64, 24));
        let address = self.build().ptradd(data, offset);
        let [x, y] = self.pair(ty, 1);
        let (rmw, fence) = (self.rng.pick(Rmw::ALL), self.rng.pick(&[Op::Fence, Op::Barrier]));
        let choice = self.rng.below(4);
        let mut build = self.build();
        let old = match choice {
            0 => build.value(Op::AtomicRmw(rmw), ty, &[address, x]),
            1 => build.value(Op::Cmpxchg, ty, &[address, x, y]),
            2 => {
                let expected = build.load(ty, address);
                build.value(Op::Cmpxchg, ty, &[address, expected, y])
            }
            _ => {
                build.effect(Op::Store(Access::Atomic), &[x, address]);
                build.effect(fence, &[]);
                build.value(Op::Load(Access::Atomic), ty, &[address])
            }
        };
        self.observe(old);
    }

    fn use_dynamic_slot(&mut self) {
        let (extra, align) = (self.index(Type::I64, 31), self.rng.pick(&[1, 16, 32]));
        let byte = self.operand(Type::I8);
        let mut build = self.build();
        let mark = build.value(Op::StackSave, Type::Ptr, &[]);
        let size = build.binary(Op::Add, extra, REACH);
        let slot = build.alloca_bytes(size, align);
        build.effect(Op::Memset, &[slot, byte, size]);
        self.store(slot);
        let word = self.load_word(slot);
        self.build().effect(Op::StackRestore, &[mark]);
        self.observe(word);
    }

    /// A small slot that is filled and copied whole and accessed in parts, as a C struct is.
    fn use_record(&mut self) {
        let size = self.rng.pick(&[8, 12, 16, 24]);
        let length = self.func.int(Type::I64, size);
        let (entry, align) = (self.func.entry(), if self.program.has_vectors { 16 } else { 8 });
        let [first, second] = [(); 2].map(|()| self.func.prepend(entry).alloca_bytes(size, align));
        let (op, source) = match self.rng.one_in(2) {
            true => (Op::Memcpy, self.base()),
            false => (Op::Memset, self.operand(Type::I8)),
        };
        let is_marked = self.rng.one_in(2);
        let mark =
            |this: &mut Self, op, slot| _ = is_marked.then(|| this.build().effect(op, &[slot]));
        mark(self, Op::LifetimeStart, first);
        self.build().effect(op, &[first, source, length]);
        mark(self, Op::LifetimeStart, second);
        for record in [first, second] {
            for _ in 0..self.rng.below(4) {
                let ty = self.rng.pick(&[Type::I8, Type::I32, Type::I32, Type::F32, Type::I64]);
                let is_vector = self.program.has_vectors && size >= 16 && self.rng.one_in(2);
                let ty = if is_vector { self.vector_type() } else { ty };
                let bytes = i64::from(ty.bytes());
                let offset = self.rng.below(size / bytes) * bytes;
                let field = self.build().ptradd(record, offset);
                if self.rng.one_in(2) {
                    let value = self.build().load(ty, field);
                    self.observe(value);
                } else {
                    let value = self.operand(ty);
                    let value = self.without_nan(value);
                    self.build().store(value, field);
                }
            }
            let to = if record == first { second } else { self.base() };
            self.build().effect(Op::Memcpy, &[to, record, length]);
            mark(self, Op::LifetimeEnd, record);
        }
    }
}
