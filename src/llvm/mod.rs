//! Import and export of LLVM IR text.
