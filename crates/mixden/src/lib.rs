//! Conditional density estimation with mixture density networks and kernel mixture networks.

mod config;
mod error;
mod frame;
pub mod limits;

pub use config::{
    AutoOr, CenterSampling, Config, CovarianceType, ModelKind, Optimizer, OptionInfo, Recipe,
    Support,
};
pub use error::{Error, Result};
pub use frame::{Column, Frame, MISSING_CODE, Source};
pub use mixden_dist::{self as dist, Distribution, Family, Tail};
pub use mixden_kernel::Activation;
