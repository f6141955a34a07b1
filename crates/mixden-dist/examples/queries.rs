//! Times the common queries on mixtures of typical sizes, in microseconds a row.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use mixden_dist::{
    Components, Distribution, Error, Family, Grid, Scales, TargetMap, TargetSpace, Values,
};

/// Evenly scattered values in (0, 1).
fn scattered(len: usize, prime: f64) -> impl Iterator<Item = f64> {
    (1..=len).map(move |index| (index as f64 * prime.sqrt()).fract())
}

fn mixtures(family: Family, rows: usize, count: usize, is_shared: bool) -> Components {
    let len = if is_shared { count } else { rows * count };
    let store = if is_shared { Values::Shared } else { Values::PerRow };
    let dofs = scattered(count, 7.0).map(|u| 2.1 + 20.0 * u * u);
    Components {
        family,
        rows,
        count,
        dims: 1,
        weights: scattered(rows * count, 2.0).map(|u| (4.0 * u).exp()).collect(),
        locs: store(scattered(len, 3.0).map(|u| 3.0 * u - 1.5).collect()),
        scales: Scales::Diagonal(store(scattered(len, 5.0).map(|u| (-2.0 * u).exp()).collect())),
        dof: (family == Family::StudentT).then(|| Values::Shared(dofs.collect())),
    }
}

/// The best of three runs.
fn time(rows: usize, query: impl Fn() -> Result<Vec<f64>, Error>) -> Result<f64, Error> {
    (0..3).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        black_box(query()?);
        Ok(best.min(start.elapsed().as_secs_f64() * 1e6 / rows as f64))
    })
}

fn main() -> Result<(), Error> {
    let rows = 400;
    let levels: Vec<f64> = (1..20).map(|step| f64::from(step) / 20.0).collect();
    let ys: Vec<f64> = scattered(rows, 11.0).map(|u| (20.0 * u).ceil()).collect();
    let positive = TargetMap { lower: Some(0.0), upper: None, knee: 5.0, shift: 1.0, scale: 1.5 };
    let counts = TargetSpace {
        grid: Some(Grid { origin: 0.0, step: 1.0 }),
        ..TargetSpace::continuous(vec![TargetMap { lower: Some(-0.5), ..positive }])
    };
    let spaces = [
        ("real", TargetSpace::continuous(vec![TargetMap::affine(10.0, 5.0)])),
        ("positive", TargetSpace::continuous(vec![positive])),
        ("counts", counts),
    ];
    println!("| Components | Target | logpdf | mean | std | 19 quantiles | crps |");
    println!("|---|---|--:|--:|--:|--:|--:|");
    for (name, family, count, is_shared) in [
        ("20 normal", Family::Normal, 20, false),
        ("80 normal", Family::Normal, 80, false),
        ("20 Student-t", Family::StudentT, 20, false),
        ("80 Student-t", Family::StudentT, 80, false),
        ("400 shared normal", Family::Normal, 400, true),
    ] {
        for (kind, space) in &spaces {
            let components = mixtures(family, rows, count, is_shared);
            let batch = Distribution::with_space(components, Arc::new(space.clone()), Vec::new())?;
            let times = [
                time(rows, || batch.logpdf(&ys))?,
                time(rows, || batch.mean())?,
                time(rows, || batch.std())?,
                time(rows, || batch.quantiles(&levels))?,
                time(rows, || batch.crps(&ys))?,
            ];
            println!(
                "| {name} | {kind} | {} |",
                times.map(|time| format!("{time:.1}")).join(" | ")
            );
        }
    }
    Ok(())
}
