//! Built-in passes with a mistake in one line, each of which the prover must refute.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use conformance::program::{Flavour, Workload};
use conformance::toolchain::{Irtool, Toolchain, cargo, repository};
use conformance::{catalog, process};

use super::{Finding, finding, prove};

pub struct Mutant {
    pub name: &'static str,
    /// In `passes/`.
    file: &'static str,
    right: &'static str,
    wrong: &'static str,
}

#[rustfmt::skip]
pub static MUTANTS: [Mutant; 30] = [
    Mutant::new("not-plus-constant", "fold/arithmetic.rs", "constant_minus(c.wrapping_sub(1), a)", "constant_minus(c, a)"),
    Mutant::new("subtracted-constant", "fold/arithmetic.rs", "binary(Op::Add, x, c.wrapping_neg())", "binary(Op::Add, x, c)"),
    Mutant::new("negative-zero", "fold/arithmetic.rs", "c == 0.0 && c.is_sign_negative()", "c == 0.0"),
    Mutant::new("unscaled-offset", "fold/arithmetic.rs", "{ d << c }", "{ d }"),
    Mutant::new("needless-mask", "fold/bitwise.rs", "bits | known.zeros == ty.mask()", "bits | known.unknown() == ty.mask()"),
    Mutant::new("rotation-direction", "fold/bitwise.rs", "is_rest_of(right, left) => (Op::Rotl, left)", "is_rest_of(right, left) => (Op::Rotr, left)"),
    Mutant::new("signed-shift", "fold/bitwise.rs", "op == Op::Ashr && self.known_bits(x).is_non_negative()", "op == Op::Ashr"),
    Mutant::new("kind-of-extension", "fold/casts.rs", "(Sext, _) if self.known_bits(x).is_non_negative()", "(Sext, _)"),
    Mutant::new("strict-comparison", "fold/compare.rs", "(Sle, _) => (Slt, x, n.wrapping_add(1))", "(Sle, _) => (Slt, x, n)"),
    Mutant::new("signed-after-zext", "fold/compare.rs", "(Op::Zext, Sgt) => Ugt", "(Op::Zext, Sgt) => Sgt"),
    Mutant::new("negated-comparison", "fold/compare.rs", "Op::Icmp(cond.negated()), a, b", "Op::Icmp(cond.swapped()), a, b"),
    Mutant::new("remainder-mask", "fold/division.rs", "divisor.signed().wrapping_sub(1)", "divisor.signed()"),
    Mutant::new("rounding-down", "fold/division.rs", "self.binary(Ashr, biased, shift)", "self.binary(Ashr, x, shift)"),
    Mutant::new("joined-offsets", "fold/memory.rs", "Op::Ptradd, a, c.wrapping_add(d)", "Op::Ptradd, a, c"),
    Mutant::new("branch-taken", "fold/branches.rs", "usize::from(known == 0)", "usize::from(known != 0)"),
    Mutant::new("known-zeros-of-or", "fold/known_bits.rs", "Op::Or => (x.zeros & y.zeros,", "Op::Or => (x.zeros | y.zeros,"),
    Mutant::new("calls-write", "cse.rs", "func.effects(inst).writes_memory() && !func.op(inst).is_lifetime_marker()", "matches!(func.op(inst), Op::Store(_))"),
    Mutant::new("swapped-comparison", "cse.rs", "(swapped, [Some(y), Some(x), None])", "(op, [Some(y), Some(x), None])"),
    Mutant::new("write-on-the-way", "cse.rs", "Some(idom) if is_write_free(&cfg, &writers, idom, block)", "Some(idom)"),
    Mutant::new("unused-division", "dce.rs", "func.effects(inst).is_removable() ||", "func.effects(inst).is_removable() || func.op(inst).is_division() ||"),
    Mutant::new("calls-read", "dse.rs", "if effects.reads_memory() {", "if matches!(func.op(inst), Op::Load(_)) {"),
    Mutant::new("dead-on-one-path", "dse.rs", "retain(|location| way.makes_dead(location))", "retain(|_| true)"),
    Mutant::new("dead-at-return", "dse.rs", "self.returns && location.slot().is_some()", "self.returns"),
    Mutant::new("speculated-load", "licm.rs", "!is_sure && !self.is_valid(&location)", "false"),
    Mutant::new("any-for-all", "licm.rs", "self.writes.iter().any(", "self.writes.iter().all("),
    Mutant::new("speculated-division", "licm.rs", "(!func.is_speculatable(inst)).then_some", "func.op(inst).is_call().then_some"),
    Mutant::new("only-sure-aliases", "load_elim.rs", "self.aliases.may_overlap(&other, location)", "other.covers(location)"),
    Mutant::new("known-branch", "sccp.rs", "usize::from(x.bits() == 0)", "usize::from(x.bits() != 0)"),
    Mutant::new("arms-of-select", "simplifycfg/if_convert.rs", "(branch).select(condition, x, y)", "(branch).select(condition, y, x)"),
    Mutant::new("lost-copy", "out_of_ssa/parallel_copy.rs", "if source == first { saved } else { source }", "source"),
];

/// A file to try a pass on, and its arguments.
type Input = (PathBuf, Vec<String>);

impl Mutant {
    const fn new(
        name: &'static str,
        file: &'static str,
        right: &'static str,
        wrong: &'static str,
    ) -> Self {
        Self { name, file, right, wrong }
    }

    /// The file or folder of its pass, without an extension.
    fn module(&self) -> &'static str {
        self.file.split(['/', '.']).next().unwrap_or_default()
    }

    fn pass(&self) -> String {
        self.module().replace('_', "-")
    }

    pub fn judge(&self, toolchain: &Toolchain, irtool: &Irtool) -> Result<Finding> {
        let (plugin, inputs) = prepare(toolchain, irtool)?;
        let mutated = |input: &Path| {
            let mut command = irtool.command(input, &format!("mutants::{}", self.name));
            command.arg("-load-pass-plugin").arg(&plugin);
            command
        };
        let (mut refuted, mut is_caught) = (None, false);
        for (input, arguments) in &inputs {
            let functions = differing(irtool.command(input, &self.pass()), mutated(input))?;
            if !functions.is_empty() && refuted.is_none() {
                let mut command = mutated(input);
                command.arg(format!("-filter-print-funcs={}", functions.join(",")));
                refuted = (prove(command)?.wrong > 0).then_some(input);
            }
            if !functions.is_empty() && !is_caught {
                let mut command = mutated(input);
                command.args(["-check-each", "-disable-output", "--"]).args(arguments);
                is_caught =
                    process::run(&mut command, process::PATIENCE)?.errors.contains("miscompiles");
            }
        }
        let proof =
            refuted.map_or("not refuted".into(), |it| format!("refuted on {}", it.display()));
        let check = if is_caught { "catches" } else { "misses" };
        Ok(finding(refuted.is_some(), format!("{proof}; -check-each {check} it")))
    }

    /// Copies its pass into the `folder` of a crate, with the mistake and under its own name.
    fn write(&self, folder: &Path) -> Result<()> {
        let passes = repository().join("passes");
        let files = match passes.join(self.module()) {
            own if own.is_dir() => files_in(&own)?,
            own => vec![own.with_extension("rs")],
        };
        fs::create_dir_all(folder)?;
        for file in files {
            let mut text = fs::read_to_string(&file)?;
            if file == passes.join(self.file) {
                ensure!(
                    text.matches(self.right).count() == 1,
                    "{} must have `{}` just once",
                    self.file,
                    self.right
                );
                text = text.replace(self.right, self.wrong);
            }
            let [old, new] = [&self.pass(), self.name].map(|name| format!("function \"{name}\""));
            let name = file.file_name().filter(|_| self.file.contains('/'));
            let (path, text) =
                (folder.join(name.unwrap_or("mod.rs".as_ref())), text.replace(&old, &new));
            write_if_changed(&path, &text)?;
        }
        Ok(())
    }
}

/// The functions in which the outputs of two commands differ. There are none unless both succeed.
fn differing(mut right: Command, mut wrong: Command) -> Result<Vec<String>> {
    let run = |command: &mut Command| process::run(command.arg("-emit=ir"), process::PATIENCE);
    let (right, wrong) = (run(&mut right)?, run(&mut wrong)?);
    let pairs = right.output.split("func @").zip(wrong.output.split("func @"));
    let names = pairs.filter(|(old, new)| old != new).filter_map(|(old, _)| old.split_once('('));
    let are_valid = right.status.success() && wrong.status.success();
    Ok(names.filter(|_| are_valid).map(|(name, _)| name.to_owned()).collect())
}

/// The plugin with all mutants, and the inputs: the tests of the passes, and then zlib at two stages.
fn prepare(toolchain: &Toolchain, irtool: &Irtool) -> Result<(PathBuf, Vec<Input>)> {
    static PREPARED: Mutex<Option<(PathBuf, Vec<Input>)>> = Mutex::new(None);
    let mut prepared = PREPARED.lock().unwrap_or_else(|error| error.into_inner());
    if let Some(prepared) = &*prepared {
        return Ok(prepared.clone());
    }
    let folder = toolchain.programs().join("mutants");
    let plugin = build_plugin(&folder)?;
    let tests = files_in(&repository().join("ir-tests/passes"))?.into_iter();
    let tests = tests.filter(|it| it.extension().is_some_and(|it| it == "ir"));
    let mut inputs: Vec<_> = tests.map(|test| (test, Vec::new())).collect();
    let zlib = catalog::program(toolchain, "zlib")?;
    for (name, passes) in
        [("zlib-ssa.ir", "mem2reg"), ("zlib-inlined.ir", "sroa,inline,loop-rotate")]
    {
        let mut command = irtool.command(&zlib.llvm_ir(toolchain, Flavour::Raw)?, passes);
        process::succeed(command.arg("-o").arg(folder.join(name)))?;
        inputs.push((folder.join(name), zlib.arguments(Workload::Small)));
    }
    Ok(prepared.insert((plugin, inputs)).clone())
}

fn build_plugin(folder: &Path) -> Result<PathBuf> {
    let mut root = "#![allow(warnings)]\nirtool::export_plugin!();\n".to_owned();
    for mutant in &MUTANTS {
        let module = mutant.name.replace('-', "_");
        mutant.write(&folder.join("src").join(&module))?;
        root += &format!("mod {module};\n");
    }
    let irtool = serde_json::to_string(repository())?;
    let manifest = format!(
        "[package]\nname = 'mutants'\nedition = '2024'\n[lib]\ncrate-type = ['cdylib']\n[workspace]\n\
         [dependencies]\nirtool = {{ path = {irtool}, default-features = false }}\n"
    );
    write_if_changed(&folder.join("src/lib.rs"), &root)?;
    write_if_changed(&folder.join("Cargo.toml"), &manifest)?;
    fs::copy(repository().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    process::succeed(cargo().current_dir(folder).args(["build", "--target-dir=target"]))?;
    Ok(folder.join("target/debug/libmutants.so"))
}

/// Cargo goes by the time of a file.
fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if fs::read_to_string(path).ok().as_deref() != Some(text) {
        fs::write(path, text)?;
    }
    Ok(())
}

/// With those of its folders, sorted.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_in(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The whole suite is too slow for CI, which would otherwise miss an edit of such a line.
    #[test]
    fn each_mistake_has_its_one_place() {
        for Mutant { name, file, right, .. } in &MUTANTS {
            let text = fs::read_to_string(repository().join("passes").join(file)).unwrap();
            assert_eq!(text.matches(right).count(), 1, "{name}");
        }
    }
}
