//! Numerical tools that know nothing of distributions.

pub(crate) mod chebyshev;
pub(crate) mod lanes;
pub(crate) mod linear;
pub(crate) mod quadrature;
pub(crate) mod raw_moments;
pub(crate) mod root;
pub(crate) mod seed;
pub mod special;
