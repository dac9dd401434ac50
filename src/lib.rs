//! irtool
