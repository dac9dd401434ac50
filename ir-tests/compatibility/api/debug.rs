//! What 0.2 added for debugging.

use irtool::ir::{Function, Inlining, Inst, Module, Position};

fn inlining(caller: &mut Function, call: Inst, callee: &Function, position: Position) {
    fn copied<T: Copy + std::fmt::Debug + Send + Sync>() {}
    _ = copied::<Inlining>;
    let inlining: Inlining = caller.note_inlining(call, callee);
    let _: Option<Position> = inlining.position(Some(position));
    let _: Option<(&str, Option<Position>)> = caller.inlined_at(position);
}

fn lines(module: &mut Module) {
    let () = module.add_debug_info();
}

fn traps(error: irtool::Error, options: irtool::exec::EngineOptions) {
    type Location<'a> = (&'a str, u32, u32);
    let _: Option<(&str, Option<Location>)> = error.stack().next();
    let _: usize = error.stack().len();
    let _: bool = options.debug;
}
