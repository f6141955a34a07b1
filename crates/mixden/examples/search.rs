//! Lets cross-validation choose the number of components for a target with two modes.
//!
//! `cargo run --release -p mixden --example search`

use mixden::{Config, Data, Frame, Search, Silent};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

fn main() -> mixden::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let x = Vec::from_iter((0..1_000).map(|_| rng.random_range(0.0..3.0)));
    let y = Vec::from_iter(x.iter().map(|&x| {
        (if rng.random() { x } else { -x }) + 0.3 * rng.sample::<f64, _>(StandardNormal)
    }));
    let table = Frame::new([("x", x), ("y", y)])?;

    let candidates = [1, 2, 8].map(|count| Config { n_centers: Some(count), ..Config::default() });
    let search = Search { candidates: Some(candidates.into()), ..Search::default() };
    let tuned = mixden::tune(&Config::default(), &search, &Data::new(&table, &["y"]), &mut Silent)?;
    for (candidate, trial) in search.candidates.iter().flatten().zip(&tuned.trials) {
        println!(
            "n_centers = {}: {:.3} behind the best",
            candidate.n_centers.unwrap_or(0),
            trial.behind
        );
    }
    let predicted = tuned.model.predict(&Frame::new([("x", vec![2.0])])?)?;
    println!(
        "The 90% region at x = 2: {:.2?}",
        predicted.highest_density_region(&[0.9])?[0].intervals
    );
    Ok(())
}
