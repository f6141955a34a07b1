//! The encoded rows that a fit works on.

pub mod cases;
pub(crate) mod dataset;
pub(crate) mod inputs;
pub(crate) mod observation;
pub(crate) mod observed;
pub mod windows;
