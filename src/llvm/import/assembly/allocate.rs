//! Picks a place for each operand of a statement.

use super::super::refuse;
use super::machine::{Class, Machine, Place, Register};
use super::{Constraint, Constraints, Known, Shape};
use crate::{Error, Result};

pub(super) struct Allocation {
    pub places: Vec<Place>,
    /// For each operand, the output whose place it shares.
    pub ties: Vec<Option<usize>>,
    pub clobbers: Vec<Register>,
}

/// Takes the first alternative that can be met.
pub(super) fn allocate(
    machine: &dyn Machine,
    constraints: &Constraints,
    shapes: &[Shape],
) -> Result<Allocation> {
    let attempt = |alternative| attempt(machine, constraints, shapes, alternative);
    (1..constraints.alternatives()).fold(attempt(0), |best, next| best.or_else(|_| attempt(next)))
}

/// What an operand needs.
enum Wish {
    Place(Place),
    /// One of these, for its value or for its address.
    Value(Vec<Register>),
    Address(Vec<Register>),
    /// The place of this output.
    Tie(usize),
}

fn attempt(
    machine: &dyn Machine,
    constraints: &Constraints,
    shapes: &[Shape],
    alternative: usize,
) -> Result<Allocation> {
    let operands = &constraints.operands;
    let tie = |it: &Constraint| it.codes(alternative).iter().find_map(|code| code.parse().ok());
    let ties: Vec<Option<usize>> = operands.iter().map(tie).collect();
    let is_tied = |index| ties.contains(&Some(index));
    let gets_value =
        |index| ties.iter().zip(operands).any(|(&to, it)| to == Some(index) && !it.is_indirect);
    let mut wishes = Vec::new();
    for (index, (operand, shape)) in operands.iter().zip(shapes).enumerate() {
        let found = match ties[index] {
            Some(to) => (to < index && operands[to].is_output).then_some(Wish::Tie(to)),
            None => wish(machine, operand, &operand.codes(alternative), shape, gets_value(index)),
        };
        wishes.push(found.ok_or_else(|| unmet(operand, shape))?);
    }

    // What is not a register that we could pick, such as `flags`, needs no saving either.
    let named = |name: &&str| machine.register(&name.to_lowercase());
    let clobbers: Vec<_> = constraints.clobbers.iter().filter_map(named).collect();
    let reserved: Vec<_> = clobbers.iter().copied().filter(|it| it.0 != Class::X87).collect();
    let mut taken = Taken { before: reserved.clone(), after: reserved };
    let mut places = vec![Place::Slot; operands.len()];
    // Those with the fewest choices choose first.
    let mut order: Vec<_> = (0..operands.len()).collect();
    order.sort_by_key(|&index| match &wishes[index] {
        Wish::Value(choices) | Wish::Address(choices) => choices.len(),
        Wish::Place(_) | Wish::Tie(_) => usize::MAX,
    });
    for index in order {
        let Constraint { is_output, is_early, .. } = operands[index];
        let is_live_before = !is_output || is_early || is_tied(index);
        let place = match &wishes[index] {
            Wish::Place(place) => Some(place.clone()),
            Wish::Value(choices) => {
                taken.pick(choices, is_live_before, is_output).map(Place::Register)
            }
            Wish::Address(choices) => taken.pick(choices, true, true).map(Place::Memory),
            Wish::Tie(to) => {
                let fits = |place: &Place| fits(machine, place, &operands[index], &shapes[index]);
                Some(places[*to].clone()).filter(fits)
            }
        };
        places[index] = place.ok_or_else(|| unmet(&operands[index], &shapes[index]))?;
    }
    Ok(Allocation { places, ties, clobbers })
}

/// An output `gets_value` if an input that is not in memory is tied to it.
fn wish(
    machine: &dyn Machine,
    operand: &Constraint,
    codes: &[&str],
    shape: &Shape,
    gets_value: bool,
) -> Option<Wish> {
    if let Some(condition) = codes.iter().find_map(|code| code.strip_prefix("{@cc")) {
        return Some(Wish::Place(Place::Flag(condition.trim_end_matches('}').to_owned())));
    }
    let allowed = |code: &&str| match code.strip_prefix('{') {
        Some(name) => Vec::from_iter(machine.register(&name.trim_end_matches('}').to_lowercase())),
        None => machine.registers(code),
    };
    let holds_it = |it: &Register| (1..=machine.width(it.0)).contains(&shape.bits);
    let registers: Vec<_> = codes.iter().flat_map(allowed).filter(holds_it).collect();
    let allows_memory = codes.iter().any(|code| machine.allows_memory(code));
    if operand.is_indirect && allows_memory && !gets_value {
        return Some(Wish::Address(machine.registers("r")));
    }
    if operand.is_indirect && !operand.is_output {
        return None;
    }
    // A range need not be known: an operand that has a choice does not take such a letter.
    let has_choice = allows_memory || !registers.is_empty();
    let takes = |known: &&Known, code: &&str| match (known, *code) {
        (_, "X") => true,
        (Known::Number(number), "i" | "n" | "g") if has_choice => i32::try_from(*number).is_ok(),
        _ if has_choice => false,
        (Known::Number(_), _) => code.len() == 1 && "inIJKLMNOeZz".contains(code),
        (Known::Address(_), _) => matches!(*code, "i" | "s" | "S" | "^Ws"),
    };
    match shape.known.as_ref().filter(|known| codes.iter().any(|code| takes(known, code))) {
        Some(known) => Some(Wish::Place(Place::Known(known.clone()))),
        None if !registers.is_empty() => Some(Wish::Value(registers)),
        None => (allows_memory && shape.bits > 0).then_some(Wish::Place(Place::Slot)),
    }
}

/// Whether an input can start out in the place of an output.
fn fits(machine: &dyn Machine, place: &Place, input: &Constraint, shape: &Shape) -> bool {
    match *place {
        Place::Register(Register(class, _)) => {
            !input.is_indirect && shape.bits <= machine.width(class)
        }
        Place::Memory(_) => input.is_indirect,
        _ => false,
    }
}

/// The registers that hold something before the text, and after it.
struct Taken {
    before: Vec<Register>,
    after: Vec<Register>,
}

impl Taken {
    /// An input shares a register with an output only if no other is left.
    fn pick(&mut self, choices: &[Register], before: bool, after: bool) -> Option<Register> {
        let find = |before: bool, after: bool| {
            let is_free = |it: &&Register| {
                !(before && self.before.contains(it) || after && self.after.contains(it))
            };
            choices.iter().find(is_free).copied()
        };
        let register = match choices {
            &[only] => only,
            // That stack can have no gaps.
            [Register(Class::X87, _), ..] => find(!after, after)?,
            _ => find(true, true).or(find(before, after))?,
        };
        self.before.extend(before.then_some(register));
        self.after.extend(after.then_some(register));
        Some(register)
    }
}

fn unmet(operand: &Constraint, shape: &Shape) -> Error {
    let text = operand.text.escape_debug();
    let error = refuse::unsupported(format!("the constraint `{text}` on this operand of assembly"));
    match shape.known.is_none() && matches!(operand.text, "i" | "n") {
        true => error.with_help("the operand must be a constant in the input: compile with `-O1` or above, and leave out `-disable-llvm-passes`"),
        false => error,
    }
}
