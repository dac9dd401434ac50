//! A plugin that hands each request on to the one at `TARGET`, and so plays one of another age.
//!
//! The test adds the constants. `VERSION` is what it states, and `EDIT` is a pair of byte strings of
//! one length: the second takes the place of the first in every request and reply.

use std::ffi::{CStr, c_char, c_int, c_void};

type Receiver = unsafe extern "C" fn(*mut c_void, *const u8, usize);
type Call = unsafe extern "C" fn(*const u8, usize, Receiver, *mut c_void);

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<Call>;
}

const RTLD_NOW: c_int = 2;

#[unsafe(no_mangle)]
extern "C" fn irtool_plugin_version() -> u32 {
    VERSION
}

fn edited(message: &[u8]) -> Vec<u8> {
    assert_eq!(u32::from(message[4]), VERSION);
    let mut bytes = message.to_vec();
    for start in (0..message.len()).filter(|&start| message[start..].starts_with(EDIT[0])) {
        bytes[start..][..EDIT[1].len()].copy_from_slice(EDIT[1]);
    }
    bytes
}

unsafe extern "C" fn keep(context: *mut c_void, reply: *const u8, len: usize) {
    // SAFETY: `context` is the vector below, and the plugin lends `len` bytes.
    unsafe { *context.cast() = edited(std::slice::from_raw_parts(reply, len)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn irtool_plugin_call(
    request: *const u8,
    len: usize,
    receiver: Receiver,
    context: *mut c_void,
) {
    let mut reply = Vec::<u8>::new();
    // SAFETY: the target is a plugin, and both calls are as the ABI says.
    unsafe {
        let request = edited(std::slice::from_raw_parts(request, len));
        let call = dlsym(dlopen(TARGET.as_ptr(), RTLD_NOW), c"irtool_plugin_call".as_ptr());
        call.unwrap()(request.as_ptr(), request.len(), keep, (&raw mut reply).cast());
        receiver(context, reply.as_ptr(), reply.len());
    }
}
