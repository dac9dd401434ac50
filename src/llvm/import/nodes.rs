//! The numbered nodes of metadata. Most of a file with `-g` is these, so each is read only if it is needed.

use std::sync::OnceLock;

use super::cursor::line_end;

/// The number of a node, and the offset of what follows its `=`.
pub(super) type Node = (u32, u32);

#[derive(Default)]
pub(super) struct Nodes<'t> {
    text: &'t str,
    sorted: Vec<Node>,
}

impl<'t> Nodes<'t> {
    pub fn new(text: &'t str, mut nodes: Vec<Node>) -> Self {
        if !nodes.is_sorted_by_key(|&(id, _)| id) {
            nodes.sort_by_key(|&(id, _)| id);
        }
        Self { text, sorted: nodes }
    }

    pub fn count(&self) -> usize {
        self.sorted.len()
    }

    /// The rank of the node `id`. LLVM numbers them without gaps.
    pub fn index(&self, id: u32) -> Option<usize> {
        match self.sorted.get(id as usize) {
            Some(&(found, _)) if found == id => Some(id as usize),
            _ => self.sorted.binary_search_by_key(&id, |&(id, _)| id).ok(),
        }
    }

    /// The rest of its line.
    pub fn text(&self, id: u32) -> Option<&'t str> {
        let start = self.sorted[self.index(id)?].1 as usize;
        Some(bare(&self.text[start..line_end(self.text.as_bytes(), start)]))
    }
}

/// Without the blanks around it, and without `distinct`.
pub(super) fn bare(node: &str) -> &str {
    let node = node.trim_ascii();
    node.strip_prefix("distinct ").unwrap_or(node)
}

/// What has been learnt from some of the nodes, by their ranks. It takes memory only near those.
pub(super) struct Findings<T>(Box<[OnceLock<Box<Run<T>>>]>);

type Run<T> = [OnceLock<T>; RUN];
const RUN: usize = 16;

impl<T> Findings<T> {
    pub fn new(nodes: &Nodes) -> Self {
        Self((0..nodes.count().div_ceil(RUN)).map(|_| OnceLock::new()).collect())
    }

    pub fn cell(&self, rank: usize) -> &OnceLock<T> {
        &self.0[rank / RUN].get_or_init(Box::default)[rank % RUN]
    }
}
