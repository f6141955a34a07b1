//! Batches of mixture distributions with exact quantiles, moments and risk measures.
//!
//! ```
//! use mixden_dist::{Components, Distribution, Family, Scales, Tail, Values};
//!
//! let standard = Distribution::new(Components {
//!     family: Family::Normal,
//!     rows: 1,
//!     count: 1,
//!     dims: 1,
//!     weights: vec![1.0],
//!     locs: Values::PerRow(vec![0.0]),
//!     scales: Scales::Diagonal(Values::PerRow(vec![1.0])),
//!     dof: None,
//! })?;
//! let shortfall = standard.expected_shortfall(&[0.01], Tail::Lower)?;
//! assert!((shortfall[0] + 2.665214).abs() < 1e-6);
//! # Ok::<(), mixden_dist::Error>(())
//! ```

mod distribution;
mod error;
mod family;
mod integral;
mod memory;
mod mixture;
mod numeric;
mod query;
mod space;
mod tail;
pub mod watch;

pub use distribution::Distribution;
pub use error::Error;
pub use family::Family;
pub use family::count::CountLaw;
pub use family::tail_law::{TailCurve, TailLaw, TailStart};
pub use memory::Memory;
pub use mixture::parameters::{Components, Scales, SharedFactors, Values};
pub use numeric::root::crossing;
pub use numeric::seed::{mix_seed, split_seed};
pub use numeric::special;
pub use query::list::{Query, QueryInput};
pub use query::peaks::joint_peaks::JointMode;
pub use query::peaks::level_set::Region;
pub use query::{batch::MAX_VALUES, divergence::Divergences, peaks::mode::Mode, sample::Draws};
pub use space::kind::{Censoring, LatentOutcome, MAX_POINT_MASSES, TargetKind};
pub use space::record::{TruncatedSide, Truncation};
pub use space::{TargetSpace, grid::Grid, map::TargetMap};
pub use tail::Tail;
