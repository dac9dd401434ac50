//! Calls, and whatever else must happen just as it is written.
//!
//! An effect is an unknown function of the effects before it, of memory and of its operands. So two runs
//! have the same last effect only if they have had the same effects, in the same order, on the same memory.

use super::instruction::Words;
use super::state::{GIVEN_MEMORY, MEMORY, WORLD};
use super::{Call, Encoder, End, Risk, What, word_types};
use crate::ir::{Attrs, Inst, IntCond, Op, Signature, Type};
use crate::prove::term::{Sort, Term};

impl Encoder<'_, '_> {
    /// Gives the term from which its results are taken.
    pub(super) fn effect(&mut self, name: &str, operands: &[Term]) -> Term {
        self.runs.escaping.extend(operands);
        let inputs = [&[self.state.get(WORLD), self.state.get(MEMORY)], operands].concat();
        let effect = self.terms.unknown(name, &inputs, Sort::WORD);
        let memory = self.terms.unknown("memory after", &[effect], Sort::Memory);
        for (variable, term) in [(WORLD, effect), (MEMORY, memory), (GIVEN_MEMORY, memory)] {
            self.state.set(variable, term);
        }
        effect
    }

    /// A volatile or atomic access, a dynamic `alloca` and the like.
    pub(super) fn other_effect(&mut self, inst: Inst, operands: &[Term]) {
        let func = &self.side.func;
        let types: Vec<_> = func.results(inst).iter().map(|&result| func.ty(result)).collect();
        let effect = self.effect(&format!("{:?} {types:?}", func.op(inst)), operands);
        let words = self.results(effect, &types);
        self.write_results(inst, &words);
    }

    fn results(&mut self, effect: Term, types: &[Type]) -> Vec<Term> {
        let words = types.iter().flat_map(|&ty| word_types(ty)).enumerate();
        words
            .map(|(at, ty)| self.terms.unknown(&format!("result {at}"), &[effect], Sort::of(ty)))
            .collect()
    }

    fn write_results(&mut self, inst: Inst, mut words: &[Term]) {
        let func = &self.side.func;
        for &result in func.results(inst) {
            let own = words.split_off(..word_types(func.ty(result)).count());
            self.write(result, Words::from_slice(own.expect("there is a word for each result")));
        }
    }

    pub(super) fn call(&mut self, inst: Inst, operands: &[Term]) {
        let words = self.call_results(inst, operands);
        self.write_results(inst, &words);
    }

    pub(super) fn tail_call(&mut self, inst: Inst, operands: &[Term]) {
        if self.shares_frame() {
            self.note(What::Risk(Risk::FreedFrame, self.state.get(WORLD)));
        }
        let (words, always) = (self.call_results(inst, operands), self.terms.truth(true));
        self.end(always, End::Return, &words);
    }

    fn call_results(&mut self, inst: Inst, operands: &[Term]) -> Vec<Term> {
        let (func, symbols) = (&self.side.func, self.side.symbols);
        let mut operands = operands.to_vec();
        if let Op::Call(callee, _) = func.op(inst) {
            operands.insert(0, self.terms.address(self.side.named[callee]));
        }
        let signature = func.call_signature(inst, symbols);
        let attrs = func.op(inst).attrs() | self.declared_attrs(operands[0], &signature);
        let catches = attrs.may_unwind() && func.handler_operands(inst).len() > 1;
        let handlers = operands.len() - func.handler_operands(inst).len();
        let rest = if func.forwards_variadic(inst) { "and the rest" } else { "" };
        let effect = self.perform(
            &operands[..if catches { operands.len() } else { handlers }],
            &format!("call {signature} {rest} {}", attrs.may_unwind()),
            attrs,
        );

        let types: Vec<_> = signature.results().iter().map(|result| result.ty).collect();
        let results = self.results(effect, &types);
        let exception = catches.then(|| self.terms.unknown("exception", &[effect], Sort::WORD));
        operands.truncate(handlers);
        self.note(What::Call(Call { inst, operands, results: results.clone(), exception }));
        let exception = exception.unwrap_or_else(|| self.terms.word(0));
        let returned = self.terms.test(IntCond::Eq, exception, 0);
        if attrs.contains(Attrs::NORETURN) {
            self.end(returned, End::Elsewhere, &[]);
        }
        match func.op(inst) {
            Op::Invoke(..) => self.caught(effect, &results, exception, returned),
            _ => results,
        }
    }

    /// Those of the function at `callee`, if that is known and has this signature.
    fn declared_attrs(&self, callee: Term, signature: &Signature) -> Attrs {
        let object = self.terms.origin(callee).filter(|_| self.terms.view(callee).1.is_empty());
        let symbol = object.and_then(|object| self.side.symbol_of.get(&object));
        let declared = symbol.map(|&symbol| &self.side.symbols[symbol]);
        let declared =
            declared.filter(|it| it.signature().is_some_and(|own| own.admits(signature)));
        declared.map_or(Attrs::NONE, |it| it.attrs())
    }

    fn perform(&mut self, operands: &[Term], name: &str, attrs: Attrs) -> Term {
        if !attrs.contains(Attrs::READNONE) && !attrs.contains(Attrs::READONLY) {
            return self.effect(name, operands);
        }
        self.runs.escaping.extend(operands);
        let memory = (!attrs.contains(Attrs::READNONE)).then(|| self.state.get(MEMORY));
        let inputs = [memory.as_slice(), operands].concat();
        let call = self.terms.unknown(&format!("pure {name}"), &inputs, Sort::WORD);
        self.note(What::Risk(Risk::PureCall, call));
        call
    }

    /// The results of an `invoke`.
    fn caught(
        &mut self,
        effect: Term,
        results: &[Term],
        exception: Term,
        returned: Term,
    ) -> Vec<Term> {
        let selector = self.terms.unknown("selector", &[effect], Sort::of(Type::I32));
        let threw = self.terms.not(returned);
        let mut only_if = |condition, word: Term| {
            let ty = self.terms.ty(word);
            let zero = self.terms.constant(ty, 0);
            self.terms.op(Op::Select, ty, &[condition, word, zero])
        };
        let mut words: Vec<_> = results.iter().map(|&word| only_if(returned, word)).collect();
        words.extend([exception, only_if(threw, selector)]);
        words
    }
}
