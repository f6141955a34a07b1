//! Periodic features: cos 2π(frequency · x + phase), column by column.

use std::f32::consts::TAU;

use fearless_simd::Simd;

use crate::matrix::{View, ViewMut};
use crate::{isa::Isa, lanes::Lanes, vectorized};

impl Isa {
    /// Writes the features of `inputs` to the first columns of `values`, and their slopes with
    /// respect to the phase to those of `slopes`. `waves` has a row of frequencies and one of phases.
    pub fn periodic(self, inputs: View, waves: View, values: ViewMut, slopes: ViewMut) {
        vectorized!(self, simd => periodic(simd, inputs, waves, values, slopes));
    }
}

#[inline(always)]
fn periodic<S: Simd>(simd: S, inputs: View, waves: View, values: ViewMut, slopes: ViewMut) {
    for col in (0..inputs.shape.padded_cols()).step_by(Lanes::<S>::LEN) {
        let frequency = Lanes::load(simd, &waves.data[col..]);
        let phase = Lanes::load(simd, &waves.data[waves.shape.stride() + col..]);
        for row in 0..inputs.shape.rows {
            let input = Lanes::load(simd, &inputs.data[row * inputs.shape.stride() + col..]);
            let (sine, cosine) = input.mul_add(frequency, phase).sin_cos_turns();
            cosine.store(&mut values.data[row * values.shape.stride() + col..]);
            (sine * -TAU).store(&mut slopes.data[row * slopes.shape.stride() + col..]);
        }
    }
}
