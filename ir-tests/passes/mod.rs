//! Tests of the passes that need more programs, or larger ones, than text files can hold.

mod fold_rules;
mod size;
