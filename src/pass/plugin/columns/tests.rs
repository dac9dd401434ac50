//! The judge of columns is the records: a function must be the same after either.

use super::*;
use crate::ir::{Id, Module, Type, Value};
use crate::pass::plugin::wire::Version;
use crate::text;

fn encoded(func: &Function) -> Vec<u8> {
    encode::function(func, Dialect::quickest())
}

fn records() -> &'static Dialect {
    Dialect::ours(Version::NEWEST)
}

/// One with every opcode, and some with gaps among their ids.
fn modules() -> Vec<Module> {
    let source = include_str!("../../../../ir-tests/compatibility/inputs/0.2/module.ir");
    let mut modules = vec![text::parse(source, "module.ir").unwrap()];
    for seed in 0..10 {
        let mut module = crate::unstable::random_module(seed);
        for (_, func) in module.functions_mut().1 {
            for inst in func.inst_list() {
                func.remove_if_dead(inst);
            }
        }
        modules.push(module);
    }
    modules
}

fn users(func: &Function) -> Vec<Vec<crate::ir::Inst>> {
    (0..func.value_bound()).map(|index| func.users(Value::from_index(index)).collect()).collect()
}

#[test]
fn a_function_is_the_same_as_from_records_in_whatever_memory() {
    let mut spare = None;
    for module in modules() {
        for (_, func) in module.functions() {
            let (bytes, plain) = (encoded(func), encode::function(func, records()));
            let expected = decode::function(records(), &plain).unwrap();
            let found = decode(&wire::from_bytes(&bytes).unwrap(), spare).unwrap().func;
            found.verify(module.symbols()).unwrap();
            assert_eq!(encode::function(&found, records()), plain, "{}", func.name());
            assert_eq!(encoded(&found), bytes, "{}", func.name());
            assert_eq!(users(&found), users(&expected), "{}", func.name());
            spare = Some(found);
        }
    }
}

const SMALL: &str = "
    extern @g(i64) -> i64
    func @f(%x: i64, %p: ptr) -> i64 {
    entry:
      %\"ä\" = add i64 %x, 1
      %c = call i64 %p(i64 %\"ä\")
      %t = icmp eq ptr %p, @g
      br %t, more, done
    more:
      jump done
    done:
      %r = phi i64 [%c, entry], [2, more]
      ret i64 %r
    }";

#[test]
fn damaged_columns_are_refused_or_left_to_the_verifier() {
    let module = text::parse(SMALL, "").unwrap();
    let bytes = encoded(module.find_function("f").unwrap());
    let mut outcomes = [0; 3];
    for (at, byte) in (0..bytes.len()).flat_map(|at| [0, 1, 2, 9, 0xff].map(|it| (at, it))) {
        let mut damaged = bytes.clone();
        damaged[at] = byte;
        match decode::function(Dialect::quickest(), &damaged) {
            Ok(func) if func.verify(module.symbols()).is_ok() => {
                assert!(text::print_function(&func, module.symbols()).contains("func"));
                outcomes[0] += 1;
            }
            Ok(_) => outcomes[1] += 1,
            Err(_) => outcomes[2] += 1,
        }
    }
    assert!(outcomes.iter().all(|&count| count > 50), "{outcomes:?}");
}

/// If the bytes must change, so must `REVISION`.
#[test]
fn the_bytes_of_this_revision() {
    let mut func = Function::new("f", Default::default());
    let operands = [func.int(Type::I8, 5), func.address(Id::from_index(6))];
    let result = func.append(func.entry()).value(Op::Sub, Type::I1, &operands);
    func.set_value_name(result, "n");
    func.set_position(func.inst_list()[0], crate::ir::Position::new(7, 8, 9));
    let list = |words: &[u32]| {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes());
        Vec::from_iter([4 * words.len() as u8].into_iter().chain(bytes))
    };
    let expected = [
        b"\x01f\0\0\0\x01\0\x03\x01\x07\0".to_vec(),
        list(&[0, 5, 0]),
        list(&[1, 6]),
        b"\x01n".to_vec(),
        list(&[0, 0, 1, 1]),
        list(&[0, 1]),
        list(&[1, 0, 0, 2, 0, 1, 8, 7, 9]),
        list(&[0, 1]),
        list(&[]),
        list(&[2]),
        vec![0; 3],
    ];
    assert_eq!((REVISION, encoded(&func)), (2, expected.concat()));
}

#[test]
fn only_a_plugin_with_our_vocabulary_and_all_our_words_gets_columns() {
    let has_columns = |stated: &[_]| Dialect::stated(Version::NEWEST, stated).unwrap().has_columns;
    let mut other = Dialect::vocabulary();
    *other.payload.to_mut().last_mut().unwrap() = b'?';
    assert!(has_columns(&[records().statement(), Dialect::vocabulary()]));
    assert!(!has_columns(&[records().statement(), other]));
    assert!(!has_columns(&[records().statement()]));
    assert!(!has_columns(&[Dialect::vocabulary()]));
}
