//! The subcommands, one a file.

pub mod conformalize;
pub mod explain;
pub mod fit;
pub mod inspect;
pub mod predict;
pub mod report;
pub mod sample;
pub mod score;
pub mod tune;
pub mod walk_forward;
