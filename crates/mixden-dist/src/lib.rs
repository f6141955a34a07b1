//! Batches of mixture distributions with exact quantiles, moments and risk measures.

mod batch;
mod components;
mod density;
mod distribution;
mod error;
mod family;
mod grid;
mod map;
mod space;
pub mod special;
mod student;
mod tail;

pub use batch::MAX_VALUES;
pub use components::{Components, Scales, Values};
pub use distribution::Distribution;
pub use error::Error;
pub use family::Family;
pub use grid::Grid;
pub use map::TargetMap;
pub use space::{Censoring, MAX_POINT_MASSES, Observation, TargetSpace};
pub use tail::Tail;
