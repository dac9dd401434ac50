//! About how many machine instructions the two forms of a loop take. The figures suit SSE4 and NEON.

use irtool::prelude::*;

use super::super::counted::Counted;
use super::body::Body;
use super::graph::{Graph, Id, Kind};
use super::lanes::{Lanes, Term};

/// For one iteration.
pub fn of_scalars(body: &Body, lanes: &Lanes) -> u32 {
    let cost = |id: Id| match body.graph[id].kind {
        Kind::Int(_)
        | Kind::Fixed(_)
        | Kind::Counter(_)
        | Kind::Op(Op::Sext | Op::Zext | Op::Trunc) => 0,
        Kind::Op(Op::Smin | Op::Smax | Op::Umin | Op::Umax) => 2,
        Kind::Op(Op::Fdiv | Op::Sqrt | Op::Fptosi) => 5,
        _ => 1,
    };
    let nodes: u32 = (0..lanes.of.len()).filter(|&id| lanes.of[id] > 0).map(cost).sum();
    let terms = lanes.reductions.iter().flat_map(|(terms, _)| terms).map(|it| it.operands().len());
    nodes + (body.stores.len() + terms.sum::<usize>()) as u32 + 1
}

/// For as many iterations as there are lanes.
pub fn of_vectors(counted: &Counted, body: &Body, lanes: &Lanes) -> u32 {
    let graph = &body.graph;
    let conversion = |id: Id, bits: u32| match graph.is_uniform(id) {
        true => 0,
        false => lanes.parts(bits).abs_diff(lanes.parts(lanes.of[id])) * 2,
    };
    let stride = |index: usize| {
        let access = &counted.accesses[index];
        counted.stride(access).map_or(1, |it| it / i64::from(access.ty.bytes()))
    };
    let node = |id: Id| {
        let each = match graph[id].kind {
            Kind::Load(index) => match stride(index) {
                ..0 => 2,
                stride => 3 * stride as u32 - 2,
            },
            _ => of_operation(graph, id, lanes.of[id]),
        };
        let conversions = graph[id].args.iter().map(|&arg| conversion(arg, lanes.of[id]));
        each * lanes.parts(lanes.of[id]) + conversions.sum::<u32>()
    };
    let store = |&(index, value): &(usize, Id)| {
        let bits = graph[value].ty.bits();
        let own = match (stride(index), body.group(index, counted)) {
            (3, Some(_)) => 6 * lanes.parts(bits),
            (_, Some(_)) => 3 * lanes.parts(bits),
            (2.., None) => 2 * lanes.count,
            _ => lanes.parts(bits),
        };
        own + conversion(value, bits)
    };
    let reduction = |(terms, lane): &(Vec<Term>, u32)| -> u32 {
        let operands =
            terms.iter().flat_map(|term| term.operands().iter().map(|&id| (id, term.lane(*lane))));
        operands.map(|(id, bits)| lanes.parts(bits) + conversion(id, bits)).sum()
    };
    let nodes = (0..lanes.of.len()).filter(|&id| lanes.of[id] > 0).map(node);
    nodes.chain(body.stores.iter().map(store)).chain(lanes.reductions.iter().map(reduction)).sum()
}

/// For one vector with lanes of so many `bits`.
fn of_operation(graph: &Graph, id: Id, bits: u32) -> u32 {
    use Op::*;
    let Some((op, args)) = graph.view(id) else {
        return matches!(graph[id].kind, Kind::Counter(_)).into();
    };
    let has_fixed_count = || graph.is_uniform(args[1]);
    match (op, bits) {
        (Sext | Zext | Trunc | Bitcast, _) => 0,
        (Mul, 64) if args.iter().all(|&it| graph[it].range.lane() <= 32) => 1,
        (Mul, 8 | 64) | (Smulh | Umulh, 32) | (Fdiv | Sqrt | Uitofp | Fmin | Fmax, _) => 6,
        (Smulh | Umulh, 8 | 64) => 40,
        (Shl | Lshr | Ashr | Rotl | Rotr, 8 | 16) if !has_fixed_count() => 40,
        (Shl | Lshr | Ashr, 8) if graph.shift_count(id).is_none() => 40,
        (Fptosi, _) if graph[args[0]].ty == Type::F64 => 7,
        (Ashr, 8 | 64) | (Smin | Smax | Umin | Umax, 64) | (Rotl | Rotr | Fptosi, _) => 4,
        (Select, _) => 2,
        _ => 1,
    }
}
