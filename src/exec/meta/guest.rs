//! What is known about an interpreter from its code alone: where its steps start, and which calls they may go into.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::subject::Subject;
use crate::Result;
use crate::exec::program::{Body, Ir, Program};
use crate::exec::system::{aside, lock};
use crate::ir::{Block, Function, IdSet, Inst, Op, Signature, Value};

/// The limits on the functions that a trace goes into: their instructions, the levels of calls, and the bytes of slots.
const MAX_CALLEE: usize = 10_000;
pub(super) const MAX_DEPTH: usize = 5;
pub(super) const MAX_SLOTS: u64 = 512;

pub(super) struct Guest {
    pub root: Arc<Subject>,
    pub sites: Vec<Site>,
    /// By the address of the body, which is kept from being used again. `None` where a trace must make the call.
    callees: Mutex<FxHashMap<usize, Callee>>,
    /// The constant globals, in the order of their addresses.
    constants: OnceLock<Vec<Range<usize>>>,
}

type Callee = (Arc<Body>, Option<Arc<Subject>>);

/// A call of the position hint.
pub(super) struct Site {
    pub call: Inst,
    /// The interpreter's state, as far as it is in registers.
    pub live: Vec<Value>,
    /// The blocks that can follow its own.
    pub reached: IdSet<Block>,
}

impl Guest {
    /// `None` if `ir` has no position hint.
    pub fn new(body: Arc<Body>, ir: Arc<Ir>) -> Result<Option<Self>, &'static str> {
        let root = Arc::new(Subject::new(body, ir));
        let func = root.func();
        let site = |call| Site {
            call,
            live: func.live_at(call, false).iter().collect(),
            reached: reached_from(func, func.block_of(call)),
        };
        let sites: Vec<_> = root.position_hints().map(site).collect();
        if sites.is_empty() {
            return Ok(None);
        }
        if !sites.iter().any(|site| site.reached.contains(func.block_of(site.call))) {
            return Err("its position hint is in no loop");
        }
        let guest =
            |root| Self { root, sites, callees: Mutex::default(), constants: OnceLock::new() };
        obstacle(func).map_or_else(|| Ok(Some(guest(root.clone()))), Err)
    }

    pub fn site_of(&self, inst: Inst) -> Option<usize> {
        self.sites.iter().position(|site| site.call == inst)
    }

    /// The function at `address`, if a trace goes into it for a call with `signature` from these `callers`.
    pub fn callee<'a>(
        &self,
        program: &Program,
        address: usize,
        signature: &Signature,
        mut callers: impl ExactSizeIterator<Item = &'a Arc<Subject>>,
    ) -> Result<Option<Arc<Subject>>> {
        let fits = |body: &Arc<Body>| {
            Arc::ptr_eq(&body.unit, &self.root.body.unit)
                && body.can_enter_directly(signature)
                && callers.len() <= MAX_DEPTH
                && !callers.any(|caller| Arc::ptr_eq(&caller.body, body))
        };
        let Some(body) = program.body_at(address).filter(fits) else { return Ok(None) };
        let key = Arc::as_ptr(&body).addr();
        if let Some((_, known)) = lock(&self.callees).get(&key) {
            return Ok(known.clone());
        }
        let ir = program.optimized(&body, |_| {})?;
        let subject = aside(|| study_callee(&body, &*ir?));
        Ok(lock(&self.callees).entry(key).or_insert((body, subject)).1.clone())
    }

    /// The `size` bytes at `address`, if they are within a constant global.
    pub fn read_constant(&self, address: usize, size: usize) -> Option<u64> {
        let constants = self.constants.get_or_init(|| self.find_constants());
        let global =
            &constants[constants.partition_point(|it| it.start <= address).checked_sub(1)?];
        (address.checked_add(size)? <= global.end).then(|| {
            let mut bytes = [0; 8];
            // SAFETY: the bytes are within a global of the unit, which nothing writes.
            unsafe {
                bytes.as_mut_ptr().copy_from(std::ptr::with_exposed_provenance(address), size)
            };
            u64::from_le_bytes(bytes)
        })
    }

    fn find_constants(&self) -> Vec<Range<usize>> {
        let symbols = self.root.ir.origin.symbols.iter();
        let own = symbols.filter(|(_, it)| !it.is_interposable() && !it.is_thread_local());
        let ranges = own.filter_map(|(symbol, declared)| {
            let size = declared.global().filter(|it| it.is_constant())?.size() as usize;
            let start = self.root.body.unit.address(symbol);
            (start != 0 && size > 0).then_some(start..start + size)
        });
        let mut ranges: Vec<_> = ranges.collect();
        ranges.sort_unstable_by_key(|it| it.start);
        ranges
    }
}

fn study_callee(body: &Arc<Body>, ir: &Ir) -> Option<Arc<Subject>> {
    let ir = ir.hinted.as_deref().unwrap_or(ir);
    ir.func.insts().nth(MAX_CALLEE).is_none().then_some(())?;
    let subject = Subject::new(body.clone(), super::plain_copy(ir));
    let func = subject.func();
    let room = |(size, align): (u64, u32)| match align {
        ..=16 => size.clamp(1, 2 * MAX_SLOTS).next_multiple_of(16),
        _ => 2 * MAX_SLOTS,
    };
    let slots: u64 = func.insts().filter_map(|inst| func.static_alloca(inst)).map(room).sum();
    let is_plain = obstacle(func).is_none() && slots <= MAX_SLOTS;
    (is_plain && subject.position_hints().next().is_none()).then(|| Arc::new(subject))
}

/// Why the instructions of `func` cannot run away from its own frame.
fn obstacle(func: &Function) -> Option<&'static str> {
    if func.has_vectors() {
        return Some("it passes vectors");
    }
    func.insts().find_map(|inst| match func.op(inst) {
        Op::Alloca(..) if func.static_alloca(inst).is_some() => None,
        Op::Alloca(..) | Op::StackSave | Op::StackRestore | Op::VaStart => {
            Some("it moves the stack")
        }
        Op::TailCall(..) => Some("it makes tail calls"),
        op if op.describes_frame() => Some("it looks at its frame"),
        op if op.attrs().contains(crate::ir::Attrs::RETURNS_TWICE) => Some("it calls setjmp"),
        _ => None,
    })
}

fn reached_from(func: &Function, start: Block) -> IdSet<Block> {
    let (mut reached, mut pending) = (IdSet::new(), vec![start]);
    while let Some(block) = pending.pop() {
        pending.extend(func.successors(block).iter().filter(|&&next| reached.insert(next)));
    }
    reached
}
