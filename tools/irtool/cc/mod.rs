//! `irtool cc` and `irtool c++`: clang's command line, with our passes and our backend.
//!
//! clang's driver is asked what it would run. Each of those jobs runs as it is, but for one that makes
//! machine code of a source file: that stops at LLVM IR, and we do the rest. So no option of clang's is
//! parsed here, and all that is not code generation behaves as it does there.

mod clang;
mod compile;
mod job;
mod remains;
mod totals;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::failure::Failure;
use crate::optimize::remark;
use clang::{Clang, Plan};
use compile::{Compiler, Flags};
use job::Job;

/// `mode` are the options that make clang the driver for the language.
pub fn run(mode: &[&str], words: &[OsString]) -> Result<ExitCode, Failure> {
    let flags = Flags::from_environment()?;
    let clang = Clang::find(mode)?;
    let Some(plan) = clang.plan(words)?.filter(|plan| plan.jobs.iter().any(Job::generates_code))
    else {
        return clang.run(words);
    };
    if words.iter().any(|word| word.as_encoded_bytes().starts_with(b"-MJ")) {
        remark("warning: `-MJ` writes nothing here\n");
    }
    let compiler = Compiler::new(flags)?;
    let _reporter = compiler.report_crashes();
    Ok(if run_jobs(&plan, &compiler) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// As in clang, a failure stops only the jobs that need its output, and leaves no such file.
fn run_jobs(plan: &Plan, compiler: &Compiler) -> bool {
    let is_verbose = plan.jobs.iter().any(|job| job.generates_code() && job.has("-v"));
    let is_shown = |line: &&String| is_verbose || line.contains(": warning: ");
    plan.messages.iter().filter(is_shown).for_each(|line| remark(line));
    let mut failed: Vec<&Job> = Vec::new();
    for job in &plan.jobs {
        if failed.iter().any(|other| job.reads_output_of(other)) {
            failed.push(job);
            continue;
        } else if is_verbose {
            remark(&format!("{job}\n"));
        }
        if let Err(failure) =
            if job.generates_code() { compiler.compile(job) } else { job.run(None) }
        {
            remark(&failure.into_text());
            job.remove_output();
            failed.push(job);
        }
    }
    failed.is_empty()
}
