//! GDB's JIT interface: a list of object files in memory, and a function in which the debugger waits for
//! changes to it. See "JIT Compilation Interface" in GDB's manual.

use std::ptr::null_mut;
use std::sync::Mutex;

use crate::exec::system::lock;

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    image: *const u8,
    len: u64,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

// The debugger finds one pair of these names in each executable or library, and only if they are global.
// They are weak, so that another JIT in the same file shares its pair with us and both are seen.
#[cfg(target_os = "linux")]
std::arch::global_asm!(
    ".ifndef __jit_debug_descriptor",
    ".pushsection .data.__jit_debug_descriptor, \"aw\", %progbits",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, %object",
    ".balign 8",
    "__jit_debug_descriptor: .long 1, 0",
    ".quad 0, 0",
    ".size __jit_debug_descriptor, 24",
    ".popsection",
    ".pushsection .text.__jit_debug_register_code, \"ax\", %progbits",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code, %function",
    ".balign 4",
    "__jit_debug_register_code: ret",
    ".size __jit_debug_register_code, . - __jit_debug_register_code",
    ".popsection",
    ".endif",
);

#[cfg(target_os = "linux")]
unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
}

/// The descriptor, and the function to call after a change.
#[cfg(target_os = "linux")]
fn interface() -> Option<(*mut Descriptor, unsafe extern "C" fn())> {
    Some((&raw mut __jit_debug_descriptor, __jit_debug_register_code))
}

/// The images are ELF.
#[cfg(not(target_os = "linux"))]
fn interface() -> Option<(*mut Descriptor, unsafe extern "C" fn())> {
    None
}

/// Held while the list changes.
static LIST: Mutex<()> = Mutex::new(());

/// An object file that a debugger sees until this is dropped, also one that is attached later.
pub(super) struct Registration {
    /// The address of its [`Entry`], which is a `Box`.
    entry: usize,
    _image: Vec<u8>,
}

impl Registration {
    pub fn new(image: Vec<u8>) -> Option<Self> {
        let (list, notify) = interface()?;
        let _lock = lock(&LIST);
        // SAFETY: the lock guards the list, whose entries are all live.
        let entry = unsafe {
            let next = (*list).first;
            let entry = Entry {
                next,
                previous: null_mut(),
                image: image.as_ptr(),
                len: image.len() as u64,
            };
            let entry = Box::into_raw(Box::new(entry));
            if !next.is_null() {
                (*next).previous = entry;
            }
            ((*list).first, (*list).changed, (*list).action) = (entry, entry, REGISTER);
            notify();
            entry
        };
        Some(Self { entry: entry.expose_provenance(), _image: image })
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let Some((list, notify)) = interface() else { return };
        let entry = std::ptr::with_exposed_provenance_mut::<Entry>(self.entry);
        let _lock = lock(&LIST);
        // SAFETY: as above. Once it is out of the list, nothing else refers to the entry.
        unsafe {
            let Entry { next, previous, .. } = *entry;
            match previous.is_null() {
                true => (*list).first = next,
                false => (*previous).next = next,
            }
            if !next.is_null() {
                (*next).previous = previous;
            }
            ((*list).changed, (*list).action) = (entry, UNREGISTER);
            notify();
            drop(Box::from_raw(entry));
        }
    }
}
