//! Numerical tools that know nothing of distributions.

pub(crate) mod seed;
