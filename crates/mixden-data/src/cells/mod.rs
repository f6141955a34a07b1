//! What a cell means: a number, a date, a level or a gap.

pub mod level;
