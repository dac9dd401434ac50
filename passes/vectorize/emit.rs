//! Writes a vector loop. Each vector is made when something first asks for it, which keeps few of them live.

use rustc_hash::FxHashMap;

use irtool::ir::{Narrowing, Reduction as Combine, Widening};
use irtool::prelude::*;

use super::super::counted::{Front, Stage};
use super::body::Body;
use super::graph::{Graph, Id, Kind};
use super::lanes::{Lanes, Term};
use super::range::Range;
use super::reduction::{Reduction, identity};

/// A node, the bits of the lanes that it is wanted in, and which of the vectors that this takes.
type Part = (Id, u32, u32);

pub struct Emitter<'a, 'f> {
    pub front: &'a mut Front<'f>,
    pub stage: &'a Stage,
    pub graph: &'a Graph,
    pub lanes: &'a Lanes,
    /// How many iterations ahead of the stage's first this copy of the body is.
    pub ahead: u32,
    parts: FxHashMap<Part, Value>,
    /// The variable for each counter's first vector.
    counters: Vec<(Id, Value)>,
}

/// A loop with so many `copies` of the vector body.
pub fn stage(front: &mut Front, body: &Body, lanes: &Lanes, copies: u32) {
    let width = lanes.count * copies;
    let stage = &front.start_stage(width.into(), "vector");
    let graph = &body.graph;
    let mut emitter = Emitter {
        front,
        stage,
        graph,
        lanes,
        ahead: 0,
        parts: FxHashMap::default(),
        counters: Vec::new(),
    };
    let mut totals = Vec::new();
    for (reduction, &(_, bits)) in body.reductions.iter().zip(&lanes.reductions) {
        let nothing = emitter.constant(bits, identity(in_lanes(graph, reduction, bits), bits));
        totals.push(emitter.front.variable_of(stage, nothing));
    }
    for copy in 0..copies {
        emitter.ahead = copy * lanes.count;
        emitter.parts.retain(|&(id, ..), _| graph.is_uniform(id));
        for &(access, value) in &body.stores {
            match body.group(access, emitter.front.counted) {
                Some(group) if group.last() == access => emitter.store_group(&group),
                Some(_) => {}
                None => emitter.store(access, value),
            }
        }
        for ((reduction, (terms, bits)), &total) in
            body.reductions.iter().zip(&lanes.reductions).zip(&totals)
        {
            emitter.accumulate(total, in_lanes(graph, reduction, *bits), terms, *bits);
        }
    }
    for (id, variable) in std::mem::take(&mut emitter.counters) {
        let next = emitter.step_counter(id, variable, width);
        emitter.front.assign(variable, next);
    }
    front.end_stage(stage, |front| {
        body.reductions.iter().zip(totals).for_each(|(it, total)| finish(front, graph, it, total));
    });
}

/// Combines the lanes of `total`, and that with what the reduction had before.
fn finish(front: &mut Front, graph: &Graph, reduction: &Reduction, total: Value) {
    let (before, lane) = (front.resumed(reduction.phi), front.func.ty(total).lane());
    let how = match in_lanes(graph, reduction, lane.bits()) {
        Op::And => Combine::And,
        Op::Or => Combine::Or,
        Op::Xor => Combine::Xor,
        Op::Smin => Combine::Smin,
        Op::Smax => Combine::Smax,
        Op::Umin => Combine::Umin,
        Op::Umax => Combine::Umax,
        _ => Combine::Add,
    };
    let mut build = front.build();
    let combined = build.unary(Op::Reduce(how), total);
    let is_signed = graph[reduction.share].range.least < 0;
    let own = resize(&mut build, combined, reduction.ty, is_signed);
    let mut keep_if = |cond| {
        let is_kept = build.icmp(cond, before, own);
        build.select(is_kept, before, own)
    };
    let after = match reduction.op {
        Op::Smin => keep_if(IntCond::Slt),
        Op::Smax => keep_if(IntCond::Sgt),
        Op::Umin => keep_if(IntCond::Ult),
        Op::Umax => keep_if(IntCond::Ugt),
        op => build.binary(op, before, own),
    };
    front.assign(before, after);
}

fn in_lanes(graph: &Graph, reduction: &Reduction, bits: u32) -> Op {
    for_range(reduction.op, graph[reduction.share].range, bits)
}

/// What does the work of `op` on numbers in `range`, which lanes of so many `bits` may hold only as unsigned.
fn for_range(op: Op, range: Range, bits: u32) -> Op {
    use IntCond::*;
    match op {
        _ if range.is_signed_in(bits) => op,
        Op::Smin => Op::Umin,
        Op::Smax => Op::Umax,
        Op::Ashr => Op::Lshr,
        Op::Icmp(Slt) => Op::Icmp(Ult),
        Op::Icmp(Sle) => Op::Icmp(Ule),
        Op::Icmp(Sgt) => Op::Icmp(Ugt),
        Op::Icmp(Sge) => Op::Icmp(Uge),
        _ => op,
    }
}

fn resize(build: &mut Builder, x: Value, to: Type, is_signed: bool) -> Value {
    match build.func().ty(x) {
        from if from == to => x,
        Type::Ptr => build.cast(Op::Ptrtoint, x, to),
        from if from.bits() > to.bits() => build.cast(Op::Trunc, x, to),
        _ => build.cast(if is_signed { Op::Sext } else { Op::Zext }, x, to),
    }
}

fn int_lane(bits: u32) -> Type {
    Type::int(bits).expect("lanes have the widths of integers")
}

pub fn vector_of(lane: Type) -> Type {
    Type::vector(lane).expect("it is the type of a lane")
}

impl Emitter<'_, '_> {
    fn accumulate(&mut self, total: Value, op: Op, terms: &[Term], bits: u32) {
        let mut vectors = Vec::new();
        for &term in terms {
            let lane = term.lane(bits);
            for part in 0..self.lanes.parts(lane) {
                let operands: Vec<_> =
                    term.operands().iter().map(|&id| self.get(id, lane, part)).collect();
                let mut build = self.front.build();
                match term {
                    Term::Plain(_) => vectors.push(operands[0]),
                    Term::Sad(_) => {
                        let sums = build.binary(Op::Sad, operands[0], operands[1]);
                        vectors.push(if bits == 64 {
                            sums
                        } else {
                            build.cast(Op::Bitcast, sums, Type::I32x4)
                        });
                    }
                    Term::Dot(_) if bits == 32 => {
                        vectors.push(build.binary(Op::Dot, operands[0], operands[1]))
                    }
                    Term::Dot(_) => {
                        let sums = build.binary(Op::Dot, operands[0], operands[1]);
                        vectors.extend(
                            [Widening::Slow, Widening::Shigh]
                                .map(|it| build.unary(Op::Widen(it), sums)),
                        );
                    }
                }
                if let [.., x, y] = vectors[..] {
                    vectors.truncate(vectors.len() - 2);
                    vectors.push(build.binary(op, x, y));
                }
            }
        }
        let mut build = self.front.build();
        let next = vectors.into_iter().fold(total, |sum, vector| build.binary(op, sum, vector));
        self.front.assign(total, next);
    }

    /// One of the vectors of `id`, with lanes of so many `bits`.
    pub fn get(&mut self, id: Id, bits: u32, part: u32) -> Value {
        let is_uniform = self.graph.is_uniform(id);
        let key = (id, bits, if is_uniform { 0 } else { part });
        if let Some(&known) = self.parts.get(&key) {
            return known;
        }
        let own = self.lanes.of[id];
        let vector = match self.graph[id].kind {
            Kind::Int(number) => self.constant(bits, number),
            Kind::Fixed(value) => self.splat(value, bits, true),
            Kind::Op(op) if is_uniform => {
                let Kind::Fixed(value) = self.graph[self.graph[id].args[0]].kind else {
                    unreachable!()
                };
                self.splat(value, bits, op == Op::Sext)
            }
            _ if bits > own => self.widen(id, bits, part),
            _ if bits < own => self.narrow(id, bits, part),
            Kind::Load(access) => self.load(access, self.graph[id].ty, part),
            Kind::Counter(_) => self.counter(id, part),
            Kind::Op(op) => self.operation(id, op, bits, part),
            Kind::Carried(_) => unreachable!("reductions have been taken out"),
        };
        *self.parts.entry(key).or_insert(vector)
    }

    fn constant(&mut self, bits: u32, number: i64) -> Value {
        let lane = int_lane(bits);
        self.front.func.constant(Constant::splat(vector_of(lane), Constant::int(lane, number)))
    }

    fn splat(&mut self, value: Value, bits: u32, is_signed: bool) -> Value {
        let is_float = self.front.func.ty(value).is_float();
        let mut build = self.front.func.before_terminator(self.stage.setup);
        let lane =
            if is_float { value } else { resize(&mut build, value, int_lane(bits), is_signed) };
        let ty = vector_of(build.func().ty(lane));
        build.splat(ty, lane)
    }

    fn widen(&mut self, id: Id, bits: u32, part: u32) -> Value {
        let half = self.get(id, bits / 2, part / 2);
        let ways = match self.graph[id].range.least < 0 {
            true => [Widening::Slow, Widening::Shigh],
            false => [Widening::Ulow, Widening::Uhigh],
        };
        self.front.build().unary(Op::Widen(ways[part as usize % 2]), half)
    }

    /// To saturate is cheaper than to truncate, and may do the work of a clamp.
    fn narrow(&mut self, id: Id, bits: u32, part: u32) -> Value {
        let graph = self.graph;
        let is_exact = bits < 32 && self.lanes.of[id] >= graph[id].range.lane();
        let how = match graph[id].range {
            range if is_exact && range.is_signed_in(bits) => Narrowing::Ssat,
            range if is_exact && range.is_unsigned_in(bits) => Narrowing::Usat,
            _ => Narrowing::Wrap,
        };
        let [x, y] = [2 * part, 2 * part + 1].map(|part| self.get(id, 2 * bits, part));
        self.front.build().binary(Op::Narrow(how), x, y)
    }

    fn counter(&mut self, id: Id, part: u32) -> Value {
        let (bits, known) =
            (self.lanes.of[id], self.counters.iter().find(|it| it.0 == id).copied());
        let (_, first) = known.unwrap_or_else(|| {
            let first = self.first_counts(id);
            self.counters.push((id, self.front.variable_of(self.stage, first)));
            self.counters[self.counters.len() - 1]
        });
        self.step_counter(id, first, self.ahead + part * 128 / bits)
    }

    /// A counter's values in the first iterations of the stage.
    fn first_counts(&mut self, id: Id) -> Value {
        let bits = self.lanes.of[id];
        let counter = self.induction(id);
        let start = self.front.at_start_of(self.stage, counter.value);
        let [start, step] = [start, counter.step].map(|it| self.splat(it, bits, true));
        let mut build = self.front.func.before_terminator(self.stage.setup);
        let numbers: Vec<_> =
            (0..128 / bits).map(|it| build.int(int_lane(bits), it.into())).collect();
        let numbers = build.vector(vector_of(int_lane(bits)), &numbers);
        let distances = build.binary(Op::Mul, step, numbers);
        build.binary(if counter.op == Op::Sub { Op::Sub } else { Op::Add }, start, distances)
    }

    fn step_counter(&mut self, id: Id, from: Value, steps: u32) -> Value {
        let counter = self.induction(id);
        let mut build = self.front.func.before_terminator(self.stage.setup);
        let step = resize(&mut build, counter.step, int_lane(self.lanes.of[id]), true);
        let distance = build.binary(Op::Mul, step, i64::from(steps));
        let distance = self.splat(distance, self.lanes.of[id], true);
        self.front.build().binary(
            if counter.op == Op::Sub { Op::Sub } else { Op::Add },
            from,
            distance,
        )
    }

    fn induction(&self, id: Id) -> transform::Induction {
        let is_it = |it: &&transform::Induction| self.graph[id].kind == Kind::Counter(it.value);
        *self.front.counted.counters.iter().find(is_it).expect("it is a counter")
    }

    fn operation(&mut self, id: Id, op: Op, bits: u32, part: u32) -> Value {
        use Op::*;
        let graph = self.graph;
        let (ty, args) = (graph[id].ty, &graph[id].args);
        let (x, from) = (args[0], graph[args[0]].ty);
        match op {
            Sext | Zext | Trunc => return self.cast(id, op, bits, part),
            Fpext | Sitofp if ty == Type::F64 => {
                let ways = [[Widening::Slow, Widening::Shigh], [Widening::Flow, Widening::Fhigh]];
                let half = self.get(x, 32, part / 2);
                let mut build = self.front.build();
                let wide =
                    build.unary(Widen(ways[usize::from(op == Fpext)][part as usize % 2]), half);
                return if op == Fpext { wide } else { build.cast(op, wide, Type::F64x2) };
            }
            Fptrunc | Fptosi if from == Type::F64 => {
                let halves = [2 * part, 2 * part + 1].map(|part| self.get(x, 64, part));
                let mut build = self.front.build();
                let [x, y] = halves
                    .map(|it| if op == Fptosi { build.cast(op, it, Type::I64x2) } else { it });
                return build.binary(
                    Narrow(if op == Fptosi { Narrowing::Ssat } else { Narrowing::Float }),
                    x,
                    y,
                );
            }
            _ => {}
        }
        let mut operands: Vec<_> = args.iter().map(|&arg| self.get(arg, bits, part)).collect();
        if let Some(count) = graph.shift_count(id) {
            operands[1] = self.constant(bits, count.into());
        }
        let compared = if graph.shift_count(id).is_some() { &args[..1] } else { args };
        let range = compared.iter().map(|&it| graph[it].range).fold(graph[x].range, Range::union);
        let result = vector_of(if ty.is_float() { ty } else { int_lane(bits) });
        let mut build = self.front.build();
        match op {
            Select if graph.as_int(args[2]) == Some(0) => {
                build.binary(And, operands[0], operands[1])
            }
            Select => build.value(Blend, result, &operands),
            _ => build.value(for_range(op, range, bits), result, &operands),
        }
    }

    /// Only an `i1` has lanes that are wider than its type. Its bit fills them.
    fn cast(&mut self, id: Id, op: Op, bits: u32, part: u32) -> Value {
        let x = self.graph[id].args[0];
        let vector = self.get(x, bits, part);
        let [one, zero] = [1, 0].map(|it| self.constant(bits, it));
        let mut build = self.front.build();
        match (op, self.graph[x].ty, self.graph[id].ty) {
            (Op::Zext, Type::I1, _) => build.binary(Op::Sub, zero, vector),
            (Op::Trunc, _, Type::I1) => {
                let bit = build.binary(Op::And, vector, one);
                build.binary(Op::Sub, zero, bit)
            }
            _ => vector,
        }
    }
}
