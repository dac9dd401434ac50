//! One function: its arrays, the text around its loop, and its description for the driver.

use fastrand::Rng;

use super::Choose;
use super::counter::{Counter, Form};
use super::types::{FLOATS, INTEGERS, Type};

/// The arrays, by their number. The loop writes `A` most often. `S` has one element.
pub const A: usize = 0;
pub const B: usize = 1;
pub const C: usize = 2;
pub const S: usize = 3;
const NAMES: [&str; 4] = ["a", "b", "c", "s"];
const ROWS: u32 = 3;

#[derive(Clone, Copy)]
pub struct Array {
    pub ty: Type,
    stride: i32,
    /// The least and the greatest offset in use, if the array is.
    offsets: Option<(i32, i32)>,
    is_written: bool,
    /// Whether the loop also reads the next row.
    has_next_row: bool,
    /// Whether the loop touches it only in the first half of its positions.
    pub is_short: bool,
}

pub struct Function {
    pub random: Rng,
    pub counter: Counter,
    pub arrays: [Array; 4],
    /// A plain function has few statements, types and offsets, so that a vectorizer takes it.
    pub is_plain: bool,
    uses_global: bool,
    /// The variables that live across iterations, with their first values. All are in the result.
    pub variables: Vec<(String, Type, String)>,
    /// Those that an expression may read.
    pub readable: Vec<(String, Type)>,
    pub body: String,
}

impl Function {
    pub fn new(mut random: Rng) -> Self {
        let counter = Counter::random(&mut random);
        let is_plain = random.percent(55);
        // The driver reserves address space for 2^32 elements of at most four bytes.
        let fits = |ty: &Type| counter.index_bits() != Some(32) || ty.bits() <= 32;
        let types: Vec<_> =
            [&INTEGERS[..], &FLOATS, &FLOATS].concat().into_iter().filter(fits).collect();
        let usual = (random.pick(&types), counter.stride(&mut random));
        let mixing = random.pick(&[0, 0, 50]);
        let arrays = [(); 4].map(|()| Array {
            ty: if random.percent(mixing) { random.pick(&types) } else { usual.0 },
            stride: if random.percent(70) { usual.1 } else { counter.stride(&mut random) },
            offsets: None,
            is_written: false,
            has_next_row: false,
            is_short: false,
        });
        let uses_global = random.bool();
        let (variables, readable, body) = Default::default();
        Self { random, counter, arrays, is_plain, uses_global, variables, readable, body }
    }

    pub fn write(mut self, name: &str) -> String {
        self.statements();
        let overlap = self.overlap();
        let qualifier = if overlap == "DISJOINT" && self.random.bool() { "restrict " } else { "" };
        let pointers = NAMES.map(|name| format!("void *{qualifier}{name}0, ")).concat();
        let declarations = self.declarations(if overlap == "BY_BYTES" { "unaligned_" } else { "" });
        let (steps, test) = (self.pointer_steps(), self.pointer_test());
        format!(
            "\n__attribute__((noinline))\nu64 {name}({pointers}i64 n0, i64 k, int rows) {{\n\
             {declarations}{}  return {};\n}}\n{}",
            self.counter.around(&self.body, &steps, &test),
            self.result(),
            self.description(name, overlap),
        )
    }

    pub fn load(&mut self, which: usize) -> String {
        let is_nested = self.counter.form == Form::Nested;
        let next_row = is_nested && which != S && self.random.percent(25);
        self.arrays[which].has_next_row |= next_row;
        self.element(which, if next_row { " + n" } else { "" })
    }

    /// An element to assign to, which the statement may also read.
    pub fn target(&mut self, which: usize) -> String {
        self.arrays[which].is_written = true;
        self.element(which, "")
    }

    fn element(&mut self, which: usize, row: &str) -> String {
        let chance = if self.is_plain && which == A { 5 } else { 25 };
        let least = if self.counter.allows_negative() { -3 } else { 0 };
        let offset =
            if which != S && self.random.percent(chance) { self.random.i32(least..=4) } else { 0 };
        let array = &mut self.arrays[which];
        let (low, high) = array.offsets.unwrap_or((offset, offset));
        array.offsets = Some((low.min(offset), high.max(offset)));
        match which {
            S if self.uses_global => format!("global.cell.{}", array.ty),
            S => "s[0]".into(),
            _ => format!("{}[{}{row}]", NAMES[which], self.counter.index(array.stride, offset)),
        }
    }

    /// Keeps `C` for statements that guard it, if the loop's form lets it be short.
    pub fn shorten_c(&mut self) -> bool {
        let is_flat = self.counter.form != Form::Nested && self.counter.index_bits().is_none();
        self.arrays[C].is_short = is_flat && self.arrays[C].stride > 0;
        self.arrays[C].is_short
    }

    fn used(&self) -> impl Iterator<Item = (usize, Array)> + use<> {
        self.arrays.into_iter().enumerate().filter(|(_, array)| array.offsets.is_some())
    }

    /// How the driver may overlap the arrays. The bits of a computed NaN are open, so they must never
    /// be read as anything but that NaN.
    fn overlap(&mut self) -> &'static str {
        let stores_nans = self.used().any(|(_, array)| array.ty.is_float() && array.is_written);
        let is_uniform = self.used().all(|one| self.used().all(|other| one.1.ty == other.1.ty));
        if stores_nans && !is_uniform || self.random.percent(12) {
            "DISJOINT"
        } else if !stores_nans && self.random.percent(25) {
            "BY_BYTES"
        } else {
            "BY_ELEMENTS"
        }
    }

    fn declarations(&mut self, alignment: &str) -> String {
        let ty = self.counter.ty;
        let length = if ty.bits() < 32 && self.random.bool() { Type::Signed(32) } else { ty };
        let mut text = format!("  {length} n = n0;\n  {ty} i = 0;\n");
        for (which, Array { ty, .. }) in self.used() {
            let (name, start) = (NAMES[which], self.start(which));
            text += &format!("  {alignment}{ty} *{name} = ({alignment}{ty} *){name}0{start};\n");
        }
        for (name, ty, first) in &self.variables {
            text += &format!("  {ty} {name} = {first};\n");
        }
        text
    }

    /// What to add to the start of an array's memory, so that the loop touches it from there on.
    fn start(&self, which: usize) -> String {
        let Array { stride, offsets, .. } = self.arrays[which];
        let low = offsets.map_or(0, |offsets| offsets.0);
        match self.counter.index_bits() {
            _ if which == S => String::new(),
            Some(_) => format!(" + {}", -self.counter.ty.range().0),
            None if self.counter.moves_pointers() && stride < 0 => format!(" + (n0 - {})", low + 1),
            None if low == 0 => String::new(),
            None => format!(" + {}", -low),
        }
    }

    fn moving(&self) -> impl Iterator<Item = (usize, Array)> + use<> {
        self.used().filter(|&(which, _)| which != S)
    }

    fn pointer_steps(&self) -> String {
        self.moving().map(|(which, it)| format!(", {} += {}", NAMES[which], it.stride)).collect()
    }

    fn pointer_test(&mut self) -> String {
        let Some((which, array)) = self.moving().next() else { return "i < n".into() };
        let (name, Array { ty, stride, .. }) = (NAMES[which], array);
        let order = self.random.pick(&["!=", if stride > 0 { "<" } else { ">" }]);
        format!("{name} {order} ({ty} *){name}0{} + {stride} * n0", self.start(which))
    }

    fn result(&mut self) -> String {
        let counter = if self.random.percent(25) { "i" } else { "0" };
        self.variables.iter().fold(counter.into(), |sum, (name, ty, _)| {
            let bits = if ty.is_float() { format!("float_bits({name})") } else { name.clone() };
            format!("mix({sum}, {bits})")
        })
    }

    fn description(&self, name: &str, overlap: &str) -> String {
        let rows = if self.counter.form == Form::Nested { ROWS } else { 1 };
        let length = if let Form::Constant(length) = self.counter.form { length } else { 0 };
        let bits = self.counter.index_bits().unwrap_or(0);
        let arrays: String = self.used().map(|(which, it)| it.description(which, rows)).collect();
        format!(
            "static const struct loop about_{name} = \
             {{\"{name}\", {name}, {overlap}, {rows}, {length}, {bits}, {}, {{{arrays}}}}};\n",
            u8::from(self.uses_global),
        )
    }
}

impl Array {
    fn description(self, which: usize, rows: u32) -> String {
        let (low, high) = self.offsets.unwrap_or_default();
        let halves = if self.is_short { 1 } else { 2 * (rows + u32::from(self.has_next_row)) };
        let stride = if which == S { 0 } else { self.stride.abs() };
        let [is_float, is_written] = [self.ty.is_float(), self.is_written].map(u8::from);
        let (size, spread) = (self.ty.bits() / 8, high - low);
        format!("[{which}] = {{{size}, {is_float}, {is_written}, {halves}, {stride}, {spread}}}, ")
    }
}
