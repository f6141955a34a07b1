//! Simulated targets for the tests of their kinds.

mod given;
mod inferred;

use mixden_dist::{Censoring, Grid, TargetSpace};
use rand::SeedableRng;
use rand_distr::{Beta, Distribution, Exp1, Gamma, LogNormal, Normal, Poisson, Uniform};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::choice::{TargetChoice, choose};
use crate::AutoOr::{self, Auto, Each, Given};
use crate::{Result, Support};
use mixden_data::{Dataset, Observed};

fn draw(seed: u64, rows: usize, from: impl Distribution<f64>) -> Vec<f64> {
    from.sample_iter(Xoshiro256PlusPlus::seed_from_u64(seed)).take(rows).collect()
}

fn changed(values: &[f64], change: impl Fn(f64) -> f64) -> Vec<f64> {
    values.iter().map(|&y| change(y)).collect()
}

fn dataset(dims: usize, targets: &[f64]) -> Dataset {
    let source_rows = (0..(targets.len() / dims) as u32).collect();
    let observed = Observed { dims, targets: targets.into(), ..Observed::default() };
    Dataset { observed, source_rows, ..Dataset::default() }
}

fn settle(
    data: &Dataset,
    support: Support,
    masses: AutoOr<Vec<f64>>,
    resolution: AutoOr<f64>,
) -> Result<TargetChoice> {
    let names = ["y", "z"].map(String::from);
    choose(data, None, &names[..data.observed.dims], support, &masses, resolution, true)
}

fn auto(targets: &[f64]) -> TargetSpace {
    settle(&dataset(1, targets), Support::Auto, Auto, Auto).unwrap().space
}

fn bounds(space: &TargetSpace) -> (Option<f64>, Option<f64>) {
    (space.first().map.lower, space.first().map.upper)
}
