//! Module flags, and the metadata that becomes hints. A node of another shape than expected is dropped, as a hint may be.

use super::cursor::Cursor;
use super::lexer::Token;
use super::nodes::Nodes;
use super::vocabulary::{Kind, treatment};
use super::warnings::Warnings;
use crate::Result;
use crate::ir::Annotation;
use crate::ir::weights::narrowed;

impl<'t> Nodes<'t> {
    /// Reads `!{!"branch_weights", i32 1, i32 2}`. More strings may say where the weights came from.
    pub fn weights(&self, node: Cursor<'t>) -> Option<Vec<u32>> {
        let elements = self.elements(node)?;
        let (&kind, rest) = elements.split_first()?;
        string(kind).filter(|kind| kind == "branch_weights")?;
        let numbers = rest.iter().filter(|element| element.token != Token::Metadata);
        Some(narrowed(&numbers.map(|&number| weight(number)).collect::<Option<Vec<_>>>()?))
    }

    /// Reads `!{!{!"name", !"argument"}, …}`.
    pub fn annotations(&self, node: Cursor<'t>) -> Option<Vec<Annotation>> {
        let annotation = |node| {
            let mut strings = self.elements(node)?.into_iter().map(string);
            let bare = Annotation::new(&strings.next()??);
            strings.try_fold(bare, |annotation, arg| Some(annotation.with_arg(arg?)))
        };
        self.elements(node)?.into_iter().map(annotation).collect()
    }

    /// Checks `!name = !{…}`, and each `!{behaviour, !"key", value}` if these are the module's flags.
    pub fn check_named(&self, name: Cursor<'t>, warnings: &Warnings) -> Result<()> {
        let nodes = self.elements(name.next().next()).unwrap_or_default();
        if nodes.is_empty() || warnings.check_metadata(&name)? != "llvm.module.flags" {
            return Ok(());
        }
        for node in nodes {
            let Some(&[_, key, value]) = self.elements(node).as_deref() else { continue };
            let key = string(key).unwrap_or_default();
            let is_off = value.next().spelling() == "0";
            if !is_off || treatment(Kind::ModuleFlag, &key).is_none() {
                warnings.check(Kind::ModuleFlag, &key, &node)?;
            }
        }
        Ok(())
    }

    /// Where each element starts, in a tuple that is written at `node` or named there.
    fn elements(&self, node: Cursor<'t>) -> Option<Vec<Cursor<'t>>> {
        let mut cursor = match node.spelling() {
            "!" => node,
            _ => Cursor::new(self.text(node.id()?).filter(|it| it.starts_with("!{"))?, ""),
        };
        cursor.advance();
        cursor.eat(Token::OpenBrace).then_some(())?;
        let mut elements = Vec::new();
        while cursor.token != Token::CloseBrace {
            elements.push(cursor);
            while cursor.token != Token::CloseBrace && !cursor.eat(Token::Comma) {
                cursor.skip().ok()?;
            }
        }
        Some(elements)
    }
}

/// Reads `!"text"`.
fn string(element: Cursor) -> Option<String> {
    let text = element.next();
    let is_string = element.spelling() == "!" && text.token == Token::String;
    is_string.then(|| String::from_utf8_lossy(&text.bytes()).into_owned())
}

/// Reads `i32 7`. LLVM prints a weight with its top bit set as negative.
fn weight(element: Cursor) -> Option<u64> {
    let number: i64 = element.next().number().ok()?;
    Some(if element.spelling() == "i32" { (number as u32).into() } else { number as u64 })
}
