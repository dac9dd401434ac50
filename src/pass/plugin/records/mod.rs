//! A function as a record for each value and instruction, which every plugin can read.

mod read;
mod write;

pub use read::decode;
pub use write::encode;
