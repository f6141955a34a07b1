//! Tables for mixden: their files, their columns' roles, and their rows as a network takes them.
#![allow(missing_docs)]

mod atomic;
pub mod cells;
pub mod empirical;
mod error;
#[cfg(feature = "files")]
pub mod files;
mod frame;
pub mod limits;
mod names;
mod roles;
pub mod rows;
pub mod schema;
pub mod split;
pub mod text;

pub use atomic::AtomicFile;
pub use error::{Error, Result};
pub use frame::{Column, Frame, MISSING_CODE, Source};
pub use names::{find_name, fold_name};
pub use roles::Roles;
pub use rows::{Dataset, InputLayout, Inputs, Observed};
pub use schema::{CellCount, ColumnKind, Input, Scaling, Schema, Slots, show_date};
pub use split::Split;
