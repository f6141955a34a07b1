//! The queries of a distribution.

pub(crate) mod batch;
mod cumulative;
mod density;
pub(crate) mod divergence;
mod entropy;
mod hazard;
mod joins;
pub(crate) mod joint;
pub(crate) mod list;
mod moments;
pub(crate) mod peaks;
mod quantile;
mod risk;
pub(crate) mod sample;
mod scores;
