//! A word that is not in the importer's table gets one warning.

use crate::support::Folder;

fn warnings(text: &str) -> Vec<String> {
    let (_, warnings) = irtool::llvm::import_with_warnings(text, "a.ll").unwrap();
    warnings.iter().map(|it| format!("{}: {}", it.location().1, it.message())).collect()
}

#[test]
fn an_unknown_word_is_found_wherever_it_stands() {
    let in_body = |code| format!("define void @f(ptr %p) {{ {code} ret void }}");
    for (text, noun) in [
        ("declare novel void @f()".to_owned(), "attribute"),
        ("declare void @f(ptr novel(8))".to_owned(), "attribute"),
        ("declare void @f(ptr \"novel\"=\"1\")".to_owned(), "attribute"),
        ("declare void @f() novel".to_owned(), "attribute"),
        ("attributes #0 = { nounwind \"novel\"=\"false\" }".to_owned(), "attribute"),
        ("@g = novel global i8 0".to_owned(), "attribute"),
        ("@g = global i8 0, novel".to_owned(), "attribute"),
        ("@g = external global i8, novel".to_owned(), "attribute"),
        ("@g = global i8 0, !novel !0".to_owned(), "metadata"),
        ("define void @f() !novel !0 { ret void }".to_owned(), "metadata"),
        ("!novel = !{!0}".to_owned(), "metadata"),
        ("!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"novel\", i32 0}".to_owned(), "module flag"),
        (in_body("add nsw novel i8 1, 2"), "flag"),
        (in_body("icmp novel eq i8 1, 2"), "flag"),
        (in_body("load i8, ptr %p, !novel !0"), "metadata"),
        (in_body("call void %p() novel"), "attribute"),
        (in_body("call void %p() [ \"align\"(), \"novel\"(i8 1) ]"), "operand bundle"),
    ] {
        let wanted = format!("1: the {noun} `novel` is not known, and is dropped");
        assert_eq!(warnings(&text), [wanted], "{text}");
    }
}

#[test]
fn known_words_and_their_arguments_get_none() {
    let text = r#"
        @g = dso_local unnamed_addr global i8 0, section "novel", comdat($novel), align 1, !dbg !0
        declare i32 @p(...)
        define internal fastcc noundef range(i8 0, 2) i8 @f(ptr captures(none) %p) #0
            section "novel" personality i8* bitcast (i32 (...)* @p to i8*) {
          call void @llvm.assume(i1 true) [ "nonnull"(ptr %p) ]
          %x = call fast double @llvm.fabs.f64(double 1.0)
          %y = load i8, ptr %p, !tbaa !0, !range !0
          ret i8 %y
        }
        attributes #0 = { uwtable(sync) alignstack=16 "target-cpu"="novel" "sign-return-address"="none" }
        !llvm.module.flags = !{!0}
        !0 = !{i32 8, !"branch-target-enforcement", i32 0}"#;
    assert_eq!(warnings(text), [""; 0]);
}

#[test]
fn the_command_warns_once_at_the_first_place() {
    let text = "\ndefine internal void @f() sspreq { ret void }\ndeclare void @g() sspreq";
    let folder = Folder::with(&[("a.ll", text), ("b.ll", text)]);
    assert_eq!(
        folder.run("a.ll b.ll -disable-output", 0),
        "a.ll:2:27: warning: the attribute `sspreq` is dropped, so there is no stack protector\n"
    );
}
