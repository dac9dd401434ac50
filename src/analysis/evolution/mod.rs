//! How values change from one iteration of a loop to the next.
//!
//! A value that is `start + n * step` in iteration `n` is *affine*. A counter is, and so is any sum of
//! affine values, or their product with what the loop does not change: Bachmann, Wang and Zima, "Chains of
//! Recurrences". That also holds when integers wrap. Only an extension needs a proof that they do not.

mod assumptions;
mod polynomial;
mod trip_count;
mod wrapping;

pub use assumptions::Assumptions;
pub(crate) use polynomial::Factor;
pub use polynomial::Polynomial;
pub(crate) use trip_count::Count;
pub use trip_count::{ExitTest, TripCount};

use super::{Loop, Loops};
use crate::ir::{Function, Op, Type, Value};

/// The most instructions that one question looks at.
const FUEL: usize = 64;

/// Answers questions about one loop of a function in SSA form. It computes nothing until it is asked.
///
/// ```
/// use irtool::analysis::Evolution;
///
/// let source = "
///     func @clear(%a: ptr) {
///     entry:
///       jump loop
///     loop:
///       %i = phi i64 [0, entry], [%next, loop]
///       %offset = mul i64 %i, 4
///       %item = ptradd %a, %offset
///       store i32 0, %item
///       %next = add i64 %i, 1
///       %more = icmp slt i64 %next, 100
///       br %more, loop, done
///     done:
///       ret
///     }";
/// let module = irtool::text::parse(source, "clear.ir")?;
/// let func = module.find_function("clear").unwrap();
/// let loops = func.loops();
/// let evolution = Evolution::new(func, &loops, loops.iter().next().unwrap());
/// let store = func.insts().find(|&inst| func.effects(inst).writes_memory()).unwrap();
/// assert_eq!(evolution.affine(func.operands(store)[1]).unwrap().step.as_int(), Some(4));
/// assert_eq!(evolution.trip_count().unwrap().as_constant(), Some(100));
/// # Ok::<(), irtool::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Evolution<'a> {
    func: &'a Function,
    loops: &'a Loops,
    id: Loop,
}

/// A phi in a loop's header that begins as `start`, and becomes `op(value, step)` on every back edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Induction {
    /// The result of the phi.
    pub value: Value,
    /// What comes from before the loop.
    pub start: Value,
    /// [`Op::Add`], [`Op::Sub`] or [`Op::Ptradd`].
    pub op: Op,
    /// The same in every iteration.
    pub step: Value,
}

/// A value that is `start + n * step` in iteration `n`, counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Affine {
    /// Its value in the first iteration.
    pub start: Polynomial,
    /// What each iteration adds. Zero if the loop does not change it.
    pub step: Polynomial,
}

struct Question<'a> {
    fuel: usize,
    assumptions: Option<&'a mut Assumptions>,
}

impl<'a> Evolution<'a> {
    /// For the loop `id` of `loops`, which are those of `func`.
    pub fn new(func: &'a Function, loops: &'a Loops, id: Loop) -> Self {
        Self { func, loops, id }
    }

    /// The induction variable that `value` is, if it is one.
    pub fn induction(&self, value: Value) -> Option<Induction> {
        self.recurrence(value).filter(|it| matches!(it.op, Op::Add | Op::Sub | Op::Ptradd))
    }

    /// How a scalar integer or address evolves, if it is affine.
    pub fn affine(&self, value: Value) -> Option<Affine> {
        self.answer(value, None)
    }

    /// The same, for as long as the `assumptions` hold, to which it adds what it needs.
    pub fn affine_assuming(&self, value: Value, assumptions: &mut Assumptions) -> Option<Affine> {
        let before = assumptions.bounded.len();
        let found = self.answer(value, Some(assumptions));
        assumptions.bounded.truncate(if found.is_some() { usize::MAX } else { before });
        found
    }

    fn answer(&self, value: Value, assumptions: Option<&mut Assumptions>) -> Option<Affine> {
        let ty = self.func.ty(value);
        let mut question = Question { fuel: FUEL, assumptions };
        (ty.is_int() || ty == Type::Ptr).then(|| self.analyze(value, &mut question))?
    }

    fn is_fixed(&self, value: Value, assumptions: Option<&Assumptions>) -> bool {
        self.is_invariant(value) || assumptions.is_some_and(|it| it.fixed.contains(&value))
    }

    pub(crate) fn is_invariant(&self, value: Value) -> bool {
        let is_inside = |def| self.loops.contains(self.id, self.func.block_of(def));
        !self.func.def(value).is_some_and(is_inside)
    }

    /// Like an induction variable, but with any operation.
    fn recurrence(&self, value: Value) -> Option<Induction> {
        let (func, header) = (self.func, self.loops.header(self.id));
        let phi = func.def(value).filter(|&it| func.op(it) == Op::Phi)?;
        (func.block_of(phi) == header).then_some(())?;
        let inputs = |from_inside| {
            let is_wanted = move |&(from, _): &_| self.loops.contains(self.id, from) == from_inside;
            func.phi_inputs(phi).filter(is_wanted).map(|(_, input)| input)
        };
        let start = the_only(inputs(false))?;
        let (op, step) = the_only(inputs(true).map(|next| self.step(value, next)))??;
        Some(Induction { value, start, op, step })
    }

    /// How `next` is made from `value` and something invariant.
    fn step(&self, value: Value, next: Value) -> Option<(Op, Value)> {
        let (op, step) = match self.func.def_view(next)? {
            (op, &[x, step]) if x == value => (op, step),
            (Op::Add, &[step, x]) if x == value => (Op::Add, step),
            _ => return None,
        };
        self.is_invariant(step).then_some((op, step))
    }

    fn analyze(&self, value: Value, question: &mut Question) -> Option<Affine> {
        let parts = question.fuel.checked_sub(1).and_then(|rest| {
            question.fuel = rest;
            self.take_apart(value, question)
        });
        let whole = || Affine::fixed(Polynomial::of(self.func, value));
        parts.or_else(|| self.is_fixed(value, question.assumptions.as_deref()).then(whole))
    }

    fn take_apart(&self, value: Value, question: &mut Question) -> Option<Affine> {
        let (func, ty) = (self.func, Some(self.func.ty(value)).filter(|it| !it.is_vector())?);
        // What an earlier loop hands on stays whole, since a pass may give that loop another way out.
        let home = self.loops.innermost(func.block_of(func.def(value)?));
        home.is_none_or(|it| {
            self.loops.contains(it, self.loops.header(self.id)) || !self.is_invariant(value)
        })
        .then_some(())?;
        let mut of = |operand| self.analyze(operand, question);
        match func.def_view(value)? {
            (Op::Phi, _) => {
                let Induction { start, op, step, .. } = self.induction(value)?;
                let sign = if op == Op::Sub { -1 } else { 1 };
                Some(Affine { start: of(start)?.start, step: of(step)?.start.scaled(sign) })
            }
            (Op::Copy, &[x]) => of(x),
            (Op::Add | Op::Ptradd, &[x, y]) => Some(of(x)?.plus(of(y)?)),
            (Op::Sub, &[x, y]) => Some(of(x)?.plus(of(y)?.scaled(-1))),
            (Op::Mul, &[x, y]) => of(x)?.times(&of(y)?),
            (Op::Shl, &[x, count]) => {
                let count = func.as_constant(count)?.bits() % u64::from(ty.bits());
                Some(of(x)?.scaled(1 << count))
            }
            (Op::Ptrtoint, &[x]) if ty == Type::I64 => {
                of(x).map(|it| Affine { start: it.start.into_number(), ..it })
            }
            (Op::Trunc, &[x]) if !self.is_invariant(x) => {
                Some(of(x)?.map(|it| it.resized(func, ty, true)))
            }
            (op @ (Op::Sext | Op::Zext), &[x]) => {
                let is_signed = op == Op::Sext;
                let proved = self.extended(x, is_signed, ty, question);
                proved.or_else(|| self.assumed(x, func.ty(x).bits(), is_signed, ty, question))
            }
            (Op::And, &[x, mask])
                if ty == Type::I64 && func.as_int(mask) == Some(u32::MAX.into()) =>
            {
                self.assumed(x, 32, false, ty, question)
            }
            _ => None,
        }
    }

    /// The low `bits` of `narrow`, extended to `ty`. Any `i64` with the same low bits is that number, if
    /// it is in their range.
    fn assumed(
        &self,
        narrow: Value,
        bits: u32,
        is_signed: bool,
        ty: Type,
        question: &mut Question,
    ) -> Option<Affine> {
        question.assumptions.as_ref()?;
        let narrow = self.analyze(narrow, question).filter(|it| it.step.as_int() != Some(0))?;
        let mut wide = narrow.map(|it| it.resized(self.func, Type::I64, is_signed));
        if let Some(start) = narrow.start.as_int().filter(|_| !is_signed) {
            wide.start = Polynomial::constant(Type::I64, start & ((1 << bits) - 1));
        }
        let wide = question.assumptions.as_mut()?.bound(wide, bits, is_signed);
        Some(wide.map(|it| it.resized(self.func, ty, is_signed)))
    }

    fn extended(
        &self,
        narrow: Value,
        is_signed: bool,
        ty: Type,
        question: &Question,
    ) -> Option<Affine> {
        let extend = |value| Polynomial::extended(self.func, value, is_signed, ty);
        if self.is_fixed(narrow, question.assumptions.as_deref()) {
            return Some(Affine::fixed(extend(narrow)));
        }
        let counter = self.induction(narrow)?;
        let step = self.step_without_wrapping(counter, is_signed)?;
        Some(Affine { start: extend(counter.start), step: Polynomial::constant(ty, step) })
    }
}

impl Affine {
    fn fixed(start: Polynomial) -> Self {
        Self { step: Polynomial::constant(start.ty, 0).into_number(), start }
    }

    fn plus(self, other: Self) -> Self {
        Self { start: self.start.plus(other.start), step: self.step.plus(other.step) }
    }

    fn scaled(self, factor: i64) -> Self {
        Self { start: self.start.scaled(factor), step: self.step.scaled(factor) }
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let (moving, fixed) = match (self.step.as_int(), other.step.as_int()) {
            (_, Some(0)) => (self, &other.start),
            (Some(0), _) => (other, &self.start),
            _ => return None,
        };
        Some(Self { start: moving.start.times(fixed)?, step: moving.step.times(fixed)? })
    }
}

/// The item, if there is one and all are equal.
fn the_only<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|first| items.all(|other| other == *first))
}
