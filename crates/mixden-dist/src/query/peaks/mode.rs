//! The peaks of one target's density.

use serde::{Deserialize, Serialize};

use crate::family::Family;
use crate::mixture::latent::UNDERFLOW_RISK;
use crate::mixture::quantile_search::fringe_edge;
use crate::mixture::target_row::TargetRow;
use crate::numeric::root::crossing;
use crate::query::batch::Cost;
use crate::space::grid::Grid;
use crate::space::kind::Censoring;
use crate::{distribution::Distribution, error::Error, tail::Tail};

/// The scan for peaks moves by this share of the nearest component's scale.
const SCAN_STEP: f64 = 0.125;
/// A piece of a curve that holds this share of the probability has an accurate enough slope.
const SLOPE_SHARE: f64 = 1e-7;
/// A bound is a peak if the density still rises towards it with only this share left beyond.
const BOUND_SHARE: f64 = 1e-3;
/// A peak within this share of a bound is no mode unless the density is still highest that far in.
pub(crate) const FRINGE_SHARE: f64 = 0.05;

/// A local maximum of a density, or of the probabilities on a grid.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mode {
    /// Where it is.
    pub value: f64,
    /// The pdf there. At a bound, the pdf a thousandth of the probability away from it.
    pub density: f64,
}

impl Distribution {
    /// The highest peak: rows × targets. With several targets it is the joint density's peak.
    ///
    /// Off a grid, a point mass is the mode when it outweighs the whole continuous part. A spike at
    /// a bound is the mode only if it stands above the other peaks for 5% of the probability. With
    /// one target it is then given as the bound itself.
    pub fn mode(&self) -> Result<Vec<f64>, Error> {
        if self.space.is_mixed() {
            return self.mixed_modes();
        } else if self.dims() > 1 {
            return self.highest_joint_peaks();
        }
        Ok(self.each_row(Cost::CURVE, |rows, row| rows.get(row).mode()))
    }

    /// Every local peak of each row, in increasing order. Off a grid, point masses are not
    /// among them: see [`Self::mass_probabilities`]. For several targets, see [`Self::joint_modes`].
    pub fn modes(&self) -> Result<Vec<Vec<Mode>>, Error> {
        self.require_one_target("modes")?;
        Ok(self.each_row(Cost::CURVE, |rows, row| rows.get(row).modes()))
    }
}

/// The first of the highest.
fn highest(modes: impl IntoIterator<Item = Mode>) -> Option<Mode> {
    modes.into_iter().reduce(|best, mode| if mode.density > best.density { mode } else { best })
}

impl TargetRow<'_> {
    fn mode(&self) -> f64 {
        let heaviest = highest(self.masses().map(|(value, density)| Mode { value, density }));
        let dominant =
            heaviest.filter(|mass| self.space.grid.is_none() && mass.density >= self.mixture.total);
        let peak = || {
            let mut peaks = self.modes();
            if self.space.grid.is_none() && !self.mixture.parts.is_empty() {
                self.flatten_fringe(Tail::Lower, &mut peaks);
                self.flatten_fringe(Tail::Upper, &mut peaks);
            }
            highest(peaks)
        };
        dominant.or_else(peak).map_or_else(|| self.median(), |mode| mode.value)
    }

    /// A bound squeezes a wide component's far tail into a spike of any height, with almost no
    /// probability. So of the peaks in its fringe only the innermost is kept, at the fringe's height.
    fn flatten_fringe(&self, tail: Tail, peaks: &mut Vec<Mode>) {
        let Some(bound) = self.map().bound(tail) else { return };
        let latent = |share| fringe_edge(&self.mixture, tail, share);
        let is_past =
            |z, peak: &Mode| tail.sign() * (peak.value - self.map().from_latent(z)) >= 0.0;
        let edge = latent(FRINGE_SHARE);
        let fringe = Vec::from_iter(peaks.extract_if(.., |peak| is_past(edge, peak)));
        if self.rises_towards(tail, edge) {
            // A spike too tall for an `f64` isn't among the peaks.
            let innermost = tail.pick(fringe.last(), fringe.first());
            let apart = innermost.filter(|peak| !is_past(latent(BOUND_SHARE), peak));
            let value = apart.map_or(bound, |peak| peak.value);
            peaks.push(Mode { value, density: self.ln_height(edge).exp() });
        }
    }

    pub fn modes(&self) -> Vec<Mode> {
        let peaks =
            if self.mixture.parts.is_empty() { Vec::new() } else { self.continuous_peaks() };
        self.space.grid.map(|grid| self.grid_peaks(grid, &peaks)).unwrap_or(peaks)
    }

    /// A cell can only beat its neighbours at a point mass, an end, or beside a continuous peak.
    fn grid_peaks(&self, grid: Grid, peaks: &[Mode]) -> Vec<Mode> {
        let (first, last) = self.space.cell_range(grid);
        let places = peaks.iter().map(|peak| peak.value).chain(self.masses().map(|(mass, _)| mass));
        let centres = places.map(|y| grid.nearest_cell(y)).chain([first, last]);
        let mut cells: Vec<f64> = centres
            .filter(|cell| cell.is_finite())
            .flat_map(|cell| [cell - 1.0, cell, cell + 1.0])
            .collect();
        cells.sort_by(f64::total_cmp);
        cells.dedup();
        let ln_at = |cell: f64| self.ln_likelihood(grid.value(cell), Censoring::None);
        let mut modes = Vec::new();
        // Within a run, ties from rounding go to the first cell.
        for run in cells.chunk_by(|a, b| b - a <= 1.0) {
            let around = (0..run.len() + 2).map(|step| run[0] - 1.0 + step as f64);
            let heights: Vec<f64> = around.map(ln_at).collect();
            let tops =
                run.iter().zip(heights.windows(3)).filter(|(_, h)| h[0] < h[1] && h[1] >= h[2]);
            modes.extend(
                tops.map(|(&cell, h)| Mode { value: grid.value(cell), density: h[1].exp() }),
            );
        }
        // Cells far finer than the spread can tie throughout.
        for peak in peaks.iter().filter(|peak| peak.density * grid.step < 1e-6) {
            let cell = grid.nearest_cell(peak.value).clamp(first, last);
            modes.retain(|mode| (grid.nearest_cell(mode.value) - cell).abs() > 1.0);
            modes.push(Mode { value: grid.value(cell), density: ln_at(cell).exp() });
        }
        modes.sort_by(|a, b| a.value.total_cmp(&b.value));
        modes
    }

    fn continuous_peaks(&self) -> Vec<Mode> {
        let (map, mixture) = (self.map(), &self.mixture);
        // A bound pulls a component's peak towards itself by at most this.
        let pull =
            |bound: Option<f64>, scale: f64| bound.map_or(0.0, |_| 2.0 * scale * scale * map.scale);
        let start = mixture.range(|part| part.loc - pull(map.lower, part.scale)).0;
        let end = mixture.range(|part| part.loc + pull(map.upper, part.scale)).1.next_up();
        // The first edge between two counts is at a half.
        let first = if mixture.family.is_count() { 0.5 } else { -1e300 };
        let turns = self.turning_points(start.max(first), end.min(1e300));
        let mut peaks = Vec::from_iter(self.bound_peak(Tail::Lower));
        for (z, _) in turns.into_iter().filter(|&(_, is_peak)| is_peak) {
            peaks.push(Mode { value: map.from_latent(z), density: self.ln_height(z).exp() });
        }
        peaks.extend(self.bound_peak(Tail::Upper));
        // A peak so close to a bound that its height overflows cannot be compared.
        peaks.retain(|peak| peak.density.is_finite());
        peaks
    }

    /// The latent places where the density turns, and whether each is a peak or a valley.
    pub fn turning_points(&self, start: f64, end: f64) -> Vec<(f64, bool)> {
        // The density falls outwards at a join, and all the way from there.
        let [start, end] = [start, end].map(|z| self.mixture.within_joins(z));
        let probe = |z: f64| (z, self.ln_height_slope(z));
        let (mut at, mut turns) = (probe(start), Vec::new());
        while at.0 < end {
            let next = probe(self.scan_point_after(at.0).min(end));
            if (next.1 >= 0.0) != (at.1 >= 0.0) {
                let tolerance = 1e-14 * at.1.abs().min(next.1.abs());
                turns.push((crossing(|z| probe(z).1, [at, next], tolerance), at.1 >= 0.0));
            }
            at = next;
        }
        turns
    }

    fn scan_point_after(&self, at: f64) -> f64 {
        let mixture = &self.mixture;
        let next = mixture.curve.step(at, SCAN_STEP);
        let mut next = next.unwrap_or_else(|| at + SCAN_STEP * mixture.nearest_reach(at));
        if mixture.family.formulas().has_corner {
            // Stop on both sides of a corner.
            next = mixture.range(|part| if part.loc >= at { next.min(part.loc) } else { next }).0;
        }
        let map = self.map();
        let past_bend = map
            .bend()
            .map_or(next, |bend| at + 4.0 * SCAN_STEP * map.scale.recip().max((bend - at).abs()));
        next.min(past_bend).max(at.next_up())
    }

    /// Heavy tails make the density unbounded right at a bound, however little probability is
    /// there, so the bound is judged from a little way in.
    fn bound_peak(&self, tail: Tail) -> Option<Mode> {
        let value = self
            .map()
            .bound(tail)
            .filter(|_| matches!(self.mixture.family, Family::StudentT | Family::Laplace))?;
        let z = fringe_edge(&self.mixture, tail, BOUND_SHARE);
        self.rises_towards(tail, z)
            .then(|| Mode { value, density: self.ln_height(z).exp().min(f64::MAX) })
    }

    fn rises_towards(&self, tail: Tail, z: f64) -> bool {
        (self.ln_height_slope(z) >= 0.0) == (tail == Tail::Upper)
    }

    /// The slope of [`Self::ln_height`]; −∞ where it can't be told.
    fn ln_height_slope(&self, z: f64) -> f64 {
        if let Some(counts) = self.mixture.counts() {
            return counts.rise(z);
        }
        let (mixture, [density, rise]) =
            (&self.mixture, self.mixture.density_and_slope(z, SLOPE_SHARE));
        let mut slope = rise / density;
        if density < UNDERFLOW_RISK || !slope.is_finite() {
            let (ln_density, decay) = (mixture.ln_density(z), mixture.family.formulas().decay);
            let shares = mixture.parts.iter().map(|part| {
                let share = (part.ln_density(mixture.family, z) - ln_density).exp();
                -share * decay(part.standardise(z), part.dof) / part.scale
            });
            slope = shares.sum();
        }
        (slope + self.map().pull(z)).max(f64::NEG_INFINITY)
    }
}
