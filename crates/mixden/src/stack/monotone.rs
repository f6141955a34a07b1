//! The effects of monotone inputs: all that a model's predictions know of those inputs.
//!
//! The guide and the networks don't see them. An effect moves the finished mixture as a whole, so
//! every quantile and the mean move with it.

use std::ops::Range;

use mixden_data::{Inputs, Scaling};
use mixden_dist::TargetSpace;
use serde::{Deserialize, Serialize};

/// What an effect adds to every latent location, takes from the log-odds of the lowest point
/// masses, and adds to those of the highest.
pub(crate) type Lift = [f64; 3];

/// Past its knots an effect goes on for this many widths of their range, as a guide's trend does.
const TREND_REACH: f64 = 1.0;
/// It takes the slope of this outer share of the range, if that is below the whole range's.
const OUTER_SHARE: f64 = 0.25;
/// Pooled effects lose every other knot while they have more than this.
const MOST_KNOTS: usize = 256;
const LARGEST_LOG_ODDS: f64 = 100.0;

/// Where a monotone input lies in an encoded row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MonotoneSlot {
    pub index: usize,
    pub is_squashed: bool,
    pub is_falling: bool,
}

impl MonotoneSlot {
    /// A row's value, with the sign under which its effect rises.
    pub fn read(self, inputs: &Inputs, row: u32) -> f64 {
        let value =
            inputs.numeric[row as usize * (inputs.numeric.len() / inputs.rows) + self.index];
        let value = f64::from(if self.is_squashed { Scaling::unsquash(value) } else { value });
        if self.is_falling { -value } else { value }
    }

    /// Gives every row the same value.
    pub fn hide(self, inputs: &mut Inputs) {
        inputs.hide(&[self.index]);
    }
}

/// A piecewise linear function of one input, which never falls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MonotoneEffect {
    pub slot: MonotoneSlot,
    /// At least two, and strictly rising.
    pub knots: Vec<f64>,
    pub heights: Vec<Lift>,
    /// The rows that it was learnt from.
    pub rows: usize,
}

/// The piece that holds `value` or is nearest to it, and the share of the piece below it.
pub(crate) fn locate(knots: &[f64], value: f64) -> (usize, f64) {
    let piece = knots[1..knots.len() - 1].partition_point(|&knot| knot <= value);
    (piece, ((value - knots[piece]) / (knots[piece + 1] - knots[piece])).clamp(0.0, 1.0))
}

fn combine(first: Lift, second: Lift, of: impl Fn(f64, f64) -> f64) -> Lift {
    std::array::from_fn(|at| of(first[at], second[at]))
}

impl MonotoneEffect {
    fn ends(&self) -> (f64, f64) {
        (self.knots[0], self.knots[self.knots.len() - 1])
    }

    fn covers(&self, value: f64) -> bool {
        (self.ends().0..=self.ends().1).contains(&value)
    }

    fn within(&self, value: f64) -> Lift {
        let (piece, share) = locate(&self.knots, value);
        let between = |low: f64, high: f64| (low + share * (high - low)).min(high);
        combine(self.heights[piece], self.heights[piece + 1], between)
    }

    fn slope(&self, from: f64, to: f64) -> Lift {
        combine(self.within(from), self.within(to), |start, end| (end - start) / (to - from))
    }

    pub fn at(&self, value: f64) -> Lift {
        if self.covers(value) {
            return self.within(value);
        }
        let (least, most) = self.ends();
        let (end, width) = (value.clamp(least, most), most - least);
        let past = (value - end).clamp(-TREND_REACH * width, TREND_REACH * width);
        let outer = self.slope(end - (OUTER_SHARE * width).copysign(past), end);
        let slope = combine(outer, self.slope(least, most), f64::min);
        combine(self.within(end), slope, |height, slope| height + slope * past)
    }

    pub fn middle(&self) -> f64 {
        self.knots[self.knots.len() / 2]
    }

    /// One effect for each input of several sets. Those that had rows in a stretch settle its rise,
    /// in proportion to all their rows.
    pub fn pooled(sets: &[&[Self]]) -> Vec<Self> {
        let mut slots = Vec::from_iter(sets.iter().copied().flatten().map(|it| it.slot));
        slots.sort_by_key(|slot| slot.index);
        slots.dedup();
        let of = |slot| Vec::from_iter(sets.iter().copied().flatten().filter(|it| it.slot == slot));
        slots.into_iter().map(|slot| Self::pool(&of(slot))).collect()
    }

    fn pool(all: &[&Self]) -> Self {
        let mut knots = Vec::from_iter(all.iter().flat_map(|it| it.knots.iter().copied()));
        knots.sort_by(f64::total_cmp);
        knots.dedup();
        let mean = |place: f64, of: &dyn Fn(&Self) -> Lift| {
            let is_bare = !all.iter().any(|it| it.covers(place));
            let having = || all.iter().filter(|it| is_bare || it.covers(place));
            let rows = having().map(|it| it.rows as f64).sum::<f64>();
            having().fold([0.0; 3], |sum, it| {
                combine(sum, of(it), |sum, term| sum + term * it.rows as f64 / rows)
            })
        };
        let mut heights = vec![[0.0; 3]];
        for (piece, ends) in knots.windows(2).enumerate() {
            let rise = |it: &Self| combine(it.at(ends[0]), it.at(ends[1]), |a, b| (b - a).max(0.0));
            heights.push(combine(
                heights[piece],
                mean(ends[0].midpoint(ends[1]), &rise),
                |a, b| a + b,
            ));
        }
        while knots.len() > MOST_KNOTS {
            let kept = (0..knots.len() - 1).step_by(2).chain([knots.len() - 1]);
            (knots, heights) = kept.map(|at| (knots[at], heights[at])).unzip();
        }
        let rows = all.iter().fold(0, |rows, it| it.rows.saturating_add(rows));
        let (mut pool, middle) =
            (Self { slot: all[0].slot, knots, heights, rows }, all[0].middle());
        pool.raise(middle, mean(middle, &|it| it.at(middle)));
        pool
    }

    /// Moves it up or down, to have this `height` at `value`.
    pub fn raise(&mut self, value: f64, height: Lift) {
        let gap = combine(height, self.at(value), |to, from| to - from);
        self.heights.iter_mut().for_each(|it| *it = combine(*it, gap, |it, gap| it + gap));
    }

    /// Whether an effect that was read from a file can be applied to so many continuous slots.
    pub fn suits(&self, continuous: usize) -> bool {
        let rises = |pair: &[Lift]| pair[0].iter().zip(&pair[1]).all(|(low, high)| low <= high);
        (self.slot.index < continuous && self.rows > 0)
            && (self.knots.len() >= 2 && self.knots.len() == self.heights.len())
            && self.knots.windows(2).all(|pair| pair[0] < pair[1])
            && self.heights.windows(2).all(rises)
            && self.knots.iter().chain(self.heights.as_flattened()).all(|it| it.abs() < 1e30)
    }
}

/// The sum of the effects, for each of `rows`.
pub(crate) fn lifts(effects: &[MonotoneEffect], inputs: &Inputs, rows: &[u32]) -> Vec<Lift> {
    let of = |&row: &u32| {
        let each = effects.iter().map(|effect| effect.at(effect.slot.read(inputs, row)));
        each.fold([0.0; 3], |sum, term| combine(sum, term, |sum, term| sum + term))
    };
    rows.iter().map(of).collect()
}

/// The point masses that have no other value below them, and those with none above. Only these can
/// gain or lose weight without moving some quantile the wrong way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct EndMasses {
    pub lowest: Range<usize>,
    pub highest: Range<usize>,
}

impl EndMasses {
    pub fn of(space: &TargetSpace) -> Self {
        let (masses, (lower, upper)) = (&space.first().point_masses, space.first().map.support());
        let step = space.first().grid.map_or(0.0, |grid| grid.step);
        let low = masses.partition_point(|&mass| mass <= lower || mass < lower + step);
        let high = masses.partition_point(|&mass| mass < upper && mass <= upper - step);
        Self { lowest: 0..low, highest: high.max(low)..masses.len() }
    }

    /// What a lift adds to the logit of each point mass.
    pub fn logits(&self, [_, from_lowest, to_highest]: Lift) -> impl Iterator<Item = f64> {
        let of = move |mass| match mass {
            _ if self.lowest.contains(&mass) => -from_lowest,
            _ if self.highest.contains(&mass) => to_highest,
            _ => 0.0,
        };
        (0..self.highest.end).map(of).map(|it| it.clamp(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS))
    }

    /// Moves the rows' latent `locations` and reweighs their `masses`, which then need normalising.
    pub fn apply(&self, lifts: &[Lift], locations: &mut [f64], masses: &mut [f64]) {
        let (count, each) = (locations.len() / lifts.len().max(1), self.highest.end);
        for (row, &lift) in lifts.iter().enumerate() {
            locations[row * count..][..count].iter_mut().for_each(|it| *it += lift[0]);
            let weights = masses[row * each..].iter_mut().zip(self.logits(lift));
            weights.for_each(|(weight, logit)| *weight *= logit.exp());
        }
    }
}
