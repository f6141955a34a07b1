//! The guide: a Gaussian process for the mean of the latent targets, on which members stand.

pub(crate) mod cases;
mod centers;
pub(crate) mod columns;
mod criterion;
pub(crate) mod fit;
mod learn;
mod panels;
mod precise;
pub(crate) mod predictor;
pub(crate) mod prior;
mod ridge;
mod solve;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod trend;

pub(crate) fn knob(name: &str, usual: f32) -> f32 {
    std::env::var(name).map_or(usual, |it| it.parse().unwrap())
}
