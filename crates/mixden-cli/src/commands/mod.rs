//! The subcommands, one a file.

pub mod fit;
pub mod inspect;
pub mod predict;
pub mod sample;
pub mod score;
pub mod tune;
