//! Typed ids, and the dense side tables that they index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A small handle that stands for a position in a table.
pub trait Id: Copy + Eq {
    /// The id at a position.
    fn from_index(index: usize) -> Self;
    /// This id's position.
    fn index(self) -> usize;
}

macro_rules! define_id {
    ($(#[$doc:meta])* $vis:vis $name:ident) => {
        $(#[$doc])*
        // Stored off by one, so that an optional id is no larger than an id.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(std::num::NonZeroU32);

        impl $crate::ir::Id for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                let number = u32::try_from(index + 1).ok().and_then(std::num::NonZeroU32::new);
                Self(number.expect("fewer than 2^32 ids"))
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(out, "{}({})", stringify!($name), self.0.get() - 1)
            }
        }
    };
}
pub(crate) use define_id;

define_id! {
    /// An operand in a function: a register, a constant, or the address of a symbol.
    pub Value
}
define_id! {
    /// An instruction in a function.
    pub Inst
}
define_id! {
    /// A basic block in a function.
    pub Block
}
define_id! {
    /// The signature of an indirect call in a function.
    pub SignatureId
}
define_id! {
    /// A function or a global in a module.
    pub Symbol
}

/// The ids below `bound` that are wanted. It has no branch on that, which would often be mispredicted.
#[inline]
pub(crate) fn those<K: Id>(bound: usize, is_wanted: impl Fn(K) -> bool) -> Vec<K> {
    let mut ids = vec![K::from_index(0); bound];
    let mut count = 0;
    for index in 0..bound {
        let id = K::from_index(index);
        ids[count] = id;
        count += usize::from(is_wanted(id));
    }
    ids.truncate(count);
    ids
}

/// A table with an entry for every id. An entry holds the default until it is written.
#[derive(Clone, Debug)]
pub struct IdMap<K, V> {
    entries: Vec<V>,
    default: V,
    key: PhantomData<fn(K)>,
}

impl<K: Id, V: Clone> IdMap<K, V> {
    /// A table whose entries start as `V::default()`.
    pub fn new() -> Self
    where
        V: Default,
    {
        Self::filled(V::default())
    }

    /// A table whose entries start as `default`.
    pub fn filled(default: V) -> Self {
        Self { entries: Vec::new(), default, key: PhantomData }
    }

    /// Makes room for the first `count` ids.
    pub(crate) fn reserve(&mut self, count: usize) {
        self.entries.resize(count.max(self.bound()), self.default.clone());
    }

    /// Makes each entry the default again.
    pub(crate) fn clear(&mut self) {
        self.entries.clear();
    }

    /// No entry from this index on has been written.
    pub(crate) fn bound(&self) -> usize {
        self.entries.len()
    }

    #[cold]
    fn grow(&mut self, index: usize) {
        let len = (index + 1 + index / 8).max(2 * self.entries.len()).max(16);
        self.entries.resize(len, self.default.clone());
    }
}

impl<K: Id, V: Clone + Default> Default for IdMap<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Id, V> Index<K> for IdMap<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        self.entries.get(key.index()).unwrap_or(&self.default)
    }
}

impl<K: Id, V: Clone> IndexMut<K> for IdMap<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        if key.index() >= self.entries.len() {
            self.grow(key.index());
        }
        &mut self.entries[key.index()]
    }
}

/// A set of ids, one bit each.
#[derive(Clone, Debug)]
pub struct IdSet<K> {
    words: Vec<u64>,
    key: PhantomData<fn(K)>,
}

impl<K: Id> IdSet<K> {
    /// The empty set.
    pub fn new() -> Self {
        Self { words: Vec::new(), key: PhantomData }
    }

    /// Whether `key` is in the set.
    #[inline]
    pub fn contains(&self, key: K) -> bool {
        self.words.get(key.index() / 64).is_some_and(|word| word >> (key.index() % 64) & 1 == 1)
    }

    /// Whether nothing has ever been in the set.
    #[cfg(feature = "llvm")]
    pub(crate) fn is_unused(&self) -> bool {
        self.words.is_empty()
    }

    /// Adds `key`, and says whether it was new.
    #[inline]
    pub fn insert(&mut self, key: K) -> bool {
        let (word, bit) = (key.index() / 64, 1 << (key.index() % 64));
        if word >= self.words.len() {
            self.grow(word);
        }
        let new = self.words[word] & bit == 0;
        self.words[word] |= bit;
        new
    }

    #[cold]
    fn grow(&mut self, word: usize) {
        self.words.resize((word + 1).next_power_of_two().max(4), 0);
    }

    /// Takes `key` out, and says whether it was there.
    #[inline]
    pub fn remove(&mut self, key: K) -> bool {
        let present = self.contains(key);
        if present {
            self.words[key.index() / 64] ^= 1 << (key.index() % 64);
        }
        present
    }

    /// The members, in the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = K> + '_ {
        let (mut next_word, mut rest) = (0, 0u64);
        std::iter::from_fn(move || {
            while rest == 0 {
                rest = *self.words.get(next_word)?;
                next_word += 1;
            }
            let bit = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            Some(K::from_index((next_word - 1) * 64 + bit))
        })
    }
}

impl<K: Id> Default for IdSet<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Id> Extend<K> for IdSet<K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        for key in keys {
            self.insert(key);
        }
    }
}

impl<K: Id> FromIterator<K> for IdSet<K> {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut set = Self::new();
        set.extend(keys);
        set
    }
}
