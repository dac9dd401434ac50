//! The two C++ libraries.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CppLibrary {
    Gnu,
    Llvm,
}

impl CppLibrary {
    /// As the dynamic loader knows it.
    #[cfg(backend)]
    pub fn name(self) -> &'static str {
        match (self, cfg!(target_os = "macos")) {
            (Self::Gnu, false) => "libstdc++.so.6",
            (Self::Gnu, true) => "libstdc++.6.dylib",
            (Self::Llvm, false) => "libc++.so.1",
            (Self::Llvm, true) => "libc++.1.dylib",
        }
    }
}
