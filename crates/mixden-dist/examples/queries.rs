//! Times the common queries on mixtures of typical sizes, in microseconds a row: without tails,
//! and then with a tail on each open side.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use mixden_dist::{
    Components, Distribution, Error, Family, Grid, Scales, Tail, TailLaw, TargetKind, TargetMap,
    TargetSpace, Values,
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

/// The best of five runs.
fn time<T>(rows: usize, query: impl Fn() -> Result<T, Error>) -> Result<f64, Error> {
    (0..5).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        black_box(query()?);
        Ok(best.min(start.elapsed().as_secs_f64() * 1e6 / rows as f64))
    })
}

fn main() -> Result<(), Error> {
    let rows = 200;
    let levels: Vec<f64> = (1..20).map(|step| f64::from(step) / 20.0).collect();
    let ys: Vec<f64> = scattered(rows, 11.0).map(|u| (20.0 * u).ceil()).collect();
    let positive = TargetMap { lower: Some(0.0), knee: 5.0, ..TargetMap::affine(1.0, 1.5) };
    let counts = TargetKind {
        grid: Some(Grid { origin: 0.0, step: 1.0 }),
        ..TargetKind::continuous(TargetMap { lower: Some(-0.5), ..positive })
    };
    let spaces = [
        ("real", TargetSpace::continuous(vec![TargetMap::affine(10.0, 5.0)])),
        ("positive", TargetSpace::continuous(vec![positive])),
        ("counts", TargetSpace::of([counts])),
    ];
    println!(
        "| Components | Target | joins | logpdf | mean | std | 19 quantiles | shortfall | crps |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|");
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
            let law = Some(TailLaw { probability: 0.05, scale: 0.4, shape: 0.2 });
            let laws = [law.filter(|_| space.first().map.lower.is_none()), law];
            let tailed = batch.clone().with_tails(laws)?;
            let joins = time(rows, || batch.clone().with_tails(laws))?;
            print!("| {name} | {kind} | {joins:.1} |");
            let queries: [&dyn Fn(&Distribution) -> _; _] = [
                &|d| d.logpdf(&ys),
                &|d| d.mean(),
                &|d| d.std(),
                &|d| d.quantiles(&levels),
                &|d| d.expected_shortfall(&[0.01], Tail::Upper),
                &|d| d.crps(&ys),
            ];
            for query in queries {
                let (without, with) =
                    (time(rows, || query(&batch))?, time(rows, || query(&tailed))?);
                print!(" {without:.2} / {with:.2} |");
            }
            println!();
        }
    }
    Ok(())
}
