//! What kind of values the targets take: their bounds, point masses, grid and map.

pub(crate) mod check;
pub(crate) mod choice;
pub(crate) mod copies;
mod hidden_zeros;
mod knee;
pub(crate) mod mandate;
pub(crate) mod map;
pub(crate) mod masses;
pub(crate) mod resolution;
pub(crate) mod silence;
pub(crate) mod support;
#[cfg(test)]
mod tests;
pub(crate) mod values;
