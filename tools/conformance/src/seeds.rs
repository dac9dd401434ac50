//! The option `-seeds`, which chooses the generated programs.

use std::num::ParseIntError;
use std::ops::Range;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq)]
pub enum Seeds {
    /// The first so many that give a usable program.
    Count(u32),
    Range(Range<u32>),
}

impl Seeds {
    /// The seeds to try, in order. Some give no usable program, so a count has spare ones.
    pub fn candidates(&self) -> Range<u32> {
        match self {
            Self::Count(count) => 1..count.saturating_mul(2).saturating_add(11),
            Self::Range(range) => range.clone(),
        }
    }

    /// How many programs to run at most.
    pub fn limit(&self) -> usize {
        match self {
            Self::Count(count) => *count as usize,
            Self::Range(range) => range.len(),
        }
    }
}

impl FromStr for Seeds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.parse().map_err(|error: ParseIntError| error.to_string());
        let Some((start, end)) = text.split_once("..") else {
            return number(text).map(Self::Count);
        };
        let range = number(start)?..number(end)?;
        if range.is_empty() { Err("the range is empty".into()) } else { Ok(Self::Range(range)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_are_a_count_or_a_range() {
        assert_eq!("20".parse(), Ok(Seeds::Count(20)));
        assert_eq!("5..8".parse(), Ok(Seeds::Range(5..8)));
        for wrong in ["8..5", "5..5", "5..", "many"] {
            assert!(wrong.parse::<Seeds>().is_err());
        }
    }
}
