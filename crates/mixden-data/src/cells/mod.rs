//! What a cell means: a number, a date, a level or a gap.

pub(crate) mod count;
pub mod date;
pub(crate) mod evidence;
pub(crate) mod gap;
pub(crate) mod kind;
pub mod level;
pub mod number;
pub mod span;
pub(crate) mod view;

pub use kind::Spelling;
