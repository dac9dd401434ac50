//! The judge of edits is the whole function: both sides must end up with the same bytes.

use super::*;
use crate::ir::{Module, Type};

const SOURCE: &str = "
    extern @g(i64) -> i64
    func @f(%x: i64, %p: ptr) -> i64 {
    entry:
      %a = add i64 %x, 1
      %b = mul i64 %a, %a
      %c = call i64 @g(i64 %b)
      %t = icmp eq i64 %c, 0
      br %t, more, done
    more:
      %d = load i64 %p
      %e = sub i64 %d, %a
      store i64 %e, %p
      jump done
    done:
      %r = phi i64 [%c, entry], [%e, more]
      ret i64 %r
    }";

fn module() -> Module {
    crate::text::parse(SOURCE, "f.ir").unwrap()
}

struct Sides {
    dialect: &'static Dialect,
    host: Function,
    numbering: Numbering,
    guest: Function,
    numbers: InstNumbers,
}

impl Sides {
    fn new(module: &Module) -> Self {
        Self::speaking(Dialect::quickest(), module)
    }

    fn speaking(dialect: &'static Dialect, module: &Module) -> Self {
        let host = module.find_function("f").unwrap().clone();
        let (bytes, numbering) = encode::numbered_function(&host, dialect);
        let guest = decode::function(dialect, &bytes).unwrap();
        Self { dialect, host, numbering, numbers: InstNumbers::of(&guest), guest }
    }

    /// The number of edits, if they can say what `pass` does.
    fn run(&mut self, pass: impl FnOnce(&mut Function)) -> Option<usize> {
        let old = self.guest.copy_for_changes(None);
        pass(&mut self.guest);
        let edits = encode(&old, &self.guest, &mut self.numbers, self.dialect)?;
        apply(&mut self.host, &mut self.numbering, &edits).unwrap();
        let [host, guest] = [&self.host, &self.guest].map(|it| encode::function(it, self.dialect));
        assert_eq!(host, guest);
        Some(edits.list.len())
    }
}

/// It need not leave the function valid.
fn edit_at_random(func: &mut Function, random: &mut fastrand::Rng) {
    let insts = func.inst_list();
    let [inst, other] = [(); 2].map(|()| insts[random.usize(..insts.len())]);
    let value = Value::from_index(random.usize(..func.value_bound()));
    match random.u8(..7) {
        0 if insts.len() > 4 => func.remove(inst),
        1 if inst != other => func.move_before(inst, other),
        2 => func.move_to_end(inst, func.block_of(other)),
        3 if !func.operands(inst).is_empty() => func.set_operand(inst, 0, value),
        4 => func.rewrite(inst, Op::Xor, &[value, value]),
        5 => func.set_position(inst, Position::new(0, random.u32(..3), 1)),
        _ => {
            let constant = func.int(Type::I64, random.i64(..));
            func.before(inst).value(Op::Add, Type::I64, &[value, constant]);
        }
    }
}

#[test]
fn both_sides_stay_equal_from_pass_to_pass() {
    let module = module();
    let dialects = [Dialect::quickest(), Dialect::ours(wire::Version::NEWEST)];
    for (seed, dialect) in (0..600).zip(dialects.into_iter().cycle()) {
        let (mut sides, mut random) =
            (Sides::speaking(dialect, &module), fastrand::Rng::with_seed(seed));
        for count in [1, 6, 0, 3] {
            let pass = |func: &mut _| (0..count).for_each(|_| edit_at_random(func, &mut random));
            assert!(sides.run(pass).is_some(), "seed {seed}");
        }
    }
}

#[test]
fn only_what_changed_is_sent() {
    let mut sides = Sides::new(&module());
    let insts = sides.guest.inst_list();
    assert_eq!(sides.run(|_| {}), Some(0));
    assert_eq!(sides.run(|func| func.move_before(insts[5], insts[1])), Some(2));
    assert_eq!(sides.run(|func| func.replace_with_value(insts[1], func.params()[0])), Some(2));
}

#[test]
fn what_edits_cannot_say_is_noticed() {
    let passes: [fn(&mut Function); 7] = [
        |func| _ = func.add_block(),
        |func| func.move_block_after(func.block_list()[1], func.block_list()[2]),
        |func| func.set_block_name(func.entry(), "start"),
        |func| func.set_value_name(func.params()[0], "y"),
        |func| func.set_weights(func.terminator(func.entry()).unwrap(), Some(&[1, 2])),
        |func| func.set_form(crate::ir::Form::NonSsa),
        |func| _ = func.note_inlining(func.inst_list()[2], &func.clone()),
    ];
    for (index, pass) in passes.into_iter().enumerate() {
        assert_eq!(Sides::new(&module()).run(pass), None, "pass {index}");
    }
}

#[test]
fn wrong_edits_are_refused() {
    let insert = |block, before, op| {
        let [operands, blocks, results] = Default::default();
        let inst = wire::Inst { op, operands, blocks, results, position: None };
        Edit::Insert(Box::new(wire::Insertion { block, before, inst, call: None }))
    };
    let outcome = |list| {
        let Sides { mut host, mut numbering, .. } = Sides::new(&module());
        let ops = vec![encode::op(&host, Op::Fence, Dialect::quickest())];
        apply(&mut host, &mut numbering, &wire::Edits { ops, values: Vec::new(), list })
    };
    assert_eq!(outcome(vec![insert(0, Some(0), 0), Edit::Remove(10)]), Ok(()));
    let lists = [
        vec![Edit::Remove(11)],
        vec![Edit::Remove(0), Edit::Remove(0)],
        vec![Edit::Remove(0), Edit::SetOperand { inst: 0, index: 0, value: 0 }],
        vec![Edit::SetOperand { inst: 0, index: 2, value: 0 }],
        vec![Edit::SetOperand { inst: 0, index: 0, value: 99 }],
        vec![Edit::Remove(0), insert(0, Some(0), 0)],
        vec![insert(1, Some(0), 0)],
        vec![insert(3, None, 0)],
        vec![insert(0, None, 1)],
        vec![insert(0, None, 0), Edit::Remove(11)],
    ];
    for (index, list) in lists.into_iter().enumerate() {
        assert!(matches!(outcome(list), Err(Fault::Malformed(_))), "list {index}");
    }
}
