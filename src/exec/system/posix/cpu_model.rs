//! What `__builtin_cpu_supports` reads on x86-64. A program would get it from the compiler's static
//! library.

use std::ffi::{CString, c_void};
use std::is_x86_feature_detected as has;
use std::path::Path;
use std::sync::LazyLock;

use super::c_library::open_with;

/// The bits from 32 on of libgcc's `enum processor_features`. Those that are not named stay clear.
static MORE_FEATURES: LazyLock<[u32; 4]> = LazyLock::new(|| {
    let v2 = has!("sse4.2") && has!("popcnt") && has!("cmpxchg16b");
    let bits = has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("movbe");
    let v3 = v2 && bits && has!("avx2") && has!("fma") && has!("f16c");
    let v4 = v3 && has!("avx512bw") && has!("avx512cd") && has!("avx512dq") && has!("avx512vl");
    let features = [
        (32, has!("gfni")),
        (33, has!("vpclmulqdq")),
        (34, has!("avx512vnni")),
        (35, has!("avx512bitalg")),
        (36, has!("avx512bf16")),
        (40, has!("adx")),
        (49, has!("f16c")),
        (57, has!("lzcnt")),
        (58, has!("movbe")),
        (69, has!("rdrand")),
        (70, has!("rdseed")),
        (74, has!("sha")),
        (78, has!("vaes")),
        (81, has!("xsave")),
        (95, true),
        (96, v2),
        (97, v3),
        (98, v4),
    ];
    let mut words = [0; 4];
    for (bit, is_present) in features {
        words[bit / 32 - 1] |= u32::from(is_present) << (bit % 32);
    }
    words
});

pub(super) fn more_features() -> *const () {
    MORE_FEATURES.as_ptr().cast()
}

/// The shared libgcc keeps `__cpu_model` and `__cpu_indicator_init` only under an old version, which
/// `dlsym` does not find.
pub(super) fn in_libgcc(name: &str) -> Option<*const ()> {
    let library = open_with(Path::new("libgcc_s.so.1"), libc::RTLD_NOW).ok()? as *mut c_void;
    let name = CString::new(name).ok()?;
    // SAFETY: the handle is open, and both strings end in a zero.
    let address = unsafe { libc::dlvsym(library, name.as_ptr(), c"GCC_4.8.0".as_ptr()) };
    (!address.is_null()).then_some(address.cast_const().cast())
}
