//! The log-likelihood of each count component, and its derivatives.
//!
//! It is written as half the deviance and the remainders of Stirling's formula, in which no large
//! terms cancel. What depends on the count alone is left to the targets.

use mixden_dist::{CountLaw, Family};
use mixden_kernel::Simd;

use crate::likelihood::group::{RowGroup, RowLanes};
use crate::likelihood::head::Head;
use crate::likelihood::mdn::Mdn;
use crate::likelihood::tile::MOST_ROWS;

/// Means and sizes are held within e to plus or minus this, so that their products fit an f32.
const LN_LARGEST: f32 = 37.0;
/// The step in the log of the scale that gives an interval's derivative.
const STEP: f64 = 1e-4;

/// A log-likelihood, and its derivatives in the logs of the mean and of the scale.
type CountTerm<T> = [T; 3];

impl Mdn {
    #[inline(always)]
    pub(in crate::likelihood) fn of_counts<S: Simd>(&self, head: &Head, group: &mut RowGroup<S>) {
        let (layout, unit) = (self.layout(1, head.masses), group.targets.unit);
        let own =
            if self.shared_shift { group.outputs.get(layout.shifts) } else { group.splat(0.0) };
        let (shift, ln_unit) = (own.mul_add(unit, group.of(&group.targets.shifts)), unit.ln());
        let held = |ln: RowLanes<S>| ln.max(-LN_LARGEST).min(LN_LARGEST).exp();
        for component in 0..self.components {
            let mean = held(group.outputs.get(layout.locations + component).mul_add(unit, shift));
            let ln_scale = head.scales.hold(group.outputs.get(layout.scales + component));
            let (size, mut found) = if self.family == Family::Poisson {
                (group.splat(f32::INFINITY), poisson(group.target(0), mean))
            } else {
                let size = held((ln_scale + ln_unit) * -2.0);
                (size, negative_binomial(group.target(0), mean, size))
            };
            if group.targets.has_intervals {
                with_intervals(group, mean, size, &mut found);
            }
            group.components.set(component, found[0]);
            group.derivatives.set(layout.locations + component, found[1] * unit);
            group.derivatives.set(layout.scales + component, found[2]);
        }
    }
}

#[inline(always)]
fn poisson<S: Simd>(count: RowLanes<S>, mean: RowLanes<S>) -> CountTerm<RowLanes<S>> {
    let pull = count - mean;
    [-count_deviance(count, pull, mean), pull, count * 0.0]
}

#[inline(always)]
fn negative_binomial<S: Simd>(
    count: RowLanes<S>,
    mean: RowLanes<S>,
    size: RowLanes<S>,
) -> CountTerm<RowLanes<S>> {
    let (surprise, widened) = ((count - mean) / (mean + size), (count + size) / (mean + size));
    let (pull, of_size) = (size * surprise, size * ln_shortfall(surprise, widened));
    let ([with, slope_with], [alone, slope_alone]) = (gamma_rest(count + size), gamma_rest(size));
    let value = with - alone - of_size - count_deviance(count, pull, mean * widened);
    [value, pull, (size * (slope_with - slope_alone) - of_size) * -2.0]
}

/// `fitted` − count − count · ln(`fitted` / count), where `pull` is the count less `fitted`.
#[inline(always)]
fn count_deviance<S: Simd>(
    count: RowLanes<S>,
    pull: RowLanes<S>,
    fitted: RowLanes<S>,
) -> RowLanes<S> {
    let some = count.max(1.0);
    count.above(0.5).select(some * ln_shortfall(-pull / some, fitted / some), fitted)
}

/// u − ln(1 + u), given both u and 1 + u.
#[inline(always)]
fn ln_shortfall<S: Simd>(u: RowLanes<S>, one_more: RowLanes<S>) -> RowLanes<S> {
    let near = u.max(-0.25).min(0.25);
    let w = near / (near + 2.0);
    let square = w * w;
    let series = square.mul_add(2.0 / 7.0, 0.4).mul_add(square, 2.0 / 3.0) * square;
    u.abs().below(0.25).select(w * (near - series), u - one_more.max(f32::MIN_POSITIVE).ln())
}

/// ln Γ(x) − x ln x + x, less a constant, and its derivative.
#[inline(always)]
fn gamma_rest<S: Simd>(x: RowLanes<S>) -> [RowLanes<S>; 2] {
    // Two steps of the recurrence bring a small x to where Stirling's series holds.
    let (is_small, one) = (x.below(3.0), RowLanes::splat(x.simd(), 1.0));
    let far = is_small.select(x + 2.0, x);
    let (inverse, ln_far, ln_x) = (one / far, far.ln(), x.ln());
    let square = inverse.max(1e-9) * inverse.max(1e-9);
    let series = |terms: [f32; 4]| {
        square.mul_add(terms[3], terms[2]).mul_add(square, terms[1]).mul_add(square, terms[0])
    };
    let value = series([1. / 12., -1. / 360., 1. / 1260., -1. / 1680.]) * inverse - ln_far * 0.5;
    let slope = series([-1. / 12., 1. / 120., -1. / 252., 1. / 240.]) * square - inverse * 0.5;
    let steps = far * ln_far - (x + 1.0) * ln_x - (x + 1.0).ln() - 2.0;
    let slope_of_steps = ln_far - ln_x - one / x - one / (x + 1.0);
    [value + is_small.select(steps, 0.0), slope + is_small.select(slope_of_steps, 0.0)]
}

/// Puts an interval's log-probability in the rows that have one.
#[inline(always)]
fn with_intervals<S: Simd>(
    group: &RowGroup<S>,
    mean: RowLanes<S>,
    size: RowLanes<S>,
    terms: &mut CountTerm<RowLanes<S>>,
) {
    let (targets, mut given, mut found) =
        (group.targets, [[0.0; MOST_ROWS]; 2], [[0.0; MOST_ROWS]; 3]);
    mean.store(&mut given[0]);
    size.store(&mut given[1]);
    for lane in (0..RowLanes::<S>::LEN).filter(|lane| targets.width[group.first + lane] > 0.0) {
        let edges = [&targets.lower, &targets.upper].map(|all| all[group.first + lane]);
        let own = interval(given[0][lane].into(), given[1][lane].into(), edges);
        found.iter_mut().zip(own).for_each(|(found, term)| found[lane] = term as f32);
    }
    let is_interval = group.of(&targets.width).above(0.0);
    for (term, found) in terms.iter_mut().zip(&found) {
        *term = is_interval.select(RowLanes::load(group.simd, found), *term);
    }
}

fn interval(mean: f64, size: f64, edges: [f32; 2]) -> CountTerm<f64> {
    let [first, end] = edges.map(|edge| f64::from(edge).ceil().max(0.0));
    let law = CountLaw::new(mean, size);
    let value = law.ln_between(first, end);
    // P(Y ≥ k) grows with the log of the mean at the rate k · P(Y = k).
    let rate = |cut: f64| cut * (law.ln_pmf(cut) - value).exp();
    let wider = || CountLaw::new(mean, size * (-2.0 * STEP).exp()).ln_between(first, end);
    [value, rate(first) - rate(end), if size.is_finite() { (wider() - value) / STEP } else { 0.0 }]
}
