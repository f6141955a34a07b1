//! What a cell means: a number, a date, a level or a gap.
// Only files have a use for the spreadsheets' spellings so far.
#![cfg_attr(not(feature = "files"), allow(dead_code))]

pub(crate) mod count;
pub mod date;
pub(crate) mod gap;
pub mod level;
pub mod number;
pub(crate) mod view;
