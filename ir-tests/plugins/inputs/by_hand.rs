//! A plugin written against the ABI alone. The variable `FAULT` says how it misbehaves.
//!
//! With no fault it plays a plugin that is older than the opcode `mul`.

use std::ffi::c_void;

type Receiver = unsafe extern "C" fn(*mut c_void, *const u8, usize);

fn fault() -> String {
    std::env::var("FAULT").unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn irtool_plugin_version() -> u32 {
    match &*fault() {
        "newer" => 3,
        "abort" => std::process::abort(),
        _ => 1,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn irtool_plugin_call(
    request: *const u8,
    len: usize,
    receiver: Receiver,
    context: *mut c_void,
) {
    // SAFETY: the host lends `len` bytes.
    let request = unsafe { std::slice::from_raw_parts(request, len) };
    let has_mul = request.windows(4).any(|word| word == b"\x03mul");
    let body: &[u8] = match (request[5], &*fault()) {
        (0, "no passes") => b"\x00\x03old\x00",
        (0, "bad name") => b"\x00\x03old\x01\x03a,b\x00\x00",
        (0, "same names") => b"\x00\x03old\x02\x01f\x00\x00\x01f\x00\x01",
        (0, _) => b"\x00\x03old\x02\x01f\x00\x00\x01m\x00\x01",
        (1, _) => b"\x01\x00\x00\x00",
        (2, _) => {
            eprintln!("declared");
            b"\x02\x01"
        }
        (3, "silent") => return,
        (3, "too long") => b"\x03\x00\x00\x00\x00",
        (3, "other reply") => b"\x05",
        (3, "bad function") => b"\x03\x00\x00\x01\x02\xff\xff",
        (3 | 4, _) if has_mul => b"\x07\x03mul",
        (3, _) => b"\x03\x00\x00\x00",
        _ => b"\x05",
    };
    let reply = [b"IRTW\x01", body].concat();
    // SAFETY: the receiver is given its own context, and only borrows the reply.
    unsafe { receiver(context, reply.as_ptr(), reply.len()) }
}
