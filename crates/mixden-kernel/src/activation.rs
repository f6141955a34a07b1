//! The nonlinearities of hidden layers.

use std::f32::consts::LOG2_E;

use serde::{Deserialize, Serialize};

use crate::{Lanes, Simd};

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
    pub fn evaluate<S: Simd>(self, x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        let one = Lanes::splat(x.simd(), 1.0);
        let bounded = x.max(-SATURATED).min(SATURATED);
        match self {
            Self::Tanh => {
                let value = one - (one + one) / (bounded.exp2_of_multiple(2.0 * LOG2_E) + 1.0);
                (value, (-value).mul_add(value, one))
            }
            Self::Relu => (x.max(0.0), x.above(0.0).select(one, 0.0)),
            Self::Elu => {
                let slope = bounded.min(0.0).exp_bounded();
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

    /// Activates `values` in place, and writes the slopes.
    #[inline(always)]
    pub(crate) fn apply<S: Simd>(self, simd: S, values: &mut [f32], slopes: &mut [f32]) {
        // A loop for each variant keeps the branch out of it.
        macro_rules! each_vector {
            ($($variant:ident),+) => {
                match self {$(Self::$variant => {
                    let slopes = slopes.chunks_exact_mut(Lanes::<S>::LEN);
                    for (values, slopes) in values.chunks_exact_mut(Lanes::<S>::LEN).zip(slopes) {
                        let (value, slope) = Self::$variant.evaluate(Lanes::load(simd, values));
                        value.store(values);
                        slope.store(slopes);
                    }
                })+}
            };
        }
        each_vector!(Tanh, Relu, Elu, Silu, Identity);
    }
}
