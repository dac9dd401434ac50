//! `x87`, and results on the x87's stack, with LLVM's `x86_fp80`.

use super::function::Writer;
use crate::ir::{Signature, Value, X87};

const FLOAT: &str = "x86_fp80";
const PAIR: &str = "{ x86_fp80, x86_fp80 }";

/// The type of the results, if they are on the x87's stack.
pub(super) fn result_type(signature: &Signature) -> Option<&'static str> {
    [FLOAT, PAIR].get(signature.x87_results().checked_sub(1)?).copied()
}

impl Writer<'_> {
    /// Writes the steps, and gives the final store.
    pub(super) fn x87(&mut self, mode: X87, address: &str) -> String {
        let (from, to) = match mode {
            X87::FromF64 => ("double", FLOAT),
            X87::FromI64 => ("i64", FLOAT),
            X87::ToF32 => (FLOAT, "float"),
            X87::ToF64 => (FLOAT, "double"),
            _ => (FLOAT, FLOAT),
        };
        let x = self.step(&format!("load {from}, ptr {address}, align 1"));
        let code = match mode {
            X87::Add | X87::Sub | X87::Mul | X87::Div => {
                let next =
                    self.step(&format!("getelementptr i8, ptr {address}, i64 {}", X87::STRIDE));
                let y = self.step(&format!("load {FLOAT}, ptr {next}, align 1"));
                format!("f{mode} {FLOAT} {x}, {y}")
            }
            X87::Sqrt => {
                self.intrinsics.insert(format!("declare {FLOAT} @llvm.sqrt.f80({FLOAT})\n"));
                format!("call {FLOAT} @llvm.sqrt.f80({FLOAT} {x})")
            }
            X87::FromF64 => format!("fpext {from} {x} to {to}"),
            X87::FromI64 => format!("sitofp {from} {x} to {to}"),
            X87::ToF32 | X87::ToF64 => format!("fptrunc {from} {x} to {to}"),
        };
        format!("store {to} {}, ptr {address}, align 1", self.step(&code))
    }

    /// Gives `results` their parts of `all`, which a call has returned.
    pub(super) fn split_x87_results(&mut self, all: &str, results: &[Value]) {
        for (index, parts) in results.chunks(2).enumerate() {
            let float = match results.len() {
                2 => all.to_owned(),
                _ => self.step(&format!("extractvalue {PAIR} {all}, {index}")),
            };
            let bits = self.step(&format!("bitcast {FLOAT} {float} to i80"));
            let high = self.step(&format!("lshr i80 {bits}, 64"));
            self.assign(parts[0], &format!("trunc i80 {bits} to i64"));
            self.assign(parts[1], &format!("trunc i80 {high} to i16"));
        }
    }

    /// The operand of a `ret` of `parts`. All have their types in front.
    pub(super) fn join_x87_results(&mut self, parts: &[String]) -> String {
        let mut join = |parts: &[String]| {
            let [low, high] = [0, 1].map(|at| self.step(&format!("zext {} to i80", parts[at])));
            let raised = self.step(&format!("shl i80 {high}, 64"));
            let bits = self.step(&format!("or i80 {raised}, {low}"));
            format!("{FLOAT} {}", self.step(&format!("bitcast i80 {bits} to {FLOAT}")))
        };
        let first = join(parts);
        if parts.len() == 2 {
            return first;
        }
        let second = join(&parts[2..]);
        let half = self.step(&format!("insertvalue {PAIR} poison, {first}, 0"));
        format!("{PAIR} {}", self.step(&format!("insertvalue {PAIR} {half}, {second}, 1")))
    }
}
