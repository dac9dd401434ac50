//! Names every item of the public API, with its type. Compiling is the test.
//!
//! A release adds lines here. To change or remove one is to break somebody's program.

#![expect(dead_code, reason = "none of this has to run")]

mod analysis;
mod calls;
mod debug;
mod exceptions;
mod exec;
mod facts;
mod function;
mod handles;
mod hints;
mod ir;
mod library;
mod loops;
mod pass;
mod prove;
mod runtimes;
mod targets;
mod vectors;
mod workbench;
mod x87;

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io::{self, Write};

use irtool::ir::{Function, Inst, Labels, Module, Symbols, Trap};
use irtool::{Error, ErrorKind, Result, llvm, text};

#[expect(unused_imports)]
use irtool::prelude::{
    Access, Attrs, Block, Builder, Constant, Context, Datum, Error as _, FloatCond, Form,
    Function as _, FunctionPass, Global, Id, IdMap, IdSet, Inst as _, IntCond, Linkage,
    Module as _, ModuleContext, ModulePass, Needs, Op, Params, Result as _, Signature, Symbol,
    Symbols as _, Type, Value, ValueKind, register_pass, transform,
};

#[expect(unused_imports, reason = "the plugins in `tools/plugins` expand it")]
use irtool::export_plugin;

fn shared<T: Send + Sync>() {}
fn data<T: Clone + Debug + Send + Sync>() {}
fn comparable<T: Clone + Debug + Eq + Send + Sync>() {}
fn plain<T: Copy + Debug + Eq + Send + Sync>() {}
fn key<T: Copy + Debug + Eq + Hash + Send + Sync>() {}
fn shown<T: Display>() {}
fn defaulted<T: Default>() {}

fn errors(error: Error) {
    _ = (comparable::<Error>, plain::<ErrorKind>);
    let _: std::result::Result<(), Error> = Result::<()>::Ok(());
    let _: &dyn std::error::Error = &error;
    let _: Error = Error::new("").at("", 0u32, 0u32).at_offset("", "", 0usize).with_source("", "");
    let _: Error = Error::new(String::new()).with_help("").with_suggestion("", [""]).context(0);
    let _: (ErrorKind, &str, &[String]) = (error.kind(), error.message(), error.help());
    let _: Option<(&str, u32, u32)> = error.location();
    _ = [
        ErrorKind::Invalid,
        ErrorKind::Trap(Trap::Unreachable),
        ErrorKind::Exit(0i32),
        ErrorKind::Host,
    ];
}

fn formats() {
    let _: fn(Vec<u8>) -> Result<String> = text::decode;
    let _: [fn(&str, &str) -> Result<Module>; 3] = [text::parse, text::parse_json, llvm::import];
    type Writer = fn(&Module, &mut dyn Write) -> io::Result<()>;
    let _: [Writer; 3] = [text::write_module, text::write_json, text::write_dot];
    let _: fn(&Function, &Symbols) -> String = text::print_function;
    let _: fn(&Function, &Symbols, &Labels, Inst) -> String = text::print_inst;
    let _: fn(&Module) -> Result<String> = llvm::export;
    let _: fn(&str) -> bool = llvm::looks_like_llvm;
}
