//! One function: the form that LLVM needs it in, and its blocks, phis and names.

use std::collections::BTreeSet;
use std::fmt::{Arguments, Write};

use super::debug_info::Locations;
use super::spelling::{self, Namer, join, type_name};
use super::{SymbolNames, exceptions, facts, hints, memory};
use crate::ir::{
    Block, Function, IdMap, IdSet, Inst, IntCond, Op, Param, Passing, Symbol, Symbols, Type, Value,
    ValueKind,
};
use crate::transform::{self, floats};

/// LLVM cuts local names at 1024 bytes, which could make two the same.
const MAX_NAME_CHARS: usize = 200;

/// A call means its callee, whatever its name, and an address may be made from null.
const NO_ASSUMPTIONS: &str = r#"nobuiltin null_pointer_is_valid "no-builtins""#;

pub(super) struct Writer<'a> {
    pub func: &'a Function,
    pub symbols: &'a Symbols,
    pub names: &'a SymbolNames,
    registers: IdMap<Value, String>,
    blocks: IdMap<Block, String>,
    /// The steps within one of our instructions are LLVM's numbered values. All else has a name.
    steps: u32,
    /// The integers that are computed from an address.
    pub addresses: IdSet<Value>,
    /// The `declare` lines that the body needs.
    pub intrinsics: BTreeSet<String>,
    /// See [`exceptions`]. The second is the selector in the current landing pad.
    pub selector_slot: Option<Value>,
    pub selector: String,
    text: String,
}

/// Gives the definition, and the declarations of the intrinsics that it calls.
pub(super) fn define(
    symbol: Symbol,
    func: &Function,
    symbols: &Symbols,
    names: &SymbolNames,
    locations: Option<&Locations>,
) -> (String, BTreeSet<String>) {
    let mut func = prepared(func, symbols);
    let selector_slot = exceptions::prepare(&mut func, symbols);
    let func = &func;
    let mut writer = Writer { selector_slot, ..Writer::new(func, symbols, names) };
    let personality = writer.personality();
    let declared = &symbols[symbol];
    let param_name = |index: usize| writer.registers[func.params()[index]].as_str();
    let head = spelling::head(&names[symbol], func.signature(), declared.attrs(), param_name);
    let placement = facts::placement(declared, " ");
    let probes = if may_need_probes(func, symbols) { r#" "probe-stack"="inline-asm""# } else { "" };
    // LLVM then leaves alone the calls that have another prototype, and can forward `...`.
    let thunk = if func.tail_calls().next().is_some() { r#" "thunk""# } else { "" };
    let subprogram = locations.map(Locations::of_function).unwrap_or_default();
    writer.text = format!(
        "\ndefine {}{head} {NO_ASSUMPTIONS}{probes}{thunk}{placement}{personality}{subprogram} {{\n",
        facts::linkage(declared)
    );
    let mut edge_counts = IdMap::new();
    for block in func.blocks() {
        _ = writeln!(writer.text, "{}:", &writer.blocks[block][1..]);
        if block == func.entry() {
            writer.expose_arguments();
        }
        writer.receive(block);
        func.predecessors(block).for_each(|from| edge_counts[from] += 1);
        for inst in func.block_insts(block) {
            let start = writer.text.len();
            match func.op(inst) {
                Op::Phi => writer.phi(inst, &edge_counts),
                _ => writer.instruction(inst),
            }
            writer.attach_hints(inst);
            if matches!(func.op(inst), Op::Alloca(..)) {
                writer.fill_slot(inst);
            }
            locations.inspect(|it| it.attach(func, inst, &mut writer.text, start));
            // It does the work of the test and the branch after it.
            if matches!(func.op(inst), Op::Invoke(..)) {
                break;
            }
        }
        func.predecessors(block).for_each(|from| edge_counts[from] = 0);
    }
    (writer.text + "}\n", writer.intrinsics)
}

/// The function in SSA form, with nothing fused, no division that can trap, and no register live across
/// a `setjmp`.
fn prepared(func: &Function, symbols: &Symbols) -> Function {
    let mut func = func.clone();
    transform::expand_fused(&mut func);
    // LLVM's `minnum` and `maxnum` leave open the order of zeros, and what a signalling NaN gives.
    let is_ours = |func: &Function, inst| match func.op(inst) {
        Op::Fmin | Op::Fmax => true,
        op => floats::EXPANDABLE.contains(&op) && floats::is_shadowed(func, inst, symbols),
    };
    transform::scalarize_where(&mut func, is_ours);
    floats::expand_where(&mut func, is_ours);
    transform::remove_unreachable_blocks(&mut func);
    transform::to_ssa(&mut func);
    transform::share_slots(&mut func);
    transform::setjmp::save_all(&mut func);
    hoist_frame(&mut func);
    let mut trap = None;
    // From the end, so that splitting a block moves each instruction once.
    for inst in func.inst_list().into_iter().rev() {
        if func.op(inst).is_division() && func.effects(inst).may_trap() {
            // A debugger should tell which one it was.
            trap = trap.filter(|_| func.debug_info().subprogram.is_none());
            let position = func.position(inst);
            let trap = *trap.get_or_insert_with(|| {
                let block = func.add_block();
                func.set_block_name(block, "trap");
                func.append(block).with_position(position).trap(0);
                block
            });
            guard_division(&mut func, inst, trap);
        }
    }
    func
}

/// Whether the frame may outgrow a page, also once LLVM has inlined the function many times.
fn may_need_probes(func: &Function, symbols: &Symbols) -> bool {
    /// Fewer values than this take under a page, were they all spilled or passed on the stack.
    const MANY_VALUES: usize = 400;
    let is_by_value = |param: &Param| matches!(param.passing, Passing::ByVal { .. });
    let takes_stack = |inst| match func.view(inst) {
        (Op::Alloca(..), _) => true,
        (op, operands) if op.is_call() => {
            operands.len() > MANY_VALUES
                || func.call_signature(inst, symbols).params().iter().any(is_by_value)
        }
        _ => false,
    };
    func.value_bound() > MANY_VALUES || func.insts().any(takes_stack)
}

/// A guard may split the entry block, and the fixed slots must stay in its first piece.
fn hoist_frame(func: &mut Function) {
    let insts = func.block_inst_list(func.entry());
    let Some(first) = insts.iter().position(|&inst| func.op(inst).is_division()) else { return };
    for &inst in &insts[first..] {
        if func.static_alloca(inst).is_some() {
            func.move_before(inst, insts[first]);
        }
    }
}

fn guard_division(func: &mut Function, division: Inst, trap: Block) {
    let (op, &[x, y]) = func.view(division) else { return };
    let (head, least) = (func.block_of(division), 1 << (func.ty(x).bits() - 1));
    let mut build = func.before(division);
    let mut traps = build.icmp(IntCond::Eq, y, 0);
    if matches!(op, Op::Sdiv | Op::Srem) {
        let (is_least, negates) =
            (build.icmp(IntCond::Eq, x, least), build.icmp(IntCond::Eq, y, -1));
        let overflows = build.binary(Op::And, is_least, negates);
        traps = build.binary(Op::Or, traps, overflows);
    }
    let tail = func.split_block(division);
    func.set_terminator(head, Op::Br, &[traps], &[trap, tail]);
}

impl<'a> Writer<'a> {
    fn new(func: &'a Function, symbols: &'a Symbols, names: &'a SymbolNames) -> Self {
        let (labels, mut namer) = (func.labels(), Namer::default());
        let mut name = |label: &str| {
            let prefix = if label.starts_with(|c: char| c.is_ascii_digit()) { "v" } else { "" };
            namer.unique(
                '%',
                &prefix.chars().chain(label.chars()).take(MAX_NAME_CHARS).collect::<String>(),
            )
        };
        let (mut registers, mut blocks) = (IdMap::new(), IdMap::new());
        for &register in
            func.params().iter().chain(func.insts().flat_map(|inst| func.results(inst)))
        {
            registers[register] = name(labels.value(register));
        }
        func.blocks().for_each(|block| blocks[block] = name(labels.block(block)));
        let (intrinsics, selector_slot, selector, text) = Default::default();
        let addresses = memory::address_integers(func);
        Self {
            func,
            symbols,
            names,
            registers,
            blocks,
            steps: 0,
            addresses,
            intrinsics,
            selector_slot,
            selector,
            text,
        }
    }

    /// LLVM wants an input for each edge, and we have one for each predecessor.
    fn phi(&mut self, phi: Inst, edge_counts: &IdMap<Block, usize>) {
        let inputs = join(self.func.phi_inputs(phi).flat_map(|(from, value)| {
            let input = format!("[ {}, {} ]", self.value(value), self.blocks[from]);
            std::iter::repeat_n(input, edge_counts[from])
        }));
        let result = self.func.result(phi);
        self.assign(result, &format!("phi {} {inputs}", type_name(self.func.ty(result))));
    }

    /// Adds to the last line, which is where the result of `inst` is made.
    fn attach_hints(&mut self, inst: Inst) {
        if self.func.extensions(inst).is_empty() {
            return;
        }
        // But a trap is the call before that line.
        let traps = matches!(self.func.op(inst), Op::Trap(_) | Op::Unreachable);
        let end = self.text.len() - if traps { "\n  unreachable\n".len() } else { 1 };
        self.text.insert_str(end, &hints::attachments(self.func.extensions(inst)));
    }

    pub fn value(&self, value: Value) -> String {
        match self.func.kind(value) {
            ValueKind::Register => self.registers[value].clone(),
            ValueKind::Constant(constant) => spelling::constant(constant),
            ValueKind::Symbol(symbol) => self.names[symbol].clone(),
        }
    }

    pub fn typed(&self, value: Value) -> String {
        format!("{} {}", type_name(self.func.ty(value)), self.value(value))
    }

    pub fn label(&self, block: Block) -> String {
        format!("label {}", self.blocks[block])
    }

    pub fn line(&mut self, line: Arguments) {
        _ = writeln!(self.text, "  {line}");
    }

    pub fn assign(&mut self, register: Value, code: &str) {
        _ = writeln!(self.text, "  {} = {code}", self.registers[register]);
    }

    /// Writes an instruction whose result has no register of ours, and gives its name.
    pub fn step(&mut self, code: &str) -> String {
        let name = format!("%{}", self.steps);
        self.steps += 1;
        self.line(format_args!("{name} = {code}"));
        name
    }

    /// The code that calls `llvm.<name>`.
    pub fn intrinsic(&mut self, result: &str, name: &str, args: &[(Type, &str)]) -> String {
        let types = join(args.iter().map(|&(ty, _)| type_name(ty)));
        self.intrinsics.insert(format!("declare {result} @llvm.{name}({types})\n"));
        let args = join(args.iter().map(|&(ty, value)| format!("{} {value}", type_name(ty))));
        format!("call {result} @llvm.{name}({args})")
    }
}
