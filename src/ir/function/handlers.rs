//! Which exceptions an `invoke` catches.
//!
//! They are its last operands, so whatever copies the instruction or follows its symbols sees to them too.
//!
//! | Operands | Stand for |
//! |---|---|
//! | The first | The personality |
//! | `i1 true` | `cleanup` |
//! | A `ptr` | `catch` of that type |
//! | `i32 N`, and N of `ptr` | `filter` of those types |

use super::Function;
use crate::ir::{Inst, Op, Type, Value};

/// The exceptions that an `invoke` catches. Each value is a symbol or a constant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Handlers {
    /// The function that the unwinder asks whether a clause matches, such as `__gxx_personality_v0`.
    pub personality: Value,
    /// The first that matches gives the selector.
    pub clauses: Vec<Clause>,
    /// Whether the call also catches what no clause matches, with the selector 0.
    pub cleanup: bool,
}

/// A test of an exception's type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Clause {
    /// Matches this type, or all if it is null. The first `Catch` gives the selector 1, the next 2.
    Catch(Value),
    /// Matches all but these types, and gives the selector -1.
    Filter(Vec<Value>),
}

impl Handlers {
    /// Handlers that catch nothing yet.
    pub fn new(personality: Value) -> Self {
        Self { personality, clauses: Vec::new(), cleanup: false }
    }

    /// The type of each `Catch`, in the order of their selectors.
    pub fn catches(&self) -> impl DoubleEndedIterator<Item = Value> + '_ {
        self.clauses.iter().filter_map(|clause| match *clause {
            Clause::Catch(ty) => Some(ty),
            Clause::Filter(_) => None,
        })
    }

    /// Whether a clause of these handlers of `func` is `catch null`.
    pub fn catches_all(&self, func: &Function) -> bool {
        self.catches().any(|ty| func.as_int(ty) == Some(0))
    }

    /// Whether a clause is a `Filter`.
    pub fn has_filter(&self) -> bool {
        self.clauses.iter().any(|clause| matches!(clause, Clause::Filter(_)))
    }

    /// The selector where the personality names no clause. Rust's never does, but the first clause that takes
    /// everything has then matched.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub(crate) fn default_selector(&self, func: &Function) -> i64 {
        let mut position = 0;
        for clause in &self.clauses {
            match clause {
                Clause::Catch(ty) if func.as_int(*ty) == Some(0) => return position + 1,
                Clause::Catch(_) => position += 1,
                Clause::Filter(types) if types.is_empty() => return -1,
                Clause::Filter(_) => {}
            }
        }
        0
    }

    pub(crate) fn to_operands(&self, func: &mut Function) -> Vec<Value> {
        let mut operands = vec![self.personality];
        for clause in &self.clauses {
            match clause {
                Clause::Catch(ty) => operands.push(*ty),
                Clause::Filter(types) => {
                    operands.push(func.int(Type::I32, types.len() as i64));
                    operands.extend(types);
                }
            }
        }
        operands.extend(self.cleanup.then(|| func.constant(true)));
        operands
    }

    fn from_operands(func: &Function, operands: &[Value]) -> Option<Self> {
        let is_address = |&value: &Value| func.ty(value) == Type::Ptr && !func.is_register(value);
        let (&personality, mut rest) = operands.split_first().filter(|it| is_address(it.0))?;
        let mut handlers = Self::new(personality);
        while let Some(&first) = rest.split_off_first() {
            match func.ty(first) {
                Type::I1 if func.as_int(first)? != 0 && rest.is_empty() => handlers.cleanup = true,
                Type::I32 => {
                    let types = rest.split_off(..usize::try_from(func.as_int(first)?).ok()?)?;
                    types.iter().all(is_address).then_some(())?;
                    handlers.clauses.push(Clause::Filter(types.to_vec()));
                }
                _ => handlers.clauses.push(Clause::Catch(Some(first).filter(is_address)?)),
            }
        }
        Some(handlers)
    }
}

impl Op {
    /// The types of the results that a call has after its callee's.
    #[inline]
    pub(crate) fn extra_results(self) -> &'static [Type] {
        if matches!(self, Op::Invoke(..)) { &[Type::Ptr, Type::I32] } else { &[] }
    }
}

impl Function {
    /// What `inst` catches, if it is a valid `invoke`.
    pub fn handlers(&self, inst: Inst) -> Option<Handlers> {
        Handlers::from_operands(self, self.handler_operands(inst))
    }

    pub(crate) fn handler_operands(&self, inst: Inst) -> &[Value] {
        match self.view(inst) {
            (Op::Invoke(..), [_, rest @ ..]) => &rest[self.call_args(inst).len()..],
            _ => &[],
        }
    }

    /// The callee's results of an `invoke`, then the exception and the selector.
    pub fn invoke_results(&self, invoke: Inst) -> (&[Value], [Value; 2]) {
        let (own, &caught) = self.results(invoke).split_last_chunk().expect("it is an `invoke`");
        (own, caught)
    }

    /// Every `invoke`. It takes no time to find that there is none.
    pub fn invokes(&self) -> impl Iterator<Item = Inst> + '_ {
        let invokes = self.insts().filter(|&inst| matches!(self.op(inst), Op::Invoke(..)));
        invokes.take(self.census.invokes as usize)
    }

    /// The personality that each `invoke` names, if there is one.
    pub fn personality(&self) -> Option<Value> {
        self.handler_operands(self.invokes().next()?).first().copied()
    }
}
