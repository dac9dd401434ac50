//! Proves `fold` on the small functions that `programs/fold.txt` describes.

use std::fs;

use anyhow::Result;
use conformance::toolchain::{Irtool, Toolchain};

use super::{Finding, Totals, finding, prove};

const PATTERNS: &str = include_str!("../../../programs/fold.txt");
/// How many functions of a pattern are tried at the widths other than 8, and with `-quick`.
const SAMPLES: usize = 150;
const QUICK_SAMPLES: usize = 8;

/// A pattern at one width.
pub struct Family {
    pub name: String,
    /// The function is one of the first choices, then one of the second, and so on.
    choices: Vec<Vec<String>>,
    /// Whether the solver must decide all of them. Wide products, quotients and floats can be too much.
    is_decidable: bool,
    samples: Option<usize>,
}

pub fn families(is_quick: bool) -> Vec<Family> {
    let mut families = Vec::new();
    for section in PATTERNS.split("\n== ").skip(1) {
        let (head, pattern) = section.split_once('\n').expect("a pattern follows its name");
        let mut words = head.split(' ');
        let name = words.next().unwrap_or_default();
        for ty in words.take(if is_quick { 1 } else { usize::MAX }) {
            let is_whole = matches!(ty, "i1" | "i8");
            families.push(Family {
                name: format!("{name}/{ty}"),
                choices: choices(&expand(pattern, ty)),
                is_decidable: is_whole,
                samples: if is_quick {
                    Some(QUICK_SAMPLES)
                } else {
                    (!is_whole).then_some(SAMPLES)
                },
            });
        }
    }
    families
}

fn expand(pattern: &str, ty: &str) -> String {
    let definitions = PATTERNS.lines().filter_map(|line| line.split_once(" := "));
    let text =
        definitions.rfold(pattern.to_owned(), |text, (name, value)| text.replace(name, value));
    text.replace("$C", &constants(ty).join("|")).replace("$T", ty)
}

fn constants(ty: &str) -> Vec<String> {
    let Some(width) = ty.strip_prefix('i').and_then(|bits| bits.parse::<i128>().ok()) else {
        return "0.0 -0.0 1.0 2.0 0.25 3.0 inf nan".split(' ').map(str::to_owned).collect();
    };
    let sign = 1 << (width - 1);
    let all = [0, 1, 2, 3, 4, width - 1, width, 15, sign - 1, -sign, -16, -2, -1];
    let mut fitting: Vec<_> = all.into_iter().filter(|it| (-sign..sign).contains(it)).collect();
    fitting.sort_unstable();
    fitting.dedup();
    fitting.iter().map(i128::to_string).collect()
}

/// Splits `a‹b|c›d` into `[a]`, `[b, c]` and `[d]`.
fn choices(text: &str) -> Vec<Vec<String>> {
    text.split(['‹', '›']).map(|part| part.split('|').map(str::to_owned).collect()).collect()
}

impl Family {
    pub fn judge(&self, toolchain: &Toolchain, irtool: &Irtool) -> Result<Finding> {
        let folder = toolchain.programs().join("fold");
        let path = folder.join(format!("{}.ir", self.name.replace('/', "-")));
        fs::create_dir_all(folder)?;
        fs::write(&path, self.module())?;
        let mut command = irtool.command(&path, "fold");
        command.arg(if self.is_decidable { "-timeout=60" } else { "-timeout=1" });
        let Totals { open, wrong, line, .. } = prove(command)?;
        let holds = wrong == 0 && (open == 0 || !self.is_decidable);
        Ok(finding(holds, format!("{line} of {}", path.display())))
    }

    fn module(&self) -> String {
        let count: usize = self.choices.iter().map(Vec::len).product();
        let mut random = fastrand::Rng::with_seed(1);
        let numbers = match self.samples.filter(|&samples| samples < count) {
            Some(samples) => (0..samples).map(|_| random.usize(..count)).collect(),
            None => Vec::from_iter(0..count),
        };
        let prelude = PATTERNS.lines().filter_map(|line| line.strip_prefix("prelude: "));
        let mut text: String = prelude.map(|line| format!("{line}\n")).collect();
        for (index, mut number) in numbers.into_iter().enumerate() {
            text += &format!("func @f{index}");
            for choice in &self.choices {
                text += &choice[number % choice.len()];
                number /= choice.len();
            }
            text += "\n}\n";
        }
        text
    }
}
