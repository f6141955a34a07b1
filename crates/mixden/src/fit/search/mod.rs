//! The search for options, by cross-validation of the held-out log-likelihood.

pub(crate) mod grid;
pub(crate) mod race;
pub(crate) mod terms;
pub(crate) mod tune;
