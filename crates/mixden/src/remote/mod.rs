//! Inputs that lie in shards on other machines, and the errands that are run there.

pub(crate) mod errand;
pub(crate) mod inputs;
pub(crate) mod rows;
pub(crate) mod shard;
