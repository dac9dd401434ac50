//! The random statements of a loop's body.

use super::Choose;
use super::expression::binary;
use super::function::{A, B, C, Function, S};
use super::types::Type::{self, Signed, Unsigned};

impl Function {
    pub fn statements(&mut self) {
        match self.random.u32(..100) {
            ..5 => return self.fill(),
            5..10 => return self.copy(),
            10..16 if self.shorten_c() => self.guarded(),
            _ => {}
        }
        let carried = self.random.percent(12).then(|| self.carried());
        let count =
            if self.is_plain { self.random.pick(&[1, 1, 1, 2]) } else { self.random.u32(1..=4) };
        for _ in 0..count {
            self.statement();
        }
        if let Some((name, ty)) = carried {
            let value = self.value(ty);
            self.line(&format!("{name} = {value};"));
        }
    }

    pub fn line(&mut self, text: &str) {
        self.body += &format!("    {text}\n");
    }

    fn statement(&mut self) {
        match self.random.u32(..100) {
            ..40 => self.store(),
            40..52 => self.branch(Self::store),
            52..76 => self.reduction(),
            76..80 => self.branch(Self::reduction),
            80..87 => self.accumulation(),
            87..90 => self.branch(Self::accumulation),
            90..95 => self.last_value(),
            _ => self.early_exit(),
        }
    }

    fn value(&mut self, ty: Type) -> String {
        let depth =
            if self.is_plain { self.random.pick(&[0, 1, 1, 1, 2]) } else { self.random.u32(..=3) };
        self.expression(ty, depth)
    }

    fn variable(&mut self, ty: Type) -> String {
        let name = format!("v{}", self.variables.len());
        let first = self.invariant(ty);
        self.variables.push((name.clone(), ty, first));
        name
    }

    /// A variable for the statements to read, which the end of the body sets.
    fn carried(&mut self) -> (String, Type) {
        let ty = self.arrays[B].ty;
        let name = self.variable(ty);
        self.readable.push((name.clone(), ty));
        (name, ty)
    }

    fn fill(&mut self) {
        let ty = self.arrays[A].ty;
        let same_bytes = ty.constant(self.random.pick(&[0, -1, 0x2a2a_2a2a_2a2a_2a2a]));
        let value = if self.random.bool() { same_bytes } else { self.invariant(ty) };
        let target = self.target(A);
        self.line(&format!("{target} = {value};"));
    }

    fn copy(&mut self) {
        let from = self.random.pick(&[A, B, B, B, B, S]);
        let value = self.load(from);
        let value = self.convert(value, self.arrays[from].ty, self.arrays[A].ty);
        let target = self.target(A);
        self.line(&format!("{target} = {value};"));
    }

    /// Touches `C` only where it exists, so that a load or a store ahead of the test faults.
    fn guarded(&mut self) {
        let ty = self.arrays[C].ty;
        self.line(&format!("if ({} < n / 2) {{", self.counter.position()));
        if self.random.bool() {
            self.assign(C);
        } else {
            let (sum, element) = (self.variable(ty), self.load(C));
            self.line(&format!("{sum} = {};", binary(ty, &sum, "+", &element)));
        }
        self.line("}");
    }

    fn store(&mut self) {
        let which = if self.random.percent(15) { B } else { A };
        self.assign(which);
    }

    fn assign(&mut self, which: usize) {
        let ty = self.arrays[which].ty;
        let (mut value, target) = (self.value(ty), self.target(which));
        if self.random.percent(25) {
            value = binary(ty, &target, self.operator(ty), &value);
        }
        self.line(&format!("{target} = {value};"));
    }

    fn branch(&mut self, arm: fn(&mut Self)) {
        let depth = u32::from(!self.is_plain);
        let condition = self.condition(depth);
        self.line(&format!("if ({condition}) {{"));
        arm(self);
        if self.random.percent(40) {
            self.line("} else {");
            arm(self);
        }
        self.line("}");
    }

    fn reduction(&mut self) {
        let element = self.arrays[B].ty;
        let ty = match self.random.u32(..10) {
            0 => self.other_type(element),
            1..6 if !element.is_float() => {
                self.random.pick(&[Signed(32), Unsigned(32), Signed(64)])
            }
            _ => element,
        };
        let total = self.variable(ty);
        let next = self.reduced(ty, &total);
        self.line(&format!("{total} = {next};"));
        // A running total that the loop reads is no reduction.
        if self.random.percent(15) {
            self.readable.push((total, ty));
        }
    }

    /// A reduction in memory, which an array may share.
    fn accumulation(&mut self) {
        let total = self.target(S);
        let next = self.reduced(self.arrays[S].ty, &total);
        self.line(&format!("{total} = {next};"));
    }

    /// The next value of `total`.
    fn reduced(&mut self, ty: Type, total: &str) -> String {
        let term = match self.random.u32(..100) {
            ..15 => binary(ty, &self.loaded(ty), "*", &self.loaded(ty)),
            15..27 if !ty.is_float() => self.absolute_difference(ty),
            27..37 => format!("({ty})!!({})", self.condition(0)),
            37..55 => {
                let value = self.value(ty);
                let value = self.shared(value, ty);
                return self.extreme_of(&value, total);
            }
            55..80 => return binary(ty, total, self.operator(ty), &self.value(ty)),
            80..84 => return binary(ty, &self.value(ty), "-", total),
            _ => self.value(ty),
        };
        binary(ty, total, "+", &term)
    }

    fn absolute_difference(&mut self, ty: Type) -> String {
        let element = self.arrays[B].ty;
        let narrow = if element.bits() < 32 { element } else { Unsigned(8) };
        format!("({ty})abs({} - {})", self.loaded(narrow), self.loaded(narrow))
    }

    /// A value for after the loop: of the last iteration, or the last that met a condition.
    fn last_value(&mut self) {
        let ty = self.arrays[B].ty;
        let (name, value) = (self.variable(ty), self.value(ty));
        let guard =
            if self.random.bool() { format!("if ({}) ", self.condition(0)) } else { String::new() };
        self.line(&format!("{guard}{name} = {value};"));
    }

    fn early_exit(&mut self) {
        let ty = self.arrays[B].ty;
        let condition = match self.random.bool() {
            true => format!("{} == {}", self.loaded(ty), self.invariant(ty)),
            false => self.condition(0),
        };
        let exit = self.random.pick(&["break", "break", "continue", "return i"]);
        self.line(&format!("if ({condition}) {exit};"));
        // A later statement's work must not be done for the iteration that leaves.
        self.store();
    }
}
