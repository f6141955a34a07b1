//! Where the density is high: modes and highest-density regions.

mod climb;
mod grid_region;
mod joint_mode;
pub(crate) mod joint_peaks;
pub(crate) mod level_set;
mod mixed_mode;
pub(crate) mod mode;
mod region;
