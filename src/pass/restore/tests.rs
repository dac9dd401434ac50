use super::{Channel, Restorer};
use crate::ir::{Function, Module, Signature, Symbol};
use crate::pass::plugin::{from_wire, to_wire_at};
use crate::text;

const SOURCE: &str = "\
extern @a section(\"1\")
extern @b section(\"2\")
extern @f() !annotation(\"f\") section(\"3\")
";

/// What becomes of `SOURCE` in a module pass of version 1, with positions and without.
fn after(pass: impl Fn(&mut Module, [Symbol; 3])) -> [String; 2] {
    [true, false].map(|has_positions| {
        let mut old = text::parse(SOURCE, "").unwrap();
        let symbols = ["a", "b", "f"].map(|name| old.symbols().find(name).unwrap());
        if !has_positions {
            symbols.iter().for_each(|&symbol| old.set_position(symbol, None));
        }
        let mut new = from_wire(&to_wire_at(&old, 1)).unwrap();
        assert_eq!(new.to_string(), "extern @a\nextern @b\nextern @f()\n");
        pass(&mut new, symbols);
        Restorer { channel: Channel::Wire, shown: &[] }.module(&old, &mut new, |_| true);
        new.to_string()
    })
}

#[test]
fn facts_stay_with_a_renamed_symbol_and_not_with_its_name() {
    let texts = after(|module, [a, _, f]| {
        module.remove(a);
        module.rename(f, "wrapped").unwrap();
        module.declare_function("f", Signature::default()).unwrap();
    });
    let expected = "extern @b section(\"2\")\n\
                    extern @wrapped() !annotation(\"f\") section(\"3\")\nextern @f()\n";
    assert_eq!(texts, [expected; 2]);
}

#[test]
fn facts_follow_names_in_a_module_that_is_built_afresh() {
    let texts = after(|module, _| {
        *module = Module::new();
        ["b", "new", "a"].iter().for_each(|name| _ = module.declare_global(name).unwrap());
    });
    assert_eq!(texts, ["extern @b section(\"2\")\nextern @new\nextern @a section(\"1\")\n"; 2]);
}

#[test]
fn facts_pass_through_json() {
    let mut json = Vec::new();
    text::write_json(&text::parse(SOURCE, "").unwrap(), &mut json).unwrap();
    let json = String::from_utf8(json).unwrap();
    assert_eq!(text::parse_json(&json, "").unwrap().to_string(), SOURCE);
    let error = text::parse_json(&json.replacen("facts", "hints", 1), "").unwrap_err();
    assert_eq!(error.message(), "`section` is not a hint");
}

/// The weights of `br %c, yes, no !weights(1, 9)` once a command has put `branch` in its place.
fn weights_of(branch: &str) -> Option<Vec<u32>> {
    let function = |branch: &str| -> (Function, Module) {
        let source =
            format!("func @f(%c: i1, %d: i1) {{\n{branch}\nyes:\nret\nno:\nret\nother:\nret\n}}");
        let module = text::parse(&source, "").unwrap();
        (module.find_function("f").unwrap().clone(), module)
    };
    let (old, module) = function("br %c, yes, no !weights(1, 9)");
    let (mut new, _) = function(branch);
    Restorer { channel: Channel::Text, shown: &[] }.function(&old, &mut new, module.symbols());
    new.weights(new.terminator(new.entry()).unwrap()).map(<[u32]>::to_vec)
}

#[test]
fn weights_follow_the_test_or_the_targets() {
    assert_eq!(weights_of("br %c, yes, other"), Some(vec![1, 9]));
    assert_eq!(weights_of("br %d, yes, no"), Some(vec![1, 9]));
    assert_eq!(weights_of("%not = xor i1 %c, true\nbr %not, no, yes"), Some(vec![9, 1]));
    assert_eq!(weights_of("%not = xor i1 %c, true\nbr %not, other, yes"), None);
    assert_eq!(weights_of("br %c, no, yes"), None);
    assert_eq!(weights_of("jump yes"), None);
}
