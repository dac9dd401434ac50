//! Stores that together fill every field of an array's elements, as of a stereo sample or a pixel. Their
//! vectors are interleaved, and written in the place of the last.

use super::super::counted::Counted;
use super::graph::Id;

/// The index of each access and what it stores, by rising address.
pub struct Group(pub Vec<(usize, Id)>);

impl Group {
    /// The one that the store of this `index` is in, among all `stores`.
    pub fn around(index: usize, stores: &[(usize, Id)], counted: &Counted) -> Option<Self> {
        let own = &counted.accesses[index];
        let (size, stream) = (i64::from(own.ty.bytes()), own.place?.0);
        let offset =
            |index: usize| Some(counted.accesses[index].place.filter(|it| it.0 == stream)?.1);
        let mut members: Vec<_> =
            stores.iter().copied().filter(|it| offset(it.0).is_some()).collect();
        members.sort_by_key(|it| offset(it.0));
        let first = offset(members[0].0)?;
        let is_in_place = |(at, &(index, _)): (i64, &(usize, Id))| {
            counted.accesses[index].ty == own.ty && offset(index) == Some(first + at * size)
        };
        let is_full = members.len() > 1 && counted.stride(own) == Some(members.len() as i64 * size);
        (is_full && (0..).zip(&members).all(is_in_place)).then_some(Self(members))
    }

    pub fn last(&self) -> usize {
        self.0.iter().map(|it| it.0).max().expect("it has members")
    }

    /// Each access that the store of this `index` now comes after, with that index.
    pub fn passed(&self, index: usize, counted: &Counted) -> impl Iterator<Item = [usize; 2]> {
        let stream = |at: usize| counted.accesses[at].place.map(|it| it.0);
        let is_stranger =
            move |&at: &usize| !counted.accesses[at].is_store || stream(at) != stream(index);
        (index + 1..self.last()).filter(is_stranger).map(move |at| [at, index])
    }
}
