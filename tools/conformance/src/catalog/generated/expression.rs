//! Random expressions. Each has a value of the type that is asked for, and none can trap, so any part
//! may be computed ahead into a temporary.

use super::Choose;
use super::function::{A, B, C, Function, S};
use super::types::Type::{self, Float, Signed, Unsigned};
use super::types::{FLOATS, INTEGERS};

impl Function {
    pub fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        match self.random.u32(..100) {
            ..35 => self.arithmetic(ty, depth),
            35..45 => self.choice(ty, depth),
            45..53 => self.extreme(ty, depth),
            53..59 => self.clamp(ty, depth),
            59..64 => self.absolute(ty, depth),
            64..72 => {
                let other = self.other_type(ty);
                let value = self.expression(other, depth + 1);
                self.convert(value, other, ty)
            }
            _ if ty.is_float() => self.arithmetic(ty, depth),
            72..82 => self.shift(ty, depth),
            82..88 => self.division(ty, depth),
            _ if ty.bits() < 64 => self.widened(ty, depth),
            _ => self.arithmetic(ty, depth),
        }
    }

    /// An element of an array, as a `ty`.
    pub fn loaded(&mut self, ty: Type) -> String {
        let last = if self.arrays[C].is_short { B } else { C };
        let which = self.random.pick(&[A, B, B, B, last, last]);
        let element = self.load(which);
        self.convert(element, self.arrays[which].ty, ty)
    }

    /// A constant, or a value that only the caller knows.
    pub fn invariant(&mut self, ty: Type) -> String {
        match (self.random.percent(35), ty) {
            (true, Float(_)) => format!("(({ty})(i8)(k >> 8) / 4)"),
            (true, _) => format!("({ty})(k >> {})", self.random.pick(&[0, 8, 60])),
            (false, Float(_)) => {
                let values = ["0.0", "-0.0", "1", "-1", "0.5", "0.1", "3", "-2.75", "100"];
                format!("({ty}){}", self.random.pick(&values))
            }
            (false, _) => {
                let (least, most) = ty.range();
                let any = self.random.u64(..).into();
                ty.constant(self.random.pick(&[0, 1, -1, 2, 3, 5, 8, 100, 255, least, most, any]))
            }
        }
    }

    fn leaf(&mut self, ty: Type) -> String {
        let (value, from) = match self.random.u32(..100) {
            ..7 => ("i".into(), self.counter.ty),
            7..13 => (self.load(S), self.arrays[S].ty),
            13..45 if !self.readable.is_empty() => self.random.pick(&self.readable),
            _ => return self.loaded(ty),
        };
        self.convert(value, from, ty)
    }

    /// The second operand of something, which is often invariant.
    fn operand(&mut self, ty: Type, depth: u32) -> String {
        if self.random.percent(35) { self.invariant(ty) } else { self.expression(ty, depth) }
    }

    pub fn condition(&mut self, depth: u32) -> String {
        let ty = self.arrays[B].ty;
        match self.random.u32(..100) {
            ..15 => format!("k & {}", 1 << self.random.u32(8..12)),
            15..20 => format!("{} < (k >> 16 & 63)", self.counter.position()),
            20..30 if !ty.is_float() => {
                format!("{} {}", self.leaf(ty), self.random.pick(&["& 1", "% 2"]))
            }
            30..40 if !self.is_plain => {
                let joint = self.random.pick(&["&&", "||", "&", "|"]);
                format!("!!({}) {joint} !({})", self.condition(0), self.condition(0))
            }
            _ => {
                let order = self.random.pick(&["<", ">", "<", ">", "<=", ">=", "==", "!="]);
                format!("{} {order} {}", self.expression(ty, depth), self.operand(ty, 0))
            }
        }
    }

    pub fn other_type(&mut self, ty: Type) -> Type {
        let floats = if ty.is_float() { 50 } else { 12 };
        let types: &[_] = if self.random.percent(floats) { &FLOATS } else { &INTEGERS };
        self.random.pick(types)
    }

    /// A float is first brought within the range of the integer. A NaN fails each comparison.
    pub fn convert(&mut self, value: String, from: Type, to: Type) -> String {
        if from == to {
            return value;
        }
        if !from.is_float() || to.is_float() {
            return format!("({to}){value}");
        }
        let value = self.shared(value, from);
        let (least, most) = to.range();
        // A float holds this bound exactly.
        let most = most - (most >> 20);
        let [least, most] = [least, most].map(|bound| from.constant(bound));
        match self.random.bool() {
            true => format!("({to})({value} > {least} ? MIN({value}, {most}) : {least})"),
            false => format!("({to})({value} > {least} && {value} < {most} ? ({to}){value} : 0)"),
        }
    }

    /// Something to write several times for `value`: a temporary, or at times itself.
    pub fn shared(&mut self, value: String, ty: Type) -> String {
        if value.len() < 16 && self.random.bool() {
            return value;
        }
        let name = format!("t{}", self.body.lines().count());
        self.line(&format!("{ty} {name} = {value};"));
        name
    }

    fn shared_expression(&mut self, ty: Type, depth: u32) -> String {
        let value = self.expression(ty, depth);
        self.shared(value, ty)
    }

    pub fn operator(&mut self, ty: Type) -> &'static str {
        let all: &[_] = match ty {
            Float(_) => &["+", "+", "-", "*", "*", "/"],
            _ => &["+", "+", "-", "*", "&", "|", "^"],
        };
        self.random.pick(all)
    }

    fn arithmetic(&mut self, ty: Type, depth: u32) -> String {
        let operator = self.operator(ty);
        let (left, right) = (self.expression(ty, depth), self.operand(ty, depth));
        match self.random.percent(20) {
            true => binary(ty, &right, operator, &left),
            false => binary(ty, &left, operator, &right),
        }
    }

    fn choice(&mut self, ty: Type, depth: u32) -> String {
        let condition = self.condition(0);
        format!("({condition} ? {} : {})", self.expression(ty, depth), self.operand(ty, depth))
    }

    /// A minimum or a maximum. For NaNs and zeros, each spelling means something else.
    fn extreme(&mut self, ty: Type, depth: u32) -> String {
        let left = self.shared_expression(ty, depth);
        let right = self.operand(ty, depth);
        let right = self.shared(right, ty);
        self.extreme_of(&left, &right)
    }

    pub fn extreme_of(&mut self, left: &str, right: &str) -> String {
        let order = self.random.pick(&["<", ">", "<", ">", "<=", ">="]);
        let (yes, no) = if self.random.bool() { (left, right) } else { (right, left) };
        format!("({left} {order} {right} ? {yes} : {no})")
    }

    fn clamp(&mut self, ty: Type, depth: u32) -> String {
        let value = self.shared_expression(ty, depth);
        let (low, high) = (self.invariant(ty), self.invariant(ty));
        match self.random.bool() {
            true => format!("({value} < {low} ? {low} : {value} > {high} ? {high} : {value})"),
            false => format!("MIN(MAX({value}, {low}), {high})"),
        }
    }

    fn absolute(&mut self, ty: Type, depth: u32) -> String {
        let value = self.shared_expression(ty, depth);
        match (ty, self.random.bool()) {
            (Float(32), true) => format!("fabsf({value})"),
            (Float(_), true) => format!("fabs({value})"),
            (Float(_), false) => format!("({value} < 0 ? -{value} : {value})"),
            (Signed(..32), true) => format!("({ty})abs({value})"),
            (Signed(_), false) => {
                format!("({value} < 0 ? {} : {value})", binary(ty, "0", "-", &value))
            }
            _ => self.distance(ty, &value),
        }
    }

    fn distance(&mut self, ty: Type, left: &str) -> String {
        let right = self.shared_expression(ty, 0);
        let [up, down] = [binary(ty, left, "-", &right), binary(ty, &right, "-", left)];
        format!("({left} > {right} ? {up} : {down})")
    }

    /// A narrow value may be shifted by more than its width, as it is promoted first.
    fn shift(&mut self, ty: Type, depth: u32) -> String {
        let value = self.expression(ty, depth);
        let limit = if self.random.percent(20) { ty.wrapping().bits() } else { ty.bits() };
        let count = match self.random.u32(..10) {
            0 => format!("(k >> 24 & {})", limit - 1),
            1 | 2 => format!("({} & {})", self.leaf(ty), limit - 1),
            _ => self.random.u32(..limit).to_string(),
        };
        match self.random.percent(60) {
            true => format!("({ty})({value} >> {count})"),
            false => format!("({ty})(({}){value} << {count})", ty.wrapping()),
        }
    }

    fn division(&mut self, ty: Type, depth: u32) -> String {
        let divisor = ty.constant(self.random.pick(&[2, 2, 3, 4, 7, 10, 16, 100, 127, -2, -5]));
        let operator = self.random.pick(&["/", "/", "%"]);
        format!("({ty})({} {operator} {divisor})", self.expression(ty, depth))
    }

    /// What needs a wider type on the way: an average, a high product, or saturation.
    fn widened(&mut self, ty: Type, depth: u32) -> String {
        let wide = Signed((2 * ty.bits()).max(32));
        let (left, right) = (self.expression(ty, depth), self.operand(ty, 0));
        let (left, right) = (format!("({wide}){left}"), format!("({wide}){right}"));
        match self.random.u32(..5) {
            0 => format!("({ty})(({left} + {right} + {}) >> 1)", self.random.u32(..2)),
            1 => format!("({ty})({} >> {})", binary(wide, &left, "*", &right), ty.bits()),
            _ => {
                let sign = self.random.pick(&["+", "-"]);
                let exact = self.shared(format!("({left} {sign} {right})"), wide);
                self.saturate(&exact, wide, ty)
            }
        }
    }

    /// At times a bound is off by one, which must not be taken for the instruction that saturates.
    fn saturate(&mut self, exact: &str, wide: Type, ty: Type) -> String {
        let (least, most) = ty.range();
        let most = most - i128::from(self.random.percent(15));
        let [least, most] = [least, most].map(|bound| wide.constant(bound));
        match (ty, self.random.u32(..3)) {
            (Unsigned(_), 0) => format!("({ty})MIN({exact}, {most})"),
            (Unsigned(_), 1) => format!("({ty})MAX({exact}, {least})"),
            _ => format!("({ty})({exact} > {most} ? {most} : MAX({exact}, {least}))"),
        }
    }
}

/// `left operator right` as a `ty`, by way of an unsigned type where it could overflow.
pub fn binary(ty: Type, left: &str, operator: &str, right: &str) -> String {
    let can_overflow = match ty {
        Signed(32..) => matches!(operator, "+" | "-" | "*"),
        Unsigned(16) => operator == "*",
        _ => false,
    };
    match can_overflow {
        true => format!("({ty})(({}){left} {operator} {right})", ty.wrapping()),
        false => format!("({ty})({left} {operator} {right})"),
    }
}
