//! settings SIZE: parses that many TOML documents, edits them, prints them, and parses them again.

use std::error::Error;

use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{DocumentMut, Formatted, Table, value};

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn word(&mut self) -> String {
        let syllables = ["ba", "do", "fen", "gi", "ku", "mar", "pe", "sil"];
        (0..=self.below(3)).map(|_| syllables[self.below(syllables.len())]).collect()
    }

    fn value(&mut self, depth: usize) -> String {
        let (word, n) = (self.word(), self.below(100_000));
        match self.below(if depth < 2 { 12 } else { 9 }) {
            0 | 1 => n.to_string(),
            2 => format!("0x{n:x}"),
            3 => format!("-{}.{}e{}", n / 100, n % 100, n % 9),
            4 => (n % 2 == 0).to_string(),
            5 => format!("20{:02}-{:02}-{:02}T07:32:00Z", n % 100, n % 12 + 1, n % 28 + 1),
            6 => format!("\"{word}\\t{n} caf\\u00e9\""),
            7 => format!("'/srv/{word}/{n}'"),
            8 => format!("\"\"\"\n{word} and \"{word}\" \\\n  {n}\"\"\""),
            9 => format!("{{ {word} = {}, id = {n} }}", self.value(depth + 1)),
            _ => {
                let items: Vec<_> = (0..n % 6).map(|_| self.value(depth + 1)).collect();
                format!("[{}]", items.join(", "))
            }
        }
    }

    fn entry(&mut self, number: usize) -> String {
        let (key, value) = (self.word(), self.value(0));
        match self.below(6) {
            0 => format!("# About {key}.\n{key}{number} = {value}\n"),
            1 => format!("{key}.\"part {number}\" = {value} # dotted\n"),
            _ => format!("{key}{number} = {value}\n"),
        }
    }
}

/// Changes the numbers and the strings, and sorts the tables.
#[derive(Default)]
struct Editor {
    sum: i64,
    letters: usize,
}

impl VisitMut for Editor {
    fn visit_table_mut(&mut self, table: &mut Table) {
        table.sort_values();
        visit_mut::visit_table_mut(self, table);
    }

    fn visit_integer_mut(&mut self, number: &mut Formatted<i64>) {
        self.sum += number.value();
        *number = Formatted::new(self.sum % 1_000_003);
    }

    fn visit_string_mut(&mut self, text: &mut Formatted<String>) {
        self.letters += text.value().chars().count();
        *text = Formatted::new(text.value().to_uppercase());
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let size: usize = std::env::args().nth(1).ok_or("the argument is a size")?.parse()?;
    let mut random = Random(1);
    let tables: Vec<String> =
        (0..200).map(|_| (0..3 + random.below(10)).map(|n| random.entry(n)).collect()).collect();
    let mut editor = Editor::default();
    let mut printed = String::new();
    let mut total = 0;
    for round in 0..size {
        let mut text = String::new();
        for number in 0..40 {
            match random.below(3) {
                0 => text += "\n[[job]]\n",
                _ => text += &format!("\n[{}.unit{number}]\n", random.word()),
            }
            text += &tables[random.below(tables.len())];
        }
        let mut document: DocumentMut = text.parse()?;
        editor.visit_document_mut(&mut document);
        document["round"] = value(round as i64);
        printed = document.to_string();
        assert_eq!(printed.parse::<DocumentMut>()?["round"].as_integer(), Some(round as i64));
        total += printed.len();
    }
    let hash = printed.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31) ^ u32::from(byte));
    println!("{total} bytes, the last with the hash {hash:08x}");
    println!("a sum of {}, and {} letters", editor.sum, editor.letters);
    for wrong in ["a = 1\na = 2", "a = [1, 2", "a = 2023-02-30", "a = \"\\q\""] {
        let error = wrong.parse::<DocumentMut>().err().ok_or("a wrong document was accepted")?;
        println!("{} at {:?}", error.message(), error.span());
    }
    Ok(())
}
