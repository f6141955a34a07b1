//! SIMD kernels in f32 for mixden, with the instruction set chosen at run time.
//!
//! Matrices are row-major, with rows padded to whole vectors. No kernel allocates.

mod activation;
mod isa;
mod lanes;
mod math;
mod matrix;
mod noise;
mod optimizer;
mod periodic;
mod prefetch;
mod product;
mod reduce;
mod tile;
mod transpose;

pub use activation::Activation;
pub use fearless_simd::Simd;
pub use isa::{Isa, apart};
pub use lanes::{Lanes, Mask, Vectors};
pub use matrix::{Buffer, MAX_LANES, Matrix, Shape, View, ViewMut};
pub use noise::Noise;
pub use optimizer::AdamStep;
pub use prefetch::prefetch;
pub use product::{Finish, Left};
pub use tile::radial::Matern;
pub use tile::triangle::SIDE;
