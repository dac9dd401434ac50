//! `bounds-check`: stops a program that reads or writes outside a stack slot or a global.
//!
//! ```text
//! %item = ptradd @table, %offset      =>      unless 0 <= %offset <= size of @table - 4:
//! %x = load i32 %item                             print "a.c:7:12: out of bounds", and trap
//! ```
//!
//! It checks each access of a known size whose address is the object's plus offsets. So it sees more once
//! pointers are in registers, and calls are inlined. In a loop whose offsets all fit, it checks nothing.

use irtool::analysis::{Evolution, Location};
use irtool::pass::Point;
use irtool::prelude::*;

irtool::export_plugin!(Point::BeforeLoops => "bounds-check");

struct BoundsCheck;

register_pass!(module "bounds-check", "Traps on an access outside its slot or global", BoundsCheck);

/// An access whose offset in `object` must be at most `last`.
struct Check {
    inst: Inst,
    address: Value,
    object: Value,
    last: i64,
}

impl ModulePass for BoundsCheck {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let signature = Signature::new(&[Type::I32, Type::Ptr], &[Type::I32]).variadic();
        let dprintf = module.declare_function("dprintf", signature)?;
        let format = module.add_string("%s: out of bounds\n");
        for symbol in Vec::from_iter(module.functions().map(|(symbol, _)| symbol)) {
            let mut func = module.take_function(symbol).expect("it has a body");
            let all = func.insts().flat_map(|inst| checks(&func, inst, module.symbols()));
            let (safe, needed): (Vec<_>, Vec<_>) = all.partition(|check| is_safe(&func, check));
            cx.count("accesses known to be safe", safe.len());
            cx.count("accesses checked", needed.len());
            // Last first, so that splitting a block never moves an instruction twice.
            for check in needed.iter().rev() {
                let place = module.add_string(place_of(&func, check.inst, module.symbols()));
                let failed = guard(&mut func, check);
                let args = [func.int(Type::I32, 2), func.address(format), func.address(place)];
                let position = func.position(check.inst);
                func.append(failed).with_position(position).call(module.symbols(), dprintf, &args);
                func.append(failed).with_position(position).trap(0);
            }
            module.define_function(func)?;
        }
        Ok(())
    }
}

/// The addresses that `inst` accesses, each with a number of bytes.
fn accesses(func: &Function, inst: Inst) -> Vec<(Value, Option<i64>)> {
    let size_of = |value| Some(i64::from(func.ty(value).bytes()));
    match func.view(inst) {
        (Op::Load(_) | Op::AtomicRmw(_) | Op::Cmpxchg, &[address, ..]) => {
            vec![(address, size_of(func.result(inst)))]
        }
        (Op::Store(_), &[value, address]) => vec![(address, size_of(value))],
        (Op::Memset, &[to, _, count]) => vec![(to, func.as_int(count))],
        (Op::Memcpy, &[to, from, count]) => {
            vec![(to, func.as_int(count)), (from, func.as_int(count))]
        }
        _ => Vec::new(),
    }
}

fn checks(func: &Function, inst: Inst, symbols: &Symbols) -> impl Iterator<Item = Check> {
    accesses(func, inst).into_iter().filter_map(move |(address, bytes)| {
        let object = func.origin(address);
        let size = match func.as_symbol(object).map(|symbol| &symbols[symbol]) {
            Some(declared) => declared.global().filter(|_| !declared.is_interposable())?.size(),
            None => func.static_alloca(func.def(object)?)?.0,
        };
        Some(Check { inst, address, object, last: size as i64 - bytes.filter(|&it| it > 0)? })
    })
}

fn is_safe(func: &Function, check: &Check) -> bool {
    let (fits, fixed) = (0..=check.last, Location::new(func, check.address, None));
    if fixed.base() == check.object {
        return fits.contains(&fixed.offset());
    }
    offsets_in_loop(func, check).is_some_and(|ends| ends.iter().all(|offset| fits.contains(offset)))
}

/// The offsets in the first and in the last iteration of the loop around the access.
fn offsets_in_loop(func: &Function, check: &Check) -> Option<[i64; 2]> {
    let (loops, block) = (func.loops(), func.block_of(check.inst));
    let id = loops.innermost(block)?;
    let evolution = Evolution::new(func, &loops, id);
    let (address, object) = (evolution.affine(check.address)?, evolution.affine(check.object)?);
    let first = address.start.minus(&object.start).as_int()?;
    // The last run of a header that ends the loop does not reach the body.
    let header = loops.header(id);
    let is_skipped_once = block != header && evolution.exit_test(header).is_some();
    let steps = i64::try_from(evolution.trip_count()?.as_constant()?).ok()?
        - 1
        - i64::from(is_skipped_once);
    Some([first, first.checked_add(steps.checked_mul(address.step.as_int()?)?)?])
}

fn place_of(func: &Function, inst: Inst, symbols: &Symbols) -> String {
    match func.position(inst) {
        Some(at) => {
            format!("{}:{}:{}", symbols.files()[at.file() as usize], at.line(), at.column())
        }
        None => format!("@{}", func.name()),
    }
}

/// Puts the test before the access, and gives the empty block that runs if it fails.
fn guard(func: &mut Function, check: &Check) -> Block {
    let (head, rest, failed) =
        (func.block_of(check.inst), func.split_block(check.inst), func.add_block());
    let mut build = func.before_terminator(head);
    let [address, start] =
        [check.address, check.object].map(|it| build.cast(Op::Ptrtoint, it, Type::I64));
    let offset = build.binary(Op::Sub, address, start);
    // Read as unsigned, a negative offset is too large.
    let fits = build.icmp(IntCond::Ult, offset, (check.last + 1).max(0));
    let branch = func.set_terminator(head, Op::Br, &[fits], &[rest, failed]);
    func.set_weights(branch, Some(&[1 << 20, 1]));
    failed
}
