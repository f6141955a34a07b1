//! The nonlinearities of hidden layers.

use std::f32::consts::LOG2_E;

use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use crate::{isa::Isa, lanes::Vectors, vectorized};

/// Past this size every exponential below has saturated in f32.
const SATURATED: f32 = 20.0;

/// The nonlinearity of a hidden layer. Each maps 0 to 0, which keeps padding at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// tanh x.
    Tanh,
    /// max(x, 0).
    Relu,
    /// x above zero, and eˣ − 1 below.
    Elu,
    /// x / (1 + e⁻ˣ).
    Silu,
    /// x.
    Identity,
}

impl Activation {
    /// The value and the slope at `x`.
    #[inline(always)]
    pub fn evaluate<S: Simd, const N: usize>(
        self,
        x: Vectors<S, N>,
    ) -> (Vectors<S, N>, Vectors<S, N>) {
        let one = Vectors::splat(x.simd(), 1.0);
        let bounded = x.max(-SATURATED).min(SATURATED);
        match self {
            Self::Tanh => {
                let value = x.tanh();
                (value, (-value).mul_add(value, one))
            }
            Self::Relu => (x.max(0.0), x.above(0.0).select(one, 0.0)),
            Self::Elu => {
                let slope = bounded.min(0.0).exp2_of_multiple(LOG2_E);
                (x.above(0.0).select(x, slope - 1.0), slope)
            }
            Self::Silu => {
                let sigmoid = one / (bounded.exp2_of_multiple(-LOG2_E) + 1.0);
                let value = x.max(-SATURATED) * sigmoid;
                (value, value.mul_add(one - sigmoid, sigmoid))
            }
            Self::Identity => (x, one),
        }
    }

    /// Activates `N` vectors at a time while that many remain, and returns the values done.
    #[inline(always)]
    fn apply<S: Simd, const N: usize>(
        self,
        simd: S,
        values: &mut [f32],
        slopes: &mut [f32],
    ) -> usize {
        let len = Vectors::<S, N>::LEN;
        for (values, slopes) in values.chunks_exact_mut(len).zip(slopes.chunks_exact_mut(len)) {
            let (value, slope) = self.evaluate(Vectors::<S, N>::load(simd, values));
            value.store(values);
            slope.store(slopes);
        }
        values.len() / len * len
    }
}

impl Isa {
    /// Activates `values` in place, and writes the slopes.
    pub(crate) fn activate(self, activation: Activation, values: &mut [f32], slopes: &mut [f32]) {
        // A function for each variant keeps the branch out of its loop.
        macro_rules! by_variant {
            ($($variant:ident),+) => {
                match activation {$(Activation::$variant => vectorized!(self, simd => {
                    let done = Activation::$variant.apply::<_, 2>(simd, values, slopes);
                    Activation::$variant.apply::<_, 1>(simd, &mut values[done..], &mut slopes[done..]);
                }),)+}
            };
        }
        by_variant!(Tanh, Relu, Elu, Silu, Identity);
    }
}
