//! Fits the map from a target to the latent space: its rims, knee, shift and scale.

use mixden_data::Observed;
use mixden_data::empirical::sample::Sample;
use mixden_data::empirical::spread::{self, Bulk, Weighted};
use mixden_dist::{Censoring, TargetKind, TargetMap, TargetSpace};

use crate::target::knee::{Record, best_knee};

/// Rows to which a map is fitted.
const SAMPLE_SIZE: usize = 32_768;
/// The shift and scale come from the values within this many reaches of the median.
const TRIM_REACHES: f64 = 30.0;
/// No training value lies more scales than this from the shift, so that its square fits an f32.
pub(super) const LARGEST_LATENT: f64 = 1e12;
/// The scale of values that don't vary, relative to their size.
const CONSTANT_SCALE: f64 = 1e-6;

/// The map of one target, with the bounds that `space` gives it.
///
/// If they are guessed, they get rims, so that a new value may lie on one.
/// Rows at a point mass say nothing about the continuous part. Censored rows do show its extent.
pub(super) fn fit(
    space: &TargetSpace,
    observed: &Observed,
    target: usize,
    is_guessed: bool,
    normalize: bool,
) -> TargetMap {
    let (kind, bounds) = (&space.kinds[target], space.kinds[target].map);
    let mut sample = Sample::new(SAMPLE_SIZE);
    let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
    for row in 0..observed.rows() {
        let (y, censoring) = (observed.target(row)[target], observed.censoring_of(row));
        let range = censoring.range(y);
        let y = if let Censoring::Until(end) = censoring { y.midpoint(end) } else { y };
        if bounds.contains(y) && !kind.point_masses.contains(&y) {
            sample.push(((y, observed.weight(row)), range));
            (least, most) = (least.min(y), most.max(y));
        }
    }
    let mut records: Vec<Record> = sample.into_items().collect();
    let Some(&((first, weight), _)) = records.first() else {
        return fit_to_masses(kind, normalize);
    };
    // A subsample can miss the only values that differ.
    if records.iter().all(|((y, _), _)| *y == first) {
        records.extend([least, most].map(|y| ((y, weight), [y; 2])));
    }
    let mut values = Vec::from_iter(records.iter().map(|&(value, _)| value));
    spread::sort(&mut values);
    let rim = |(bound, nearest): (Option<f64>, f64)| {
        let is_bare = |bound: &f64| kind.grid.is_none() && !kind.point_masses.contains(bound);
        let halfway = bound.filter(|bound| is_guessed && is_bare(bound))?.midpoint(nearest);
        Some(if bounds.contains(halfway) { halfway } else { nearest })
    };
    let rims = [(bounds.lower, least), (bounds.upper, most)].map(rim);
    let map = TargetMap { knee: best_knee(bounds, &records, &values), rims, ..bounds };
    if !normalize {
        return map;
    }
    let (shift, deviation) = moments(map, &values);
    let median = spread::quantile(&values, 0.5);
    let least_scale = match kind.grid {
        Some(grid) => 0.5 * grid.step * map.ln_jacobian(median).exp(),
        None if deviation > 0.0 => 0.0,
        None => constant_scale(shift),
    };
    let extent = map.to_latent(most) - map.to_latent(least);
    TargetMap { shift, scale: deviation.max(least_scale).max(extent / LARGEST_LATENT), ..map }
}

/// With every row at a point mass, the continuous part is unused; this keeps it among the masses.
fn fit_to_masses(kind: &TargetKind, normalize: bool) -> TargetMap {
    let bounds = kind.map;
    let center = kind.point_masses.first().copied().unwrap_or(0.0);
    let map = match bounds.lower.xor(bounds.upper) {
        Some(bound) if bound != center => TargetMap { knee: (center - bound).abs(), ..bounds },
        Some(bound) => TargetMap { knee: constant_scale(bound), ..bounds },
        None => bounds,
    };
    if !normalize || !map.contains(center) {
        return map;
    }
    let shift = map.to_latent(center);
    TargetMap { shift, scale: constant_scale(shift), ..map }
}

fn constant_scale(value: f64) -> f64 {
    if value == 0.0 { CONSTANT_SCALE } else { CONSTANT_SCALE * value.abs() }
}

/// The mean and standard deviation of the mapped values, wild ones aside.
pub(super) fn moments(map: TargetMap, sorted: &[Weighted]) -> (f64, f64) {
    let latent: Vec<Weighted> = sorted.iter().map(|&(y, w)| (map.to_latent(y), w)).collect();
    Bulk::of(&latent).trimmed(&latent, TRIM_REACHES)
}
