//! markdown SIZE: renders that many documents as HTML, compresses them, and indexes their words.

use std::collections::BTreeMap;
use std::error::Error;

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib;
use pulldown_cmark::{Event, Options, Parser, html};

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn word(&mut self) -> String {
        let syllables = ["ta", "ne", "ri", "so", "lum", "ké", "an", "or"];
        (0..=self.below(4)).map(|_| syllables[self.below(syllables.len())]).collect()
    }

    fn phrase(&mut self) -> String {
        let word = self.word();
        match self.below(20) {
            0 => format!("*{word}* "),
            1 => format!("**{word} _{word}_** "),
            2 => format!("`{word}<T>` "),
            3 => format!("[{word}](/{word} \"title\") "),
            4 => format!("\"{word}\" &amp; ~~not~~ -- [home] "),
            _ => word + " ",
        }
    }

    fn block(&mut self) -> String {
        let [a, b, c] = [3, 8, 12].map(|n| (0..n).map(|_| self.phrase()).collect::<String>());
        match self.below(8) {
            0 => format!("## {a}\n\n"),
            1 => format!("- [x] {a}\n- {b}\n  1. {c}\n\n"),
            2 => format!("> {b}\n> > {c}\n\n"),
            3 => format!("```rust\n{b}\n{c}\n```\n\n"),
            4 => format!("| {a} | n |\n|---|--:|\n| {b} | {c} |\n\n"),
            _ => format!("{c}\n{b}\n{a}\n\n"),
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let size: usize = std::env::args().nth(1).ok_or("the argument is a size")?.parse()?;
    let mut random = Random(1);
    let blocks: Vec<_> = (0..1000).map(|_| random.block()).collect();
    let mut index = BTreeMap::new();
    let mut packed = Vec::new();
    let mut total = 0;
    for _ in 0..size {
        let text: String = (0..100).map(|_| &*blocks[random.below(blocks.len())]).collect();
        let page = render(&(text + "[home]: /index\n"), &mut index);
        packed = compress_to_vec_zlib(page.as_bytes(), 3);
        assert_eq!(decompress_to_vec_zlib(&packed).as_deref().ok(), Some(page.as_bytes()));
        total += packed.len();
    }
    println!("{total} bytes, the last ending in {:?}", packed.last_chunk::<4>());
    println!("{} words, the commonest {:?}", index.len(), index.iter().max_by_key(|it| it.1));
    let cut = decompress_to_vec_zlib(&packed[..packed.len() / 2]);
    println!("cut short: {:?}", cut.map_err(|error| error.status));
    Ok(())
}

/// Also counts the words of the `text` in `index`.
fn render(text: &str, index: &mut BTreeMap<String, usize>) -> String {
    let events = Parser::new_ext(text, Options::all()).inspect(|event| {
        let Event::Text(text) = event else { return };
        for word in text.split_whitespace() {
            match index.get_mut(word) {
                Some(count) => *count += 1,
                None => _ = index.insert(word.into(), 1),
            }
        }
    });
    let mut page = String::new();
    html::push_html(&mut page, events);
    page
}
