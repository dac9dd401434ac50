//! The stack that interpreted programs run on.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use crate::Result;
use crate::exec::system::Pages;
use crate::ir::Op;

thread_local! {
    static CURRENT: RefCell<Weak<DataStack>> = const { RefCell::new(Weak::new()) };
}

/// The stack for the interpreters' frames and `alloca`s. It grows upwards.
pub(crate) struct DataStack {
    pages: Pages,
    top: Cell<usize>,
}

impl DataStack {
    const SIZE: usize = 128 << 20;
    /// The alignment that the top always has.
    pub const ALIGN: usize = 16;

    /// This thread's, which all engines share for as long as one of them holds it.
    pub fn of_this_thread() -> Result<Rc<Self>> {
        if let Ok(Some(stack)) = CURRENT.try_with(|current| current.borrow().upgrade()) {
            return Ok(stack);
        }
        let pages = Pages::zeroed(Self::SIZE)?;
        let stack = Rc::new(Self { top: Cell::new(pages.start()), pages });
        _ = CURRENT.try_with(|current| current.replace(Rc::downgrade(&stack)));
        Ok(stack)
    }

    /// All that is allocated, as words.
    pub fn words(&self) -> impl ExactSizeIterator<Item = usize> {
        // SAFETY: the addresses are within the stack. What a word means does not matter.
        let read = |at| unsafe { std::ptr::with_exposed_provenance::<usize>(at).read_volatile() };
        (self.pages.start()..self.top()).step_by(size_of::<usize>()).map(read)
    }

    #[inline]
    pub fn top(&self) -> usize {
        self.top.get()
    }

    /// Frees all that was allocated since [`top`](Self::top) gave `top`.
    #[inline]
    pub fn reset(&self, top: usize) {
        self.top.set(top);
    }

    /// What an instruction that [describes the frame](Op::describes_frame) at `start` gives. `call` is
    /// some number for the instruction that called the function, if that is interpreted too.
    ///
    /// Programs expect a deeper frame at a lower address, so this stack is mirrored.
    pub fn describe_frame(&self, op: Op, start: usize, call: Option<usize>) -> u64 {
        const RECORD: usize = 16;
        let caller_stack = self.pages.start() + Self::SIZE - RECORD - (start - self.pages.start());
        let address = match op {
            Op::ReturnAddress => call.unwrap_or(self.pages.start()),
            Op::FrameAddress => caller_stack - RECORD,
            _ => caller_stack,
        };
        address as u64
    }

    /// The address of `size` fresh bytes, unless the stack is used up.
    #[inline]
    pub fn allocate(&self, size: u64, align: usize) -> Option<usize> {
        let start = (self.top() + align - 1) & !(align - 1);
        let left = (self.pages.start() + Self::SIZE).checked_sub(start)?;
        (size <= left as u64).then(|| {
            self.top.set(start + (size as usize).next_multiple_of(Self::ALIGN));
            start
        })
    }
}
