//! The comments that drive GCC's tests, such as `{ dg-options "-O2" { target c++11 } }`.

/// A word or a quoted string, or a list in braces.
enum Item {
    Word(String),
    List(Vec<Item>),
}

pub struct Directive(Vec<Item>);

/// What a selector asks about: 64-bit Linux, and the year of a standard of C++.
pub struct Machine<'a> {
    pub architecture: &'a str,
    pub standard: u32,
}

pub fn directives(text: &str) -> Vec<Directive> {
    let in_line = |line: &str| {
        let brace = line[..line.find("dg-")?].rfind('{')?;
        Some(Directive(list(&mut &line[brace + 1..])))
    };
    text.lines().filter_map(in_line).collect()
}

/// Reads items up to a closing brace.
fn list(text: &mut &str) -> Vec<Item> {
    let mut items = Vec::new();
    loop {
        let rest = text.trim_start();
        let (word, after) = match rest.chars().next() {
            None => return items,
            Some('}') => {
                *text = &rest[1..];
                return items;
            }
            Some('{') => {
                *text = &rest[1..];
                items.push(Item::List(list(text)));
                continue;
            }
            Some('"') => rest[1..].split_once('"').unwrap_or((rest, "")),
            Some(_) => rest.split_at(rest.find([' ', '\t', '}']).unwrap_or(rest.len())),
        };
        items.push(Item::Word(word.into()));
        *text = after;
    }
}

impl Item {
    fn word(&self) -> &str {
        match self {
            Self::Word(word) => word,
            Self::List(_) => "",
        }
    }
}

impl Directive {
    pub fn name(&self) -> &str {
        self.0.first().map_or("", Item::word)
    }

    pub fn value(&self) -> &str {
        self.0.get(1).map_or("", Item::word)
    }

    pub fn applies_to(&self, machine: &Machine) -> bool {
        match self.0.last() {
            Some(Item::List(selector))
                if selector.first().is_some_and(|it| it.word() == "target") =>
            {
                machine.matches(&selector[1..])
            }
            _ => true,
        }
    }
}

impl Machine<'_> {
    fn matches(&self, items: &[Item]) -> bool {
        let holds = |item: &Item| match item {
            Item::Word(word) => self.has(word),
            Item::List(items) => self.matches(items),
        };
        match items {
            [not, operand] if not.word() == "!" => !holds(operand),
            [left, and, right @ ..] if and.word() == "&&" => holds(left) && self.matches(right),
            [left, or, right @ ..] if or.word() == "||" => holds(left) || self.matches(right),
            alternatives => alternatives.iter().any(holds),
        }
    }

    /// Whether it has an effective target, or fits a pattern for its triple.
    pub fn has(&self, word: &str) -> bool {
        if let Some(standard) = word.strip_prefix("c++") {
            let (digits, range) = standard.split_once('_').unwrap_or((standard, "up"));
            let year =
                digits.parse().map_or(u32::MAX, |it: u32| it + if it < 98 { 2000 } else { 1900 });
            return match range {
                "up" => self.standard >= year,
                "down" => self.standard <= year,
                _ => self.standard == year,
            };
        }
        let pattern = regex::escape(word).replace(r"\*", ".*").replace(r"\?", ".");
        let triple = format!("{}-pc-linux-gnu", self.architecture);
        matches!(word, "lp64" | "fpic" | "alloca")
            || regex::Regex::new(&format!("^{pattern}$")).is_ok_and(|it| it.is_match(&triple))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_choose_by_triple_and_standard() {
        let applies = |selector: &str| {
            let directive = &directives(&format!("/* {{ dg-options \"-a -b\" {selector} }} */"))[0];
            assert_eq!((directive.name(), directive.value()), ("dg-options", "-a -b"));
            directive.applies_to(&Machine { architecture: "x86_64", standard: 2017 })
        };
        assert!(applies("") && applies("{ xfail *-*-* }") && applies("{ target c++11 }"));
        assert!(applies("{ target { i?86-*-* x86_64-*-linux* } }"));
        assert!(!applies("{ target { { i?86-*-* x86_64-*-* } && ilp32 } }"));
        assert!(!applies("{ target c++14_down }") && !applies("{ target { ! c++11 } }"));
    }
}
