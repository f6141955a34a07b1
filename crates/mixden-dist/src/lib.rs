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

mod batch;
mod components;
mod covariance;
mod cumulative;
mod density;
mod distribution;
mod error;
mod family;
mod grid;
mod joint_mode;
mod lanes;
mod map;
mod march;
mod mixture;
mod mode;
mod moments;
mod orthant;
mod quadrature;
mod quantile;
mod risk;
mod root;
mod row;
mod sample;
mod space;
pub mod special;
mod student;
mod sweep;
mod tail;

pub use batch::MAX_VALUES;
pub use components::{Components, Scales, Values};
pub use distribution::Distribution;
pub use error::Error;
pub use family::Family;
pub use grid::Grid;
pub use map::TargetMap;
pub use mode::Mode;
pub use space::{Censoring, MAX_POINT_MASSES, Observation, TargetSpace};
pub use tail::Tail;
