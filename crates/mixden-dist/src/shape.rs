//! A polynomial for the Student-t tail, fitted once for each ν so that no evaluation has to loop.

use fearless_simd::{Level, f64x8, prelude::*};

use crate::chebyshev::{INTERPOLATION, TERMS};
use crate::dispatch::dispatch;
use crate::lane_math::{exp, ln_1p};
use crate::lanes::{LANES, NORMAL_PIVOT};
use crate::student::{TAIL_START, ln_peak};

/// The coefficients of a polynomial P, followed by the constants named below.
///
/// With r = t/√ν, s = √(1 + r²), n = r + k·(1 + s) and u = c·r/n, the tail beyond t is
/// s^−ν · 2ks/n · (½ + u·P(2u − 1)). This u runs from 0 to 1, where the tail underflows, and P is
/// so smooth that the fit is good to about 2e-13 for every ν.
pub(crate) type Shape = [f64; ENTRIES];

pub(crate) const DOF: usize = TERMS;
pub(crate) const INVERSE_ROOT_DOF: usize = TERMS + 1;
/// The density at the centre.
pub(crate) const PEAK: usize = TERMS + 2;
/// k.
pub(crate) const PIVOT: usize = TERMS + 3;
/// c.
pub(crate) const GAIN: usize = TERMS + 4;
pub(crate) const ENTRIES: usize = TERMS + 5;

/// The Student-t shapes of a block. They outlive a row, since the next mostly has the same ν.
pub(crate) struct Shapes {
    dof: [f64; LANES],
    pub entries: [[f64; LANES]; ENTRIES],
}

impl Shapes {
    /// Every lane starts with harmless entries, for the sake of those that stay unused.
    pub fn new() -> Self {
        Self { dof: [0.0; LANES], entries: [[1.0; LANES]; ENTRIES] }
    }

    pub fn set(&mut self, level: Level, lane: usize, dof: f64) {
        if std::mem::replace(&mut self.dof[lane], dof) != dof {
            for (lanes, entry) in self.entries.iter_mut().zip(student_shape(level, dof)) {
                lanes[lane] = entry;
            }
        }
    }
}

pub(crate) fn student_shape(level: Level, dof: f64) -> Shape {
    // Past this the distribution is normal to rounding error, as far as f64 reaches.
    let dof = dof.min(1e22);
    let (peak, pivot) = (ln_peak(dof, 1.0).exp(), NORMAL_PIVOT / dof.sqrt().max(1.0));
    let gain = 1.0 + pivot / (355.0 / dof).tanh().sqrt();
    let (fit, mut values) = (&*INTERPOLATION, [0.0; TERMS]);
    let powers = dispatch!(level, simd => {
        for (nodes, values) in fit.nodes.chunks(LANES).zip(values.chunks_mut(LANES)) {
            remainder(f64x8::from_slice(simd, nodes), dof, peak, pivot, gain).store_slice(values);
        }
        fit.through(&values)
    });
    let mut shape = [0.0; ENTRIES];
    shape[..TERMS].copy_from_slice(&powers);
    (shape[DOF], shape[INVERSE_ROOT_DOF]) = (dof, dof.sqrt().recip());
    (shape[PEAK], shape[PIVOT], shape[GAIN]) = (peak, pivot, gain);
    shape
}

/// P(2u − 1) by the formulas of `student::ln_tail`, with both branches in one continued fraction.
#[inline(always)]
fn remainder<S: Simd>(u: f64x8<S>, dof: f64, peak: f64, pivot: f64, gain: f64) -> f64x8<S> {
    let (half, one) = (f64x8::splat(u.simd, 0.5), f64x8::splat(u.simd, 1.0));
    let w = u * pivot / (-u + gain);
    let ratio = (w + w) / ((one - w) * (one + w));
    let (t, square) = (ratio * dof.sqrt(), ratio * ratio);
    let root = (square + 1.0).sqrt();
    let central = (t * t).mul_add(TAIL_START.recip(), square).simd_lt(1.0);
    let x = central.select(square, -one) / central.select(square + 1.0, square);
    let a = central.select(half * (dof + 1.0), half);
    let fraction = hypergeometric(a, central.select(half, half * dof), x) * peak;
    let power = exp(ln_1p(square) * (-0.5 * dof));
    let scaled = central.select(half / power - t / root * fraction, root / t * fraction);
    (scaled * (w / pivot + 1.0) / (w * w + 1.0) - 0.5) / u
}

/// `special::hypergeometric` by the forward recurrence, which needs no division in its loop.
#[inline(always)]
fn hypergeometric<S: Simd>(a: f64x8<S>, c: f64x8<S>, x: f64x8<S>) -> f64x8<S> {
    // Scaling every partial denominator to about 1 keeps the convergents within range.
    let unit = (c + 16.0).recip();
    let (zero, one) = (f64x8::splat(x.simd, 0.0), f64x8::splat(x.simd, 1.0));
    let (mut top, mut bottom) = (c * unit, c * unit);
    let (mut old_top, mut old_bottom) = (zero, one);
    let mut m = 0.0;
    for _ in 0..40 {
        for _ in 0..2 {
            let (odd, pivot) =
                (x * (a + m) * unit * ((c + m) * unit), (c + (2.0 * m + 1.0)) * unit);
            old_top = pivot.mul_sub(top, odd * old_top);
            old_bottom = pivot.mul_sub(bottom, odd * old_bottom);
            m += 1.0;
            let (even, pivot) = (x * unit * m * ((c - a + m) * unit), pivot + unit);
            top = pivot.mul_sub(old_top, even * top);
            bottom = pivot.mul_sub(old_bottom, even * bottom);
        }
        let cross = top * old_bottom;
        if (cross - old_top * bottom).abs().simd_gt(cross.abs() * 2e-15).all_false() {
            break;
        }
    }
    top / bottom
}
