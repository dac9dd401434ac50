//! Machine code by which an interpreter makes an `invoke`.
//!
//! A personality judges real frames by their tables. So the interpreters call through a *catcher*, a
//! small function with the same handlers, and exceptions behave in them just as in compiled code.

use rustc_hash::FxHashMap;

use super::{Program, Unit};
use crate::Result;
use crate::exec::codegen;
use crate::exec::system::{self, Code, CodeInfo, Publishing, lock};
use crate::ir::{Attrs, Constant, Function, Inst, Op, Signature, Symbols, Type};

/// By the operands of their handlers. They stay, since a caught exception may refer to their tables.
#[derive(Default)]
pub(super) struct Catchers(FxHashMap<Vec<Constant>, Code>);

impl Program {
    /// The address of the catcher for an `invoke` of a function of `unit`.
    pub fn catcher(&self, unit: &Unit, func: &Function, invoke: Inst) -> Result<usize> {
        let linked = |&value| match func.as_symbol(value) {
            Some(symbol) => Constant::from_bits(Type::Ptr, unit.address(symbol) as u64),
            None => func.as_constant(value).expect("a handler's operand is no register"),
        };
        system::aside(|| {
            let handlers: Vec<_> = func.handler_operands(invoke).iter().map(linked).collect();
            let Catchers(known) = &mut *lock(&self.catchers);
            if let Some(code) = known.get(&handlers) {
                return Ok(code.addresses().start);
            }
            let code = compile(&handlers)?;
            Ok(known.entry(handlers).or_insert(code).addresses().start)
        })
    }
}

fn compile(handlers: &[Constant]) -> Result<Code> {
    let (params, caught) = ([Type::Ptr; 2], [Type::Ptr, Type::I32]);
    let mut func = Function::new("invoke", Signature::new(&params, &caught));
    let op = Op::Invoke(func.add_signature(&Signature::new(&params, &[])), Attrs::NONE);
    let mut operands = vec![func.int(Type::Ptr, system::calling_glue() as i64)];
    operands.extend(func.params());
    operands.extend(handlers.iter().map(|&constant| func.constant(constant)));
    let results = caught.map(|ty| func.add_register(ty));
    let mut build = func.append(func.entry());
    build.inst(op, &operands, &[], &results);
    build.ret(&results);

    let info = CodeInfo::of_glue(func.name());
    // The interpreter has checked the stack.
    let options = codegen::Options { standalone: true, ..codegen::Options::for_engine(true) };
    let code = codegen::compile(func, &Symbols::default(), options)?;
    let installed =
        Code::install(code, info, Publishing::AtOnce, |_| unreachable!("it names no symbol"))?;
    Ok(installed.expect("it refers to nothing outside it"))
}
