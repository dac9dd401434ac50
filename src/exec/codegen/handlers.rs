//! Exceptions: landing pads, and the table from which a personality learns of them.
//!
//! The table is the *language-specific data area* in GCC's format, which the personalities of C, C++ and
//! Rust all read:
//!
//! ```text
//! | header | call sites: start, length, pad, action | actions | types, last first | filters |
//! ```
//!
//! A pad is entered with the exception and a number in the first two result registers. The number is a
//! type's place in the table, is negative for a filter, and is zero for a cleanup.

use gimli::leb128::write::Leb128;
use rustc_hash::FxHashMap;

use crate::ir::{Clause, Function, Handlers, Inst, IntCond, Op, Symbol, Symbols, Type, Value};
use crate::transform;

/// The word that holds the personality's address, and then the data that the personality reads.
#[derive(Default)]
pub(crate) struct HandlerTable {
    pub bytes: Vec<u8>,
    /// What some of the bytes stand for, by their offset, in order.
    pub fields: Vec<(u32, Field)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    /// Eight bytes, which are still to be filled in.
    Address(Symbol),
    /// Four bytes that hold the distance from one offset in the code to another.
    Distance(u32, u32),
}

/// The code of an `invoke`.
pub(super) struct CallSite {
    pub invoke: Inst,
    pub start: u32,
    pub end: u32,
    pub pad: u32,
    /// Whether a plain call stands between the last one and this.
    pub follows_call: bool,
}

/// Gives each `invoke` a pad, which turns the personality's number into the selector.
pub(super) fn prepare(func: &mut Function, symbols: &Symbols) {
    transform::add_landing_pads(func, symbols);
    let types = Types::of(func);
    for invoke in Vec::from_iter(func.invokes()) {
        let (_, [_, number]) = func.invoke_results(invoke);
        let copy = func.users(number).next().expect("the pad copies it");
        if func.use_count(func.result(copy)) > 0 {
            let selector = selector(func, copy, &handlers(func, invoke), &types);
            func.rewrite(copy, Op::Copy, &[selector]);
        }
    }
}

/// Computes the selector before the `copy` of the personality's number.
fn selector(func: &mut Function, copy: Inst, handlers: &Handlers, types: &Types) -> Value {
    let arrival = func.operands(copy)[0];
    let default = handlers.default_selector(func);
    let mut build = func.before(copy);
    let number = build.unary(Op::Copy, arrival);
    let mut selector = build.int(Type::I32, default);
    if handlers.has_filter() {
        let (is_filter, filtered) = (build.icmp(IntCond::Slt, number, 0), build.int(Type::I32, -1));
        selector = build.select(is_filter, filtered, selector);
    }
    let catches: Vec<_> = handlers.catches().zip(1..).collect();
    for (ty, position) in catches.into_iter().rev() {
        let matches = build.icmp(IntCond::Eq, number, types.number(ty));
        let position = build.int(Type::I32, position);
        selector = build.select(matches, position, selector);
    }
    selector
}

fn handlers(func: &Function, invoke: Inst) -> Handlers {
    func.handlers(invoke).expect("the function is valid")
}

/// The types that a function's clauses name, sorted.
struct Types(Vec<Value>);

impl Types {
    fn of(func: &Function) -> Self {
        let named = func.invokes().flat_map(|invoke| &func.handler_operands(invoke)[1..]);
        let mut types: Vec<_> = named.copied().filter(|&it| func.ty(it) == Type::Ptr).collect();
        types.sort_unstable();
        types.dedup();
        Self(types)
    }

    fn number(&self, ty: Value) -> i64 {
        self.0.partition_point(|&other| other <= ty) as i64
    }
}

/// The lists of actions, each stored once, and the filters that they refer to.
#[derive(Default)]
struct Actions {
    bytes: Vec<u8>,
    filters: Vec<u8>,
    starts: FxHashMap<(Vec<Clause>, bool), u64>,
}

impl Actions {
    /// One more than the offset of the list for `handlers`, or zero for a cleanup alone.
    fn add(&mut self, Handlers { clauses, cleanup, .. }: Handlers, types: &Types) -> u64 {
        if clauses.is_empty() {
            return 0;
        }
        *self.starts.entry((clauses, cleanup)).or_insert_with_key(|(clauses, _)| {
            let start = self.bytes.len() as u64 + 1;
            let number = |clause: &Clause| match clause {
                Clause::Catch(ty) => types.number(*ty),
                Clause::Filter(list) => add_filter(&mut self.filters, list, types),
            };
            for number in clauses.iter().map(number).chain(cleanup.then_some(0)) {
                self.bytes.extend(Leb128::signed(number).bytes());
                // The distance to the next action, which is zero for the last.
                self.bytes.push(1);
            }
            self.bytes.pop();
            self.bytes.push(0);
            start
        })
    }
}

fn add_filter(filters: &mut Vec<u8>, list: &[Value], types: &Types) -> i64 {
    let number = -1 - filters.len() as i64;
    list.iter().for_each(|&ty| filters.extend(Leb128::unsigned(types.number(ty) as u64).bytes()));
    filters.push(0);
    number
}

impl HandlerTable {
    /// Where the personality's data starts.
    pub const DATA: usize = 8;
    /// It holds addresses, so the loader must be able to write it.
    pub const SECTION: &str = ".data.rel.ro.handlers";

    /// `sites` are in the order of the code.
    pub(super) fn new(func: &Function, sites: &[CallSite]) -> Option<Self> {
        let mut table = Self::default();
        table.address(func, handlers(func, sites.first()?.invoke).personality);
        let (types, mut actions) = (Types::of(func), Actions::default());
        table.bytes.extend([gimli::DW_EH_PE_omit.0, gimli::DW_EH_PE_absptr.0]);
        table.measured(|table| {
            table.bytes.push(gimli::DW_EH_PE_udata4.0);
            table.measured(|table| {
                table.call_sites(sites, |site| actions.add(handlers(func, site.invoke), &types))
            });
            table.bytes.extend(&actions.bytes);
            table.bytes.resize(table.bytes.len().next_multiple_of(8), 0);
            types.0.iter().rev().for_each(|&ty| table.address(func, ty));
        });
        table.bytes.extend(actions.filters);
        Some(table)
    }

    /// The other calls are listed too, without a pad. An exception from one that is not ends the program.
    fn call_sites(&mut self, sites: &[CallSite], mut action: impl FnMut(&CallSite) -> u64) {
        const TO_THE_END: u32 = 1 << 30;
        const NO_PAD_NOR_ACTION: [u8; 5] = [0; 5];
        let mut covered = 0;
        let actions: Vec<_> = sites.iter().map(|site| (site, action(site))).collect();
        // The personality searches from the first entry on, so neighbours that are alike share one.
        let are_alike = |(a, x): &(&CallSite, u64), (b, y): &(&CallSite, u64)| {
            a.pad == b.pad && x == y && !b.follows_call
        };
        for run in actions.chunk_by(are_alike) {
            let ((first, action), (last, _)) = (run[0], run[run.len() - 1]);
            if first.follows_call {
                self.distances([(0, covered), (covered, first.start)]);
                self.bytes.extend(NO_PAD_NOR_ACTION);
            }
            self.distances([(0, first.start), (first.start, last.end), (0, first.pad)]);
            self.bytes.extend(Leb128::unsigned(action).bytes());
            covered = last.end;
        }
        self.distances([(0, covered)]);
        self.bytes.extend(TO_THE_END.to_le_bytes());
        self.bytes.extend(NO_PAD_NOR_ACTION);
    }

    /// Writes a part after its length, which is in LEB128, padded to four bytes.
    fn measured(&mut self, write: impl FnOnce(&mut Self)) {
        self.bytes.extend([0; 4]);
        let start = self.bytes.len();
        write(self);
        let len = self.bytes.len() - start;
        let digit = |index: usize| (len >> (7 * index)) as u8 & 0x7f | u8::from(index < 3) << 7;
        self.bytes[start - 4..start].copy_from_slice(&[0, 1, 2, 3].map(digit));
    }

    fn distances<const N: usize>(&mut self, pairs: [(u32, u32); N]) {
        for (from, to) in pairs {
            self.fields.push((self.bytes.len() as u32, Field::Distance(from, to)));
            self.bytes.extend((to - from).to_le_bytes());
        }
    }

    fn address(&mut self, func: &Function, value: Value) {
        let at = self.bytes.len() as u32;
        self.fields.extend(func.as_symbol(value).map(|symbol| (at, Field::Address(symbol))));
        self.bytes.extend(func.as_int(value).unwrap_or(0).to_le_bytes());
    }

    /// The symbols whose addresses belong in the bytes, each with its offset.
    pub fn addresses(&self) -> impl Iterator<Item = (usize, Symbol)> + '_ {
        self.fields.iter().filter_map(|&(at, field)| match field {
            Field::Address(symbol) => Some((at as usize, symbol)),
            Field::Distance(..) => None,
        })
    }
}
