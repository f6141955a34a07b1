//! Where a network's steps are taken: here, or at one shard after another.

pub(crate) mod excerpt;
pub(crate) mod runner;
pub(crate) mod visit;
