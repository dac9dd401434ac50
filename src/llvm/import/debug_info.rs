//! Source positions from `-g`. Nothing else of the debug information is read.

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::lexer::Token;
use crate::ir::{Module, Position};

/// The position that each `!DILocation` stands for.
pub(super) type Locations = FxHashMap<u32, Position>;

/// Reads `nodes`, and adds the source files that they name to `module`.
pub(super) fn locations(nodes: &[(u32, &str)], module: &mut Module) -> Locations {
    let is_scope =
        |node: &str| node.starts_with("!DISubprogram(") || node.starts_with("!DILexical");
    let named = nodes.iter().filter(|(_, node)| is_scope(node) || node.starts_with("!DIFile("));
    let named: FxHashMap<u32, &str> = named.copied().collect();
    let mut files = FxHashMap::default();
    let mut position = |node: &str| {
        let node = node.strip_prefix("!DILocation")?;
        let scope = field(node, "scope:")?.id()?;
        let file = *files.entry(scope).or_insert_with(|| {
            let file = field(named.get(&scope)?, "file:")?.id()?;
            Some(module.add_file(&field(named.get(&file)?, "filename:")?.name()))
        });
        let column = field(node, "column:").and_then(|mut column| column.number().ok());
        Position::new(file?, field(node, "line:")?.number().ok()?, column.unwrap_or(1))
    };
    nodes.iter().filter_map(|&(id, node)| Some((id, position(node)?))).collect()
}

/// The value after `label` in a node.
fn field<'t>(node: &'t str, label: &str) -> Option<Cursor<'t>> {
    let mut cursor = Cursor::new(node, "");
    while cursor.token != Token::End {
        if cursor.token == Token::Label && cursor.spelling() == label {
            return Some(cursor.next());
        }
        cursor.advance();
    }
    None
}
