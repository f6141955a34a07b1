//! Conditional density estimation with mixture density networks and kernel mixture networks.

mod atomic;
mod centers;
mod config;
mod data;
mod ensemble;
mod error;
mod fit;
mod frame;
mod head;
pub mod limits;
mod members;
mod model;
mod network;
mod problem;
mod progress;
mod recipe;
mod schema;
mod search;
mod seed;
mod target;
mod train;

pub use atomic::AtomicFile;
pub use config::{
    AutoOr, CenterSampling, Config, CovarianceType, ModelKind, Optimizer, OptionInfo, Recipe,
    Support,
};
pub use data::{Data, Dataset, InputLayout, Inputs, Observed, Roles, Split, find_name};
pub use error::{Error, Result};
pub use frame::{Column, Frame, MISSING_CODE, Source};
pub use mixden_dist::{self as dist, Distribution, Family, Tail};
pub use mixden_kernel::Activation;
pub use schema::{ColumnKind, Input, Scaling, Schema, Slots, show_date};
pub use target::TargetChoice;
pub use fit::{Report, fit};
pub use model::{Batch, Calibration, FORMAT_VERSION, Model, Score, Summary, Validation};
pub use progress::{Observer, Progress, Silent, thread_pool};
pub use search::{Folds, Search, Trial, Tuned, cross_validate, expand_grid, tune};
pub use train::Curve;

/// The instruction set in use: `avx512`, `avx2`, `neon` or `portable`. The environment variable
/// `MIXDEN_ISA` can name a slower one.
pub fn instruction_set() -> &'static str {
    mixden_kernel::Isa::active().name()
}
