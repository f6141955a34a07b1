//! Kernels on tiles and panels that are 64 floats wide, for Gaussian processes.

pub(crate) mod radial;
pub(crate) mod triangle;
