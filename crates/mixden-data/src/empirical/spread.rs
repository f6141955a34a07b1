//! The centre and spread of a set of values, with wild ones kept from dominating.

use std::cmp::Ordering;

/// The level of the quantile that gives [`Bulk::reach`]; up to a quarter of the values may be wild.
const REACH_LEVEL: f64 = 0.75;

/// A value and its positive weight.
pub type Weighted = (f64, f64);

/// Values of equal weight, in ascending order.
pub struct Sorted(pub Vec<f64>);

impl Sorted {
    /// Sorts `values`, and leaves out gaps.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values = Vec::from_iter(values.into_iter().filter(|value| !value.is_nan()));
        values.sort_unstable_by(f64::total_cmp);
        Self(values)
    }

    /// The greatest value with at most `level` of the values before it, or NaN if there are none.
    ///
    /// It differs from the weighted [`quantile`] only where `level` falls exactly between two
    /// values: this takes the upper one. A seeded fit depends on both choices.
    pub fn quantile(&self, level: f64) -> f64 {
        let place = (level * self.0.len() as f64) as usize;
        self.0.get(place).or(self.0.last()).copied().unwrap_or(f64::NAN)
    }
}

/// Where most of a set of values lie.
#[derive(Clone, Copy, Debug)]
pub struct Bulk {
    /// The middle value, by weight.
    pub median: f64,
    /// A typical distance from the median, among values that differ from it: 1.15 σ for a normal
    /// distribution, and 0 only for a constant.
    pub reach: f64,
}

impl Bulk {
    /// `sorted` is ascending and not empty.
    pub fn of(sorted: &[Weighted]) -> Self {
        let median = quantile(sorted, 0.5);
        Self { median, reach: distance_quantile(sorted, median, REACH_LEVEL) }
    }

    /// The mean and standard deviation of the values within `reaches` of the median.
    pub fn trimmed(&self, values: &[Weighted], reaches: f64) -> (f64, f64) {
        self.moments(self.offsets(values).filter(|(offset, _)| offset.abs() <= reaches))
    }

    /// The mean and standard deviation, with values pulled in to `reaches` from the median.
    pub(crate) fn winsorised(&self, values: &[Weighted], reaches: f64) -> (f64, f64) {
        self.moments(self.offsets(values).map(|(offset, w)| (offset.clamp(-reaches, reaches), w)))
    }

    /// The values in reaches from the median, where squares neither overflow nor cancel.
    fn offsets(&self, values: &[Weighted]) -> impl Iterator<Item = Weighted> + Clone {
        let reach = self.reach.max(f64::MIN_POSITIVE);
        values.iter().map(move |&(value, weight)| ((value - self.median) / reach, weight))
    }

    fn moments(&self, offsets: impl Iterator<Item = Weighted> + Clone) -> (f64, f64) {
        let total: f64 = offsets.clone().map(|(_, weight)| weight).sum();
        let mean = offsets.clone().map(|(offset, weight)| offset * weight).sum::<f64>() / total;
        let squares: f64 = offsets.map(|(offset, weight)| (offset - mean).powi(2) * weight).sum();
        (self.median + mean * self.reach, (squares / total).sqrt() * self.reach)
    }
}

/// A quantile of the distances from `center` of the values that differ from it, or 0 if none do.
fn distance_quantile(values: &[Weighted], center: f64, level: f64) -> f64 {
    let others = values.iter().filter(|(value, _)| *value != center);
    let mut distances: Vec<_> = others.map(|&(value, w)| ((value - center).abs(), w)).collect();
    // From sorted values they form two runs, which the stable sort only has to merge.
    distances.sort_by(order);
    match distances.len() {
        0 => 0.0,
        1 => distances[0].0,
        // The farthest value is never the answer, however few the others are.
        count => quantile(&distances[..count - 1], level),
    }
}

/// The least value and the greatest.
pub fn extremes(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::MAX, f64::MIN), |(least, most), &z| (z.min(least), z.max(most)))
}

/// Sorts by value, and equal values by weight.
pub fn sort(values: &mut [Weighted]) {
    values.sort_unstable_by(order);
}

fn order(a: &Weighted, b: &Weighted) -> Ordering {
    a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))
}

/// The least value with at least `level` of the weight at or below it.
pub fn quantile(sorted: &[Weighted], level: f64) -> f64 {
    let mut remaining = level * sorted.iter().map(|(_, weight)| weight).sum::<f64>();
    let reached = sorted.iter().find(|(_, weight)| {
        remaining -= weight;
        remaining <= 0.0
    });
    reached.or(sorted.last()).map_or(f64::NAN, |(value, _)| *value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_quantiles_differ_only_between_values() {
        let sorted = Sorted::of([4.0, 1.0, f64::NAN, 3.0, 2.0]);
        let weighted = Vec::from_iter(sorted.0.iter().map(|&value| (value, 2.0)));
        let levels = [0.0, 0.3, 0.5, 0.7, 1.0];
        assert_eq!(levels.map(|level| sorted.quantile(level)), [1.0, 2.0, 3.0, 3.0, 4.0]);
        assert_eq!(levels.map(|level| quantile(&weighted, level)), [1.0, 2.0, 2.0, 3.0, 4.0]);
        assert_eq!(quantile(&[(1.0, 1.0), (2.0, 1.0), (3.0, 5.0)], 0.3), 3.0);
    }
}
