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
mod chebyshev;
mod component;
mod components;
mod conditional;
mod covariance;
mod cumulative;
mod density;
mod dispatch;
mod distribution;
mod divergence;
mod error;
mod family;
mod grid;
mod joint;
mod joint_mode;
mod lane_math;
mod lanes;
mod map;
mod march;
mod memory;
mod mixture;
mod mode;
mod moments;
mod numeric;
mod orthant;
mod profile;
mod quadrature;
mod quantile;
mod query;
mod raw_moments;
mod region;
mod risk;
mod root;
mod row;
mod row_region;
mod sample;
mod scores;
mod shape;
mod space;
pub mod special;
mod student;
mod sweep;
mod sweep_cells;
mod table;
mod tail;
mod trapezoid;
mod walk;

pub use batch::MAX_VALUES;
pub use components::{Components, Scales, Values};
pub use distribution::Distribution;
pub use divergence::Divergences;
pub use error::Error;
pub use family::Family;
pub use grid::Grid;
pub use map::TargetMap;
pub use memory::Memory;
pub use mode::Mode;
pub use numeric::seed::{mix_seed, split_seed};
pub use query::list::{Query, QueryInput, QueryShape};
pub use region::{MAX_REGION_CELLS, Region};
pub use sample::Draws;
pub use space::{Censoring, MAX_POINT_MASSES, Observation, TargetSpace};
pub use tail::Tail;
