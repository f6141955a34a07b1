//! Tails and densities of the standard families, eight values at a time.
//!
//! Everything here is inlined into a `dispatch!`, which picks the instruction set at run time.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use fearless_simd::{f64x8, prelude::*};

use crate::Family;
use crate::chebyshev::TERMS;
use crate::lane_math::{exp, horner, ln_1p, polynomial};
use crate::shape::{DOF, GAIN, INVERSE_ROOT_DOF, PEAK, PIVOT};

pub(crate) const LANES: usize = 8;

/// The standard distribution at a distance t ≥ 0 from its centre.
pub(crate) struct Terms<S: Simd> {
    /// P(Z > t).
    pub tail: f64x8<S>,
    pub density: f64x8<S>,
    /// −d ln density / dt.
    pub decay: f64x8<S>,
}

/// `shape` reads an entry of each lane's [`Shape`](crate::shape::Shape), for Student-t alone.
#[inline(always)]
pub(crate) fn terms<S: Simd>(
    family: Family,
    t: f64x8<S>,
    shape: impl Fn(usize) -> f64x8<S>,
) -> Terms<S> {
    match family {
        Family::Normal => normal(t),
        Family::StudentT => student(t, shape),
        Family::Laplace => {
            let density = exp(-t) * 0.5;
            Terms { tail: density, density, decay: f64x8::splat(t.simd, 1.0) }
        }
    }
}

/// The distance beyond which the normal density is flushed to zero.
pub(crate) const NORMAL_REACH: f64 = 38.0;
/// The distance beyond which the normal cdf rounds to 1.
pub(crate) const NORMAL_WHOLE: f64 = 8.5;

// Printed by scripts/normal_tail.py, which gives the formula.
// Largest error of the fit: 2e-19.
const NORMAL_TAIL: [f64; 24] = [
    -0.6923227800999748,
    0.4261697789439521,
    -0.22804753255596172,
    0.10263426988744642,
    -0.0366261234192789,
    0.008978667936540712,
    -0.0006606412169396353,
    -0.0005367094880463267,
    0.000217561733483799,
    3.9786606009040436e-07,
    -2.4148196436636732e-05,
    4.243198650070593e-06,
    2.4294861747146402e-06,
    -8.375024759790187e-07,
    -2.7085471689688817e-07,
    1.3686260217471197e-07,
    3.7748898421855326e-08,
    -2.140013112790519e-08,
    -6.712032398584008e-09,
    2.9943399452316746e-09,
    1.3014547824765863e-09,
    -2.355283929858235e-10,
    -1.7849156122699249e-10,
    -2.0067124533780572e-11,
];
pub(crate) const NORMAL_PIVOT: f64 = 5.0;

#[inline(always)]
pub(crate) fn normal<S: Simd>(t: f64x8<S>) -> Terms<S> {
    const PEAK: f64 = 0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    let t = t.min(NORMAL_REACH);
    let bell = exp(t * t * -0.5);
    let inverse = (t + NORMAL_PIVOT).recip();
    let u = t * inverse;
    let ratio = u.mul_add(polynomial(u.mul_add(2.0, -1.0), &NORMAL_TAIL), 0.5);
    Terms { tail: bell * (inverse * NORMAL_PIVOT) * ratio, density: bell * PEAK, decay: t }
}

/// The formula is given with [`Shape`](crate::shape::Shape).
#[inline(always)]
fn student<S: Simd>(t: f64x8<S>, shape: impl Fn(usize) -> f64x8<S>) -> Terms<S> {
    let (half, dof, pivot) = (f64x8::splat(t.simd, 0.5), shape(DOF), shape(PIVOT));
    let ratio = t * shape(INVERSE_ROOT_DOF);
    let (infinite, ratio) = (ratio.simd_gt(1e300), ratio.min(1e300));
    let (square, huge) = (ratio * ratio, ratio.simd_gt(1e100));
    let root = huge.select(ratio, (square + 1.0).sqrt());
    let ln_root = ln_1p(huge.select(ratio, square)) * huge.select(half + half, half);
    let power = infinite.select(f64x8::splat(t.simd, 0.0), exp(-dof * ln_root));
    let inverse = (ratio + pivot.mul_add(root, pivot)).recip();
    let u = (shape(GAIN) * ratio * inverse).min(1.0);
    let fitted = u.mul_add(horner::<S, TERMS>(u.mul_add(2.0, -1.0), &shape), 0.5);
    let inverse_root = root.recip();
    Terms {
        tail: power * ((pivot + pivot) * root * inverse) * fitted,
        density: power * inverse_root * shape(PEAK),
        decay: (dof + 1.0) * shape(INVERSE_ROOT_DOF) * (ratio * inverse_root) * inverse_root,
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use crate::dispatch::dispatch;

    use super::*;
    use crate::shape::student_shape;

    #[test]
    fn every_instruction_set_agrees_with_the_scalar_functions() {
        let students = [0.01, 0.7, 1.0, 2.5, 9.0, 30.0, 150.0, 1e3, 1e9, 1e300]
            .map(|dof| (Family::StudentT, dof));
        let families = [(Family::Normal, 1.0), (Family::Laplace, 1.0)].into_iter().chain(students);
        let near = (0..3000).map(|n| f64::from(n) * 0.0125);
        let distances = near.chain([1e-300, 1e-9, 600.0, 1e9, 1e99, 1e200, f64::INFINITY]);
        for (family, dof) in families {
            for level in [Level::new(), Level::baseline()] {
                let shape = student_shape(level, dof);
                for t in distances.clone() {
                    let found = dispatch!(level, simd => {
                        let terms = terms(family, f64x8::splat(simd, t), |i| f64x8::splat(simd, shape[i]));
                        [terms.tail[0], terms.density[0]]
                    });
                    for (found, ln) in
                        found.into_iter().zip([family.ln_cdf(-t, dof), family.ln_pdf(t, dof)])
                    {
                        let tolerance = if family == Family::StudentT {
                            3e-12
                        } else {
                            2e-15 * (1.0 - ln).min(700.0)
                        };
                        let expected = ln.exp();
                        let slack = tolerance * expected + 1e-306;
                        assert!(
                            (found - expected).abs() <= slack,
                            "{family:?} {dof:e} at {t}: {found:e} for {expected:e}"
                        );
                    }
                }
            }
        }
    }
}
