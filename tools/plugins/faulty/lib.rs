//! Passes for the tests of the plugin boundary. Most of them misbehave, on the function `@main`.

mod wrong;

use std::hint::black_box;

use irtool::prelude::*;

irtool::export_plugin!();

struct OnMain(fn(&mut Function) -> Result<()>);

impl FunctionPass for OnMain {
    fn run(&self, func: &mut Function, _: &mut Context) -> Result<()> {
        if func.name() == "main" { self.0(func) } else { Ok(()) }
    }
}

struct OnModule(fn(&mut Module) -> Result<()>);

impl ModulePass for OnModule {
    fn needs(&self) -> Needs {
        Needs::Any
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        cx.print("working");
        self.0(module)
    }
}

register_pass!(function "peephole", "Has the name of another plugin's pass", OnMain(|_| Ok(())));

register_pass!(function "rename", "Changes nothing but a name", OnMain(|func| {
    func.set_block_name(func.entry(), "start");
    Ok(())
}));

register_pass!(function "fail", "Returns an error", OnMain(|_| {
    Err(Error::new("this is too hard").with_help("try something easier"))
}));

register_pass!(function "panic", "Panics", OnMain(|func| panic!("no plan for @{}", func.name())));

register_pass!(function "panic-early", "Panics while it is made", |params| {
    assert!(params.get("calm", false)?, "not calm");
    Ok(OnMain(|_| Ok(())))
});

register_pass!(function "dangle", "Removes an instruction that is in use", OnMain(|func| {
    func.remove(func.inst_list()[0]);
    Ok(())
}));

register_pass!(function "jump-nowhere", "Jumps to a block that it removes", OnMain(|func| {
    let block = func.add_block();
    func.set_terminator(func.entry(), Op::Jump, &[], &[block]);
    func.remove_block(block);
    Ok(())
}));

register_pass!(function "swap", "Hands back another function", OnMain(|func| {
    *func = Function::new("other", Signature::default());
    func.append(func.entry()).ret(&[]);
    Ok(())
}));

register_pass!(function "abort", "Aborts", OnMain(|_| std::process::abort()));

register_pass!(function "exit", "Ends the process as if all were well", OnMain(|_| {
    std::process::exit(0)
}));

register_pass!(function "overflow", "Recurses without end", OnMain(|_| {
    fn descend(depth: u64) -> u64 {
        if black_box(true) { black_box(descend(depth + 1)) } else { depth }
    }
    Err(Error::new(descend(0).to_string()))
}));

register_pass!(function "abort-elsewhere", "Aborts on a thread of its own", OnMain(|_| {
    std::thread::spawn(std::process::abort).join().map_or(Ok(()), |never| never)
}));

register_pass!(function "count-main", "Makes `@main` add one to `@count`", CountIn("main"));
register_pass!(function "count-leaf", "The same in `@leaf`", CountIn("leaf"));

struct CountIn(&'static str);

impl FunctionPass for CountIn {
    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        if let Some(count) = cx.symbols().find("count").filter(|_| func.name() == self.0) {
            let mut build = func.prepend(func.entry());
            let old = build.load(Type::I32, count);
            let new = build.binary(Op::Add, old, 1);
            build.store(new, count);
        }
        Ok(())
    }
}

register_pass!(function "ask-elsewhere", "Counts the symbols on a thread of its own", AskElsewhere);

struct AskElsewhere;

impl FunctionPass for AskElsewhere {
    fn run(&self, _: &mut Function, cx: &mut Context) -> Result<()> {
        let count = || cx.symbols().iter().count();
        let count = std::thread::scope(|scope| scope.spawn(count).join());
        cx.print(format_args!("{} symbols", count.expect("counting does not panic")));
        Ok(())
    }
}

register_pass!(function "leave-register", "Adds an unused register, and prints it", LeaveRegister);

struct LeaveRegister;

impl FunctionPass for LeaveRegister {
    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        cx.print(format_args!("{:?}", func.add_register(Type::I8)));
        Ok(())
    }
}

register_pass!(function "run-dce", "Runs a built-in pass", OnMain(|_| {
    irtool::pass::Pipeline::parse("dce").map(drop)
}));

register_pass!(module "dangle-in-module", "Removes an instruction that is in use", OnModule(|module| {
    let (_, func) = module.functions_mut().1.last().expect("there is a function");
    func.remove(func.inst_list()[0]);
    Ok(())
}));

register_pass!(module "remove-first", "Removes the first symbol, used or not", OnModule(|module| {
    let first = module.symbols().iter().next().map(|(symbol, _)| symbol);
    first.into_iter().for_each(|symbol| module.remove(symbol));
    Ok(())
}));

register_pass!(module "half-done", "Edits the module, and then fails", OnModule(|module| {
    module.declare_global("half")?;
    Err(Error::new("that is enough"))
}));

register_pass!(module "shuffle", "Rebuilds the module through its text", OnModule(|module| {
    *module = irtool::text::parse(&format!("extern @first\n{module}"), "shuffled.ir")?;
    Ok(())
}));
