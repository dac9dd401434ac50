//! Opening a shared library, and calling across the C ABI.

#![cfg_attr(not(any(unix, windows)), allow(unused, reason = "no library is ever opened"))]

use std::cell::Cell;
use std::error::Error as _;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Receiver;
use super::wire::{self, Request, Version};
use crate::{Error, Result};

type GetVersion = unsafe extern "C" fn() -> u32;
type Call = unsafe extern "C" fn(request: *const u8, len: usize, Receiver, context: *mut c_void);

/// A library that has the plugin ABI. It is never unloaded: its threads and thread-locals live on.
pub struct Library {
    path: PathBuf,
    version: Version,
    call: Call,
}

/// Cargo names the library of `my-pass` with an underscore.
fn not_found(path: &Path, cause: &std::io::Error) -> Error {
    let name = path.file_name().unwrap_or_default().to_string_lossy().replace('-', "_");
    let names = path.with_file_name(&name).exists().then(|| format!("did you mean `{name}`?"));
    names.into_iter().fold(Error::new(cause.to_string()), Error::with_help)
}

impl Library {
    /// # Safety
    ///
    /// The library's code runs, and must be sound.
    #[cfg(any(unix, windows))]
    pub unsafe fn open(path: &Path) -> Result<Self> {
        // The loader would search for a bare name in the system's folders.
        let whole = path.canonicalize().map_err(|error| not_found(path, &error))?;
        if whole.is_dir() {
            let (prefix, suffix) = (std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
            return Err(Error::new("this is a folder")
                .with_help(format!("`cargo build` writes `target/debug/{prefix}NAME{suffix}`")));
        }
        let doing = format!("the plugin `{}`", path.display());
        let _running = Running::new(&doing);
        // SAFETY: the caller vouches for the library's initializers.
        let library = unsafe { libloading::Library::new(&whole) }.map_err(|error| {
            let cause = error.source().map_or(error.to_string(), ToString::to_string);
            Error::new(cause.trim_start_matches(&format!("{}: ", whole.display())))
        })?;
        let library = ManuallyDrop::new(library);
        let no_plugin = |_| {
            Error::new("this library is not an irtool plugin")
                .with_help("a plugin's `lib.rs` has the line `irtool::export_plugin!();`")
        };
        // SAFETY: this function has the same type in every version of the ABI.
        let number =
            unsafe { library.get::<GetVersion>("irtool_plugin_version").map_err(no_plugin)?() };
        let Some(version) = Version::new(number) else {
            let ours = wire::VERSION;
            return Err(Error::new(format!("it has ABI version {number}, and this irtool {ours}"))
                .with_help("update irtool, or build the plugin with this one"));
        };
        // SAFETY: this is the type in every version that we speak, and the library stays loaded.
        let call = *unsafe { library.get::<Call>("irtool_plugin_call") }.map_err(no_plugin)?;
        Ok(Self { path: path.to_owned(), version, call })
    }

    #[cfg(not(any(unix, windows)))]
    pub unsafe fn open(_path: &Path) -> Result<Self> {
        Err(Error::new("this host has no shared libraries"))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The version that the library states, in which all messages are written.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Whether both were opened from one file, by whatever paths.
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.call, other.call)
    }

    /// Sends a request, and gives the reply. `doing` names the culprit of a crash meanwhile.
    pub fn call(&self, request: &Request, extensions: &[wire::Extension], doing: &str) -> Vec<u8> {
        self.send(&wire::to_message(self.version, request, extensions), doing, &|| {})
    }

    /// The same for a request that is encoded. If the plugin wants the symbols meanwhile, `supply` sends them.
    pub fn send(&self, request: &[u8], doing: &str, supply: &(dyn Fn() + Sync)) -> Vec<u8> {
        let inbox = Inbox { reply: OnceLock::new(), supply };
        let context = (&raw const inbox).cast_mut().cast();
        let _running = Running::new(doing);
        // SAFETY: the arguments are as the ABI says, and whoever opened the library vouched for it.
        unsafe { (self.call)(request.as_ptr(), request.len(), receive, context) };
        inbox.reply.into_inner().unwrap_or_default()
    }
}

/// Takes what a plugin sends during one call, from any of its threads.
struct Inbox<'a> {
    reply: OnceLock<Vec<u8>>,
    supply: &'a (dyn Fn() + Sync),
}

unsafe extern "C" fn receive(context: *mut c_void, message: *const u8, len: usize) {
    if len == 0 {
        return;
    }
    // SAFETY: `context` is that of the call, and the plugin lends `len` bytes.
    let (inbox, message) =
        unsafe { (&*context.cast::<Inbox>(), std::slice::from_raw_parts(message, len)) };
    match message == *wire::WANTS_SYMBOLS {
        true => (inbox.supply)(),
        false => _ = inbox.reply.set(message.to_vec()),
    }
}

thread_local! {
    /// Has no destructor, so that a signal handler or an exit handler can read it.
    static RUNNING: Cell<Option<*const str>> = const { Cell::new(None) };
}

/// Notes, while it lives, that this thread is in a plugin.
struct Running<'a> {
    outer: Option<*const str>,
    doing: PhantomData<&'a str>,
}

impl<'a> Running<'a> {
    fn new(doing: &'a str) -> Self {
        Self { outer: RUNNING.replace(Some(doing)), doing: PhantomData }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        RUNNING.set(self.outer);
    }
}

/// Tells `report` what plugin code this thread is in, if any. A signal handler may call this.
pub fn with_running_plugin(report: impl FnOnce(Option<&str>)) {
    // SAFETY: the text is borrowed by a `Running` further up this thread's stack.
    report(RUNNING.get().map(|doing| unsafe { &*doing }));
}
