//! Queries about how several targets depend on each other.

mod conditional;
mod covariance;
pub(crate) mod orthant;
