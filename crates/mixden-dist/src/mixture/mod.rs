//! The parameters of a batch, and one row of it made ready for evaluation.

pub(crate) mod component;
pub(crate) mod conditioning;
pub(crate) mod count_parts;
pub(crate) mod joined_tail;
pub(crate) mod joint_densities;
pub(crate) mod joint_row;
pub(crate) mod kernel_cdfs;
pub(crate) mod latent;
pub(crate) mod parameters;
pub(crate) mod point;
pub(crate) mod quantile_search;
pub(crate) mod target_row;
