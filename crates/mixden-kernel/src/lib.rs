//! SIMD kernels for mixden, with the instruction set chosen at run time.

mod activation;

pub use activation::Activation;
