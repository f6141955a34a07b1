//! Inputs whose effect may go only one way.

pub(crate) mod pilot;
pub(crate) mod slots;
