//! The numbered nodes of metadata. Most of a file with `-g` is these, so each is read only if it is needed.

/// The number and the text of each.
#[derive(Default)]
pub(super) struct Nodes<'t>(Vec<(u32, &'t str)>);

impl<'t> Nodes<'t> {
    pub fn new(mut nodes: Vec<(u32, &'t str)>) -> Self {
        if !nodes.is_sorted_by_key(|&(id, _)| id) {
            nodes.sort_by_key(|&(id, _)| id);
        }
        Self(nodes)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The rank of the node `id`. LLVM numbers them without gaps.
    pub fn index(&self, id: u32) -> Option<usize> {
        match self.0.get(id as usize) {
            Some(&(found, _)) if found == id => Some(id as usize),
            _ => self.0.binary_search_by_key(&id, |&(id, _)| id).ok(),
        }
    }

    pub fn text(&self, id: u32) -> Option<&'t str> {
        Some(self.0[self.index(id)?].1)
    }
}
