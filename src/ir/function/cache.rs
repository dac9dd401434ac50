//! Analyses kept with the function, until an edit outdates them.

use std::any::Any;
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

/// Each analysis, with the revision for which it was computed.
type Entries = Vec<(u64, Arc<dyn Any + Send + Sync>)>;

#[derive(Debug, Default)]
pub(super) struct Cache(Mutex<Entries>);

impl Cache {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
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
            DependsOn::Edges => self.edge_revision,
            DependsOn::Everything => self.revision,
        };
        let known = self.cache.entries().iter().find(|(_, entry)| entry.is::<T>()).cloned();
        if let Some((_, entry)) = known.filter(|&(revision, _)| revision == now) {
            return entry.downcast().expect("the entry was found by its type");
        }
        let fresh = Arc::new(compute());
        let mut entries = self.cache.entries();
        entries.retain(|(_, entry)| !entry.is::<T>());
        entries.push((now, fresh.clone()));
        fresh
    }

    /// Frees the cached analyses.
    pub(crate) fn forget_analyses(&self) {
        self.cache.entries().clear();
    }
}
