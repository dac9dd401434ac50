//! One random function: its variables, its checksum, and the statements that do not branch.

use super::{Callees, INTS, Program, REACH, REGION, Rng, Variable};
use crate::ir::{Block, Builder, FloatCond, Form, Function, IntCond, Op, Symbol, Type, Value};
use crate::transform;

/// Builds a function in `nonssa` form, from top to bottom.
pub struct Generator<'a> {
    pub program: &'a Program,
    pub rng: &'a mut Rng,
    pub func: Function,
    pub block: Block,
    /// The block that sums up and returns.
    pub exit: Block,
    /// The checksum so far.
    pub hash: Value,
    /// Pointers to the regions that may be written.
    pub regions: Vec<Value>,
    variables: Vec<Variable>,
    /// Values that were computed in this block, or that count the loops around it.
    pub at_hand: Vec<Value>,
    /// The counter, and the targets of `continue` and `break`, of each loop around this block.
    pub loops: Vec<(Value, [Block; 2])>,
    /// How often this block may run, and how many statements are left to run.
    pub repeats: u64,
    pub budget: u64,
    /// Whether to use fused instructions.
    pub fuses: bool,
}

impl<'a> Generator<'a> {
    /// The body for `symbol`, and about how many statements a call of it runs.
    pub fn generate(
        program: &'a Program,
        rng: &'a mut Rng,
        symbol: Symbol,
        budget: u64,
    ) -> (Function, u64) {
        let declared = &program.module.symbols()[symbol];
        let signature = declared.signature().expect("the symbol is a function").clone();
        let mut func = Function::new(declared.name(), signature);
        func.set_form(Form::NonSsa);
        let mut this = Self {
            program,
            block: func.entry(),
            exit: func.add_block(),
            hash: func.add_register(Type::I64),
            regions: vec![func.address(program.data)],
            variables: Vec::new(),
            at_hand: Vec::new(),
            loops: Vec::new(),
            repeats: 1,
            budget,
            fuses: rng.one_in(4),
            func,
            rng,
        };
        this.start();
        this.statements(budget.ilog2() as i64 + 1, 3);
        let mut cost = budget - this.budget + this.variables.len() as u64;
        if !this.func.params().is_empty() && this.rng.one_in(3) {
            this.recurse(symbol);
            cost *= 4;
        }
        this.finish();
        if !this.rng.one_in(3) {
            transform::to_ssa(&mut this.func);
        }
        (this.func, cost)
    }

    pub fn build(&mut self) -> Builder<'_> {
        self.func.append(self.block)
    }

    /// Makes the variables: the parameters, one of each type, and now and then too many for the
    /// machine's registers.
    fn start(&mut self) {
        let (hash, checksum) = (self.hash, self.program.checksum);
        let seed = self.build().load(Type::I64, checksum);
        self.build().assign(hash, seed);
        if self.rng.one_in(2) {
            let (align, data) = (self.rng.pick(&[1, 8, 16, 64]), self.regions[0]);
            let buffer = self.build().alloca_bytes(REGION, align);
            let size = self.func.int(Type::I64, REGION);
            self.build().effect(Op::Memcpy, &[buffer, data, size]);
            self.regions.push(buffer);
        }
        for &home in self.func.params().iter().skip(1) {
            self.variables.push(Variable { ty: self.func.ty(home), home, in_memory: false });
        }
        let extra = self.rng.pick(&[0, 4, 8, 40]).min(self.budget);
        let mut types = self.program.types.clone();
        types.extend((0..extra).map(|_| self.rng.pick(&self.program.types)));
        let slot_odds = self.rng.pick(&[1, 3, 100]);
        for ty in types {
            let in_memory = self.rng.one_in(slot_odds);
            let home = if in_memory { self.build().alloca(ty) } else { self.func.add_register(ty) };
            let variable = Variable { ty, home, in_memory };
            // An unassigned register is zero.
            if in_memory || ty == Type::Ptr || !self.rng.one_in(8) {
                let first = self.first_value(ty);
                self.write(variable, first);
            }
            self.variables.push(variable);
        }
    }

    fn first_value(&mut self, ty: Type) -> Value {
        let (data, offset) = (self.regions[0], self.rng.below(REACH));
        match ty {
            Type::Ptr => self.build().ptradd(data, offset),
            _ if self.rng.one_in(3) => self.constant(ty),
            _ => {
                let address = self.build().ptradd(data, offset);
                self.build().load(ty, address)
            }
        }
    }

    /// Sums up the variables, and in `main` the memory too.
    fn finish(&mut self) {
        let exit = self.exit;
        self.func.move_block_after(exit, self.block);
        self.jump_and_enter(exit);
        for variable in self.variables.clone() {
            if variable.ty != Type::Ptr && !self.rng.one_in(4) {
                let value = self.read(variable);
                self.observe(value);
            }
        }
        let is_main = self.func.params().is_empty();
        for region in self.regions.clone().into_iter().filter(|_| is_main) {
            for offset in (0..REGION).step_by(8) {
                let address = self.build().ptradd(region, offset);
                let word = self.build().load(Type::I64, address);
                self.observe(word);
            }
        }
        let (hash, checksum) = (self.hash, self.program.checksum);
        let earlier = self.build().load(Type::I64, checksum);
        self.observe(earlier);
        self.build().store(hash, checksum);
        let results = self.func.signature().results().to_vec();
        let results = results.iter().map(|result| match result.ty {
            _ if is_main => hash,
            Type::Ptr => self.pointer_into(self.regions[0]),
            ty => self.operand(ty),
        });
        let results: Vec<_> = results.collect();
        self.build().ret(&results);
    }

    pub fn variable(&mut self, ty: Type) -> Variable {
        let fitting: Vec<_> = self.variables.iter().copied().filter(|v| v.ty == ty).collect();
        self.rng.pick(&fitting)
    }

    pub fn read(&mut self, variable: Variable) -> Value {
        let Variable { ty, home, in_memory } = variable;
        if in_memory { self.build().load(ty, home) } else { home }
    }

    fn write(&mut self, variable: Variable, value: Value) {
        match variable.in_memory {
            true => self.build().store(value, variable.home),
            false => self.build().assign(variable.home, value),
        };
    }

    /// Puts `value` into some variable.
    pub fn keep(&mut self, value: Value) {
        let variable = self.variable(self.func.ty(value));
        self.write(variable, value);
    }

    /// Mixes a number into the checksum.
    pub fn observe(&mut self, value: Value) {
        if self.func.ty(value).is_vector() {
            return self.halves(value).into_iter().for_each(|half| self.observe(half));
        }
        let (hash, mut bits) = (self.hash, self.bits_of(value));
        if self.func.ty(bits) != Type::I64 {
            let extend = self.rng.pick(&[Op::Zext, Op::Sext]);
            bits = self.build().cast(extend, bits, Type::I64);
        }
        let mut build = self.build();
        let sum = build.binary(Op::Add, hash, bits);
        let spread = build.binary(Op::Mul, sum, 0x2545_f491_4f6c_dd1d);
        let turned = build.binary(Op::Rotl, spread, 29);
        build.assign(hash, turned);
    }

    /// The bits of a number, with one pattern for all NaNs.
    pub fn bits_of(&mut self, value: Value) -> Value {
        match self.func.ty(value) {
            ty if ty.is_float() => {
                let (number, int) = (self.without_nan(value), super::expression::int_like(ty));
                self.build().cast(Op::Bitcast, number, int)
            }
            _ => value,
        }
    }

    pub fn without_nan(&mut self, value: Value) -> Value {
        let ty = self.func.ty(value);
        if !ty.lane().is_float() {
            return value;
        }
        let stand_in = self.func.int(ty, 77);
        let is_number = self.build().fcmp(FloatCond::Ord, value, value);
        let choose = if ty.is_vector() { Op::Blend } else { Op::Select };
        self.build().value(choose, ty, &[is_number, value, stand_in])
    }

    pub fn plain_statement(&mut self) {
        match self.rng.below(17) {
            0..6 => {
                let ty = self.any_type();
                let value = self.expression(ty, 3);
                self.keep(value);
            }
            6..9 => {
                let ty = self.number_type();
                let value = self.expression(ty, 3);
                self.observe(value);
            }
            9 => self.rotate_variables(),
            10..14 => self.memory_statement(),
            14 => self.call_helper(),
            _ => self.call_earlier(),
        }
    }

    pub fn any_type(&mut self) -> Type {
        if self.program.has_vectors && self.rng.one_in(2) {
            return self.vector_type();
        }
        if self.rng.one_in(2) { self.rng.pick(&INTS) } else { self.rng.pick(&self.program.types) }
    }

    pub fn number_type(&mut self) -> Type {
        Some(self.any_type()).filter(|&ty| ty != Type::Ptr).unwrap_or(Type::I64)
    }

    /// In a loop, this makes phis that read each other.
    fn rotate_variables(&mut self) {
        let ty = self.any_type();
        let ring: Vec<_> = (0..2 + self.rng.below(3)).map(|_| self.variable(ty)).collect();
        let first = self.read(ring[0]);
        let first = self.build().unary(Op::Copy, first);
        for pair in ring.windows(2) {
            let value = self.read(pair[1]);
            self.write(pair[0], value);
        }
        self.write(ring[ring.len() - 1], first);
    }

    /// Some earlier functions that the budget allows to be called this many times from here.
    pub fn affordable_callees(&mut self, calls: u64) -> Option<Callees> {
        let is_affordable = |cost| cost * calls * self.repeats <= self.budget;
        let choices: Vec<_> =
            self.program.callees.iter().copied().filter(|c| is_affordable(c.cost)).collect();
        (!choices.is_empty()).then(|| self.rng.pick(&choices))
    }

    fn call_earlier(&mut self) {
        let Some(callees) = self.affordable_callees(1) else { return };
        self.budget -= callees.cost * self.repeats;
        let (symbol, depth) = (self.rng.pick(&callees.functions), self.index(Type::I32, 3));
        let pointer = match self.rng.below(6) {
            0 => Some(self.func.address(symbol)),
            1 | 2 => {
                let offset = self.index(Type::I64, 8);
                let entry = self.build().ptradd(callees.table, offset);
                Some(self.build().load(Type::Ptr, entry))
            }
            _ => None,
        };
        self.call(symbol, pointer, depth);
    }

    fn recurse(&mut self, symbol: Symbol) {
        let depth = self.func.params()[0];
        let is_positive = self.build().icmp(IntCond::Sgt, depth, 0);
        self.when(is_positive, |this| {
            let less = this.build().binary(Op::Sub, depth, 1);
            this.call(symbol, None, less);
        });
    }

    /// Calls `symbol`, or through `pointer` a function like it.
    pub fn call(&mut self, symbol: Symbol, pointer: Option<Value>, depth: Value) {
        let symbols = self.program.module.symbols();
        let signature = symbols[symbol].signature().expect("the symbol is a function");
        let mut args = vec![depth];
        args.extend(signature.params()[1..].iter().map(|param| self.operand(param.ty)));
        let call = match pointer {
            Some(pointer) => self.build().call_indirect(signature, pointer, &args),
            None => self.build().call(symbols, symbol, &args),
        };
        for index in 0..signature.results().len() {
            self.keep(self.func.results(call)[index]);
        }
    }
}
