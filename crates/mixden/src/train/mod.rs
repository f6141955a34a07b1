//! The training of one network on one split.

pub(crate) mod added;
pub(crate) mod course;
pub(crate) mod curve;
pub(crate) mod descent;
pub(crate) mod growth;
pub(crate) mod job;
pub(crate) mod magnifier;
pub(crate) mod muon;
pub(crate) mod objective;
pub(crate) mod optimizer;
pub(crate) mod pooling;
pub(crate) mod regulator;
pub(crate) mod smoothing;
#[cfg(test)]
mod tests;
pub(crate) mod weight_norm;
