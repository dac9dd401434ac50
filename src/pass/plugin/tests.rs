//! Pins the wire format. Plugins that exist send and expect these bytes, so a failure
//! here is never mended by changing them.

use super::bits::Bits;
use super::bytes::{Reader, Writer};
use super::dialect::Dialect;
use super::wire::{self, Edit, Fault, Reply, Request, Subject, Version};
use super::{decode, decode_any, encode, from_wire, to_wire};
use crate::text;

const MODULE: &[u8] = include_bytes!("../../../ir-tests/compatibility/inputs/0.1/module.wire");

#[test]
fn the_messages_of_each_version() {
    let symbols = || wire::Symbols { files: vec!["f"], entries: vec![None] };
    let module = || wire::Module {
        symbols: symbols(),
        bodies: vec![(1, b"b")],
        constructors: vec![2],
        destructors: vec![],
    };
    let output = || wire::Output { counters: vec![("c", 300)], text: "t" };
    let pass = wire::Pass { name: "n", description: "d", is_module_pass: true };
    let failed = Reply::Failed { message: "m", location: Some(("f", 2, 3)), help: vec!["h"] };
    let requests: [(_, &[u8]); 6] = [
        (Request::Describe, b"\0"),
        (Request::Create { pass: "n", params: "p" }, b"\x01\x01n\x01p"),
        (Request::Declare(symbols()), b"\x02\x01\x01f\x01\0"),
        (Request::RunOnFunction { pass: 7, symbols: 8, function: b"b" }, b"\x03\x07\x08\x01b"),
        (
            Request::RunOnModule { pass: 7, module: module() },
            b"\x04\x07\x01\x01f\x01\0\x01\x01\x01b\x01\x02\0",
        ),
        (Request::Release(7), b"\x05\x07"),
    ];
    let replies: [(_, &[u8]); 8] = [
        (Reply::Described { plugin: "p", passes: vec![pass] }, b"\0\x01p\x01\x01n\x01d\x01"),
        (Reply::Created { pass: 7, needs_ssa: true, needs_plain: false }, b"\x01\x07\x01\0"),
        (Reply::Declared(8), b"\x02\x08"),
        (Reply::RanOnFunction(output(), Some(b"b")), b"\x03\x01\x01c\xac\x02\x01t\x01\x01b"),
        (
            Reply::RanOnModule(output(), module()),
            b"\x04\x01\x01c\xac\x02\x01t\x01\x01f\x01\0\x01\x01\x01b\x01\x02\0",
        ),
        (Reply::Released, b"\x05"),
        (failed, b"\x06\x01m\x01\x01f\x02\x03\x01\x01h"),
        (Reply::Unknown("w"), b"\x07\x01w"),
    ];
    requests.iter().for_each(|(request, body)| assert_encoded(request, body));
    replies.iter().for_each(|(reply, body)| assert_encoded(reply, body));
}

#[test]
fn the_messages_with_edits() {
    let request = |function| Request::EditFunction { pass: 7, symbols: 8, function, keep: true };
    assert_encoded(&request(Subject::Sent(b"b")), b"\x06\x07\x08\0\x01b\x01");
    assert_encoded(&request(Subject::Kept(9)), b"\x06\x07\x08\x01\x09\x01");

    let [operands, blocks, results] = [1, 2, 3].map(|it| wire::Indexes::from_slice(&[it]));
    let inst = wire::Inst { op: 0, operands, blocks, results, position: None };
    let edits = wire::Edits {
        ops: vec![wire::Op { name: "o", mode: None, attrs: vec![], detail: wire::Detail::None }],
        values: vec![wire::Value::Symbol(4)],
        list: vec![
            Edit::Remove(5),
            Edit::SetOperand { inst: 5, index: 6, value: 7 },
            Edit::Insert(Box::new(wire::Insertion { block: 5, before: Some(6), inst, call: None })),
        ],
    };
    let output = wire::Output { counters: vec![], text: "" };
    assert_encoded(
        &Reply::Edited { output, edits, kept: Some(9) },
        b"\x08\0\0\x01\x01o\0\0\0\x01\x02\x04\x03\0\x05\x01\x05\x06\x07\
          \x02\x05\x01\x06\0\x01\x01\x01\x02\x01\x03\0\0\x01\x09",
    );
}

#[test]
fn numbers_and_texts_are_postcards() {
    for number in (0..32).flat_map(|shift| [1 << shift, u32::MAX >> shift]).chain([0]) {
        let mut out = Writer(Vec::new());
        out.number(number);
        assert!(Reader(&out.0[..out.0.len() - 1]).number().is_err());
        out.fields(2, 0, |out| (0..2).for_each(|_| out.index(number)));
        assert_eq!(out.0, wire::to_bytes(&[number; 3]));
        let mut reader = Reader(&out.0);
        let read = [reader.number(), reader.index(), reader.index()].map(Result::ok);
        assert_eq!((read, reader.0.len()), ([Some(number); 3], 0));
    }
    assert!(Reader(b"\xff\xff\xff\xff\x1f").number().is_err());
    assert_eq!(Reader(&wire::to_bytes(&"größe")).text().ok(), Some("größe"));
    assert!(Reader(b"\x01\xff").text().is_err() && Reader(b"\x02a").text().is_err());
}

#[test]
fn the_bytes_of_a_function_are_those_of_its_record() {
    let source = include_str!("../../../ir-tests/compatibility/inputs/0.2/module.ir");
    let version = Version::NEWEST;
    for (_, func) in text::parse(source, "module.ir").unwrap().functions() {
        let bytes = encode::function(func, Dialect::ours(version));
        let (record, more) = wire::from_extended::<wire::Function>(version, &bytes).unwrap();
        assert_eq!(wire::to_extended(version, &record, &more), bytes);
        let decoded = decode::function(Dialect::ours(version), &bytes).unwrap();
        assert_eq!(encode::function(&decoded, Dialect::ours(version)), bytes);
        for end in (0..bytes.len()).step_by(7) {
            assert!(matches!(
                decode::function(Dialect::ours(version), &bytes[..end]),
                Err(Fault::Malformed(_))
            ));
        }
    }
}

#[track_caller]
fn assert_encoded(message: &impl serde::Serialize, body: &[u8]) {
    assert_eq!(wire::to_message(Version::FIRST, message, &[]), [b"IRTW\x01", body].concat());
    assert_eq!(
        wire::to_message(Version::NEWEST, message, &[]),
        [b"IRTW\x02", body, b"\0"].concat()
    );
}

#[test]
fn a_plugin_lists_the_extensions_that_it_knows() {
    let dialect = Dialect::new(Version::NEWEST, vec!["w".to_owned()]);
    let bytes = wire::to_extended(Version::NEWEST, &(), &[dialect.statement()]);
    assert_eq!(bytes, b"\x01\x05knows\0\x07message\0\x04\x01\x01\x01w");
    let ((), extensions) = wire::from_extended(Version::NEWEST, &bytes).unwrap();
    assert_eq!(Dialect::stated(Version::NEWEST, &extensions).unwrap().words, ["w"]);
}

/// `bytes`, with the one place where they have `old` changed.
fn edited(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let [start] = memchr::memmem::find_iter(bytes, old).collect::<Vec<_>>()[..] else {
        panic!("{old:?} is not there once");
    };
    [&bytes[..start], new, &bytes[start + old.len()..]].concat()
}

#[test]
fn an_unknown_extension_is_skipped_unless_it_is_required() {
    let source = "extern @g !annotation(\"a\") section(\"3\")\n";
    let bytes = to_wire(&text::parse(source, "").unwrap());
    assert_eq!(from_wire(&bytes).unwrap().to_string(), source);

    let newer_hint = edited(&bytes, b"annotation", b"adaptation");
    assert_eq!(from_wire(&newer_hint).unwrap().to_string(), "extern @g section(\"3\")\n");
    let newer_fact = edited(&bytes, b"section", b"segment");
    assert_eq!(decode_any(&newer_fact).err(), Some(Fault::Unknown("segment".to_owned())));
    let elsewhere = edited(&bytes, b"tion\x01\x06symbol", b"tion\x01\x05param");
    assert_eq!(decode_any(&elsewhere).err(), Some(Fault::Unknown("section".to_owned())));
    let stray = edited(&bytes, b"tion\x01\x06symbol\x01\0", b"tion\x01\x06symbol\x01\x09");
    assert!(matches!(decode_any(&stray), Err(Fault::Malformed(_))));
}

#[test]
fn a_constant_may_have_any_width() {
    for bits in [0, 127, 128, 1 << 63, u64::MAX].map(Bits::new) {
        let bytes = wire::to_bytes(&bits);
        assert_eq!(wire::from_extended(Version::FIRST, &bytes).map(|(it, _)| it), Ok(bits));
    }
    let bytes = to_wire(&text::parse("global @g = i64 7", "").unwrap());
    let wide = |ty: &[u8]| edited(&bytes, b"\x03i64\x07", &[ty, &[0xff; 36], b"\x0f"].concat());
    assert_eq!(decode_any(&wide(b"\x04i256")).err(), Some(Fault::Unknown("i256".to_owned())));
    assert!(matches!(decode_any(&wide(b"\x03i64")), Err(Fault::Malformed(_))));
}

#[test]
fn a_plugin_names_the_word_that_it_does_not_know() {
    for (known, newer) in [("rotl", "rotx"), ("noreturn", "nofreeze"), ("f32", "f16")] {
        let mut bytes = MODULE.to_vec();
        for start in memchr::memmem::find_iter(MODULE, known) {
            bytes[start..][..newer.len()].copy_from_slice(newer.as_bytes());
        }
        assert_eq!(decode_any(&bytes).err(), Some(Fault::Unknown(newer.to_owned())));
    }
}
