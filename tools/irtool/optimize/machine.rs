//! Which machine the code is for: `-target` and `-mcpu`.

use std::str::FromStr;

use irtool::Error;
use irtool::exec::{Architecture, CodeOptions, Cpu};

use crate::failure::Failure;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Output")]
pub struct Machine {
    /// Write asm or obj for x86_64 or aarch64 [default: this machine]
    #[arg(long, value_name = "ARCHITECTURE", value_parser = parse::<Architecture>)]
    pub target: Option<Architecture>,
    /// Whose extensions asm or obj may use: native, x86-64, x86-64-v2 or x86-64-v3 [default: native,
    /// or none for another target]
    #[arg(long, value_name = "CPU", value_parser = parse::<Cpu>)]
    mcpu: Option<Cpu>,
}

fn parse<T: FromStr<Err = Error>>(name: &str) -> Result<T, String> {
    name.parse().map_err(|error: Error| error.help().join("; "))
}

impl Machine {
    pub fn code_options(&self, baseline_cpu: bool) -> CodeOptions {
        let mut options = CodeOptions::default();
        options.baseline_cpu = baseline_cpu;
        options.target = self.target;
        options.cpu = self.mcpu;
        options
    }

    /// Refuses options that contradict each other, or that would do nothing.
    pub fn check(&self, baseline_cpu: bool, writes_code: bool, runs: bool) -> Result<(), Failure> {
        if self.target.is_none() && self.mcpu.is_none() {
            return Ok(());
        }
        let checked = irtool::unstable::check_code_options(&self.code_options(baseline_cpu));
        checked.map_err(|error| Failure::usage(error.message()))?;
        let other = self.target.filter(|&target| Some(target) != Architecture::HOST);
        let complaint = match (other, self.mcpu) {
            (Some(target), _) if runs => format!(
                "code for `-target={target}` cannot run on this machine\n\
                 help: write an object with `-o FILE.o`, or leave out `-target`"
            ),
            _ if writes_code => return Ok(()),
            (_, None | Some(Cpu::Native)) if runs => return Ok(()),
            (_, Some(cpu)) if runs => format!(
                "`-mcpu={cpu}` is for `-emit=asm` and `-emit=obj`\n\
                 help: an engine uses this machine's extensions, or none with `-baseline-cpu`"
            ),
            _ => format!(
                "`{}` is for machine code, and none is written\nhelp: add `-emit=asm` or `-o FILE.o`",
                if self.target.is_some() { "-target" } else { "-mcpu" }
            ),
        };
        Err(Failure::usage(complaint))
    }
}
