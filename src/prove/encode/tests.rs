//! The solver must compute what [`Op::eval`] does, for each opcode and type.

use std::time::Duration;

use super::{End, Models, What, parameter};
use crate::ir::{Constant, FloatCond, Function, IntCond, Module, Op, Signature, Slot, Trap, Type};
use crate::prove::bounded::Unrolled;
use crate::prove::pair::Pair;
use crate::prove::smt::{Answer, Query, Session, Solver};
use crate::prove::term::Terms;

/// An opcode with the types of its operands and of its result.
struct Operation {
    op: Op,
    operands: Vec<Type>,
    result: Type,
}

#[test]
#[ignore = "it needs z3"]
fn z3_computes_what_eval_does() {
    check_all("z3", usize::MAX);
}

/// It takes minutes over all the cases, and gets the same formulas.
#[test]
#[ignore = "it needs cvc5"]
fn cvc5_computes_what_eval_does() {
    check_all("cvc5", 3);
}

fn check_all(solver: &str, most_cases: usize) {
    let solver = Solver::new(vec![solver.into()], Duration::from_secs(300)).unwrap();
    let (session, mut random) = (solver.session(), fastrand::Rng::with_seed(1));
    let operations = operations();
    assert!(operations.len() > 250, "{} operations", operations.len());
    for operation in &operations {
        let mut cases = operation.cases(&mut random);
        random.shuffle(&mut cases);
        cases.truncate(most_cases);
        // A trap ends the function.
        for cases in cases.split_inclusive(|case| operation.eval(case).is_err()) {
            operation.check(cases, &session);
        }
    }
}

/// All that the verifier accepts and [`Op::eval`] defines.
fn operations() -> Vec<Operation> {
    let named = Op::NAMES.iter().filter_map(|name| Op::from_name(name));
    let ops = named.flat_map(|op| match op {
        Op::Icmp(_) => Vec::from_iter(IntCond::ALL.iter().copied().map(Op::Icmp)),
        Op::Fcmp(_) => Vec::from_iter(FloatCond::ALL.iter().copied().map(Op::Fcmp)),
        _ => vec![op],
    });
    let scalars = || Type::ALL.iter().copied().filter(|ty| !ty.is_vector());
    let mut all = Vec::new();
    for (op, ty) in ops.flat_map(|op| scalars().map(move |ty| (op, ty))) {
        match op.shape().layout() {
            _ if op.is_cast() => {
                all.extend(scalars().map(|result| Operation { op, operands: vec![ty], result }))
            }
            Some(layout) if layout.result.is_some() && layout.targets == 0 => {
                let operands = layout.operands.iter().map(|slot: &Slot| slot.ty(ty)).collect();
                all.push(Operation { op, operands, result: op.result_type(ty) });
            }
            _ => {}
        }
    }
    all.dedup_by(|a, b| (a.op, &a.operands, a.result) == (b.op, &b.operands, b.result));
    all.retain(|it| {
        let zeros = Vec::from_iter(it.operands.iter().copied().map(Constant::zero));
        it.module(1).verify().is_ok() && it.op.eval(it.result, &zeros).is_some()
    });
    all
}

fn boundaries(ty: Type) -> Vec<Constant> {
    if ty.is_float() {
        let texts = "0.0 -0.0 0.5 -1.5 2.5 -128.5 255.5 2147483648.0 -9223372036854775808.0 \
                     18446744073709551616.0 inf -inf nan";
        let numbers = texts.split(' ').map(|text| Constant::parse(ty, text).unwrap());
        return numbers.chain([Constant::from_bits(ty, 1)]).collect();
    }
    let (greatest, width) = (ty.mask() >> 1, u64::from(ty.bits()));
    let all = [0, 1, 2, u64::MAX, greatest, !greatest, width - 1, width, 0x0102_0304_0506_0780];
    all.map(|bits| Constant::from_bits(ty, bits)).into()
}

impl Operation {
    fn eval(&self, operands: &[Constant]) -> Result<Constant, Trap> {
        self.op.eval(self.result, operands).unwrap()
    }

    /// Each pair of boundary values, and some random ones.
    fn cases(&self, random: &mut fastrand::Rng) -> Vec<Vec<Constant>> {
        let mut cases = vec![Vec::new()];
        for (index, &ty) in self.operands.iter().enumerate() {
            let values = boundaries(ty);
            let extended = |case: &Vec<Constant>| {
                let third = [values[random.usize(..values.len())]];
                let next = if index < 2 { &values[..] } else { &third };
                Vec::from_iter(next.iter().map(|&value| [&case[..], &[value]].concat()))
            };
            cases = cases.iter().flat_map(extended).collect();
        }
        for _ in 0..20 {
            let any = |&ty: &Type| Constant::from_bits(ty, random.u64(..));
            cases.push(self.operands.iter().map(any).collect());
        }
        cases
    }

    /// A function that does the operation on so many sets of parameters, and passes on each result.
    fn module(&self, count: usize) -> Module {
        let mut module = Module::new();
        let observer = module.declare_function("see", Signature::new(&[self.result], &[])).unwrap();
        let mut func = Function::new("f", Signature::new(&self.operands.repeat(count), &[]));
        let params = func.params().to_vec();
        for index in 0..count {
            let operands = &params[index * self.operands.len()..][..self.operands.len()];
            let result = func.add_register(self.result);
            let mut build = func.append(func.entry());
            build.inst(self.op, operands, &[], &[result]);
            build.call(module.symbols(), observer, &[result]);
        }
        func.append(func.entry()).ret(&[]);
        module.define_function(func).unwrap();
        module
    }

    fn check(&self, cases: &[Vec<Constant>], session: &Session) {
        let (ending, results) = self.solve(cases, session);
        let mut expected_ending = End::Return;
        for (case, bits) in cases.iter().zip(results) {
            let actual = Constant::from_bits(self.result, bits);
            let is_nan = |it: Constant| self.result.is_float() && it.float().is_nan();
            match self.eval(case) {
                Ok(expected) if is_nan(expected) && is_nan(actual) => {}
                Ok(expected) => assert_eq!(actual, expected, "{:?} of {case:?}", self.op),
                Err(trap) => expected_ending = End::Trap(trap),
            }
        }
        assert_eq!(ending, expected_ending.code(), "{:?} of {:?}", self.op, cases.last());
    }

    /// How the function ends and each result, as the solver has them.
    fn solve(&self, cases: &[Vec<Constant>], session: &Session) -> (u64, Vec<u64>) {
        let module = self.module(cases.len());
        let pair = Pair::new([(module.find_function("f").unwrap(), module.symbols()); 2]);
        let (mut models, terms) = (Models::new(&pair.objects), Terms::new(session, false));
        let Unrolled { mut terms, runs: [runs, _], .. } =
            Unrolled::new(&pair, &mut models, terms, 0);
        let mut wanted = vec![runs.outcome[0].0];
        wanted.extend(runs.events.iter().filter_map(|event| match &event.what {
            What::Call(call) => Some(call.operands[1]),
            _ => None,
        }));
        assert_eq!(wanted.len(), 1 + cases.len());

        let args = cases.concat();
        let params =
            args.iter().enumerate().map(|(at, arg)| parameter(&mut terms, at, arg.ty())[0]);
        let params: Vec<_> = params.collect();
        let mut query =
            Query::new(&terms, &terms.cone(&[&wanted[..], &params].concat(), |_, _| false));
        for (&param, arg) in params.iter().zip(args) {
            query.assert_range(param, terms.ty(param), arg.bits(), 0);
        }
        wanted.retain(|&term| terms.as_constant(term).is_none());
        let mut values = match session.ask(&query, &wanted) {
            Answer::Possible(values) => values,
            Answer::Impossible => panic!("{:?} has no result for one of {cases:?}", self.op),
            Answer::Unknown(reason) => panic!("{:?} of {:?}: {reason}", self.op, self.operands),
        };
        (terms.as_constant(runs.outcome[0].0).unwrap_or_else(|| values.remove(0)), values)
    }
}
