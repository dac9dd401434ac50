//! Reads one iteration of a loop as a graph: what it stores, and what it adds to each reduction.

use rustc_hash::{FxHashMap, FxHashSet};

use irtool::prelude::*;

use super::super::counted::{Counted, Refusal, Transfer};
use super::graph::{Graph, Id, Kind};
use super::group::Group;
use super::memory::MAX_STRIDE;
use super::reduction::Reduction;

pub struct Body {
    pub graph: Graph,
    /// The index of each access that stores, and what it stores, in order.
    pub stores: Vec<(usize, Id)>,
    /// The stores to a fixed address, of which only the last counts, each with the phi whose next value it stores.
    pub last_stores: Vec<(Transfer, Option<Value>)>,
    pub reductions: Vec<Reduction>,
    /// Whether a load skips elements, so that a vector reaches past the last that it needs.
    pub reads_gaps: bool,
}

struct Reader<'a> {
    func: &'a Function,
    counted: &'a Counted,
    graph: Graph,
    nodes: FxHashMap<Value, Id>,
    reads_gaps: bool,
}

/// What a path has left in a variable or in memory, if anything.
type State = Option<Value>;

impl Body {
    pub fn read(func: &Function, counted: &Counted) -> Result<Self, Refusal> {
        if counted.insts(func).any(|inst| func.effects(inst).may_trap()) {
            return Err("it has a division that may trap");
        }
        let mut reader = Reader {
            func,
            counted,
            graph: Graph::default(),
            nodes: FxHashMap::default(),
            reads_gaps: false,
        };
        let (mut stores, mut last_stores, mut reductions) = (Vec::new(), Vec::new(), Vec::new());
        for (index, store) in counted.accesses.iter().enumerate().filter(|(_, it)| it.is_store) {
            match counted.stride(store) {
                Some(0) => last_stores.push((*store, reader.last_store(store)?)),
                _ => stores.extend(reader.store(index)?.map(|value| (index, value))),
            }
        }
        for &phi in &counted.carried {
            let [first, next] =
                [func.result(phi), counted.next(func, phi)].map(|it| reader.node(it));
            reductions.push(Reduction::find(&mut reader.graph, first?, next?)?);
        }
        if stores.iter().any(|&(_, value)| reader.graph[value].is_carried) {
            return Err("it stores what depends on an earlier iteration");
        }
        Ok(Self {
            graph: reader.graph,
            stores,
            last_stores,
            reductions,
            reads_gaps: reader.reads_gaps,
        })
    }

    pub fn group(&self, store: usize, counted: &Counted) -> Option<Group> {
        Group::around(store, &self.stores, counted)
    }

    /// The accesses that change places, since a store waits for its group.
    pub fn swapped(&self, counted: &Counted) -> Vec<[usize; 2]> {
        let passed = |&(store, _): &_| {
            Some(Vec::from_iter(self.group(store, counted)?.passed(store, counted)))
        };
        self.stores.iter().filter_map(passed).flatten().collect()
    }
}

impl Reader<'_> {
    /// What all the stores to one element leave there, if this is the last of them.
    fn store(&mut self, index: usize) -> Result<Option<Id>, Refusal> {
        let (func, accesses) = (self.func, &self.counted.accesses);
        let store = &accesses[index];
        self.check_stride(store)?;
        let is_same =
            |other: &Transfer| other.is_store && (other.place, other.ty) == (store.place, store.ty);
        let is_fixed = |it: &&Transfer| !it.is_store && self.counted.is_fixed(func.result(it.inst));
        let [above, below] = [&accesses[..=index], &accesses[index + 1..]]
            .map(|it| it.iter().filter(|it| !is_fixed(it)));
        if below.take(1).any(is_same) {
            return Ok(None);
        }
        let run: Vec<_> = above.rev().take_while(|it| is_same(it)).map(|it| it.inst).collect();
        let last_in = |block| run.iter().find(|&&inst| func.block_of(inst) == block);
        let stored = |_, to| last_in(to).map(|&inst| func.operands(inst)[0]);
        let header = self.counted.header();
        let value = self.along_paths(
            header,
            stored(header, header),
            self.counted.latch(),
            &stored,
            &mut FxHashMap::default(),
        );
        value?.ok_or("it stores only on some paths").map(Some)
    }

    fn last_store(&self, store: &Transfer) -> Result<Option<Value>, Refusal> {
        let (func, counted) = (self.func, self.counted);
        let value = func.operands(store.inst)[0];
        let phi = func.phis(counted.header()).find(|&phi| counted.next(func, phi) == value);
        let is_known = phi.is_some() || !counted.defines(value) || counted.is_fixed(value);
        match is_known && counted.certain.contains(&func.block_of(store.inst)) {
            true => Ok(phi.map(|phi| func.result(phi))),
            false => Err("it stores a changing value to one address"),
        }
    }

    fn check_stride(&self, access: &Transfer) -> Result<i64, Refusal> {
        let size = i64::from(access.ty.bytes());
        let stride =
            self.counted.stride(access).ok_or("an address does not move in constant steps")?;
        let is_near = stride % size == 0 && matches!(stride / size, -1 | 1..=MAX_STRIDE);
        match access.ty {
            ty if ty.is_vector() => Err("it has vectors already"),
            Type::I1 => Err("it loads or stores an `i1`"),
            _ if is_near => Ok(stride / size),
            _ => Err("an address moves in steps that suit no vector"),
        }
    }

    fn node(&mut self, value: Value) -> Result<Id, Refusal> {
        if let Some(&known) = self.nodes.get(&value) {
            return Ok(known);
        }
        let node = self.new_node(value)?;
        self.nodes.insert(value, node);
        Ok(node)
    }

    fn new_node(&mut self, value: Value) -> Result<Id, Refusal> {
        let (func, counted) = (self.func, self.counted);
        let ty = match func.ty(value) {
            ty if ty.is_vector() => return Err("it has vectors already"),
            Type::Ptr => Type::I64,
            ty => ty,
        };
        let is_changing = counted.defines(value) && !counted.is_fixed(value);
        let Some(inst) = func.def(value).filter(|_| is_changing) else {
            return Ok(self.fixed(value, ty));
        };
        match func.op(inst) {
            Op::Phi if counted.carried.contains(&inst) && func.ty(value) == Type::Ptr => {
                Err("it carries an address that does not move in even steps")
            }
            Op::Phi if counted.carried.contains(&inst) => {
                Ok(self.graph.leaf(Kind::Carried(value), ty))
            }
            Op::Phi if func.block_of(inst) == counted.header() && ty == Type::I1 => {
                Err("it counts in an `i1`")
            }
            Op::Phi if func.block_of(inst) == counted.header() => {
                Ok(self.graph.leaf(Kind::Counter(value), ty))
            }
            Op::Phi => self.phi(inst),
            Op::Load(_) => self.load(inst, ty),
            op => {
                let args = func.operands(inst).iter().map(|&it| self.node(it));
                let args = args.collect::<Result<Vec<_>, _>>()?;
                self.operation(op, ty, &args).ok_or("it has an instruction that vectors lack")
            }
        }
    }

    /// An extension from before the loop still tells the range. But an earlier loop may hand on only the result.
    fn fixed(&mut self, value: Value, ty: Type) -> Id {
        let loops = self.func.loops();
        let home = self.func.def(value).and_then(|def| loops.innermost(self.func.block_of(def)));
        let is_at_hand = home.is_none_or(|id| loops.contains(id, self.counted.header()));
        match (self.func.as_int(value).filter(|_| ty.is_int()), self.func.def_view(value)) {
            (Some(number), _) => self.graph.int(ty, number),
            (_, Some((op @ (Op::Sext | Op::Zext), &[narrow]))) if is_at_hand => {
                let narrow = self.graph.leaf(Kind::Fixed(narrow), self.func.ty(narrow));
                self.graph.resize(op, narrow, ty)
            }
            _ => self.graph.leaf(Kind::Fixed(value), ty),
        }
    }

    fn operation(&mut self, op: Op, ty: Type, args: &[Id]) -> Option<Id> {
        use Op::*;
        let graph = &mut self.graph;
        let is_on_bits = args.iter().any(|&it| graph[it].ty == Type::I1);
        Some(match (op, args) {
            (Copy, &[x]) => x,
            (Select, &[condition, x, y]) => graph.select(condition, x, y),
            (Sext | Zext | Trunc, &[x]) => graph.resize(op, x, ty),
            (Ptrtoint | Inttoptr, &[x]) => graph.resize(Zext, x, ty),
            (Sitofp | Uitofp, &[x]) => {
                let number = graph.resize(if op == Sitofp { Sext } else { Zext }, x, Type::I64);
                let is_same = graph[x].ty != Type::I64 || op == Sitofp || graph[x].range.least >= 0;
                match is_same && graph[number].range.is_signed_in(32) {
                    true => {
                        let number = graph.resize(Sext, number, Type::I32);
                        graph.op(Sitofp, ty, &[number])
                    }
                    false if (graph[x].ty, ty) == (Type::I32, Type::F32) => graph.op(op, ty, args),
                    false => return None,
                }
            }
            (And | Or | Xor, &[x, y]) => graph.binary(op, x, y),
            _ if is_on_bits => return None,
            (Fptosi | Fptoui, &[x]) if ty.bits() < 32 || (op, ty) == (Fptosi, Type::I32) => {
                let whole = graph.op(Fptosi, Type::I32, &[x]);
                graph.clamp_to(whole, ty, op == Fptosi)
            }
            (Ptradd, &[x, y]) => graph.binary(Add, x, y),
            (Lshr | Ashr, &[x, y]) => graph.shift_right(op, x, y),
            (Add | Sub | Mul | Smulh | Umulh | Shl | Rotl | Rotr, &[x, y]) => {
                graph.binary(op, x, y)
            }
            (Icmp(_) | Fcmp(_) | Bswap | Bitcast | Fpext | Fptrunc, _) => graph.op(op, ty, args),
            (Fadd | Fsub | Fmul | Fdiv | Fneg | Fabs | Sqrt | Fma | Fmin | Fmax, _) => {
                graph.op(op, ty, args)
            }
            (Floor | Ceil | Ftrunc | Rint, _) => graph.op(op, ty, args),
            _ => return None,
        })
    }

    fn load(&mut self, inst: Inst, ty: Type) -> Result<Id, Refusal> {
        let (func, counted) = (self.func, self.counted);
        let index =
            counted.accesses.iter().position(|it| it.inst == inst).expect("it is an access");
        let load = &counted.accesses[index];
        self.reads_gaps |= self.check_stride(load)? > 1;
        // The blocks that some path reaches without touching the element.
        let touching = counted
            .accesses
            .iter()
            .filter(|it| it.place == load.place && it.ty.bytes() >= ty.bytes());
        let touching: FxHashSet<_> = touching.map(|it| func.block_of(it.inst)).collect();
        let mut untouched = FxHashSet::from_iter([counted.header()]);
        for block in counted.blocks.iter().filter(|it| !touching.contains(it)) {
            match untouched.contains(block) {
                true if *block == counted.latch() => {
                    return Err("it loads an element only on some paths");
                }
                true => untouched.extend(func.successors(*block)),
                false => {}
            }
        }
        Ok(self.graph.leaf(Kind::Load(index), ty))
    }

    fn phi(&mut self, phi: Inst) -> Result<Id, Refusal> {
        let (func, join) = (self.func, self.func.block_of(phi));
        let top = func.dom_tree().idom(join).expect("it is not the entry");
        let input = |from, to| func.phi_input(phi, from).filter(|_| to == join);
        let node = self.along_paths(top, None, join, &input, &mut FxHashMap::default())?;
        node.ok_or("its branches do not nest")
    }

    /// The selects for what the paths from `block` to `end` leave, where each edge may `set` a value.
    /// `None` if one of them leaves nothing.
    fn along_paths(
        &mut self,
        block: Block,
        state: State,
        end: Block,
        set: &dyn Fn(Block, Block) -> State,
        seen: &mut FxHashMap<(Block, State), Option<Id>>,
    ) -> Result<Option<Id>, Refusal> {
        if block == end {
            return state.map(|value| self.node(value)).transpose();
        } else if let Some(&known) = seen.get(&(block, state)) {
            return Ok(known);
        }
        let (func, counted) = (self.func, self.counted);
        let only = counted.way_on(func, block);
        let ways = if only.is_some() { only.as_slice() } else { func.successors(block) };
        let mut arms = Vec::new();
        for &to in ways.iter().filter(|&&to| self.leads_to(to, end)).collect::<Vec<_>>() {
            arms.push(self.along_paths(to, set(block, to).or(state), end, set, seen)?);
        }
        let node = match arms[..] {
            [only] => only,
            [x, y] if x == y => x,
            [Some(x), Some(y)] => {
                let condition =
                    self.node(func.operands(func.terminator(block).expect("it branches"))[0])?;
                Some(self.graph.select(condition, x, y))
            }
            _ => None,
        };
        seen.insert((block, state), node);
        Ok(node)
    }

    /// Whether a path within one iteration goes from the one block to the other.
    fn leads_to(&self, from: Block, to: Block) -> bool {
        let mut reached = FxHashSet::from_iter([from]);
        for &block in self.counted.blocks.iter().take_while(|&&it| it != to) {
            if reached.contains(&block) {
                reached.extend(self.func.successors(block));
            }
        }
        reached.contains(&to)
    }
}
