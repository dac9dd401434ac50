//! Draws the control flow of each function, in Graphviz's DOT language.

use std::io::{self, Write};

use super::print_inst;
use crate::ir::{Function, Inst, Module, Op, Symbols};

/// Writes a graph with a cluster for each function, and in it a box for each block.
pub fn write_dot(module: &Module, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph module {{\n  node [shape=box, fontname=monospace];")?;
    for (number, (_, func)) in module.functions().enumerate() {
        write_cluster(func, module.symbols(), number, out)?;
    }
    writeln!(out, "}}")
}

fn write_cluster(
    func: &Function,
    symbols: &Symbols,
    number: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let labels = func.labels();
    let node = |block| format!("\"{number}.{}\"", escape(labels.block(block)));
    writeln!(out, "  subgraph cluster_{number} {{\n    label=\"@{}\";", escape(func.name()))?;
    for block in func.blocks() {
        write!(out, "    {} [label=\"{}:\\l\"", node(block), escape(labels.block(block)))?;
        for inst in func.block_insts(block) {
            // Graphviz limits the length of a string, but joins any number of them.
            for line in print_inst(func, symbols, &labels, inst).lines() {
                write!(out, "\n      + \"  {}\\l\"", escape(line))?;
            }
        }
        writeln!(out, "];")?;
        let Some(branch) = func.terminator(block) else { continue };
        for (index, &target) in func.block_operands(branch).iter().enumerate() {
            let label = edge_label(func, branch, index).map(|text| format!(" [label=\"{text}\"]"));
            writeln!(out, "    {} -> {}{};", node(block), node(target), label.unwrap_or_default())?;
        }
    }
    writeln!(out, "  }}")
}

/// When `branch` goes to its target of this index.
fn edge_label(func: &Function, branch: Inst, index: usize) -> Option<String> {
    match func.view(branch) {
        (Op::Jump, _) => None,
        (Op::Switch, _) if index == 0 => Some("default".to_owned()),
        (Op::Switch, cases) => Some(func.as_constant(*cases.get(index)?)?.to_string()),
        _ => Some((index == 0).to_string()),
    }
}

/// Keeps text from ending its string, and from being read as an escape or an entity.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '"' | '\\' => escaped.extend(['\\', c]),
            '&' => escaped.push_str("&amp;"),
            _ if c.is_control() => escaped.push_str(&format!("\\\\{:02X}", u32::from(c))),
            _ => escaped.push(c),
        }
    }
    escaped
}
