//! Conditional density estimation with mixture density networks and kernel mixture networks.
//!
//! [`fit`] learns p(y|x) from a table, and the [`Model`] gives a [`Distribution`] for each new row.
//! The crate's `examples` folder has whole programs.
//!
//! ```
//! use mixden::{Config, Data, Frame, Silent};
//!
//! // y is spread evenly from 0 to x.
//! let x: Vec<f64> = (0..1000).map(|row| 1.0 + f64::from(row) / 250.0).collect();
//! let y = x.iter().zip(1..).map(|(x, row)| x * (f64::from(row) * 0.618_034).fract()).collect();
//! let table = Frame::new([("x", x), ("y", y)])?;
//!
//! // Options left unset are chosen to suit the table.
//! let config = Config { n_members: Some(2), n_training_epochs: Some(30), ..Config::default() };
//! let (model, _report) = mixden::fit(&config, &Data::new(&table, &["y"]), &mut Silent)?;
//!
//! let predicted = model.predict(&Frame::new([("x", vec![2.0, 4.0])])?)?;
//! let quartiles = predicted.quantiles(&[0.25, 0.75])?;
//! for (found, truth) in quartiles.iter().zip([0.5, 1.5, 1.0, 3.0]) {
//!     assert!((found - truth).abs() < 0.3);
//! }
//! # Ok::<(), mixden::Error>(())
//! ```

pub mod cluster;
mod fingerprint;
mod finish;
mod fit;
mod format;
mod guide;
mod likelihood;
pub mod limits;
mod model;
mod network;
mod options;
mod precise;
mod progress;
mod remote;
mod seed;
mod stack;
mod target;
mod train;

pub use finish::validation::{Validation, ValidationErrors};
pub use fit::data::Data;
pub use fit::search::terms::{Folds, Search, Trial};
pub use fit::search::tune::{Tuned, cross_validate, tune};
pub use fit::whole::{Report, fit};
pub use mixden_data::{
    Column, ColumnKind, Error, Frame, Input, MISSING_CODE, Observation, Observed, Result, Role,
    RoleKind, Roles, Schema, Source, Split,
};
pub use mixden_dist::{self as dist, Distribution, Family, Tail};
pub use mixden_kernel::Activation;
pub use model::summary::Summary;
pub use model::{calibration::Calibration, fitted::Model, score::Score};
pub use options::choices::{
    AutoOr, CenterSampling, CovarianceType, Directions, Effort, GuideChoice, ModelKind, Optimizer,
    Recipe, Support,
};
pub use options::config::Config;
pub use progress::{Observer, Progress, Silent};
pub use stack::finishing::FittedTail;
pub use train::curve::Curve;

/// What the command, the Python package and mixden-trust need besides. It changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::fit::search::grid::expand_grid;
    pub use crate::format::v2::FORMAT_VERSION;
    pub use crate::likelihood::exact::{LikelihoodSum, log_likelihoods};
    pub use crate::{model::batch::Batch, options::config::OptionInfo, progress::thread_pool};
}

/// The instruction set in use: `avx512`, `avx2`, `neon` or `portable`. The environment variable
/// `MIXDEN_ISA` can name a slower one.
pub fn instruction_set() -> &'static str {
    mixden_kernel::Isa::active().name()
}
