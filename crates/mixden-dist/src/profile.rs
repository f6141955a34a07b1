//! Where a continuous density stands above a given height.

use crate::Tail;
use crate::root::{Solver, crossing};
use crate::row::Row;

/// The share of the probability at each end that is not searched for peaks.
const FRINGE: f64 = 1e-12;
/// A latent value that stands for the end of the support.
const FAR: f64 = 1e150;

/// The log-density at latent points between which it only rises or only falls.
pub(crate) struct Profile<'a> {
    row: &'a Row<'a>,
    knots: Vec<(f64, f64)>,
}

impl<'a> Profile<'a> {
    pub fn new(row: &'a Row) -> Self {
        let (mixture, mut points) = (&row.mixture, Vec::new());
        if !mixture.parts.is_empty() {
            let fringe =
                |tail| Solver::new(mixture).solve(tail, FRINGE * mixture.total).clamp(-FAR, FAR);
            let (first, last) = mixture.range(|part| part.loc);
            let (start, end) = (fringe(Tail::Lower).min(first), fringe(Tail::Upper).max(last));
            points.extend([start.min(-FAR), start]);
            points.extend(row.turning_points(start, end).iter().map(|&(z, _)| z));
            points.extend([end, end.max(FAR)]);
        }
        Self { row, knots: points.into_iter().map(|z| (z, row.ln_height(z))).collect() }
    }

    /// The latent intervals where the log-density is at least `ln_height`, and the probability of each.
    pub fn above(&self, ln_height: f64) -> Vec<([f64; 2], f64)> {
        let is_in = |knot: &(f64, f64)| knot.1 >= ln_height;
        let mut ends =
            Vec::from_iter(self.knots.first().is_some_and(is_in).then_some(f64::NEG_INFINITY));
        for pair in self.knots.windows(2).filter(|pair| is_in(&pair[0]) != is_in(&pair[1])) {
            let bracket = [pair[0], pair[1]].map(|(z, height)| (z, height - ln_height));
            ends.push(crossing(|z| self.row.ln_height(z) - ln_height, bracket, 1e-13));
        }
        ends.extend(self.knots.last().is_some_and(is_in).then_some(f64::INFINITY));
        let intervals = ends
            .chunks(2)
            .map(|ends| ([ends[0], ends[1]], self.row.ln_event(ends[0], ends[1], 0).exp()));
        // A heavy tail always spikes at a bound, even where it has no probability to speak of.
        let is_sliver = |(ends, held): &([f64; 2], f64)| {
            ends.iter().any(|z| z.is_infinite()) && *held < FRINGE * self.row.mixture.total
        };
        intervals.filter(|interval| !is_sliver(interval)).collect()
    }

    /// The log-density above which the components hold `probability`.
    pub fn ln_height_holding(&self, probability: f64) -> f64 {
        let mixture = &self.row.mixture;
        if probability <= 0.0 || mixture.parts.is_empty() {
            return f64::INFINITY;
        }
        let surplus = |ln_height: f64| {
            self.above(ln_height).iter().map(|(_, held)| held).sum::<f64>() - probability
        };
        let start = self.row.ln_height(mixture.parts[0].loc);
        let mut near = (start, surplus(start));
        let mut step = 1.0_f64.copysign(near.1);
        while step.abs() < FAR {
            let far = (start + step, surplus(start + step));
            if (far.1 < 0.0) != (near.1 < 0.0) {
                return crossing(surplus, [near, far], 1e-13);
            }
            (near, step) = (far, 4.0 * step);
        }
        step * f64::INFINITY
    }
}
