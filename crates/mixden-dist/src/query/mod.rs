//! The queries of a distribution.

pub(crate) mod list;
