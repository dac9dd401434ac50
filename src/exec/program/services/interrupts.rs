//! The flag with which any thread asks a program to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::stop::Stop;
use crate::exec::program::Program;
use crate::exec::system::Pages;
use crate::{Error, ErrorKind, Result};

pub(super) struct Interrupts {
    pub flag: Arc<Flag>,
    pub stop: Arc<Stop>,
}

/// It is mapped as globals are, so that code reaches it by a short offset.
pub(crate) struct Flag(Pages);

impl Flag {
    pub fn set(&self, is_raised: bool) {
        // SAFETY: the word is ours, and all others only read it.
        let word = unsafe { AtomicU32::from_ptr(self.address() as *mut u32) };
        word.store(is_raised.into(), Ordering::SeqCst);
    }

    pub(super) fn address(&self) -> usize {
        self.0.start()
    }
}

impl Program {
    pub fn interrupt_flag(&self) -> Result<Arc<Flag>> {
        if !self.options.interruptible {
            return Err(Error::new("this engine cannot be interrupted")
                .with_help("set `EngineOptions::interruptible`"));
        }
        Ok(self.interrupts()?.flag.clone())
    }

    pub(super) fn interrupts(&self) -> Result<&Interrupts> {
        if let Some(interrupts) = self.services.interrupts.get() {
            return Ok(interrupts);
        }
        let flag = Arc::new(Flag(Pages::zeroed(size_of::<u32>())?));
        let stop = Stop::new(interrupted)?;
        Ok(self.services.interrupts.get_or_init(|| Interrupts { flag, stop }))
    }
}

fn interrupted(function: &str, location: Option<(&str, u32, u32)>) -> Error {
    let error = Error::new(format!("interrupted in `@{function}`"));
    let error = error.with_kind(ErrorKind::Interrupted);
    location.into_iter().fold(error, |error, (file, line, column)| error.at(file, line, column))
}
