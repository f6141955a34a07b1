//! Chooses where the map of a target with one bound turns from a logarithm to a line.

use mixden_data::empirical::sample::Sample;
use mixden_data::empirical::spread::{self, Weighted};
use mixden_dist::TargetMap;
use mixden_dist::special::{LN_SQRT_2PI, ln_one_minus_exp, normal_cdf, normal_ln_cdf};

use crate::target::map::{LARGEST_LATENT, moments};

/// The quantiles of the distance from the bound that are tried.
const LEVELS: [f64; 6] = [0.05, 0.25, 0.5, 0.75, 0.9, 0.99];
/// Censoring can hide the last of those, so these multiples of the recorded one are tried too.
const HIDDEN: [f64; 3] = [2.0, 4.0, 8.0];
/// Censored rows are dear, so this many stand for them all.
const MOST_RANGES: usize = 512;
const ROUNDS: usize = 60;

/// A recorded value with its weight, and the ends of the range in which the true one lies.
pub(super) type Record = (Weighted, [f64; 2]);

/// The knee under which the values are closest to normal, by likelihood (as in Box and Cox 1964).
/// `sorted` are the values of `records`.
pub(super) fn best_knee(bounds: TargetMap, records: &[Record], sorted: &[Weighted]) -> f64 {
    let Some(bound) = bounds.lower.xor(bounds.upper) else { return 1.0 };
    let mut distances: Vec<_> = sorted.iter().map(|&(y, w)| ((y - bound).abs(), w)).collect();
    spread::sort(&mut distances);
    let least = distances[distances.len() - 1].0 / LARGEST_LATENT;
    let seen = LEVELS.map(|level| spread::quantile(&distances, level).max(least));
    let rows = Rows::of(records);
    let fit = |knee| (knee, rows.normal(TargetMap { knee, ..bounds }, sorted));
    let is_reached = |(knee, normal): &(f64, Normal)| {
        let side = if bounds.lower.is_some() { 1.0 } else { -1.0 };
        let latent = TargetMap { knee: *knee, ..bounds }.to_latent(bound + side * knee);
        normal_cdf(side * (latent - normal.mean) / normal.std) <= LEVELS[LEVELS.len() - 1]
    };
    let hidden = HIDDEN.iter().filter(|_| !rows.ranges.is_empty());
    let hidden = hidden.map(|times| fit(times * seen[seen.len() - 1])).filter(is_reached);
    let scores = seen.into_iter().map(fit).chain(hidden).map(|(knee, it)| (knee, it.likelihood));
    let better = |best: (f64, f64), next: (f64, f64)| if next.1 > best.1 { next } else { best };
    scores.fold((seen[0], f64::NEG_INFINITY), better).0
}

/// The normal that best fits some mapped rows, and their mean log-likelihood but for a constant.
struct Normal {
    mean: f64,
    std: f64,
    likelihood: f64,
}

/// The exact values, in order, and the other rows' ranges. All their weights sum to 1.
struct Rows {
    exact: Vec<Weighted>,
    ranges: Vec<([f64; 2], f64)>,
}

impl Rows {
    fn of(records: &[Record]) -> Self {
        let total: f64 = records.iter().map(|((_, weight), _)| weight).sum();
        let (mut exact, mut sample, mut censored) = (Vec::new(), Sample::new(MOST_RANGES), 0.0);
        for &((y, weight), range) in records {
            if range[0] == range[1] {
                exact.push((y, weight / total));
            } else {
                sample.push((range, weight));
                censored += weight / total;
            }
        }
        spread::sort(&mut exact);
        let mut ranges = Vec::from_iter(sample.into_items());
        let sampled: f64 = ranges.iter().map(|(_, weight)| weight).sum();
        ranges.iter_mut().for_each(|(_, weight)| *weight = *weight / sampled * censored);
        Self { exact, ranges }
    }

    /// By expectation and maximisation, from the moments of the `recorded` values.
    fn normal(&self, map: TargetMap, recorded: &[Weighted]) -> Normal {
        let share: f64 = self.exact.iter().map(|(_, weight)| weight).sum();
        let own = if self.exact.is_empty() { (0.0, 0.0) } else { moments(map, &self.exact) };
        let exact_moments = |mean: f64, std: f64| {
            let (offset, spread) = ((own.0 - mean) / std, own.1 / std);
            [share * offset, share * (offset * offset + spread * spread)]
        };
        let ranges = self.ranges.iter().map(|&(ends, w)| (ends.map(|y| map.to_latent(y)), w));
        let ranges = Vec::from_iter(ranges.filter(|([low, high], _)| low < high));
        let (mut mean, mut std) = if ranges.is_empty() { own } else { moments(map, recorded) };
        for _ in 0..ROUNDS {
            let [mut first, mut second] = exact_moments(mean, std);
            for (ends, weight) in &ranges {
                let [_, own_first, own_second] = within(ends.map(|end| (end - mean) / std));
                (first, second) = (first + weight * own_first, second + weight * own_second);
            }
            (mean, std) = (mean + std * first, std * (second - first * first).sqrt());
        }
        let ln_jacobian: f64 = self.exact.iter().map(|&(y, w)| w * map.ln_jacobian(y)).sum();
        let held = ranges.iter().map(|(ends, w)| w * within(ends.map(|it| (it - mean) / std))[0]);
        let density = ln_jacobian - share * std.ln() - 0.5 * exact_moments(mean, std)[1];
        Normal { mean, std, likelihood: density + held.sum::<f64>() }
    }
}

/// The log of a standard normal's probability in a range, and its first two moments there.
fn within([low, high]: [f64; 2]) -> [f64; 3] {
    // The lower tail keeps the digits.
    let [start, end] = if low > 0.0 { [-high, -low] } else { [low, high] }.map(normal_ln_cdf);
    let ln_held = end + ln_one_minus_exp(start - end);
    let [at_low, at_high] = [low, high].map(|z| {
        let density = (-0.5 * z * z - LN_SQRT_2PI - ln_held).exp();
        if z.is_finite() { [density, z * density] } else { [0.0; 2] }
    });
    [ln_held, at_low[0] - at_high[0], 1.0 + at_low[1] - at_high[1]]
}
