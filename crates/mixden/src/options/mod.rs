//! The options of a fit, their checks, and the recipes that fill in the rest.

pub(crate) mod check;
pub(crate) mod choices;
pub(crate) mod config;
pub(crate) mod recipe;
pub(crate) mod tactics;
