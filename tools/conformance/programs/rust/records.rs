//! records SIZE: searches that many log lines with `regex`, and takes them through `serde_json`.
//!
//! It starts no thread, so that every engine can run it.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic;

use regex::Regex;
use serde_json::{Value, json};

/// A larger workload is done in batches, as a record takes nearly 2 KB.
const BATCH: usize = 100_000;

thread_local! {
    static DROPPED: Cell<u32> = const { Cell::new(0) };
}

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        DROPPED.set(DROPPED.get() + 1);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let size: usize = std::env::args().nth(1).ok_or("the argument is a size")?.parse()?;
    for done in (0..size).step_by(BATCH) {
        let size = BATCH.min(size - done);
        let log = write_log(size)?;
        let records = search(&log)?;
        summarize(&records)?;
        fail_in_many_ways(&records, size);
    }
    Ok(())
}

fn write_log(size: usize) -> Result<String, std::fmt::Error> {
    let mut seed = 1u64;
    let mut log = String::new();
    for line in 0..size {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        let method = ["GET", "PUT", "DELETE"][(seed >> 40) as usize % 3];
        let page = ["größe", "index", "ΑΒΓ", "a-b"][(seed >> 50) as usize % 4];
        let time = (seed >> 44) as f64 / 977.0;
        writeln!(log, "{line:06} {method} /{page}/{:x} took {time:.3}ms", seed >> 56)?;
    }
    Ok(log)
}

fn search(log: &str) -> Result<Vec<Value>, Box<dyn Error>> {
    let literals = Regex::new("DELETE|größe|index/f")?;
    println!("{} literals", literals.find_iter(log).count());
    let line = Regex::new(r"(?m)^([0-9]+) (?<method>[A-Z]+) /([^/]+)/[0-9a-f]+ took (.*)ms$")?;
    println!("rewritten {:016x}", hash(&line.replace_all(log, "$method $1")));
    let record = |found: regex::Captures| {
        let (_, [id, method, page, time]) = found.extract();
        let (id, time): (u32, f64) = (id.parse()?, time.parse()?);
        Ok(json!({ "id": id, "method": method, "page": page.to_uppercase(), "time": time }))
    };
    line.captures_iter(log).map(record).collect()
}

fn summarize(records: &[Value]) -> Result<(), Box<dyn Error>> {
    let text = serde_json::to_string_pretty(records)?;
    let mut times = HashMap::<String, Vec<f64>>::new();
    for record in serde_json::from_str::<Vec<Value>>(&text)? {
        times.entry(record["page"].to_string()).or_default().extend(record["time"].as_f64());
    }
    let median = |(page, mut times): (String, Vec<f64>)| {
        times.sort_by(f64::total_cmp);
        (page, times[times.len() / 2])
    };
    let medians: BTreeMap<_, _> = times.into_iter().map(median).collect();
    println!("{medians:#?} from {:032x}", u128::from(hash(&text)).pow(2) / 1_000_003);
    Ok(())
}

fn fail_in_many_ways(records: &[Value], size: usize) {
    for bad in ["(a", "x{2,1}"] {
        println!("{}", Regex::new(bad).unwrap_err());
    }
    println!("{}", serde_json::from_str::<Value>("{\"a\": [1,\n 2,]}").unwrap_err());
    let faults: [&(dyn Fn() -> usize + panic::RefUnwindSafe); 4] = [
        &|| records[size].to_string().len(),
        &|| size / (records.len() - size),
        &|| records[0]["page"].as_u64().expect("a number") as usize,
        &|| panic::resume_unwind(Box::new(size)),
    ];
    panic::set_hook(Box::new(|_| DROPPED.set(DROPPED.get() + 1000)));
    for (round, fault) in faults.iter().cycle().take(4 + size / 20).enumerate() {
        let guarded = || (Guard, vec![Guard, Guard], fault()).2;
        let payload = panic::catch_unwind(guarded).unwrap_err();
        if round < faults.len() {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied());
            println!("caught {text:?} or {:?}", payload.downcast_ref::<usize>());
        }
    }
    println!("hooks and drops: {}", DROPPED.get());
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}
