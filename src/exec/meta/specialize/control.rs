//! Branches, the values that are assumed, and the end of a step.

use smallvec::SmallVec;

use super::exits::{Reason, SEEN};
use super::state::State;
use super::{Flow, MAX_SIZE, Specializer};
use crate::exec::meta::profile::{Context, EVIDENCE};
use crate::ir::{Block, Constant, IntCond, Op, TraceHint, Type, Value};

/// A `switch` with so many cases may be the interpreter's dispatch.
const DISPATCH_CASES: usize = 4;
/// Once so many paths of one step have come to a block, they are joined there.
const MAX_PATHS: u32 = 6;

impl Specializer<'_> {
    pub(super) fn go_to(&mut self, state: &mut State, target: Block) -> Flow {
        let subject = state.frame().subject.clone();
        let func = subject.func();
        let from = func.block_of(state.frame().inst);
        let input = |phi| func.phi_input(phi, from).expect("a phi names each predecessor");
        let inputs = func.phis(target).map(|phi| (func.result(phi), self.value(state, input(phi))));
        let inputs: SmallVec<[_; 8]> = inputs.collect();
        let frame = state.frame_mut();
        frame.values.extend(inputs);
        let first = func.block_insts(target).find(|&it| func.op(it) != Op::Phi);
        frame.inst = first.expect("a block ends with a terminator");
        let arrivals = self.arrivals.entry((frame.context, target)).or_default();
        *arrivals += 1;
        // A join at a hint would be taken for the start of the step that it ends.
        let is_crowded = *arrivals > MAX_PATHS
            && func.single_predecessor(target).is_none()
            && subject.hint(frame.inst) != Some(TraceHint::Position);
        if !is_crowded && !subject.loop_headers.contains(target) {
            return Flow::Continue(());
        }
        let joined = self.join(vec![state.clone()]);
        self.running.extend(joined);
        Flow::Break(())
    }

    pub(super) fn branch(&mut self, state: &mut State) -> Flow {
        let (subject, inst) = (state.frame().subject.clone(), state.frame().inst);
        let func = subject.func();
        let (op, targets) = (func.op(inst), func.block_operands(inst));
        let x = self.value(state, func.operands(inst)[0]);
        // A `br` is a switch that has one case, for false.
        let case = |index: usize| match op {
            Op::Br => 0,
            _ => func.as_constant(func.operands(inst)[index]).map_or(0, Constant::bits),
        };
        if let Some(bits) = self.bits(x) {
            return self.go_to(
                state,
                targets[(1..targets.len()).find(|&it| case(it) == bits).unwrap_or(0)],
            );
        }
        if targets.len() > DISPATCH_CASES {
            self.explain_unfolded(x, "a switch");
        }
        let count = |target: Block| self.profile.times_taken(state.key(target));
        let counts: Vec<_> = targets.iter().map(|&it| count(it)).collect();
        let exit = counts.contains(&0).then(|| self.exit(state, Reason::Branch));
        let (mut arms, mut edges) = (Vec::<(Block, Block)>::new(), Vec::new());
        for (index, &target) in targets.iter().enumerate() {
            let known = arms.iter().find(|it| it.0 == target).map(|it| it.1);
            let block = exit.filter(|_| counts[index] == 0).or(known).unwrap_or_else(|| {
                arms.push((target, self.out.func.add_block_after(state.block)));
                arms[arms.len() - 1].1
            });
            edges.push((if index == 0 { 0 } else { case(index) }, block, counts[index]));
        }
        self.switch(state, x, (edges[0].1, edges[0].2), &edges[1..]);
        for (target, block) in arms {
            let mut arm = State { block, ..state.clone() };
            let mut indexes = (0..targets.len()).filter(|&it| targets[it] == target);
            match (indexes.next(), indexes.next()) {
                (Some(0), None) if op == Op::Br => self.learn(&mut arm, x, 1),
                (Some(index @ 1..), None) => self.learn(&mut arm, x, case(index)),
                _ => {}
            }
            if self.go_to(&mut arm, target).is_continue() {
                self.running.push(arm);
            }
        }
        Flow::Break(())
    }

    /// Ends the open block. Each target comes with how often it was seen.
    fn switch(
        &mut self,
        state: &State,
        x: Value,
        default: (Block, u32),
        cases: &[(u64, Block, u32)],
    ) {
        let ty = self.out.func.ty(x);
        let cases: Vec<_> = cases.iter().filter(|it| it.1 != default.0).collect();
        let weight = |count: u32| count.min(1 << 16) * SEEN + 1;
        let mut weights: Vec<_> =
            [default.1].into_iter().chain(cases.iter().map(|it| it.2)).map(weight).collect();
        let mut build = self.build(state);
        let branch = match cases[..] {
            [] => {
                build.jump(default.0);
                return;
            }
            [&(0, target, _)] if ty == Type::I1 => build.br(x, default.0, target),
            [&(bits, target, _)] => {
                let is_equal = build.icmp(IntCond::Eq, x, Constant::from_bits(ty, bits));
                weights.reverse();
                build.br(is_equal, target, default.0)
            }
            _ => {
                let x = if ty == Type::Ptr { build.cast(Op::Ptrtoint, x, Type::I64) } else { x };
                let case = |it: &&(u64, Block, u32)| (Constant::from_bits(ty, it.0).signed(), it.1);
                build.switch(x, default.0, &Vec::from_iter(cases.iter().map(case)))
            }
        };
        self.out.func.set_weights(branch, Some(&weights));
    }

    /// Does the instruction again on one path for each of the `choices` of `x`, which come with their counts.
    pub(super) fn fork(
        &mut self,
        state: &State,
        x: Value,
        choices: impl Iterator<Item = (u64, u32)>,
    ) -> Flow {
        let (ty, exit) = (self.out.func.ty(x), self.exit(state, Reason::Value));
        let mut cases = Vec::new();
        for (bits, count) in choices.filter(|&(bits, _)| bits <= ty.mask()) {
            let mut arm =
                State { block: self.out.func.add_block_after(state.block), ..state.clone() };
            self.learn(&mut arm, x, bits);
            cases.push((bits, arm.block, count));
            self.running.push(arm);
        }
        self.switch(state, x, (exit, 0), &cases);
        Flow::Break(())
    }

    /// Whether this `select` is likely to be a branch of the guest, which the passes have turned into one.
    pub(super) fn chooses_address(&mut self, state: &State) -> bool {
        let (func, inst) = state.at();
        let is_constant = self.operands(state).into_iter().map(|it| self.bits(it).is_some());
        state.frame().subject.addressing.contains(func.result(inst))
            && is_constant.eq([false, true, true])
    }

    pub(super) fn fork_at_select(&mut self, state: &State) -> Flow {
        let condition = self.operands(state)[0];
        let [no, yes] = [0, 1].map(|bits| {
            let mut arm =
                State { block: self.out.func.add_block_after(state.block), ..state.clone() };
            self.learn(&mut arm, condition, bits);
            self.running.push(arm);
            self.running[self.running.len() - 1].block
        });
        self.build(state).br(condition, yes, no);
        Flow::Break(())
    }

    /// Goes on only if `x` is what it has always been, at an instruction that has not done anything yet.
    pub(super) fn assume(&mut self, state: &mut State, x: Value, bits: u64) -> Value {
        let expected = self.constant(self.out.func.ty(x), bits);
        let is_usual = self.build(state).icmp(IntCond::Eq, x, expected);
        self.guard(state, is_usual, Reason::Value);
        self.learn(state, x, bits);
        expected
    }

    /// Notes that `x` has these bits on this path, and what follows for the values that it was computed from.
    pub(super) fn learn(&mut self, state: &mut State, mut x: Value, mut bits: u64) {
        while self.out.func.is_register(x) {
            let known = self.constant(self.out.func.ty(x), bits);
            state.replace(x, known);
            let Some((op, operands)) = self.out.func.def_view(x) else { return };
            let other = operands.get(1).and_then(|&it| self.bits(it));
            bits = match (op, other) {
                (Op::Icmp(IntCond::Eq), Some(other)) if bits == 1 => other,
                (Op::Icmp(IntCond::Ne), Some(other)) if bits == 0 => other,
                (Op::Add | Op::Ptradd, Some(other)) => bits.wrapping_sub(other),
                (Op::Zext | Op::Sext | Op::Inttoptr | Op::Bitcast, _) => bits,
                (Op::Ptrtoint, _) if self.out.func.ty(x) == Type::I64 => bits,
                _ => return,
            };
            x = operands[0];
            bits &= self.out.func.ty(x).mask();
        }
    }

    /// At a position hint: the path waits there for others.
    pub(super) fn end_step(&mut self, state: &mut State) -> Flow {
        let (guest, profile) = (self.guest, self.profile);
        let site =
            guest.site_of(state.frame().inst).expect("only the interpreter has position hints");
        let operand = self.operands(state)[0];
        let successors = state.position.map(|last| profile.successors(last));
        let Some(position) = self.bits(operand) else {
            return self.fork(state, operand, successors.into_iter().flatten().copied());
        };
        let is_known = successors.is_none_or(|it| it.iter().any(|&(next, _)| next == position));
        if !is_known || !self.region.contains(&position) {
            return self.leave(state, Reason::LeftLoop);
        }
        if self.out.func.inst_bound() > MAX_SIZE {
            self.note("the guest's loop is too large for one trace".into());
            return self.leave(state, Reason::TooLong);
        }
        let live = &guest.sites[site].live;
        state.frame_mut().values.retain(|register, _| live.binary_search(register).is_ok());
        let samples = if state.position.is_some() { EVIDENCE } else { 1 };
        for &register in live {
            let value = state.frame().values[&register];
            let key = (Context::at(position), state.frame().inst, register);
            let usual = profile.only_value(key, samples);
            if let Some(bits) = usual.filter(|_| self.bits(value).is_none()) {
                self.assume(state, value, bits);
            }
        }
        // A link to here has been used, or was only the program counter.
        state.cells.values_mut().for_each(|it| it.is_link &= self.bits(it.value) != Some(position));
        state.position = Some(position);
        state.frame_mut().context = Context::at(position);
        self.waiting.entry((position, site)).or_default().push(state.clone());
        Flow::Break(())
    }

    pub(super) fn begin_step(&mut self, position: u64, states: Vec<State>) {
        self.arrivals.clear();
        let is_join = position == self.start.position || self.profile.is_join(position);
        for mut state in if is_join || states.len() > 1 { self.join(states) } else { states } {
            if self.program.options.log_traces {
                let block = self.out.func.add_block_after(state.block);
                self.out.func.set_block_name(block, &format!("position_{position:#x}"));
                self.build(&state).jump(block);
                state.block = block;
            }
            state.steps.1 += 1;
            _ = state.complete(&[]);
            self.running.push(state);
        }
    }
}
