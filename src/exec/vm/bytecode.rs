//! A function in the form that the VM runs.

use std::cell::{Cell, OnceCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use smallvec::SmallVec;

use super::opcode::Instr;
use crate::exec::codegen::CallPlan;
use crate::exec::program::{Body, DataStack, Origin};
use crate::exec::system::MAX_RESULT_WORDS;
use crate::ir::{Block, Function, IdMap, Inst, Op, Signature, Symbol, Type, Value};

/// A frame is a [`Header`] and then slots of 64 bits, each holding a scalar zero-extended or half of a
/// vector:
///
/// ```text
/// | header | parameters | other registers | scratch | memory for allocas | constants |
///          ↑ the frame's address
/// ```
pub(crate) struct Bytecode {
    pub body: Arc<Body>,
    pub origin: Origin,
    pub(super) this: Weak<Bytecode>,
    /// How often it has been called, and whether later calls are to run as machine code.
    pub calls_so_far: Cell<u32>,
    pub is_outgrown: Cell<bool>,
    /// The `nonssa` function that this was made from. Its registers are the slots.
    pub func: Function,
    pub slots: IdMap<Value, u32>,
    /// How far from the frame's address the memory of each fixed `alloca` is.
    pub allocas: IdMap<Inst, Option<u32>>,
    /// The same for the registers that only ever hold such an address. The tracer fills this in.
    pub fixed_addresses: OnceCell<IdMap<Value, Option<u32>>>,
    /// With the header.
    pub frame_size: u32,
    /// Copied into each frame, from the slot `first_constant` on.
    pub constants: Vec<u64>,
    pub first_constant: u32,

    /// Only the targets of branches ever change, when a loop is not worth counting any more.
    pub instrs: Vec<Cell<Instr>>,
    /// What each instruction was made from.
    pub sources: Vec<InstrSource>,
    /// Where the code for each IR instruction starts.
    pub starts: IdMap<Inst, u32>,
    pub calls: Vec<CallSite>,
    pub switches: Vec<SwitchTable>,
    pub generics: Vec<Generic>,
    pub loops: Vec<LoopSite>,
}

#[repr(C, align(16))]
pub(crate) struct Header {
    pub code: *const Bytecode,
    /// Null in the outermost frame.
    pub caller: *mut u64,
    /// The caller's `Call` instruction.
    pub call: *const Instr,
}

const _: () = assert!(size_of::<Header>().is_multiple_of(DataStack::ALIGN));

#[derive(Clone, Copy)]
pub(crate) struct InstrSource {
    pub inst: Inst,
    /// Whether the instruction is the first of its block, not counting a `Loop`.
    pub starts_block: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Argument {
    Slot(u32),
    Constant(u64),
}

pub(crate) struct CallSite {
    pub callee: Argument,
    /// The callee of a direct call, whose address may change when it is replaced.
    pub named: Option<Symbol>,
    pub args: Box<[Argument]>,
    /// Only for calls that leave the VM, and boxed to keep the rest within a cache line.
    pub abi: Box<Abi>,
    /// The last `callee` from here that has bytecode, with that bytecode.
    pub known: Cell<Option<(usize, *const Bytecode)>>,
}

pub(crate) struct Abi {
    pub signature: Signature,
    pub plan: CallPlan,
    /// Whether the VM could make the call by itself.
    pub is_plain: bool,
    /// The last address called from here that it could not.
    pub foreign: Cell<usize>,
    /// The slots for the words of the results, of which the `Call` instruction holds only two.
    pub results: [u32; MAX_RESULT_WORDS],
    pub catch: Option<Catch>,
}

/// What an `invoke` has beyond a call.
pub(crate) struct Catch {
    pub invoke: Inst,
    /// Those for the exception and the selector.
    pub slots: [u32; 2],
    /// Its address, after the first call.
    pub catcher: Cell<Option<usize>>,
}

/// Distances are in bytes, from the `Switch` instruction.
pub(crate) struct SwitchTable {
    /// The distances for the values from `first` on.
    pub first: u64,
    pub dense: Vec<i32>,
    /// Those for other values, sorted.
    pub sparse: Vec<(u64, i32)>,
    pub default: i32,
}

impl SwitchTable {
    #[inline]
    pub fn dense_distance(&self, value: u64) -> Option<i32> {
        self.dense.get(value.wrapping_sub(self.first) as usize).copied()
    }

    pub fn sparse_distance(&self, value: u64) -> i32 {
        let found = self.sparse.binary_search_by_key(&value, |&(case, _)| case);
        found.map_or(self.default, |at| self.sparse[at].1)
    }
}

/// An operation too rare to have an opcode. Its result goes to `d`.
pub(crate) struct Generic {
    pub op: Op,
    /// The type of the result, or else of the first operand.
    pub ty: Type,
    pub operands: SmallVec<[(Type, Argument); 3]>,
}

pub(crate) struct LoopSite {
    pub header: Block,
    /// The rounds until the VM stops here. It stays at one while there is a trace.
    pub countdown: Cell<u32>,
    /// The instructions that branch to the header, for as long as they pass the `Loop` instruction.
    pub branches: Cell<Vec<u32>>,
    /// The number under which the tracer knows the loop, if it does.
    pub state: Cell<Option<u32>>,
}

impl Bytecode {
    pub fn shared(&self) -> Rc<Self> {
        self.this.upgrade().expect("bytecode is always counted")
    }

    /// Forgets what it has learnt about other functions, and has its loops count from the start.
    pub fn forget_others(&self, countdown: u32) {
        for site in &self.calls {
            site.known.set(None);
            site.abi.foreign.set(0);
        }
        for site in self.loops.iter().filter(|site| site.state.take().is_some()) {
            site.countdown.set(countdown);
        }
    }

    #[inline]
    pub fn at(&self, index: u32) -> *const Instr {
        self.instrs.as_ptr().wrapping_add(index as usize).cast()
    }

    pub fn index_of(&self, pc: *const Instr) -> usize {
        (pc.addr() - self.instrs.as_ptr().addr()) / size_of::<Instr>()
    }

    /// Makes the branches to a loop's header skip its `Loop` instruction from now on.
    pub fn stop_counting(&self, site: &LoopSite) {
        site.countdown.set(u32::MAX);
        for branch in site.branches.take() {
            self.instrs[branch as usize]
                .update(|it| Instr { d: it.d.wrapping_add(size_of::<Instr>() as u32), ..it });
        }
    }

    /// Makes a frame for this function at `start`, and gives its address. It lacks the arguments.
    ///
    /// # Safety
    /// `frame_size` bytes at `start` must be aligned and free.
    #[inline]
    pub unsafe fn make_frame(
        &self,
        start: usize,
        caller: *mut u64,
        call: *const Instr,
    ) -> *mut u64 {
        let header = start as *mut Header;
        // SAFETY: the header and the constants are within `frame_size`.
        unsafe {
            header.write(Header { code: self, caller, call });
            let frame = header.add(1).cast::<u64>();
            // Volatile keeps these few stores from becoming a call.
            for (slot, &bits) in (self.first_constant as usize..).zip(&self.constants) {
                frame.add(slot).write_volatile(bits);
            }
            frame
        }
    }
}
