//! Samples of a column's values, and their quantiles and spread.

pub mod sample;
pub mod spread;
