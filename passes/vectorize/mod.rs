//! `vectorize`: does the iterations of a counted loop several at a time, with vectors.
//!
//! ```text
//! do { sum += a[i] * b[i]; }   =>   for (; i < (n & -8); i += 8) sums += dot(load(a + i), load(b + i));
//! while (++i < n);                  sum += reduce(sums);
//!                                   for (; i < n; i++) sum += a[i] * b[i];
//! ```
//!
//! | Step | Does |
//! |---|---|
//! | [`counted`](super::counted) | Finds the counters and the arrays, and writes the tests for overlap and wrapping. |
//! | [`body`] | Reads one iteration as a [`graph`] of expressions, in which branches are selects. |
//! | [`choice`], [`idioms`] | Finds the minima, clamps, averages and so on among those. |
//! | [`reduction`] | Takes sums and their kin out of the graph. Floats are never reassociated. |
//! | [`lanes`] | Gives each expression the narrowest lanes that its [`range`] and its users allow. |
//! | [`emit`] | Writes the instructions. An expression with wide lanes takes several vectors. |

mod body;
mod choice;
mod cost;
mod emit;
mod graph;
mod group;
mod idioms;
mod lanes;
mod memory;
mod range;
mod reduction;

use irtool::analysis::{Loop, Loops};
use irtool::prelude::*;

use super::counted::{self, Counted, Front, Overlap, Refusal};
use body::Body;
use lanes::Lanes;

/// A body of at most so many vector instructions is repeated four times, or twice.
const SMALL: u32 = 7;
const MEDIUM: u32 = 30;

struct Vectorize;

register_pass!(function "vectorize", "Does several iterations of a counted loop at a time, with vectors", Vectorize);

struct Plan {
    counted: Counted,
    overlaps: Vec<Overlap>,
    body: Body,
    lanes: Lanes,
    copies: u32,
}

impl FunctionPass for Vectorize {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let vectorized = counted::rewrite_loops(func, cx, "vectorized", plan, rebuild);
        cx.count("loops vectorized", vectorized);
        Ok(())
    }
}

fn plan(func: &Function, loops: &Loops, id: Loop, symbols: &Symbols) -> Result<Plan, Refusal> {
    let counted = Counted::find(func, loops, id, true)?;
    let mut body = Body::read(func, &counted)?;
    let lanes = Lanes::choose(&mut body).ok_or("it computes nothing for each iteration")?;
    let overlaps = counted.overlaps(func, symbols, lanes.count.into(), &body.swapped(&counted))?;
    let cost = cost::of_vectors(&counted, &body, &lanes);
    if 5 * cost > 4 * lanes.count * cost::of_scalars(&body, &lanes) {
        return Err("vectors would be no faster");
    }
    let vectors = counted.known_count().map_or(u64::MAX, |count| count / u64::from(lanes.count));
    let copies = match cost {
        _ if vectors == 0 => return Err("it has too few iterations"),
        ..=SMALL if vectors >= 4 => 4,
        ..=MEDIUM if vectors >= 2 => 2,
        _ => 1,
    };
    Ok(Plan { counted, overlaps, body, lanes, copies })
}

fn rebuild(func: &mut Function, plan: &Plan, variables: &mut IdSet<Value>) {
    let Plan { counted, overlaps, body, lanes, copies } = plan;
    let least = lanes.count.max(4).into();
    let mut front = Front::open(func, counted, variables, overlaps, least, body.reads_gaps);
    emit::stage(&mut front, body, lanes, *copies);
    if *copies > 1 {
        emit::stage(&mut front, body, lanes, 1);
    }
    for &(store, value) in &body.last_stores {
        let value = match value {
            Some(phi) => front.now(phi),
            None => front.func.operands(store.inst)[0],
        };
        let address = front.address_at(&store, front.done);
        front.build().store(value, address);
    }
    front.close();
}
