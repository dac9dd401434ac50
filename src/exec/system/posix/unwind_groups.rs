//! Registering the unwind tables of neighbouring functions together.
//!
//! Up to GCC 12, the unwinder walks a list of all registrations for each frame, which can take longer than all
//! else in a program that throws. Within a registration it bisects. Registrations must not overlap, so a
//! group is the functions that start in one range of addresses.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Mutex, OnceLock};

use crate::exec::system::lock;

/// How many bytes of code a group covers.
const RANGE: usize = 256 << 10;

/// More words than GCC's `struct object` has.
type Object = [usize; 8];

#[repr(C)]
struct Unwinder {
    register: unsafe extern "C" fn(table: *const usize, object: *mut Object),
    deregister: unsafe extern "C" fn(table: *const usize) -> *mut c_void,
}

static UNWINDER: OnceLock<Unwinder> = OnceLock::new();

/// By their ranges. Each lists its functions' entries, and then a zero.
static GROUPS: Mutex<BTreeMap<usize, Vec<usize>>> = Mutex::new(BTreeMap::new());

/// Does nothing once tables may have been registered one by one.
pub(crate) fn group_unwind_tables() {
    // SAFETY: each name ends in a zero.
    let find = |name: &std::ffi::CStr| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    let functions = [c"__register_frame_info_table", c"__deregister_frame_info"].map(find);
    // GCC 13 brought this function, and a search tree, in which a group could not be replaced while in use.
    let is_old =
        cfg!(all(target_arch = "x86_64", target_env = "gnu")) && find(c"__extendbfsf2").is_null();
    if is_old && !super::unwind_table::are_wanted() && functions.iter().all(|it| !it.is_null()) {
        // SAFETY: these are their signatures in GCC's `unwind-dw2-fde.h`.
        _ = UNWINDER.set(unsafe { std::mem::transmute::<[*mut c_void; 2], Unwinder>(functions) });
    }
}

/// Adds or removes the `entry` of the function at `start`. Says whether groups are in use.
pub(super) fn set_member(start: usize, entry: *const u8, is_member: bool) -> bool {
    let Some(unwinder) = UNWINDER.get() else { return false };
    let (mut groups, entry) = (lock(&GROUPS), entry.expose_provenance());
    let old = groups.remove(&(start / RANGE));
    let others = old.iter().flatten().copied().filter(|&it| it != entry && it != 0);
    let new: Vec<_> = others.chain(is_member.then_some(entry)).chain([0]).collect();
    // SAFETY: the entries are well formed, and a table is deregistered before it is freed. The new one comes
    // first, as another thread may be unwinding. That thread also reads the object after it has let go of the
    // unwinder's lock, so none is ever freed.
    unsafe {
        if new.len() > 1 {
            (unwinder.register)(new.as_ptr(), Box::leak(Box::default()));
            groups.insert(start / RANGE, new);
        }
        old.inspect(|old| _ = (unwinder.deregister)(old.as_ptr()));
    }
    true
}
