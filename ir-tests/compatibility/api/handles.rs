//! What release 0.2 added to the engines: handles, addresses, and use from several threads.

use std::fmt::Debug;

use irtool::Result;
use irtool::exec::{Engine, EngineRef, Handle};
use irtool::ir::Module;

use super::shared;

fn cloned<T: Clone + Debug>() {}

fn engines(engine: &mut Engine) {
    _ = shared::<Engine>;
    let _: fn(&Engine, &str) -> Result<*const u8> = Engine::address;
    let _: unsafe fn(&mut Engine, &str, *const u8) -> Result<()> = Engine::bind;
    let _: fn(&mut Engine, &str) -> Result<()> = Engine::remove;
    let _: fn(&Engine) -> EngineRef = Engine::reference;
    // SAFETY: this never runs.
    let _: Result<u8> = unsafe { Engine::enter(engine, || 0) };
    let _: Result<Handle<(i64, f32), ()>> = Engine::function::<(i64, f32), ()>(engine, "");
}

fn handles(handle: &Handle<*const u8, (bool, f64)>) {
    _ = (shared::<Handle<*const u8, *mut u8>>, cloned::<Handle<(), ()>>);
    let _: Result<(bool, f64)> = Handle::call(handle, std::ptr::null());
}

fn references(engine: &EngineRef) {
    _ = (shared::<EngineRef>, cloned::<EngineRef>);
    let _: unsafe fn(&EngineRef, Module) -> Result<()> = EngineRef::add;
    let _: fn(&EngineRef, &str) -> Result<*const u8> = EngineRef::address;
    let _: Result<Handle<u8, u8>> = EngineRef::function::<u8, u8>(engine, "");
}
