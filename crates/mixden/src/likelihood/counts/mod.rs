//! The likelihood of the count families.
//!
//! A component's location is the log of its mean for each unit of exposure. Its scale is the
//! coefficient of variation of the gamma that mixes its Poisson mean: the size to the power −½.

pub(crate) mod loss;
pub(crate) mod rates;
