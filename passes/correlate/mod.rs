//! `correlate`: settles the comparisons that follow from the branches above them.
//!
//! ```text
//!       %fits = icmp ult i64 %i, %n
//!       br %fits, body, done
//! body: %beyond = icmp uge i64 %i, %n      =>      body:  jump on
//!       br %beyond, panic, on
//! ```
//!
//! A walk down the dominator tree keeps, for each pair that was compared, the [orders](Orders) that are still
//! possible, and for each integer its [bounds](Bounds). A sign extension of what is not negative becomes a
//! zero extension, which is free on a machine.

mod known;

use irtool::analysis::{ScopedMap, Visit};
use irtool::prelude::*;

use known::{Bounds, Orders};

/// How many `and`s and `or`s deep a condition is taken apart.
const DEPTH: usize = 3;

struct Correlate;

register_pass!(function "correlate", "Settles comparisons that follow from the branches above them", Correlate);

impl FunctionPass for Correlate {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        correlate(func, cx);
        Ok(())
    }
}

/// The blocks that it cuts off stay.
fn correlate(func: &mut Function, cx: &mut Context) {
    let mut facts =
        Facts { orders: ScopedMap::new(), bounds: ScopedMap::new(), zeros: ScopedMap::new() };
    let mut settled = Vec::new();
    for visit in func.dom_tree().walk() {
        let Visit::Enter(block) = visit else {
            facts.leave();
            continue;
        };
        facts.enter();
        facts.learn_from_entry(func, block);
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            match func.view(inst) {
                (Op::Br, &[condition]) => {
                    settled.extend(facts.truth(func, condition).map(|it| (block, it)))
                }
                _ => cx.count("instructions settled", facts.simplify(func, inst).iter().len()),
            }
        }
    }
    cx.count("branches settled", settled.len());
    for (block, holds) in settled {
        let condition =
            func.terminator(block).and_then(|branch| func.def(func.operands(branch)[0]));
        func.set_terminator(block, Op::Jump, &[], &[func.successors(block)[usize::from(!holds)]]);
        condition.into_iter().for_each(|it| _ = func.remove_if_dead(it));
    }
}

struct Facts {
    /// For two values, the lesser id first.
    orders: ScopedMap<[Value; 2], Orders>,
    bounds: ScopedMap<Value, Bounds>,
    /// The bits of a value that a test has found clear.
    zeros: ScopedMap<Value, u64>,
}

impl Facts {
    fn enter(&mut self) {
        self.orders.enter();
        self.bounds.enter();
        self.zeros.enter();
    }

    fn leave(&mut self) {
        self.orders.leave();
        self.bounds.leave();
        self.zeros.leave();
    }

    fn learn_from_entry(&mut self, func: &Function, block: Block) -> Option<()> {
        let branch = func.terminator(func.single_predecessor(block)?)?;
        // Searching a long `switch` for each of its cases would be quadratic.
        let targets = Some(func.block_operands(branch)).filter(|it| it.len() <= 64)?;
        let index = targets.iter().position(|&to| to == block)?;
        match func.view(branch) {
            _ if targets[index + 1..].contains(&block) => {}
            (Op::Br, &[condition]) => self.learn(func, condition, index == 0, DEPTH),
            (Op::Switch, cases) if index > 0 => {
                self.learn_order(func, IntCond::Eq, cases[0], cases[index])
            }
            _ => {}
        }
        Some(())
    }

    fn learn(&mut self, func: &Function, condition: Value, holds: bool, depth: usize) {
        if func.use_count(condition) > 1 {
            self.bounds.insert(condition, Bounds::only(holds.into()));
        }
        match (func.def_view(condition), holds) {
            (Some((Op::Icmp(cond), &[x, y])), _) => {
                self.learn_order(func, if holds { cond } else { cond.negated() }, x, y);
            }
            (Some((Op::And, &[x, y])), true) | (Some((Op::Or, &[x, y])), false) if depth > 0 => {
                [x, y].into_iter().for_each(|part| self.learn(func, part, holds, depth - 1));
            }
            _ => {}
        }
    }

    fn learn_order(&mut self, func: &Function, cond: IntCond, x: Value, y: Value) {
        if let (IntCond::Eq, Some(0), Some((Op::And, &[number, mask]))) =
            (cond, func.as_int(y), func.def_view(x))
            && let Some(mask) = func.as_constant(mask)
        {
            self.zeros.insert(number, mask.bits());
        }
        let (cond, pair) = sorted(cond, x, y);
        self.orders.insert(pair, self.orders_of(pair).and(Orders::of(cond)));
        let [first, second] = pair.map(|it| self.bounds_of(func, it, 0));
        for (value, narrowed) in
            pair.into_iter().zip([first.with(cond, second), second.with(cond.swapped(), first)])
        {
            if func.is_register(value) {
                self.bounds.insert(value, narrowed);
            }
        }
    }

    fn orders_of(&self, pair: [Value; 2]) -> Orders {
        self.orders.get(&pair).copied().unwrap_or(Orders::ALL)
    }

    fn bounds_of(&self, func: &Function, value: Value, depth: usize) -> Bounds {
        let ty = func.ty(value);
        let known =
            func.as_constant(value).map(Bounds::only).or_else(|| self.bounds.get(&value).copied());
        let of = |operand| self.bounds_of(func, operand, depth + 1);
        let derived = || match func.def_view(value).filter(|_| depth < DEPTH)? {
            (op @ (Op::Zext | Op::Sext | Op::Trunc), &[x]) => of(x).cast(op, ty),
            (Op::Add, &[x, y]) => Some(of(x).plus(func.as_int(y)?)),
            (Op::And, &[_, mask]) => {
                Some(Bounds::any(ty).with(IntCond::Ule, Bounds::only(func.as_constant(mask)?)))
            }
            _ => None,
        };
        known.or_else(derived).unwrap_or(Bounds::any(ty))
    }

    fn truth(&self, func: &Function, condition: Value) -> Option<bool> {
        let known = self
            .bounds
            .get(&condition)
            .and_then(Bounds::as_constant)
            .or(func.as_constant(condition));
        known.map(|it| it.bits() != 0).or_else(|| match func.def_view(condition)? {
            (Op::Icmp(cond), &[x, y]) => self.compare(func, cond, x, y),
            _ => None,
        })
    }

    fn compare(&self, func: &Function, cond: IntCond, x: Value, y: Value) -> Option<bool> {
        let (cond, pair) = sorted(cond, x, y);
        let [first, second] = pair.map(|it| self.bounds_of(func, it, 0));
        self.orders_of(pair).and(first.orders(second)).settle(cond)
    }

    fn simplify(&self, func: &mut Function, inst: Inst) -> Option<()> {
        let is_scalar = |value| !func.ty(value).is_vector();
        let value = match func.view(inst) {
            (Op::Icmp(cond), &[x, y]) if is_scalar(x) => {
                func.constant(self.compare(func, cond, x, y)?)
            }
            (Op::UsubOverflow, &[x, y]) => func.constant(self.compare(func, IntCond::Ult, x, y)?),
            (Op::Select, &[condition, x, y]) => {
                if self.truth(func, condition)? {
                    x
                } else {
                    y
                }
            }
            (op @ (Op::UaddOverflow | Op::SaddOverflow), &[x, y]) => {
                let fits = self
                    .bounds_of(func, x, 0)
                    .can_add(func.as_constant(y)?, op == Op::SaddOverflow);
                fits.then(|| func.constant(false))?
            }
            (Op::Sext, &[x]) => {
                return self
                    .bounds_of(func, x, 0)
                    .is_non_negative()
                    .then(|| func.set_op(inst, Op::Zext));
            }
            (Op::Ashr, &[sum, count]) => {
                let number = self.without_bias(func, sum, count)?;
                func.set_operand(inst, 0, number);
                return Some(());
            }
            _ => return None,
        };
        func.replace_with_value(inst, value);
        Some(())
    }

    /// A signed division by a power of two adds some low bits before it shifts them out. If they are clear in
    /// the dividend, they carry nothing.
    fn without_bias(&self, func: &Function, sum: Value, count: Value) -> Option<Value> {
        let (Op::Add, &[number, bias]) = func.def_view(sum)? else { return None };
        let zeros = i64::from(self.zeros.get(&number)?.trailing_ones());
        let (Op::Lshr, &[_, kept]) = func.def_view(bias)? else { return None };
        let (count, bits) = (func.as_int(count)?, i64::from(func.ty(sum).bits()));
        ((1..bits).contains(&count) && count <= zeros && func.as_int(kept)? == bits - count)
            .then_some(number)
    }
}

fn sorted(cond: IntCond, x: Value, y: Value) -> (IntCond, [Value; 2]) {
    if x <= y { (cond, [x, y]) } else { (cond.swapped(), [y, x]) }
}
