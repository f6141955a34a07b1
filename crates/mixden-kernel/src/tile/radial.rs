//! Matérn kernels between a list of points and a panel of [`SIDE`] others, one in each lane.

use fearless_simd::Simd;

use crate::lanes::{Lanes, Vectors};
use crate::{isa::Isa, matrix::View, tile::triangle::SIDE, vectorized};

/// Kernels level off at this distance, so that their products never become slow subnormals.
const FARTHEST: f32 = 18.0;
/// The rough kernel's slope has a pole at 0, and is taken as 0 within this distance.
const NEAREST: f32 = 1e-3;

/// A correlation as a function of the distance r.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matern {
    /// Of order 3/2: (1 + r) e⁻ʳ.
    Smooth,
    /// Of order 1/2: e⁻ʳ.
    Rough,
}

impl Matern {
    /// The correlation at one distance.
    pub fn at(self, distance: f32) -> f32 {
        (-distance).exp() * if self == Self::Smooth { 1.0 + distance } else { 1.0 }
    }

    /// The correlation, and its slope with respect to −r²/2.
    #[inline(always)]
    fn with_slope<S: Simd>(self, square: Vectors<S, 4>) -> (Vectors<S, 4>, Vectors<S, 4>) {
        let distance = square.sqrt().min(FARTHEST);
        let decay = (-distance).exp2_of_multiple(std::f32::consts::LOG2_E);
        match self {
            Self::Smooth => (decay.mul_add(distance, decay), decay),
            Self::Rough => (decay, distance.above(NEAREST).select(decay / distance, 0.0)),
        }
    }
}

/// Runs `$body` with the squared distances from each point to some of the panel's, which belong at
/// `$at` in a result that has a row for each point.
macro_rules! for_squares {
    ($isa:expr, $points:expr, $panel:expr, |$simd:ident, $at:ident, $square:ident| $body:expr) => {
        vectorized!($isa, $simd => for row in 0..$points.rows() {
            for col in (0..SIDE).step_by(4 * lanes($simd)) {
                let ($at, $square) = (row * SIDE + col, squares($simd, $points.row(row), $panel, col));
                $body;
            }
        })
    };
}

#[inline(always)]
fn lanes<S: Simd>(_: S) -> usize {
    Lanes::<S>::LEN
}

/// Differences keep small distances exact, which the usual expansion into products would not.
#[inline(always)]
fn squares<S: Simd>(simd: S, point: &[f32], panel: &[f32], col: usize) -> Vectors<S, 4> {
    let mut sum = Vectors::splat(simd, 0.0);
    for (&own, others) in point.iter().zip(panel.as_chunks::<SIDE>().0) {
        let difference = Vectors::<S, 4>::load(simd, &others[col..]) - own;
        sum = difference.mul_add(difference, sum);
    }
    sum
}

impl Isa {
    /// Adds the squared distances to `out`. `panel` has a row for each coordinate.
    pub fn add_squared_distances(self, points: View, panel: &[f32], out: &mut [f32]) {
        for_squares!(self, points, panel, |simd, at, square| {
            (square + Vectors::load(simd, &out[at..])).store(&mut out[at..])
        });
    }

    /// Adds `amplitude` times the correlations to `out`.
    pub fn add_matern(
        self,
        kind: Matern,
        amplitude: f32,
        points: View,
        panel: &[f32],
        out: &mut [f32],
    ) {
        for_squares!(self, points, panel, |simd, at, square| {
            let sum = Vectors::load(simd, &out[at..]);
            kind.with_slope(square).0.mul_add(amplitude, sum).store(&mut out[at..])
        });
    }

    /// Writes `weights` times the correlations' slopes with respect to −r²/2, and returns the sum
    /// of `weights` times the correlations.
    pub fn matern_slopes(
        self,
        kind: Matern,
        points: View,
        panel: &[f32],
        weights: &[f32],
        out: &mut [f32],
    ) -> f32 {
        let mut sums = [0.0; SIDE];
        for_squares!(self, points, panel, |simd, at, square| {
            let (weight, (value, slope)) =
                (Vectors::load(simd, &weights[at..]), kind.with_slope(square));
            (slope * weight).store(&mut out[at..]);
            let sum = &mut sums[at % SIDE..];
            value.mul_add(weight, Vectors::load(simd, sum)).store(sum)
        });
        sums.iter().sum()
    }
}
