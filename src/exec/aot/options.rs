//! Which machine an object is for.

use std::fmt;
use std::str::FromStr;

use crate::exec::codegen::{A64, Machine, X64};
use crate::{Error, Result};

/// The settings for [`object`](super::object()) and [`assembly`](super::assembly()).
///
/// By default the code is for this machine, and uses the extensions of its CPU.
///
/// ```
/// use irtool::exec::{Architecture, CodeOptions, assembly};
///
/// let module = irtool::text::parse("func @one() -> i32 {\n ret i32 1\n}", "one.ir")?;
/// let mut options = CodeOptions::default();
/// options.target = Some(Architecture::Aarch64);
/// assert!(assembly(&module, &options)?.contains("w0"));
/// # Ok::<(), irtool::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CodeOptions {
    /// Use only the instructions that every CPU of the target's architecture has.
    pub baseline_cpu: bool,
    /// Make code for Linux on this architecture. `None` is the host.
    pub target: Option<Architecture>,
    /// Whose extensions to use. `None` is this machine's CPU if it has the target's architecture, and
    /// else the baseline.
    pub cpu: Option<Cpu>,
    /// Make a jump of a call that only a return follows. A backtrace then lacks the caller.
    pub sibling_calls: bool,
}

/// An instruction set for which there is a backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Architecture {
    /// x86-64, also known as AMD64.
    X86_64,
    /// AArch64, also known as ARM64.
    Aarch64,
}

/// A set of extensions. The levels of x86-64 are those of its System V ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cpu {
    /// Those of this machine.
    Native,
    /// None: what every x86-64 CPU has.
    X86_64,
    /// The level that adds `popcnt`.
    X86_64V2,
    /// The level that adds AVX, BMI1, BMI2 and `lzcnt`.
    X86_64V3,
}

impl CodeOptions {
    /// The machine that these settings mean, unless they contradict each other.
    pub(crate) fn machine(&self) -> Result<Machine> {
        let target = self.target.or(Architecture::HOST).ok_or_else(|| {
            Error::new(format!("irtool makes no code for this host's architecture; {TARGETS}"))
        })?;
        let is_host = Some(target) == Architecture::HOST;
        match (target, self.cpu) {
            (_, Some(cpu)) if self.baseline_cpu && cpu != Cpu::X86_64 => {
                Err(Error::new(format!("the baseline CPU and the CPU `{cpu}` are both asked for")))
            }
            (_, Some(Cpu::Native)) if !is_host => Err(Error::new(format!(
                "the CPU `native` is this machine's, which is not `{target}`"
            ))),
            (_, None | Some(Cpu::Native)) if self.target.is_none() => {
                Ok(Machine::host(self.baseline_cpu))
            }
            (Architecture::X86_64, None) if self.baseline_cpu => Ok(Machine::X64(X64::BASELINE)),
            (Architecture::X86_64, None | Some(Cpu::Native)) => Ok(Machine::X64(X64::detect())),
            (Architecture::X86_64, Some(Cpu::X86_64)) => Ok(Machine::X64(X64::BASELINE)),
            (Architecture::X86_64, Some(Cpu::X86_64V2)) => Ok(Machine::X64(X64::V2)),
            (Architecture::X86_64, Some(Cpu::X86_64V3)) => Ok(Machine::X64(X64::V3)),
            (Architecture::Aarch64, None | Some(Cpu::Native)) => Ok(Machine::A64(A64::LINUX)),
            (Architecture::Aarch64, Some(cpu @ (Cpu::X86_64 | Cpu::X86_64V2 | Cpu::X86_64V3))) => {
                Err(Error::new(format!("the CPU `{cpu}` is not one of the target `{target}`")))
            }
        }
    }
}

const TARGETS: &str = "the targets are: x86_64, aarch64";

impl Architecture {
    /// That of this machine, if it is one of these.
    pub const HOST: Option<Self> = if cfg!(target_arch = "x86_64") {
        Some(Self::X86_64)
    } else if cfg!(target_arch = "aarch64") {
        Some(Self::Aarch64)
    } else {
        None
    };
}

impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        })
    }
}

/// Takes a name such as `x86_64` or `arm64`, or a triple for Linux such as `aarch64-linux-gnu`.
impl FromStr for Architecture {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let spelt = name.replace("x86-64", "x86_64");
        let parts: Vec<_> = spelt.split('-').collect();
        let architecture = match parts[0] {
            "x86_64" | "amd64" | "x64" => Self::X86_64,
            "aarch64" | "arm64" => Self::Aarch64,
            _ => return Err(Error::new(format!("unknown target `{name}`")).with_help(TARGETS)),
        };
        // Other systems have other formats or conventions, and `gnux32` has short pointers.
        match parts[1..] {
            [] | [.., "linux"] | [.., "linux", "gnu" | "musl"] => Ok(architecture),
            _ => Err(Error::new(format!("unsupported target `{name}`"))
                .with_help(format!("objects are for 64-bit Linux, and {TARGETS}"))),
        }
    }
}

impl Cpu {
    const ALL: [Self; 4] = [Self::Native, Self::X86_64, Self::X86_64V2, Self::X86_64V3];

    fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::X86_64 => "x86-64",
            Self::X86_64V2 => "x86-64-v2",
            Self::X86_64V3 => "x86-64-v3",
        }
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl FromStr for Cpu {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|cpu| cpu.name() == name).ok_or_else(|| {
            Error::new(format!("unknown CPU `{name}`"))
                .with_help(format!("the CPUs are: {}", Self::ALL.map(Self::name).join(", ")))
        })
    }
}
