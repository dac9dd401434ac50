//! The code that acts out a script: it fills memory, answers calls, and prints all that can be observed.

use super::object_at;
use super::program::{ENTRIES, OBSERVE, Program, SHOW_MEMORY};
use super::script::{Reply, Scene};
use crate::Result;
use crate::ir::{
    Block, Builder, Constant, Datum, FloatCond, Function, Global, IntCond, Op, Passing, Signature,
    Symbol, Type, Value,
};

/// The slots that a call is given pointers into: each as an object, with an argument and its offset.
type Slots = Vec<(u32, Value, u64)>;

impl Program<'_> {
    pub(super) fn add_harness(&mut self, tested: &[Symbol]) -> Result<()> {
        let name = self.module.unused_name("replay.calls");
        let counter = self.module.define_global(&name, Global::variable([Datum::Zero(8)]))?;
        for (&function, name) in tested.iter().zip(ENTRIES) {
            self.define(self.named(name), |this, build| {
                this.entry(build, function, counter, name)
            })?;
        }
        for (signature, is_pure, stub) in self.stubs.clone() {
            match is_pure {
                true => self.define(stub, |this, build| this.pure_stub(build, &signature))?,
                false => {
                    self.define(stub, |this, build| this.effect_stub(build, &signature, counter))?
                }
            }
        }
        self.define(self.named(SHOW_MEMORY), |this, build| {
            this.script
                .watched
                .iter()
                .for_each(|&place| this.show_place(build, place, &Slots::new()));
            build.ret(&[]);
        })?;
        self.define(self.named("main"), |this, build| {
            ENTRIES.iter().for_each(|name| this.call_named(build, name, &[]));
            build.ret(&[]);
        })?;
        self.define_observe()
    }

    fn named(&self, name: &str) -> Symbol {
        self.module.symbols().find(name).expect("the name was reserved")
    }

    fn call_named(&self, build: &mut Builder, name: &str, args: &[Value]) {
        build.call(self.module.symbols(), self.named(name), args);
    }

    fn define(&mut self, symbol: Symbol, body: impl FnOnce(&mut Self, &mut Builder)) -> Result<()> {
        let declared = &self.module.symbols()[symbol];
        let mut func = Function::declared_as(declared);
        body(self, &mut func.append(func.entry()));
        self.module.define_function(func).map(drop)
    }

    fn entry(&mut self, build: &mut Builder, function: Symbol, counter: Symbol, name: &str) {
        let zero = build.int(Type::I64, 0);
        build.store(zero, counter);
        self.fill(build, &self.script.scenes[0], &Slots::new());
        let signature = self.module.symbols()[function].signature().cloned().unwrap_or_default();
        let types = signature.params().iter().map(|param| param.ty);
        let args = self.values(build, types, &self.script.args, &Slots::new());
        let call = build.call(self.module.symbols(), function, &args);
        for result in build.func().results(call).to_vec() {
            self.observe(build, &format!("{name}: returns"), result);
        }
        self.call_named(build, SHOW_MEMORY, &[]);
        build.ret(&[]);
    }

    /// Shows the call, and then does what the script has for the call of its number.
    fn effect_stub(&mut self, build: &mut Builder, signature: &Signature, counter: Symbol) {
        let params = build.func().params().to_vec();
        self.observe(build, "calls", params[0]);
        for (&arg, param) in params[1..].iter().zip(signature.params()) {
            self.observe_argument(build, arg, param.passing);
        }
        self.call_named(build, SHOW_MEMORY, &[]);
        let before = build.load(Type::I64, counter);
        let number = build.binary(Op::Add, before, 1);
        build.store(number, counter);

        let (start, mut cases) = (build.block(), Vec::new());
        for (scene, index) in self.script.scenes.iter().zip(0..) {
            let Some(reply) = scene.reply.as_ref().filter(|it| it.signature == *signature) else {
                continue;
            };
            cases.push((index, enter_new_block(build)));
            let slots = self.slots(&params, reply, build.func());
            scene.written.iter().for_each(|&place| self.show_place(build, place, &slots));
            self.fill(build, scene, &slots);
            self.reply(build, signature, &reply.results, &slots);
        }
        let otherwise = enter_new_block(build);
        self.reply(build, signature, &[], &Slots::new());
        build.switch_to(start);
        build.switch(number, otherwise, &cases);
    }

    /// A callee has its own copy of what is passed by value, so the address means nothing.
    fn observe_argument(&mut self, build: &mut Builder, arg: Value, passing: Passing) {
        const MAX_SHOWN: u32 = 64;
        let Passing::ByVal { size, .. } = passing else {
            return self.observe(build, "  with", arg);
        };
        for offset in 0..size.min(MAX_SHOWN) {
            let address = build.ptradd(arg, i64::from(offset));
            let byte = build.load(Type::I8, address);
            self.observe(build, &format!("  with byte {offset}"), byte);
        }
    }

    /// Looks the arguments up among those of the script's calls.
    fn pure_stub(&mut self, build: &mut Builder, signature: &Signature) {
        let params = build.func().params().to_vec();
        let words: Vec<_> = params.iter().flat_map(|&param| words(build, param)).collect();
        for reply in self.script.pure_calls.iter().filter(|it| it.signature == *signature) {
            let mut matches = build.int(Type::I1, 1);
            for (&word, &bits) in words.iter().zip(&reply.operands) {
                let expected = self.value(build, Type::I64, bits, &Slots::new());
                let is_same = build.icmp(IntCond::Eq, word, expected);
                matches = build.binary(Op::And, matches, is_same);
            }
            let [found, next] = [(); 2].map(|()| build.func().add_block());
            build.br(matches, found, next);
            build.switch_to(found);
            self.reply(build, signature, &reply.results, &Slots::new());
            build.switch_to(next);
        }
        self.reply(build, signature, &[], &Slots::new());
    }

    fn reply(&self, build: &mut Builder, signature: &Signature, words: &[u64], slots: &Slots) {
        let results = self.values(build, signature.results().iter().map(|it| it.ty), words, slots);
        build.ret(&results);
    }

    /// A stand-in can reach a slot only through its arguments.
    fn slots(&self, params: &[Value], reply: &Reply, func: &Function) -> Slots {
        let per_word = params
            .iter()
            .flat_map(|&it| std::iter::repeat_n(it, 1 + usize::from(func.ty(it).is_vector())));
        let slot = |(param, &bits): (Value, &u64)| {
            let (object, offset) = object_at(&self.script.objects, bits)?;
            let is_slot =
                self.script.objects[object as usize].is_slot && func.ty(param) == Type::Ptr;
            is_slot.then_some((object, param, offset))
        };
        let passed = params[1..].iter().zip(reply.signature.params());
        let copied = passed.filter(|(_, it)| matches!(it.passing, Passing::ByVal { .. }));
        let copied: Vec<_> = copied.map(|(&arg, _)| arg).collect();
        per_word
            .zip(&reply.operands)
            .filter(|(it, _)| !copied.contains(it))
            .filter_map(slot)
            .collect()
    }

    fn fill(&self, build: &mut Builder, scene: &Scene, slots: &Slots) {
        for &(address, ty, bits) in &scene.contents {
            let object = self.script.object(address).map(|it| &self.script.objects[it as usize]);
            if object.is_some_and(|it| it.is_slot || self.is_scripted(&it.name[1..]))
                && let Some(address) = self.pointer(build, address, slots)
            {
                let value = self.value(build, ty, bits, slots);
                build.store(value, address);
            }
        }
    }

    fn show_place(&mut self, build: &mut Builder, (address, ty): (u64, Type), slots: &Slots) {
        if let Some(pointer) = self.pointer(build, address, slots) {
            let value = build.load(ty, pointer);
            self.observe(
                build,
                &format!("{} holds", super::describe(&self.script.objects, address)),
                value,
            );
        }
    }

    /// What an address of the model is here, if it can be reached.
    fn pointer(&self, build: &mut Builder, address: u64, slots: &Slots) -> Option<Value> {
        let (object, offset) = object_at(&self.script.objects, address)?;
        let described = &self.script.objects[object as usize];
        if described.is_slot {
            let &(_, arg, start) = slots.iter().find(|slot| slot.0 == object)?;
            return Some(build.ptradd(arg, offset.wrapping_sub(start) as i64));
        }
        let is_memory = object as usize == self.script.objects.len() - 1;
        let &symbol = self.copies.get(if is_memory { "" } else { &described.name[1..] })?;
        Some(if offset == 0 {
            build.func().address(symbol)
        } else {
            build.ptradd(symbol, offset as i64)
        })
    }

    fn value(&self, build: &mut Builder, ty: Type, bits: u64, slots: &Slots) -> Value {
        match matches!(ty, Type::Ptr | Type::I64)
            .then(|| self.pointer(build, bits, slots))
            .flatten()
        {
            Some(pointer) if ty == Type::Ptr => pointer,
            Some(pointer) => build.cast(Op::Ptrtoint, pointer, ty),
            None => build.func().constant(Constant::from_bits(ty, bits)),
        }
    }

    /// Where `words` end, they go on with zeros.
    fn values(
        &self,
        build: &mut Builder,
        types: impl Iterator<Item = Type>,
        words: &[u64],
        slots: &Slots,
    ) -> Vec<Value> {
        let mut words = words.iter().copied();
        let mut next =
            |build: &mut Builder, ty| self.value(build, ty, words.next().unwrap_or(0), slots);
        let value = |ty: Type| {
            if !ty.is_vector() {
                return next(build, ty);
            }
            let halves = [(); 2].map(|()| next(build, Type::I64));
            let vector = build.vector(Type::I64x2, &halves);
            if ty == Type::I64x2 { vector } else { build.cast(Op::Bitcast, vector, ty) }
        };
        types.map(value).collect()
    }

    fn observe(&mut self, build: &mut Builder, label: &str, value: Value) {
        let ty = build.func().ty(value);
        for lane in 0..ty.lanes() {
            let scalar = if ty.is_vector() { build.extract(value, lane as u8) } else { value };
            let text =
                if ty.is_vector() { format!("{label} in lane {lane}") } else { label.to_owned() };
            let args = [build.int(Type::I64, self.labels.len() as i64), words(build, scalar)[0]];
            self.labels.push((text, ty.lane()));
            self.call_named(build, OBSERVE, &args);
        }
    }

    /// Prints a label and a value.
    fn define_observe(&mut self) -> Result<()> {
        let mut strings = Vec::new();
        for (text, ty) in self.labels.clone() {
            let format = if ty.is_int() { "%lld" } else { "%#llx" };
            let line = format!("{} {format}\n\0", text.replace('%', "%%"));
            let name = self.module.unused_name("replay.line");
            strings.push(
                self.module.define_global(&name, Global::constant([Datum::Bytes(line.into())]))?,
            );
        }
        let table = Global::constant(strings.into_iter().map(|string| Datum::Address(string, 0)));
        let table = self.module.define_global(&self.module.unused_name("replay.lines"), table)?;
        self.define(self.named(OBSERVE), |this, build| {
            let (label, value) = (build.func().params()[0], build.func().params()[1]);
            let offset = build.binary(Op::Mul, label, 8);
            let entry = build.ptradd(table, offset);
            let line = build.load(Type::Ptr, entry);
            this.call_named(build, "printf", &[line, value]);
            build.ret(&[]);
        })
    }
}

fn enter_new_block(build: &mut Builder) -> Block {
    let block = build.func().add_block();
    build.switch_to(block);
    block
}

/// The bits of a value, as `i64`s. All NaNs have the same.
fn words(build: &mut Builder, value: Value) -> Vec<Value> {
    match build.func().ty(value) {
        Type::I64 => vec![value],
        Type::Ptr => vec![build.cast(Op::Ptrtoint, value, Type::I64)],
        Type::I64x2 => vec![build.extract(value, 0), build.extract(value, 1)],
        ty if ty.is_vector() => {
            let halves = build.cast(Op::Bitcast, value, Type::I64x2);
            words(build, halves)
        }
        ty if ty.is_float() => {
            let is_nan = build.fcmp(FloatCond::Uno, value, value);
            let nan = build.func().constant(Constant::parse(ty, "nan").expect("it is a float"));
            let canonical = build.select(is_nan, nan, value);
            let bits = build.cast(Op::Bitcast, canonical, crate::prove::term::bits_of(ty));
            words(build, bits)
        }
        _ => vec![build.cast(Op::Zext, value, Type::I64)],
    }
}
