//! The two versions of a function, and what they have in common: their symbols, slots and loops.

use rustc_hash::FxHashMap;

use super::term::Object;
use crate::ir::{Block, Declaration, Function, IdMap, Inst, Linkage, Symbol, Symbols};
use crate::transform;

/// The first is the function before the pass, and the second after it.
pub(super) struct Pair<'a> {
    pub sides: [Side<'a>; 2],
    pub objects: Vec<Object>,
}

pub(super) struct Side<'a> {
    /// With nothing fused, and vectors only where they cross a call.
    pub func: Function,
    pub symbols: &'a Symbols,
    /// The object that each symbol and fixed slot is.
    pub named: IdMap<Symbol, u32>,
    pub slots: IdMap<Inst, Option<u32>>,
    /// By object.
    pub symbol_of: FxHashMap<u32, Symbol>,
    /// The objects that are its slots, each with whether it has lifetime markers.
    pub has_slot: FxHashMap<u32, bool>,
}

impl<'a> Pair<'a> {
    pub fn new(versions: [(&Function, &'a Symbols); 2]) -> Self {
        let mut pair = Self { sides: versions.map(Side::new), objects: Vec::new() };
        pair.add_symbols();
        pair.add_slots();
        pair
    }

    /// Symbols of one name are one object, and a constant brings those that it points to.
    fn add_symbols(&mut self) {
        let mut by_name = FxHashMap::default();
        for side in &mut self.sides {
            let direct: Vec<_> = side.func.referenced_symbols().collect();
            let constants = direct.iter().filter_map(|&it| side.symbols[it].global());
            let indirect =
                constants.filter(|it| it.is_constant()).flat_map(|it| it.referenced_symbols());
            for symbol in direct.iter().copied().chain(indirect) {
                let declared = &side.symbols[symbol];
                let object = *by_name.entry(declared.name()).or_insert_with(|| {
                    self.objects.push(object_of(declared));
                    self.objects.len() as u32 - 1
                });
                side.named[symbol] = object;
                side.symbol_of.insert(object, symbol);
            }
        }
    }

    /// Any pairing of slots of one size is sound, since their addresses are unspecified.
    fn add_slots(&mut self) {
        let [before, after] = self.sides.each_ref().map(|side| &side.func);
        let [old, new] = [before, after].map(|func| {
            Vec::from_iter(
                func.block_insts(func.entry()).filter(|&it| func.static_alloca(it).is_some()),
            )
        });
        let fits = |old: Inst, new: Inst| before.static_alloca(old) == after.static_alloca(new);
        let name = |side: usize, slot: Inst| {
            let func = [before, after][side];
            func.value_name(func.result(slot))
        };
        for slots in match_up([old, new], name, fits) {
            let mut own =
                self.sides.iter_mut().zip(slots).filter_map(|(side, slot)| Some((side, slot?)));
            let object = self.objects.len() as u32;
            let mut described = None::<Object>;
            for (side, slot) in &mut own {
                let (func, address) = (&side.func, side.func.result(slot));
                let is_marked = func.users(address).any(|user| func.op(user).is_lifetime_marker());
                side.slots[slot] = Some(object);
                side.has_slot.insert(object, is_marked);
                described.get_or_insert_with(|| slot_object(func, slot)).may_share |= is_marked;
            }
            self.objects.extend(described);
        }
    }

    /// The headers of the loops, side by side.
    pub fn loops(&self) -> Vec<[Option<Block>; 2]> {
        let headers = self.sides.each_ref().map(|Side { func, .. }| {
            let cfg = func.cfg();
            let closes =
                |to: Block| cfg.predecessors(to).iter().any(|&from| cfg.closes_cycle(from, to));
            Vec::from_iter(func.blocks().filter(|&block| cfg.is_reachable(block) && closes(block)))
        });
        match_up(headers, |side, block| self.sides[side].func.block_name(block), |_, _| true)
    }
}

impl<'a> Side<'a> {
    pub fn new((func, symbols): (&Function, &'a Symbols)) -> Self {
        let mut func = func.clone();
        transform::expand_fused(&mut func);
        transform::scalarize(&mut func);
        let (named, slots, symbol_of, has_slot) = Default::default();
        Self { func, symbols, named, slots, symbol_of, has_slot }
    }
}

/// Pairs the members of two lists that `fit`: by their names, then by their ids, and then in order.
fn match_up<'n, T: Copy + Eq + std::hash::Hash>(
    lists: [Vec<T>; 2],
    name: impl Fn(usize, T) -> Option<&'n str>,
    fits: impl Fn(T, T) -> bool,
) -> Vec<[Option<T>; 2]> {
    let mut pairs: Vec<_> = lists[0].iter().map(|&old| [Some(old), None]).collect();
    let places = lists[0].iter().copied().zip(0..);
    let by_name: FxHashMap<_, usize> =
        places.clone().filter_map(|(it, at)| Some((name(0, it)?, at))).collect();
    let by_id: FxHashMap<_, usize> = places.filter(|&(it, _)| name(0, it).is_none()).collect();
    let mut left = Vec::new();
    for &new in &lists[1] {
        let place = name(1, new).map_or(by_id.get(&new), |name| by_name.get(name));
        match place.filter(|&&at| pairs[at][1].is_none() && fits(lists[0][at], new)) {
            Some(&at) => pairs[at][1] = Some(new),
            None => left.push(new),
        }
    }
    let mut next = 0;
    for new in left {
        let is_free = |&at: &usize| pairs[at][1].is_none() && fits(lists[0][at], new);
        match (next..lists[0].len()).find(is_free) {
            Some(at) => (pairs[at][1], next) = (Some(new), at + 1),
            None => pairs.push([None, Some(new)]),
        }
    }
    pairs
}

fn object_of(declared: &Declaration) -> Object {
    let global = declared.global().filter(|_| !declared.is_interposable());
    let may_be_missing = declared.linkage() == Linkage::Weak && !declared.is_defined();
    // The bounds of a section are the addresses of its members.
    let is_other_name = declared.alias().is_some() || declared.section_bound().is_some();
    Object {
        name: format!("@{}", declared.name()),
        size: global.map_or(0, |global| global.size()),
        align: global.map_or(1, |global| global.align()),
        is_slot: false,
        is_writable: declared.signature().is_none() && !global.is_some_and(|it| it.is_constant()),
        may_share: false,
        is_distinct: !may_be_missing && !is_other_name,
    }
}

fn slot_object(func: &Function, slot: Inst) -> Object {
    let (size, align) = func.static_alloca(slot).expect("it is a fixed slot");
    let name = format!("%{}", func.value_name(func.result(slot)).unwrap_or("slot"));
    Object {
        name,
        size,
        align,
        is_slot: true,
        is_writable: true,
        may_share: false,
        is_distinct: true,
    }
}
