//! Reads a list of constraints such as `=&r,=*m,0,ri,~{memory}`.

pub(in super::super) struct Constraints<'a> {
    /// In the order of their numbers in the text.
    pub operands: Vec<Constraint<'a>>,
    /// Registers, `memory` and the like.
    pub clobbers: Vec<&'a str>,
}

pub(in super::super) struct Constraint<'a> {
    pub text: &'a str,
    pub is_output: bool,
    /// It is written before all inputs have been read.
    pub is_early: bool,
    /// Its argument is its address.
    pub is_indirect: bool,
}

impl<'a> Constraints<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (clobbers, operands): (Vec<_>, Vec<_>) =
            text.split(',').filter(|it| !it.is_empty()).partition(|it| it.starts_with('~'));
        let operand = |text: &'a str| Constraint {
            text,
            is_output: text.starts_with('='),
            is_early: text.contains('&'),
            is_indirect: text.trim_start_matches('=').starts_with('*'),
        };
        Self {
            operands: operands.into_iter().map(operand).collect(),
            clobbers: clobbers.into_iter().map(|it| it.trim_matches(['~', '{', '}'])).collect(),
        }
    }

    /// How many alternatives there are. One is chosen for all operands.
    pub(super) fn alternatives(&self) -> usize {
        self.operands.iter().map(|it| it.text.split('|').count()).max().unwrap_or(1)
    }
}

impl<'a> Constraint<'a> {
    pub fn takes_argument(&self) -> bool {
        !self.is_output || self.is_indirect
    }

    /// What one alternative allows: letters, `{register}`s, and the number of an output.
    pub fn codes(&self, alternative: usize) -> Vec<&'a str> {
        let mut rest = self.text.split('|').take(alternative + 1).last().unwrap_or_default();
        let mut codes = Vec::new();
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '{' => rest.find('}').map_or(rest.len(), |at| at + 1),
                '0'..='9' => rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()),
                // These start codes of two and of three letters.
                '^' => 3,
                '@' => 5,
                _ => first.len_utf8(),
            };
            let code;
            (code, rest) = rest.split_at_checked(length).unwrap_or((rest, ""));
            codes.extend(Some(code).filter(|_| !"=*&%".contains(first)));
        }
        codes
    }
}
