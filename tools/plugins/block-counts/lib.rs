//! `block-counts`: makes a program count how often each block runs, and print that when it ends.
//!
//! Each block gets a record in one table: its counter and the address of its name. A destructor walks
//! the table. With `<atomic>` the counts are exact in a program with threads too.

use irtool::ir::Rmw;
use irtool::prelude::*;

irtool::export_plugin!();

const RECORD_BYTES: i64 = 16;
const NAME_OFFSET: i64 = 8;
const STANDARD_ERROR: i64 = 2;

struct BlockCounts {
    atomic: bool,
}

register_pass!(
    module "block-counts",
    "Counts how often each block runs, and prints that at exit; <atomic> for threads",
    |params| Ok(BlockCounts { atomic: params.get("atomic", false)? })
);

impl ModulePass for BlockCounts {
    fn needs(&self) -> Needs {
        Needs::Any
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let table = module.declare_global(&module.unused_name("block_counts"))?;
        let mut names = Vec::new();
        for (_, func) in module.functions_mut().1 {
            let (blocks, labels) = (func.block_list(), func.labels());
            let first = names.len() as i64;
            names.extend(blocks.iter().map(|&b| format!("@{} {}", func.name(), labels.block(b))));
            for (index, block) in (first..).zip(blocks) {
                self.count(func.prepend(block), table, index);
            }
        }
        cx.count("blocks instrumented", names.len());
        define_table(module, table, &names)?;
        let report = define_report(module, table, names.len() as i64)?;
        module.destructors_mut().push(report);
        Ok(())
    }
}

impl BlockCounts {
    fn count(&self, mut build: Builder, table: Symbol, index: i64) {
        let counter = build.ptradd(table, index * RECORD_BYTES);
        let one = build.int(Type::I64, 1);
        if self.atomic {
            build.atomic_rmw(Rmw::Add, counter, one);
        } else {
            let old = build.load(Type::I64, counter);
            let new = build.binary(Op::Add, old, one);
            build.store(new, counter);
        }
    }
}

fn define_table(module: &mut Module, table: Symbol, names: &[String]) -> Result<()> {
    let text = module.add_string(names.join("\0"));
    let (mut records, mut offset) = (Vec::new(), 0);
    for name in names {
        records.extend([Datum::Zero(8), Datum::Address(text, offset)]);
        offset += name.len() as i64 + 1;
    }
    let name = module.symbols()[table].name().to_owned();
    module.define_global(&name, Global::variable(records))?;
    module.set_linkage(table, Linkage::Internal);
    Ok(())
}

/// The function that prints each of `count` records whose block ran.
fn define_report(module: &mut Module, table: Symbol, count: i64) -> Result<Symbol> {
    let signature = Signature::new(&[Type::I32, Type::Ptr], &[Type::I32]).variadic();
    let dprintf = module.declare_function("dprintf", signature)?;
    let format = module.add_string("%12llu %s\n");

    let mut func = Function::new(&module.unused_name("print_block_counts"), Signature::default());
    func.set_form(Form::NonSsa);
    let [test, body, print, done] = [(); 4].map(|()| func.add_block());
    let (offset, format) = (func.add_register(Type::I64), func.address(format));
    let mut build = func.append(func.entry());
    build.assign(offset, 0);
    build.jump(test);

    build.switch_to(test);
    let more = build.icmp(IntCond::Ult, offset, count * RECORD_BYTES);
    build.br(more, body, done);

    build.switch_to(body);
    let record = build.ptradd(table, offset);
    let next = build.binary(Op::Add, offset, RECORD_BYTES);
    build.assign(offset, next);
    let runs = build.load(Type::I64, record);
    let has_run = build.icmp(IntCond::Ne, runs, 0);
    build.br(has_run, print, test);

    build.switch_to(print);
    let field = build.ptradd(record, NAME_OFFSET);
    let (name, stream) = (build.load(Type::Ptr, field), build.int(Type::I32, STANDARD_ERROR));
    build.call(module.symbols(), dprintf, &[stream, format, runs, name]);
    build.jump(test);

    build.switch_to(done);
    build.ret(&[]);
    let symbol = module.define_function(func)?;
    module.set_linkage(symbol, Linkage::Internal);
    Ok(symbol)
}
