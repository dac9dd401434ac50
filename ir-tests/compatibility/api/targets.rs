//! What 0.2 added for choosing a target.

use irtool::exec::{Architecture, CodeOptions, Cpu};

use super::*;

fn targets(options: CodeOptions) {
    _ = (plain::<Architecture>, shown::<Architecture>, plain::<Cpu>, shown::<Cpu>);
    let _: [Option<Architecture>; 2] = [options.target, Architecture::HOST];
    let _: Option<Cpu> = options.cpu;
    let _: bool = options.sibling_calls;
    _ = [Architecture::X86_64, Architecture::Aarch64];
    _ = [Cpu::Native, Cpu::X86_64, Cpu::X86_64V2, Cpu::X86_64V3];
    let _: (Result<Architecture>, Result<Cpu>) = ("".parse(), "".parse());
}
