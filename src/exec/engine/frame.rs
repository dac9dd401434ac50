//! One call on the stack, as a host function sees it.

use std::fmt;

use crate::call_stack;

/// A call that is under way. It comes from [`EngineRef::stack`](super::EngineRef::stack).
#[derive(Clone, PartialEq, Eq)]
pub struct Frame(pub(super) call_stack::Frame);

impl Frame {
    /// The name of its function, without the `@`.
    pub fn function(&self) -> &str {
        self.0.parts().0
    }

    /// The file, line and column that it has reached, or else those of its function.
    pub fn location(&self) -> Option<(&str, u32, u32)> {
        self.0.parts().1
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.parts().fmt(out)
    }
}
