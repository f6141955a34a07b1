//! The members that make up a model, and the one distribution that they give together.

pub(crate) mod ensemble;
pub(crate) mod finishing;
pub(crate) mod guidance;
pub(crate) mod monotone;
pub(crate) mod predict;
mod seats;
mod tiles;
