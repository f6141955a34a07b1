//! The guide: a Gaussian process for the mean of the latent targets, on which members stand.

pub(crate) mod cases;
mod centers;
pub(crate) mod columns;
mod criterion;
mod exact;
pub(crate) mod fit;
mod learn;
mod panels;
pub(crate) mod predictor;
pub(crate) mod prior;
mod ridge;
mod solve;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod trend;
