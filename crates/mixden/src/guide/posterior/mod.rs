//! The guide's mean once its prior is learnt, on some centres or on every case.

pub(super) mod centers;
pub(super) mod exact;
pub(super) mod sparse;
pub(crate) mod summed;
