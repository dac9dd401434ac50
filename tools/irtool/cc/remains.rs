//! What clang's IR says that the importer drops, and that a compiler must still act on.

use std::collections::HashSet;

use irtool::exec::Cpu;
use irtool::ir::Module;

const V2: [&str; 2] = ["sse4.2", "popcnt"];
const V3: [&str; 6] = ["avx2", "bmi", "bmi2", "fma", "lzcnt", "movbe"];

pub struct Remains {
    /// The best level of x86-64 that every function may use.
    pub cpu: Cpu,
    /// Whether `__builtin_object_size` is left to the optimizer, as by `_FORTIFY_SOURCE`.
    pub asks_for_sizes: bool,
    /// The functions with `__attribute__((error))`.
    forbidden: Vec<String>,
}

impl Remains {
    pub fn of(text: &str) -> Self {
        let groups =
            text.lines().filter_map(|line| line.strip_prefix("attributes ")?.split_once(' '));
        let groups: Vec<_> = groups.collect();
        let features =
            groups.iter().filter_map(|(_, group)| group.split_once("\"target-features\"=\""));
        let features: Vec<_> = features.filter_map(|(_, rest)| rest.split('"').next()).collect();
        let is_allowed = |name: &&str| {
            let lists_it =
                |list: &&str| list.split(',').any(|it| it.strip_prefix('+') == Some(name));
            !features.is_empty() && features.iter().all(lists_it)
        };
        let cpu = match (V2.iter().all(is_allowed), V3.iter().all(is_allowed)) {
            (true, true) => Cpu::X86_64V3,
            (true, false) => Cpu::X86_64V2,
            (false, _) => Cpu::X86_64,
        };

        let forbidding = groups.iter().filter(|(_, group)| group.contains("\"dontcall-error\""));
        let forbidding: HashSet<_> = forbidding.map(|&(number, _)| number).collect();
        let declarations = || text.lines().filter(|line| line.starts_with("declare "));
        let forbidden =
            declarations().filter(|line| line.split(' ').any(|it| forbidding.contains(it)));
        let name = |line: &str| Some(line.split_once('@')?.1.split('(').next()?.to_owned());
        let asks_for_sizes = declarations().any(|line| line.contains("@llvm.objectsize."));
        Self { cpu, asks_for_sizes, forbidden: forbidden.filter_map(name).collect() }
    }

    /// A forbidden function that is still called. LLVM may remove the call, since it answers
    /// `__builtin_constant_p` after inlining; if not, the error is for it to give.
    pub fn forbidden_call(&self, module: &Module) -> Option<&str> {
        let is_called = |name: &&String| {
            let symbol = module.symbols().find(name);
            module
                .functions()
                .any(|(_, func)| func.referenced_symbols().any(|it| Some(it) == symbol))
        };
        self.forbidden.iter().find(is_called).map(String::as_str)
    }
}
