//! Analyses kept with the function, until an edit outdates them.

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Function;

/// Which edits outdate an analysis.
#[derive(Clone, Copy)]
pub(crate) enum DependsOn {
    /// Edits to blocks and edges.
    Edges,
    /// Any edit.
    Everything,
}

/// Each analysis, with its type and the revision for which it holds, unless that is any with these edges.
type Entries = Vec<(TypeId, Option<u64>, Arc<dyn Any + Send + Sync>)>;

#[derive(Debug, Default)]
pub(super) struct Cache(Mutex<Entries>);

impl Cache {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An edit to the edges outdates every analysis, whose memory the edits that follow can then have.
    #[inline]
    pub fn clear_if(&mut self, has_new_edges: bool) {
        let entries = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        if has_new_edges & !entries.is_empty() {
            clear(entries);
        }
    }
}

#[cold]
fn clear(entries: &mut Entries) {
    entries.clear();
}

impl Clone for Cache {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.entries().clone()))
    }
}

impl Function {
    /// The analysis of type `T`, computed now unless the one at hand still holds.
    pub(crate) fn cached<T: Any + Send + Sync>(
        &self,
        depends_on: DependsOn,
        compute: impl FnOnce() -> T,
    ) -> Arc<T> {
        let now = match depends_on {
            DependsOn::Edges => None,
            DependsOn::Everything => Some(self.revision),
        };
        let place = |entries: &Entries| entries.iter().position(|it| it.0 == TypeId::of::<T>());
        let mut entries = self.cache.entries();
        match place(&entries) {
            Some(at) if entries[at].1 == now => {
                return entries[at].2.clone().downcast().expect("it was found by its type");
            }
            // The new one can then have its memory.
            Some(at) => drop(entries.swap_remove(at)),
            None => {}
        }
        drop(entries);
        let fresh = Arc::new(compute());
        let mut entries = self.cache.entries();
        if place(&entries).is_none() {
            entries.push((TypeId::of::<T>(), now, fresh.clone()));
        }
        fresh
    }

    /// Frees the cached analyses.
    pub(crate) fn forget_analyses(&self) {
        self.cache.entries().clear();
    }
}
