//! Instructions that are spelled as LLVM prints them are read in a shorter way, to the same end.

use std::fs;

/// The module's text, or the error without its column.
fn outcome(text: &str) -> Result<String, (String, Option<u32>)> {
    let describe =
        |error: irtool::Error| (error.message().to_owned(), error.location().map(|it| it.1));
    irtool::llvm::import(text, "a.ll").map(|module| module.to_string()).map_err(describe)
}

/// Doubles each space that is outside quotes.
fn widen(line: &str) -> String {
    let piece = |(index, it): (usize, &str)| {
        if index % 2 == 0 { it.replace(' ', "  ") } else { it.to_owned() }
    };
    line.split('"').enumerate().map(piece).collect::<Vec<_>>().join("\"")
}

fn assert_spacing_is_of_no_account(text: &str, what: &str) {
    let spaced: Vec<_> = text.lines().map(widen).collect();
    assert_eq!(outcome(text), outcome(&(spaced.join("\n") + "\n")), "{what}");
}

#[test]
fn in_the_test_files() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/ir-tests/llvm")).unwrap();
    let paths = files.map(|it| it.unwrap().path());
    let paths: Vec<_> = paths.filter(|it| it.extension().is_some_and(|it| it == "ll")).collect();
    assert!(paths.len() > 20);
    for path in paths {
        let text = fs::read_to_string(&path).unwrap();
        // Some names for assembly are made from a digest of the whole text.
        if !text.contains(" asm ") {
            assert_spacing_is_of_no_account(&text, &path.to_string_lossy());
        }
    }
}

#[test]
fn where_a_line_only_starts_like_a_common_one() {
    let lines = r#"
        %r = load i128, ptr %p, align 16
        %r = load i1, ptr %p, align 1, !range !0, !noundef !0, !unheard.of !0
        %r = load i32, ptr %x, align 4
        %r = load i32, ptr %p, align 4, addrspace(0)
        %r = load i32, ptr %p, align 99999999999
        %r = load i32, ptr %r
        %r = load i8*, ptr %p
        %r = load i32, ptr %p\n  , align 4
        %r = store i32 %x, ptr %p
        store i8 300, ptr %p, align 1
        store i1 1, ptr %p
        store i64 -9223372036854775808, ptr %p
        store i64 18446744073709551615, ptr %p
        store double 1, ptr %p
        store ptr 0, ptr %p
        store ptr null, ptr %p
        store i32 1.5, ptr %p
        store i64 %x, ptr %p
        %r = getelementptr inbounds nuw %pair, ptr %p, i32 %x, i32 1
        %r = getelementptr %pair, ptr %p, i32 0, i32 2
        %r = getelementptr %pair, ptr %p, i32 0, i32 %x
        %r = getelementptr %other, ptr %p, i32 0
        %r = getelementptr i8, ptr %p, i128 1
        %r = getelementptr i8, ptr %p
        %r = alloca i64, align 2
        %r = alloca i8, align 3
        %r = alloca i8, align 131072
        %r = ashr i1 true, true
        %r = icmp slt i1 true, false
        %r = icmp eq float 1.0, 1.0
        %r = add i32 %x, 1\n  %s = phi i32 [ 1, %0 ]
        %r = alloca i64, i32 %x, align 8
        %r = icmp ult ptr %p, null
        %r = icmp foo i32 %x, 1
        %r = icmp eq i32 %x, %p
        %r = add nuw nsw i32 %x, -1
        %r = add ptr %p, %p
        %r = zext i32 %x to i32
        %r = zext i32 %x to i8
        %r = trunc i32 7 to i1
        %r = sext i32 %x to ptr
        %r = sext i32 %x to i128
        %x = add i32 %x, 1
        br label %x\nnext:
        br i1 1, label %next, label %next, !prof !1\nnext:
        br i1 %x, label %next, label %next\nnext:
        call void @f(ptr noundef nonnull align 16 dereferenceable(8) byval(i64) %p, i32 noundef 1)
        call void @f(ptr noalias readonly captures(address, read_provenance) @g, i32 -1) #0
        call void @f(ptr @local, i32 %x)\n  #0
        call void @f(ptr getelementptr (i8, ptr @g, i64 1), i32 %x) #7
        call fastcc void @f(ptr @second, i32 signext %x) #1
        call void @f(ptr %p, i64 1)
        call void @f(ptr %p)
        call void @f(ptr %p, i32 1, i32 2)
        call void @g(ptr %p, i32 1)
        call void @missing(ptr %p, i32 1)
        %r = call void @f(ptr %p, i32 1)
        %r = call noundef zeroext i1 @h(i1 zeroext true) #1, !unheard.of !0
        %r = tail call i1 @h(i1 false)
        call zeroext i1 @h(i1 zeroext true)\n  %r = zext i1 %1 to i8
        %r = load i32, ptr @local
        %r = load i32, ptr @second\n; a comment\n  store i32 %r, ptr @g
        %r = getelementptr inbounds [4 x %pair], ptr %p, i64 0, i32 %x, i32 1
        %r = getelementptr [4 x i16], ptr @g, i64 0
        %r = getelementptr [4 x i16], ptr @g, i64 01, i64 1
        %r = getelementptr [4 x i16], ptr %p, i64 0, i64 1, i64 1
        store i32 %r, ptr %p\n  %r = add i32 %x, 1
        %r = add i32 %x, 1\n  br label %nowhere\nnext:
        ret i32 %x\nnext:
        ret void\n  %r = add i32 %x, 1
        %"r" = add i32 %"x", 1\n  store i32 %r, ptr @"g"
        %"r s" = load i32, ptr %p\n  call void @"f"(ptr %p, i32 %"r s")
        %r = getelementptr %"pair", ptr %p, i32 0, i32 1
        %r = getelementptr %"p\61ir", ptr @"\67", i32 0, i32 1
        br label %"next"\nnext:"#;
    for line in lines.lines().map(|it| it.trim().replace(r"\n", "\n")) {
        let text = format!(
            "%pair = type {{ i8, i64 }}\ndefine void @f(ptr %p, i32 %x) {{\n  {line}\n  ret void\n}}\n\
             declare zeroext i1 @h(i1 zeroext)\n@g = global i64 0\n@local = thread_local global i32 0\n\
             @second = alias i32, getelementptr (i8, ptr @g, i64 4)\n\
             attributes #0 = {{ cold }}\nattributes #1 = {{ nobuiltin }}\n\
             !0 = !{{}}\n!1 = !{{!\"branch_weights\", i32 1, i32 2}}\n"
        );
        assert_spacing_is_of_no_account(&text, &line);
    }
}
