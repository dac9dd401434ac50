//! Random C programs of loops over arrays, to catch a wrong loop optimization.
//!
//! A program is a list of functions, each with a description that tells the driver,
//! `programs/generated/trials.h`, how much of each array it touches.
//!
//! No program has undefined behaviour, even without `-fwrapv`. Only odd seeds get that flag, since
//! it takes away the `nsw` on counters that an optimizer may rely on.

mod counter;
mod expression;
mod function;
mod statement;
mod types;

use std::fs;

use anyhow::Result;
use fastrand::Rng;

use super::{drivers, settle_with_files, words};
use crate::cache;
use crate::program::{Judge, Program};
use crate::toolchain::Toolchain;
use function::Function;

const FUNCTIONS: usize = 40;

/// The program of loops that `seed` gives.
pub fn loops(toolchain: &Toolchain, seed: u32) -> Result<Program> {
    let mut flags = words("-w -fno-strict-aliasing -ffp-contract=off");
    flags.extend((seed % 2 == 1).then(|| "-fwrapv".into()));
    let program = Program {
        sources: vec!["loops.c".into()],
        flags,
        judge: Judge::UnoptimizedClang,
        ..Program::default()
    };
    let headers = ["driver.h", "generated/values.h", "generated/trials.h"];
    let headers = headers.map(|header| drivers().join(header));
    let text = source(seed);
    let program = settle_with_files(toolchain, &format!("loops/{seed}"), program, &headers, &text)?;
    cache::file(&program.folder, "loops.c", |path| Ok(fs::write(path, text)?))?;
    Ok(program)
}

fn source(seed: u32) -> String {
    let mut random = Rng::with_seed(seed.into());
    let names: Vec<_> = (0..FUNCTIONS).map(|number| format!("loop{number}")).collect();
    let functions: String =
        names.iter().map(|name| Function::new(random.fork()).write(name)).collect();
    let list: String = names.iter().map(|name| format!("&about_{name}, ")).collect();
    format!(
        "#include \"trials.h\"\n{functions}\n\
         static const struct loop *const loops[] = {{{list}NULL}};\n\n\
         int main(int argc, char **argv) {{ return try_loops(loops, argv[1]); }}\n"
    )
}

/// The random choices that the generator makes.
trait Choose {
    fn percent(&mut self, chance: u32) -> bool;
    fn pick<T: Clone>(&mut self, items: &[T]) -> T;
}

impl Choose for Rng {
    fn percent(&mut self, chance: u32) -> bool {
        self.u32(..100) < chance
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.u32(..items.len() as u32) as usize].clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seed_decides_the_program() {
        assert_eq!(source(1), source(1));
        assert_ne!(source(1), source(2));
    }
}
