//! Checks each statistic on worked examples, and on simulations whose truth is known.

mod calibration;
mod conformal;
mod dependence;
mod directions;
mod explanations;
mod models;
mod rare;
mod scores;
mod totals_and_tails;

use std::sync::Arc;

use mixden::dist::{Components, Grid, Scales, TargetKind, TargetMap, TargetSpace, Values};
use mixden::{Distribution, Family};
use mixden_data::Observed;
use mixden_trust::{Evaluation, Options, evaluate_distributions};

/// For each row, an even mixture of normals at its `count` × `dims` locations.
fn components(locs: Vec<f64>, scale: f64, count: usize, dims: usize) -> Components {
    let rows = locs.len() / (count * dims);
    Components {
        family: Family::Normal,
        rows,
        count,
        dims,
        weights: vec![1.0; rows * count],
        scales: Scales::Diagonal(Values::PerRow(vec![scale; locs.len()])),
        locs: Values::PerRow(locs),
        dof: None,
    }
}

fn normal(loc: f64, scale: f64) -> Distribution {
    Distribution::new(components(vec![loc], scale, 1, 1)).unwrap()
}

/// What the target is like.
#[derive(Clone, Copy, Debug)]
enum Simulated {
    Continuous,
    /// Rounded to whole numbers.
    Counts,
    /// Zero in a third of the rows, and otherwise positive.
    Zeros,
    /// Two targets.
    Joint,
}

const KINDS: [Simulated; 4] =
    [Simulated::Continuous, Simulated::Counts, Simulated::Zeros, Simulated::Joint];

impl Simulated {
    /// Distributions whose locations vary from row to row. The true `scale` is 1.
    fn rows(self, rows: usize, scale: f64) -> Distribution {
        let dims = if matches!(self, Self::Joint) { 2 } else { 1 };
        let locs = (0..rows * dims).map(|at| 3.0 * (at as f64 * 2f64.sqrt()).fract()).collect();
        let (mut space, mut masses) = (TargetSpace::identity(dims), Vec::new());
        match self {
            Self::Counts => space.kinds[0].grid = Some(Grid { origin: 0.0, step: 1.0 }),
            Self::Zeros => {
                space.kinds[0].map = TargetMap { lower: Some(0.0), ..TargetMap::IDENTITY };
                (space.kinds[0].point_masses, masses) = (vec![0.0], vec![0.5; rows]);
            }
            Self::Continuous | Self::Joint => {}
        }
        Distribution::with_space(components(locs, scale, 1, dims), Arc::new(space), masses).unwrap()
    }
}

fn outcomes(y: &[f64]) -> Observed {
    Observed { dims: 1, targets: y.into(), ..Observed::default() }
}

/// One outcome from each distribution.
fn drawn(truth: &Distribution, seed: u64) -> Observed {
    Observed { dims: truth.dims(), ..outcomes(&truth.sample(1, seed, 0).unwrap()) }
}

fn measure(predicted: &Distribution, observed: &Observed, options: &Options) -> Evaluation {
    evaluate_distributions(predicted, None, observed, None, options).unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} isn't near {expected}");
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: mixden::Result<T>, part: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(part), "{message}");
}
