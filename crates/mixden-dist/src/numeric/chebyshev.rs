//! The polynomial through a function's values at Chebyshev's nodes.

use std::f64::consts::PI;
use std::sync::LazyLock;

use fearless_simd::{f64x8, prelude::*};

use crate::numeric::lanes::LANES;

pub(crate) const TERMS: usize = 24;

pub(crate) type Coefficients = [f64; TERMS];

/// The two matrices stay apart: their product would magnify rounding errors, where the second
/// alone meets only tiny high coefficients.
pub(crate) struct Interpolation {
    /// The nodes u, in (0, 1).
    nodes: [f64; TERMS],
    to_chebyshev: [Coefficients; TERMS],
    to_powers: [Coefficients; TERMS],
}

impl Interpolation {
    /// The coefficients, in powers of 2u − 1, of the polynomial that meets `f` at the nodes u.
    #[inline(always)]
    pub fn fit<S: Simd>(&self, simd: S, f: impl Fn(f64x8<S>) -> f64x8<S>) -> Coefficients {
        let mut values = [0.0; TERMS];
        for (nodes, values) in self.nodes.chunks(LANES).zip(values.chunks_mut(LANES)) {
            f(f64x8::from_slice(simd, nodes)).store_slice(values);
        }
        let chebyshev = combine(values.iter().copied().zip(&self.to_chebyshev));
        combine(chebyshev.into_iter().zip(&self.to_powers))
    }
}

/// A weighted sum of polynomials.
#[inline(always)]
pub(crate) fn combine<'a>(terms: impl Iterator<Item = (f64, &'a Coefficients)>) -> Coefficients {
    let mut sums = [0.0; TERMS];
    for (amount, coefficients) in terms {
        for (sum, coefficient) in sums.iter_mut().zip(coefficients) {
            *sum += amount * coefficient;
        }
    }
    sums
}

pub(crate) static INTERPOLATION: LazyLock<Interpolation> = LazyLock::new(|| {
    let cosine = |node: usize, degree: usize| {
        (PI * ((2 * node + 1) * degree % (4 * TERMS)) as f64 / (2 * TERMS) as f64).cos()
    };
    let share = |degree: usize| if degree == 0 { 1.0 } else { 2.0 } / TERMS as f64;
    let mut to_powers = [[0.0; TERMS]; TERMS];
    (to_powers[0][0], to_powers[1][1]) = (1.0, 1.0);
    for degree in 2..TERMS {
        to_powers[degree] = std::array::from_fn(|power| {
            let raised = if power == 0 { 0.0 } else { to_powers[degree - 1][power - 1] };
            2.0 * raised - to_powers[degree - 2][power]
        });
    }
    Interpolation {
        nodes: std::array::from_fn(|node| 0.5 + 0.5 * cosine(node, 1)),
        to_chebyshev: std::array::from_fn(|node| {
            std::array::from_fn(|degree| share(degree) * cosine(node, degree))
        }),
        to_powers,
    }
});
