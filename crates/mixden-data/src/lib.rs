//! Tables for mixden: their files, their columns' roles, and their rows as a network takes them.

mod atomic;
pub mod cells;
mod column;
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
pub use column::{Column, MISSING_CODE};
pub use error::{Error, Result};
pub use frame::{Declared, Frame, Source};
pub use names::{find_name, fold_name};
pub use roles::{Role, RoleKind, Roles};
pub use rows::dataset::Dataset;
pub use rows::inputs::{InputLayout, Inputs};
pub use rows::observation::Observation;
pub use rows::observed::Observed;
pub use schema::{ColumnKind, Input, Scaling, Schema, Slots};
pub use split::Split;
pub use text::show_date;
