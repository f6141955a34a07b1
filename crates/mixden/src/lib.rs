//! Conditional density estimation with mixture density networks and kernel mixture networks.

mod centers;
mod config;
mod data;
mod error;
mod frame;
pub mod limits;
mod schema;
mod target;

pub use config::{
    AutoOr, CenterSampling, Config, CovarianceType, ModelKind, Optimizer, OptionInfo, Recipe,
    Support,
};
pub use data::{Data, Dataset, InputLayout, Inputs, Observed, Roles, Split, find_name};
pub use error::{Error, Result};
pub use frame::{Column, Frame, MISSING_CODE, Source};
pub use mixden_dist::{self as dist, Distribution, Family, Tail};
pub use mixden_kernel::Activation;
pub use schema::{ColumnKind, Input, Scaling, Schema, Slots};
pub use target::TargetChoice;
