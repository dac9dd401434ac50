//! What a value looks like, to the generated code and to the host.
//!
//! It is one word: a number times two, or the address of a [`Pair`] plus one. The empty list is the number 0.

pub type Word = u64;

/// The bit that is set in a list which is not empty.
pub const PAIR_TAG: Word = 1;
pub const MAX_NUMBER: i64 = i64::MAX >> 1;

/// The first item of a list, and the list of the others.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair {
    pub head: Word,
    pub tail: Word,
}

pub fn as_pair(value: Word) -> Option<*mut Pair> {
    (value & PAIR_TAG != 0)
        .then(|| std::ptr::with_exposed_provenance_mut((value - PAIR_TAG) as usize))
}

pub fn from_pair(pair: *mut Pair) -> Word {
    pair.expose_provenance() as Word + PAIR_TAG
}

/// How `print` shows it.
///
/// # Safety
/// The program must have given the value since the last collection.
pub unsafe fn show(value: Word) -> String {
    let mut text = String::new();
    // What is left of each list that is open. They may nest deeper than Rust could recurse.
    let mut rests = Vec::new();
    let mut next = Some(value);
    // SAFETY: the caller vouches for the value, and so for all that it leads to.
    let read = |value| as_pair(value).map(|pair| unsafe { pair.read() });
    loop {
        let is_item = next.is_some();
        let Some(value) = next.take().or_else(|| rests.pop()) else { return text };
        match read(value) {
            Some(Pair { head, tail }) => {
                text += if is_item { "[" } else { ", " };
                rests.push(tail);
                next = Some(head);
            }
            None if is_item => text += &(value as i64 >> 1).to_string(),
            None => text += "]",
        }
    }
}
