//! The tables behind `-print-passes`, `-stats` and `-time-passes`.

use std::fmt::Write;
use std::time::Duration;

use irtool::pass::{Registry, Report};

pub fn passes(registry: &Registry) -> String {
    let width = registry.passes().map(|pass| pass.full_name().len()).max().unwrap_or(0);
    let mut out = String::new();
    for (title, is_module_pass) in [("Function passes", false), ("Module passes", true)] {
        _ = writeln!(out, "{title}:");
        for pass in registry.passes().filter(|pass| pass.is_module_pass() == is_module_pass) {
            _ = writeln!(out, "  {:width$}  {}", pass.full_name(), pass.description());
        }
    }
    out + "Pipelines:\n  default<O0>, default<O1>, default<O2>, fixpoint(PASS,...)\n"
}

pub fn counters(report: &Report) -> String {
    let mut out = String::from("Statistics:\n");
    for pass in report.passes() {
        for (counter, amount) in &pass.counters {
            _ = writeln!(out, "{amount:>10} {} - {counter}", pass.name);
        }
    }
    out
}

pub fn times(report: &Report, phases: &[(&str, Duration)]) -> String {
    let mut passes: Vec<_> = report.passes().iter().map(|pass| (&*pass.name, pass.time)).collect();
    passes.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    shares("Time in each pass, added over all threads", &passes) + &shares("Wall time", phases)
}

fn shares(title: &str, rows: &[(&str, Duration)]) -> String {
    let total: Duration = rows.iter().map(|&(_, time)| time).sum();
    let mut out = format!("{title}:\n");
    for (name, time) in rows.iter().chain([&("total", total)]) {
        let percent = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
        _ = writeln!(out, "{:>10.3} ms {percent:>5.1}%  {name}", time.as_secs_f64() * 1e3);
    }
    out
}
