//! The likelihood of several targets of which some have point masses or grids.

pub(crate) mod axes;
mod elimination;
pub(crate) mod filling;
mod kernels;
mod networked;
pub(super) mod scratch;
