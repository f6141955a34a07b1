//! Queries about how several targets depend on each other.

mod conditional;
mod covariance;
mod linear;
mod mixed_covariance;
pub(crate) mod orthant;
mod orthant_integral;
pub(crate) mod overlap;
mod target_pair;
