//! Counterexamples. The solver's model becomes a program, and only what the interpreter confirms counts.

mod harness;
mod program;
mod sandbox;
mod script;
mod search;

use std::fmt;

use super::bounded::Unrolled;
use super::encode::{Models, word_types};
use super::pair::Pair;
use super::smt::Session;
use super::term::{Object, Terms};
use crate::ir::{Constant, Module, Type};
use program::Program;
use sandbox::Transcript;
use script::Script;

/// The bytes that pointers of unknown origin may point to, and those of a global from outside.
const MEMORY_SIZE: u64 = 1 << 16;
const UNKNOWN_SIZE: u64 = 4096;
/// In a model, objects lie 4 GiB apart from here on, where few numbers fall by chance.
const FIRST_ADDRESS: u64 = 0x5a3c << 32;

/// Inputs on which two versions of a function differ, as the interpreter has confirmed. It displays as
/// those inputs and what each version does.
#[derive(Clone, Debug)]
pub struct Counterexample {
    inputs: Vec<String>,
    /// From where they first differ.
    outcomes: [Vec<String>; 2],
    program: Module,
}

impl Counterexample {
    /// A program that runs both versions on the inputs, and prints what they do. Its functions `@before`
    /// and `@after` run one each.
    pub fn program(&self) -> &Module {
        &self.program
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [before, after] = &self.outcomes;
        for (title, lines) in [("input:", &self.inputs), ("before:", before), ("after:", after)] {
            for (index, line) in lines.iter().enumerate() {
                writeln!(out, "{:8}{line}", if index == 0 { title } else { "" })?;
            }
        }
        Ok(())
    }
}

/// Looks for a counterexample within the bound. Gives the reason if there is none.
pub(super) fn refute(
    pair: &Pair,
    models: &mut Models,
    session: &Session,
    bound: usize,
    modules: Option<[&Module; 2]>,
) -> Result<Counterexample, String> {
    let mut terms = Terms::new(session, true);
    terms.forgets = false;
    let mut unrolled = Unrolled::new(pair, models, terms, bound);
    let params = pair.sides[0].func.signature().params().iter();
    let model = search::find(&mut unrolled, &Vec::from_iter(params.map(|param| param.ty)))?;
    let script = Script::new(pair, &mut unrolled, &model, |side, call| {
        program::is_real(side, call, modules)
    });

    let failed =
        |error: crate::Error| format!("the counterexample cannot be run: {}", error.message());
    let program = Program::new(pair, &script, modules).map_err(failed)?;
    let [before, moved, after] = sandbox::run(&program).map_err(failed)?;
    if let Some(flaw) = &before.flaw {
        Err(format!("on the solver's counterexample, the function {flaw}"))
    } else if before != moved {
        Err("on the solver's counterexample, the result depends on addresses".into())
    } else if before.lines == after.lines {
        Err("the interpreter does not confirm the solver's counterexample".into())
    } else {
        let inputs = inputs(pair, &script);
        Ok(Counterexample { inputs, outcomes: excerpts([before, after]), program: program.module })
    }
}

fn start_of(object: u32) -> u64 {
    FIRST_ADDRESS + (u64::from(object) << 32)
}

fn usable_size(object: &Object) -> u64 {
    if object.size == 0 && !object.is_slot { UNKNOWN_SIZE } else { object.size }
}

/// The object that an address of the model points into, and how far.
fn object_at(objects: &[Object], address: u64) -> Option<(u32, u64)> {
    let object = (address.checked_sub(FIRST_ADDRESS)? >> 32) as u32;
    let offset = address - start_of(object);
    (offset <= usable_size(objects.get(object as usize)?)).then_some((object, offset))
}

fn describe(objects: &[Object], address: u64) -> String {
    match object_at(objects, address) {
        Some((object, 0)) => objects[object as usize].name.clone(),
        Some((object, offset)) => format!("{} + {offset}", objects[object as usize].name),
        None => Constant::from_bits(Type::Ptr, address).to_string(),
    }
}

fn inputs(pair: &Pair, script: &Script) -> Vec<String> {
    const MAX_LINES: usize = 16;
    let show = |ty: Type, bits| match object_at(&script.objects, bits) {
        Some(_) if !ty.is_float() => describe(&script.objects, bits),
        _ => Constant::from_bits(ty, bits).to_string(),
    };
    let (func, mut words) = (&pair.sides[0].func, script.args.iter());
    let labels = func.labels();
    let mut lines = Vec::new();
    for &param in func.params() {
        let ty = func.ty(param);
        let bits = word_types(ty)
            .zip(0..)
            .zip(&mut words)
            .map(|((_, half), &it)| u128::from(it) << (64 * half));
        let (bits, lane) = (bits.sum::<u128>(), ty.lane());
        let lanes = (0..ty.lanes()).map(|index| show(lane, (bits >> (index * lane.bits())) as u64));
        lines.push(format!("%{} = {}", labels.value(param), Vec::from_iter(lanes).join(", ")));
    }
    for (number, scene) in script.scenes.iter().enumerate() {
        if let Some(reply) = scene.reply.as_ref().filter(|it| !it.results.is_empty()) {
            let types = reply.signature.results().iter().flat_map(|it| word_types(it.ty));
            let results: Vec<_> =
                types.zip(&reply.results).map(|(ty, &bits)| show(ty, bits)).collect();
            lines.push(format!("call {number} returns {}", results.join(", ")));
        }
        let when = if number == 0 { String::new() } else { format!(" after call {number}") };
        for &(address, ty, bits) in scene.contents.iter().filter(|it| it.2 != 0) {
            lines.push(format!(
                "{} holds {ty} {}{when}",
                describe(&script.objects, address),
                show(ty, bits)
            ));
        }
    }
    if lines.len() > MAX_LINES {
        lines.splice(MAX_LINES.., ["…".to_owned()]);
    }
    lines
}

/// What each run does from the first difference on, or from the call that has it.
fn excerpts(transcripts: [Transcript; 2]) -> [Vec<String>; 2] {
    const MAX_LINES: usize = 8;
    let [before, after] = transcripts.map(|it| it.lines);
    let same = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
    let is_argument = |lines: &[String]| lines.get(same).is_some_and(|line| line.starts_with(' '));
    let call = before[..same].iter().rposition(|line| line.starts_with("calls"));
    let start = call.filter(|_| is_argument(&before) || is_argument(&after)).unwrap_or(same);
    let excerpt = |own: &[String], other: &[String]| {
        let is_news = |&(at, line): &(usize, &String)| {
            !line.contains(" holds ") || other.get(at) != Some(line)
        };
        let lines = own.iter().enumerate().skip(start).filter(is_news).take(MAX_LINES);
        let lines: Vec<_> = lines.map(|(_, line)| line.clone()).collect();
        if lines.is_empty() { vec!["returns".to_owned()] } else { lines }
    };
    [excerpt(&before, &after), excerpt(&after, &before)]
}
