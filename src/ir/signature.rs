//! How a function is called, and what it promises.

use std::fmt;
use std::ops::BitOr;

use super::Type;

/// The parameters and results of a function or of one call. Calls follow the host's C ABI.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    params: Vec<Param>,
    results: Vec<Param>,
    variadic_from: Option<usize>,
}

/// A parameter or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Param {
    /// Its type.
    pub ty: Type,
    /// How it crosses the call.
    pub passing: Passing,
}

/// How a value crosses a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Passing {
    /// As it is.
    Direct,
    /// A narrow integer that C expects sign-extended.
    SignExt,
    /// A narrow integer that C expects zero-extended.
    ZeroExt,
    /// A pointer to bytes, of which the callee gets its own copy on the stack.
    ByVal {
        /// How many bytes.
        size: u32,
        /// Their alignment.
        align: u32,
    },
    /// A pointer to where the callee writes a result too large for registers.
    Sret,
    /// Part of a result on the x87's stack. An `i64` and an `i16` make one [80-bit float](super::X87).
    X87,
}

impl Param {
    /// A parameter or result of type `ty`.
    pub fn new(ty: Type, passing: Passing) -> Self {
        Self { ty, passing }
    }
}

impl From<Type> for Param {
    fn from(ty: Type) -> Self {
        Self::new(ty, Passing::Direct)
    }
}

impl Signature {
    /// How many results a function may have. More than two must be floats of one type.
    pub(crate) const MAX_RESULTS: usize = 4;

    /// A signature whose values are all passed directly.
    pub fn new(params: &[Type], results: &[Type]) -> Self {
        let direct = |types: &[Type]| types.iter().map(|&ty| ty.into()).collect();
        Self { params: direct(params), results: direct(results), variadic_from: None }
    }

    /// Adds a parameter.
    pub fn with_param(mut self, param: impl Into<Param>) -> Self {
        self.params.push(param.into());
        self
    }

    /// Adds a result.
    pub fn with_result(mut self, result: impl Into<Param>) -> Self {
        self.results.push(result.into());
        self
    }

    /// Adds C's `...`. In a call's signature, the parameters added later are the variadic arguments.
    pub fn variadic(mut self) -> Self {
        self.variadic_from = Some(self.params.len());
        self
    }

    /// The parameters.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    /// The results.
    pub fn results(&self) -> &[Param] {
        &self.results
    }

    /// Whether a function declared so can be called with the signature `call`, which lists the variadic
    /// arguments too.
    pub(crate) fn admits(&self, call: &Signature) -> bool {
        let is_plain = |param: &Param| param.passing == Passing::Direct;
        let extra = call.params.strip_prefix(&self.params[..]);
        extra.is_some_and(|it| {
            it.is_empty() || self.variadic_from.is_some() && it.iter().all(is_plain)
        }) && (&self.results, self.variadic_from) == (&call.results, call.variadic_from)
    }

    /// How many parameters stand before the `...`, if there is one.
    pub fn variadic_from(&self) -> Option<usize> {
        self.variadic_from
    }
}

impl fmt::Display for Param {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.ty.fmt(out)?;
        match self.passing {
            Passing::Direct => Ok(()),
            Passing::SignExt => out.write_str(" signext"),
            Passing::ZeroExt => out.write_str(" zeroext"),
            Passing::ByVal { size, align } => write!(out, " byval({size}, {align})"),
            Passing::Sret => out.write_str(" sret"),
            Passing::X87 => out.write_str(" x87"),
        }
    }
}

/// As after the name in an `extern` line: `(ptr, ...) -> i32`.
impl fmt::Display for Signature {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut params: Vec<_> = self.params.iter().map(Param::to_string).collect();
        if let Some(at) = self.variadic_from {
            params.insert(at, "...".to_owned());
        }
        write!(out, "({})", params.join(", "))?;
        let results: Vec<_> = self.results.iter().map(Param::to_string).collect();
        match results.as_slice() {
            [] => Ok(()),
            [only] => write!(out, " -> {only}"),
            several => write!(out, " -> ({})", several.join(", ")),
        }
    }
}

/// A set of promises and hints about a function or a call. Join them with `|`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Attrs(pub(super) u16);

impl Attrs {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// May return again later, as `setjmp` does.
    pub const RETURNS_TWICE: Self = Self(1);
    /// Never returns.
    pub const NORETURN: Self = Self(2);
    /// Must not be inlined.
    pub const NOINLINE: Self = Self(4);
    /// Is worth inlining.
    pub const INLINE: Self = Self(8);
    /// Is rarely called.
    pub const COLD: Self = Self(16);
    /// Writes no memory that the caller can see, and always returns.
    pub const READONLY: Self = Self(32);
    /// Neither reads nor writes such memory, and always returns.
    pub const READNONE: Self = Self(64);
    /// Is inlined whatever its size, where that is possible.
    pub const ALWAYS_INLINE: Self = Self(128);
    /// Was made for the C ABI of x86-64, and suits no other.
    pub const ABI_X86_64: Self = Self(256);
    /// Was made for that of AArch64.
    pub const ABI_AARCH64: Self = Self(512);
    /// Was made for Apple's variant of that.
    pub const ABI_APPLE: Self = Self(1024);
    /// No exception leaves it.
    pub const NOUNWIND: Self = Self(2048);

    /// All three together: the function follows a convention that no C ABI has.
    pub(crate) const ABI_PRIVATE: Self =
        Self(Self::ABI_X86_64.0 | Self::ABI_AARCH64.0 | Self::ABI_APPLE.0);

    /// The one of those that suits this machine.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub(crate) const HOST_ABI: Self =
        match (cfg!(target_arch = "aarch64"), cfg!(target_vendor = "apple")) {
            (false, _) => Self::ABI_X86_64,
            (true, false) => Self::ABI_AARCH64,
            (true, true) => Self::ABI_APPLE,
        };

    pub(crate) const WORDS: [(&str, Self); 12] = [
        ("returns_twice", Self::RETURNS_TWICE),
        ("noreturn", Self::NORETURN),
        ("nounwind", Self::NOUNWIND),
        ("noinline", Self::NOINLINE),
        ("inline", Self::INLINE),
        ("always_inline", Self::ALWAYS_INLINE),
        ("cold", Self::COLD),
        ("readonly", Self::READONLY),
        ("readnone", Self::READNONE),
        ("abi_x86_64", Self::ABI_X86_64),
        ("abi_aarch64", Self::ABI_AARCH64),
        ("abi_apple", Self::ABI_APPLE),
    ];

    /// Whether all of `other` is in the set.
    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The set less `other`.
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether an exception may leave a function or call that has these attributes.
    #[inline]
    pub fn may_unwind(self) -> bool {
        self.0 & (Self::NOUNWIND.0 | Self::READONLY.0 | Self::READNONE.0) == 0
    }

    /// The members that name a C ABI.
    #[inline]
    pub(crate) fn abi(self) -> Self {
        Self(self.0 & Self::ABI_PRIVATE.0)
    }

    /// The members' words in the text form.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::WORDS.into_iter().filter(move |&(_, attr)| self.contains(attr)).map(|(word, _)| word)
    }

    /// The attribute that a word in the text form stands for.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::WORDS.into_iter().find(|&(word, _)| word == name).map(|(_, attr)| attr)
    }
}

impl BitOr for Attrs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl fmt::Debug for Attrs {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_set().entries(self.names()).finish()
    }
}
