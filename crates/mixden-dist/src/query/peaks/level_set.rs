//! The highest-density region of one row.

use serde::{Deserialize, Serialize};

use crate::mixture::{quantile_search::fringe_edge, target_row::TargetRow};
use crate::numeric::root::crossing;
use crate::query::peaks::grid_region::GridProfile;
use crate::space::grid::Grid;
use crate::tail::Tail;

/// The values of one target whose pdf is at least a threshold.
///
/// Off a grid, a point mass has no length, so it belongs to every region and the continuous
/// part supplies the rest. On a grid, values join in order of probability, and ties together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Region {
    /// Closed, disjoint and in increasing order. A lone value is an interval with equal ends.
    pub intervals: Vec<[f64; 2]>,
    /// The lowest pdf within; infinite if nothing but point masses is needed.
    pub threshold: f64,
    /// The probability within. On a grid or with point masses it can exceed the coverage asked.
    pub probability: f64,
}

/// The share of the probability at each end that is not searched for peaks.
const FRINGE: f64 = 1e-12;
/// A latent value that stands for the end of the support.
const FAR: f64 = 1e150;

/// What settles a region's size.
#[derive(Clone, Copy)]
pub(crate) enum RegionExtent {
    Coverage(f64),
    Threshold(f64),
}

impl TargetRow<'_> {
    pub fn region(&self, extent: RegionExtent) -> Region {
        let mut region = match (extent, self.space.grid) {
            (RegionExtent::Coverage(1.0) | RegionExtent::Threshold(0.0), _) => {
                let intervals = Vec::from_iter(self.continuous_support());
                Region { intervals, threshold: 0.0, probability: 1.0 }
            }
            (_, Some(grid)) => return self.grid_region(grid, extent),
            (_, None) => self.continuous_region(extent),
        };
        for (mass, _) in self.masses() {
            if !region.intervals.iter().any(|&[low, high]| low <= mass && mass <= high) {
                region.intervals.push([mass, mass]);
            }
        }
        region.intervals.sort_by(|a, b| a[0].total_cmp(&b[0]));
        region
    }

    fn continuous_region(&self, extent: RegionExtent) -> Region {
        let (profile, masses) =
            (DensityProfile::new(self), self.masses().fold(0.0, |sum, (_, weight)| sum + weight));
        let (ln_height, threshold) = match extent {
            RegionExtent::Threshold(threshold) => (threshold.ln(), threshold),
            RegionExtent::Coverage(coverage) => {
                let ln_height = profile.ln_height_holding(coverage - masses);
                (ln_height, ln_height.exp())
            }
        };
        let above = profile.above(ln_height);
        let intervals = above.iter().map(|(ends, _)| ends.map(|z| self.map().from_latent(z)));
        let probability = above.iter().fold(masses, |sum, (_, held)| sum + held).min(1.0);
        Region { intervals: intervals.collect(), threshold, probability }
    }

    fn grid_region(&self, grid: Grid, extent: RegionExtent) -> Region {
        let profile = GridProfile::new(self, grid);
        let ((runs, probability), threshold) = match extent {
            RegionExtent::Threshold(threshold) => (profile.above(threshold), threshold),
            RegionExtent::Coverage(coverage) => profile.holding(coverage),
        };
        let intervals = runs.iter().map(|run| run.map(|cell| grid.value(cell))).collect();
        Region { intervals, threshold, probability }
    }
}

/// The log-density at latent points between which it only rises or only falls.
struct DensityProfile<'a> {
    row: &'a TargetRow<'a>,
    knots: Vec<(f64, f64)>,
}

impl<'a> DensityProfile<'a> {
    fn new(row: &'a TargetRow) -> Self {
        let (mixture, mut points) = (&row.mixture, Vec::new());
        if !mixture.parts.is_empty() {
            let fringe = |tail| fringe_edge(mixture, tail, FRINGE).clamp(-FAR, FAR);
            let (first, last) = mixture.range(|part| part.loc);
            let (start, end) = (fringe(Tail::Lower).min(first), fringe(Tail::Upper).max(last));
            points.extend([start.min(-FAR), start]);
            points.extend(row.turning_points(start, end).iter().map(|&(z, _)| z));
            points.extend([end, end.max(FAR)]);
        }
        Self { row, knots: points.into_iter().map(|z| (z, row.ln_height(z))).collect() }
    }

    /// The latent intervals where the log-density is at least `ln_height`, and the probability of each.
    fn above(&self, ln_height: f64) -> Vec<([f64; 2], f64)> {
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
    fn ln_height_holding(&self, probability: f64) -> f64 {
        let mixture = &self.row.mixture;
        if probability <= 0.0 || mixture.parts.is_empty() {
            return f64::INFINITY;
        }
        let surplus = |ln_height: f64| {
            self.above(ln_height).iter().map(|(_, held)| held).sum::<f64>() - probability
        };
        let start = self.row.ln_height(mixture.parts[0].loc);
        let surplus_there = surplus(start);
        let far = (f64::INFINITY.copysign(surplus_there), f64::NAN);
        crossing(surplus, [(start, surplus_there), far], 1e-13)
    }
}
