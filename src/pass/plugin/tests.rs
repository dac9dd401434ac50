//! Pins the wire format. Plugins that exist send and expect these bytes, so a failure
//! here is never mended by changing them.

use super::bits::Bits;
use super::dialect::Dialect;
use super::wire::{self, Fault, Reply, Request, Version};
use super::{decode_any, from_wire, to_wire};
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
    let dialect = Dialect { version: Version::NEWEST, words: vec!["w".to_owned()] };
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
