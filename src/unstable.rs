//! Hooks for the tools in this repository. They may change in any release.
