//! The guide: a Gaussian process for the mean of the latent targets, on which members stand.

pub(crate) mod cases;
pub(crate) mod columns;
mod criterion;
pub(crate) mod fit;
mod learn;
mod panels;
pub(crate) mod posterior;
pub(crate) mod predictor;
pub(crate) mod prior;
mod ridge;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod trend;
