//! When a network's steps are taken, and where: here, or at one shard after another.

pub(crate) mod excerpt;
pub(crate) mod runner;
pub(crate) mod schedule;
pub(crate) mod visit;
