//! A module as it was linked into the program.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use super::services::Hooks;
use super::{Body, Entry};
use crate::ir::{Attrs, Constant, Function, Id, Inst, Op, Symbol, Type, Value};

pub(crate) struct Unit {
    /// By symbol.
    links: Box<[Link]>,
    /// Tells which of two was loaded first.
    pub(super) number: u64,
    pub scale: Scale,
    /// Whether some symbol has been out of the reach of its code.
    pub(super) is_far: AtomicBool,
    /// Whether all its entries are [exposed](Entry::is_exposed).
    pub(super) is_exposed: AtomicBool,
    /// Set as it is loaded, if the engine has roots or interrupts.
    pub(super) hooks: OnceLock<Box<Hooks>>,
}

/// How much code a unit has.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scale {
    /// It is tiny, and came to a program that had many symbols already, as in a REPL.
    OneOfMany,
    Ordinary,
    /// Compiling it takes long enough to be worth a thread, and the memory for publishing its code in batches.
    Large,
}

impl Scale {
    /// For functions with so many `values`, and a program that has so many `symbols`.
    pub(super) fn of(values: usize, symbols: usize) -> Self {
        const TINY: usize = 100;
        const LARGE: usize = 10_000;
        const MANY: usize = 256;
        match (values, symbols) {
            (..=TINY, MANY..) => Self::OneOfMany,
            (LARGE.., _) => Self::Large,
            _ => Self::Ordinary,
        }
    }
}

/// What a symbol of a unit stands for.
#[derive(Clone)]
pub(super) enum Link {
    Entry(Arc<Entry>),
    /// An `internal` global, at this address.
    Data(usize),
    /// A declaration that the module does not use, of something that the program does not have.
    Unused,
}

impl Unit {
    pub(super) fn new(links: Vec<Link>, number: u64, scale: Scale) -> Arc<Self> {
        Arc::new(Self {
            links: links.into(),
            number,
            scale,
            is_far: AtomicBool::new(false),
            is_exposed: AtomicBool::new(false),
            hooks: OnceLock::new(),
        })
    }

    pub(super) fn links(&self) -> &[Link] {
        &self.links
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.links.iter().filter_map(Link::entry)
    }

    /// Its functions that have not been replaced.
    pub fn bodies(&self) -> impl Iterator<Item = Arc<Body>> {
        let bodies = self.entries().filter_map(|entry| entry.body());
        bodies.filter(|body| std::ptr::eq(&*body.unit, self))
    }

    /// The entry of a function that the unit defines or uses.
    #[inline]
    pub fn entry(&self, symbol: Symbol) -> &Arc<Entry> {
        self.links[symbol.index()].entry().expect("a symbol in use is linked")
    }

    /// The body of `symbol`, if that is a function in IR.
    pub fn body(&self, symbol: Symbol) -> Option<Arc<Body>> {
        self.links[symbol.index()].entry()?.body()
    }

    /// The one address of a function or global.
    #[inline]
    pub fn address(&self, symbol: Symbol) -> usize {
        match &self.links[symbol.index()] {
            Link::Entry(entry) => entry.address(),
            Link::Data(address) => *address,
            Link::Unused => 0,
        }
    }

    /// The operation and first operand with which `func` can call `callee` without naming it.
    pub fn call_by_address(
        &self,
        func: &mut Function,
        callee: Symbol,
        attrs: Attrs,
    ) -> (Op, Value) {
        let entry = self.entry(callee);
        let op = Op::CallIndirect(func.add_signature(entry.function_signature()), attrs);
        (op, func.constant(pointer(entry.stub.start())))
    }

    /// The address of `symbol` as it is now, for `func`.
    pub fn address_as_constant(&self, func: &mut Function, symbol: Symbol) -> Value {
        func.constant(pointer(self.address(symbol)))
    }

    /// Makes `func` refer to the chosen symbols by their addresses, so that it needs no table for them.
    pub(super) fn detach(&self, func: &mut Function, is_chosen: impl Fn(Symbol) -> bool) {
        for inst in func.inst_list() {
            match func.view(inst) {
                (Op::Call(callee, attrs), _) if is_chosen(callee) => {
                    let (op, address) = self.call_by_address(func, callee, attrs);
                    let operands = [&[address], func.operands(inst)].concat();
                    func.rewrite(inst, op, &operands);
                }
                (op, _) if op.may_name_callee() => self.detach_operands(func, inst, &is_chosen),
                _ => {}
            }
        }
        let taken: Vec<_> = func.taken_addresses().filter(|&symbol| is_chosen(symbol)).collect();
        for symbol in taken {
            let address = match &self.links[symbol.index()] {
                // A weak symbol may yet be defined.
                Link::Entry(entry) if entry.address() == 0 => {
                    let word = func.constant(pointer(entry.address_word()));
                    func.prepend(func.entry()).load(Type::Ptr, word)
                }
                _ => self.address_as_constant(func, symbol),
            };
            let named = func.address(symbol);
            func.replace_all_uses(named, address);
        }
    }

    /// The callee must be called through its stub, and the handlers must stay constants.
    fn detach_operands(&self, func: &mut Function, call: Inst, is_chosen: impl Fn(Symbol) -> bool) {
        let count = func.operands(call).len();
        for index in [0].into_iter().chain(count - func.handler_operands(call).len()..count) {
            let named = func.as_symbol(func.operands(call)[index]).filter(|&it| is_chosen(it));
            let Some(symbol) = named else { continue };
            let entry = self.links[symbol.index()].entry().filter(|it| it.signature.is_some());
            let stub = entry.filter(|_| index == 0).map(|entry| entry.stub.start());
            let address = func.constant(pointer(stub.unwrap_or(self.address(symbol))));
            func.set_operand(call, index, address);
        }
    }
}

impl Link {
    #[inline]
    pub fn entry(&self) -> Option<&Arc<Entry>> {
        match self {
            Link::Entry(entry) => Some(entry),
            Link::Data(_) | Link::Unused => None,
        }
    }
}

fn pointer(address: usize) -> Constant {
    Constant::from_bits(Type::Ptr, address as u64)
}
