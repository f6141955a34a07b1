//! From options and a table to a model, on one machine or several.

mod assembly;
pub(crate) mod baseline;
pub(crate) mod data;
pub(crate) mod fitting;
pub(crate) mod guiding;
mod head;
pub(crate) mod kinds;
pub(crate) mod lineup;
pub(crate) mod members;
pub(crate) mod monotone;
pub(crate) mod problem;
pub(crate) mod search;
#[cfg(test)]
mod tests;
pub(crate) mod whole;
