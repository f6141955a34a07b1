//! The log-probability that one component gives to an interval, for rounded and censored targets.

use mixden_dist::Family;
use mixden_kernel::Simd;

use crate::likelihood::group::{FARTHEST, LN_NORMAL_CONSTANT, RowLanes};
use crate::likelihood::tile::MOST_ROWS;

/// Below this width, in scales and against the curvature, a difference of tails would cancel in
/// f32, while width × density is right to 2e-5.
const NARROW: f32 = 0.02;
/// Edges closer than this share of their distance from a component are too close for f32.
const RESOLVED: f32 = 1e-4;

/// A log-likelihood, with its derivatives.
#[derive(Clone, Copy)]
pub(super) struct LogTerm<S: Simd> {
    pub value: RowLanes<S>,
    pub by_location: RowLanes<S>,
    pub by_ln_scale: RowLanes<S>,
    pub by_dof: RowLanes<S>,
}

impl<S: Simd> LogTerm<S> {
    /// Turns this log-density into the interval's log-probability, in the rows that have one.
    #[inline(always)]
    pub fn or_interval(
        self,
        [lower, upper, width]: [RowLanes<S>; 3],
        family: Family,
        dof: f32,
        location: RowLanes<S>,
        precision: RowLanes<S>,
    ) -> Self {
        let lower = ((lower - location) * precision).max(-2.0 * FARTHEST).min(FARTHEST);
        let upper = ((upper - location) * precision).max(-FARTHEST).min(2.0 * FARTHEST);
        let exact = match family {
            Family::Normal => normal(lower, upper),
            _ => lane_by_lane(family, dof.into(), lower, upper, width),
        };
        let span =
            (upper - lower - lower.abs() * RESOLVED).above(0.0).select(width * precision, 0.0);
        let is_wide = (span * lower.abs().max(1.0)).above(NARROW);
        let ln_width = width.above(0.0).select(width.max(f32::MIN_POSITIVE).ln(), 0.0);
        Self {
            value: is_wide.select(exact.value, self.value + ln_width),
            by_location: is_wide.select(exact.by_location * precision, self.by_location),
            by_ln_scale: is_wide.select(exact.by_ln_scale, self.by_ln_scale),
            by_dof: is_wide.select(exact.by_dof, self.by_dof),
        }
    }
}

/// The factor e^(−a²/2) of the nearer edge is kept apart, so that far intervals don't underflow.
#[inline(always)]
fn normal<S: Simd>(lower: RowLanes<S>, upper: RowLanes<S>) -> LogTerm<S> {
    let one = RowLanes::splat(lower.simd(), 1.0);
    let is_mirrored = (lower + upper).below(0.0);
    let (near, far) = (is_mirrored.select(-upper, lower), is_mirrored.select(-lower, upper));
    let gap = near.max(0.0);
    let near_density = ((gap - near) * (gap + near) * 0.5).exp();
    let far_density = ((gap - far) * (gap + far) * 0.5).min(0.0).exp();
    let near_tail = near.abs().scaled_normal_tail() * near_density;
    let beyond_near = near.above(0.0).select(near_tail, one - near_tail);
    let probability = (beyond_near - far.abs().scaled_normal_tail() * far_density).max(1e-12);
    let factor = one * (-LN_NORMAL_CONSTANT).exp() / probability;
    let by_location = (near_density - far_density) * factor;
    LogTerm {
        value: probability.ln() - gap * gap * 0.5,
        by_location: is_mirrored.select(-by_location, by_location),
        by_ln_scale: (near * near_density - far * far_density) * factor,
        by_dof: one * 0.0,
    }
}

#[inline(always)]
fn lane_by_lane<S: Simd>(
    family: Family,
    dof: f64,
    lower: RowLanes<S>,
    upper: RowLanes<S>,
    width: RowLanes<S>,
) -> LogTerm<S> {
    let mut given = [[0.0; MOST_ROWS]; 3];
    lower.store(&mut given[0]);
    upper.store(&mut given[1]);
    width.store(&mut given[2]);
    let mut found = [[0.0; MOST_ROWS]; 4];
    for lane in (0..RowLanes::<S>::LEN)
        .filter(|&lane| given[2][lane] > 0.0 && given[0][lane] < given[1][lane])
    {
        let terms = scalar(family, dof, given[0][lane].into(), given[1][lane].into());
        found.iter_mut().zip(terms).for_each(|(found, term)| found[lane] = term as f32);
    }
    let simd = lower.simd();
    LogTerm {
        value: RowLanes::load(simd, &found[0]),
        by_location: RowLanes::load(simd, &found[1]),
        by_ln_scale: RowLanes::load(simd, &found[2]),
        by_dof: RowLanes::load(simd, &found[3]),
    }
}

fn scalar(family: Family, dof: f64, lower: f64, upper: f64) -> [f64; 4] {
    let value = family.ln_interval(lower, upper, dof);
    let [at_lower, at_upper] = [lower, upper].map(|z| (family.ln_pdf(z, dof) - value).exp());
    // The t distribution's cdf has no closed derivative in ν.
    let by_dof = match family {
        Family::StudentT => {
            (family.ln_interval(lower, upper, dof * (1.0 + 1e-5)) - value) / (dof * 1e-5)
        }
        _ => 0.0,
    };
    [value, at_lower - at_upper, lower * at_lower - upper * at_upper, by_dof]
}
