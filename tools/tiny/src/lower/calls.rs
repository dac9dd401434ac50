//! Calls, and the roots that they need.
//!
//! Any call may collect, and the collector can rewrite memory but no register. So each value that is still
//! needed waits in a root during the call. Code between calls pays nothing.
//!
//! ```text
//! %root = alloca i64
//! call void @irtool_root(ptr %root)
//! …
//! store i64 %x, %root
//! %y = call i64 @f()
//! %x = load i64 %root
//! ```

use std::mem::offset_of;

use irtool::prelude::*;

use super::{BUILT_IN, Lowering, signature};
use crate::lexer::Token;
use crate::parser::Expression;
use crate::value::Pair;

pub const ROOT_MARKER: &str = "irtool_root";
/// The most arguments that a `tail_call` is sure to take.
const MAX_TAIL_ARGS: usize = 128;

impl Lowering<'_> {
    pub fn call(&mut self, name: Token, args: &[Expression]) -> Result<Value> {
        if let ("head" | "tail", [list]) = (name.text, args) {
            let offset =
                if name.text == "head" { offset_of!(Pair, head) } else { offset_of!(Pair, tail) };
            let list = self.expression(list)?;
            return Ok(self.field(list, offset, name));
        }
        let callee = self.callee(name, args.len())?;
        let args = self.expressions(args)?;
        if name.text == "pair" {
            self.require_list(args[1], name);
        }
        self.call_with_roots(callee, &args, name)
    }

    /// Returns `value`. If that is a call, it takes the place of this one, and needs no roots.
    pub fn leave_with(&mut self, value: &Expression) -> Result<()> {
        if let Expression::Call(name, args) = value
            && !BUILT_IN.contains(&name.text)
            && args.len() <= MAX_TAIL_ARGS
        {
            let callee = self.callee(*name, args.len())?;
            let (callee, args) = (self.func.address(callee), self.expressions(args)?);
            self.build_at(*name).tail_call(&signature(args.len()), callee, &args);
        } else {
            let value = self.expression(value)?;
            self.build().ret(&[value]);
        }
        Ok(())
    }

    /// Makes the pairs from the last to the first.
    pub fn list(&mut self, bracket: Token, items: &[Expression]) -> Result<Value> {
        let pair = self.module.declare_function("pair", signature(2))?;
        let mut list = self.func.int(Type::I64, 0);
        let values = self.expressions(items)?;
        self.pending.extend(values);
        for _ in items {
            let item = self.pending.pop().expect("each item has a value");
            list = self.call_with_roots(pair, &[item, list], bracket)?;
        }
        Ok(list)
    }

    fn call_with_roots(&mut self, callee: Symbol, args: &[Value], at: Token) -> Result<Value> {
        let needed = self.locals.iter().map(|&(_, register)| register).chain(self.pending.clone());
        let needed: Vec<_> = needed.filter(|&value| self.func.is_register(value)).collect();
        while self.roots.len() < needed.len() {
            self.add_root()?;
        }
        let position = super::position(self.module, at);
        let mut build = self.func.append(self.block);
        build.with_position(position);
        for (&register, &root) in needed.iter().zip(&self.roots) {
            build.store(register, root);
        }
        let call = build.call(self.module.symbols(), callee, args);
        for (&register, &root) in needed.iter().zip(&self.roots) {
            let moved = build.load(Type::I64, root);
            build.assign(register, moved);
        }
        Ok(self.func.result(call))
    }

    fn add_root(&mut self) -> Result<()> {
        let marker =
            self.module.declare_function(ROOT_MARKER, Signature::new(&[Type::Ptr], &[]))?;
        let mut build = self.func.prepend(self.func.entry());
        let root = build.alloca(Type::I64);
        build.call(self.module.symbols(), marker, &[root]);
        self.func.set_value_name(root, "root");
        self.roots.push(root);
        Ok(())
    }

    /// A function of this input, of an earlier one, or of the host. The engine links them by name.
    fn callee(&mut self, name: Token, args: usize) -> Result<Symbol> {
        let symbols = self.module.symbols();
        let here = symbols.find(name.text).and_then(|symbol| symbols[symbol].signature());
        let params = match name.text {
            "head" | "tail" => Some(1),
            ROOT_MARKER => None,
            _ => here.or_else(|| self.engine.signature(name.text).ok()).map(|it| it.params().len()),
        };
        match params {
            Some(params) if params == args => {
                self.module.declare_function(name.text, signature(args))
            }
            Some(params) => Err(name.error(format!("expected {params} argument(s), found {args}"))),
            None => Err(name.error(format!("there is no function `{}`", name.text))),
        }
    }
}
