//! Several targets with point masses and grids: against SciPy, and between the queries.

use std::sync::Arc;

use mixden_dist::{
    Components, Distribution, Draws, Family, Grid, Scales, TargetKind, TargetSpace, Values,
};
use serde::Deserialize;

use crate::support::{assert_close, components, is_close, mean};

#[derive(Deserialize)]
struct MixedCase {
    name: String,
    batch: Distribution,
    answers: Vec<(String, Vec<f64>, f64)>,
    means: Vec<f64>,
    covariances: Vec<(usize, usize, f64)>,
}

impl MixedCase {
    fn all() -> impl Iterator<Item = Self> {
        let lines = include_str!("../reference/mixed.jsonl").lines();
        lines.map(|line| serde_json::from_str(line).unwrap())
    }

    fn named(name: &str) -> Distribution {
        Self::all().find(|case| case.name == name).unwrap().batch
    }

    /// The relative error of what slices correlated cells.
    fn slicing_error(&self) -> f64 {
        match self.name.contains("full") && self.batch.space().has_grids() {
            true if self.name.contains("rounded") => 2e-4,
            true => 1e-3,
            false => 1e-8,
        }
    }
}

#[test]
fn every_joint_query_agrees_with_quadrature() {
    let mut misses = Vec::new();
    for case in MixedCase::all() {
        let MixedCase { name, batch, .. } = &case;
        let grids = batch.space().kinds.iter().filter(|kind| kind.grid.is_some()).count();
        let of_cdf = if batch.dims() > 2 { 2e-3 } else { 1e-8 };
        for (query, y, expected) in &case.answers {
            let (found, tolerance) = match &**query {
                "pdf" => (batch.pdf(y), if grids > 1 { case.slicing_error() } else { 1e-8 }),
                "cdf" => (batch.cdf(y), of_cdf),
                _ => (batch.sf(y), of_cdf),
            };
            let found = found.unwrap()[0];
            if !is_close(found, *expected, tolerance) {
                misses.push(format!("{name} {query}({y:?}): {found:e} for {expected:e}"));
            }
        }
        assert_close(&batch.mean().unwrap(), &case.means, 1e-8);
        let cov = batch.cov().unwrap();
        for &(i, j, expected) in &case.covariances {
            if !is_close(cov[i * batch.dims() + j], expected, 1e-7) {
                misses.push(format!("{name} cov({i}, {j}): {cov:?} for {expected}"));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn draws_land_on_the_masses_and_grids_as_often_as_they_should() {
    let draws = Draws { count: 10_000, seed: 1, first_row: 0 };
    for MixedCase { name, batch, answers, .. } in MixedCase::all() {
        let (dims, kinds) = (batch.dims(), &batch.space().kinds);
        let drawn = batch.sample(draws.count, 5, 0).unwrap();
        let share =
            |holds: &dyn Fn(&[f64]) -> bool| mean(drawn.chunks(dims).map(|y| f64::from(holds(y))));
        for (query, at, expected) in answers {
            let found = match &*query {
                "cdf" => share(&|y| y.iter().zip(&at).all(|(y, at)| y <= at)),
                "sf" => share(&|y| y.iter().zip(&at).all(|(y, at)| y > at)),
                _ if kinds.iter().zip(&at).all(|(kind, &y)| kind.jumps_at(y)) => {
                    share(&|y| y == at)
                }
                _ => continue,
            };
            assert!(
                (found - expected).abs() < 0.04 * expected.sqrt() + 1e-4,
                "{name} {query} {at:?}"
            );
        }
        let masses =
            (0..dims).flat_map(|axis| kinds[axis].point_masses.iter().map(move |&at| (axis, at)));
        for ((axis, at), chance) in masses.zip(batch.mass_probabilities().unwrap()) {
            assert!((share(&|y| y[axis] == at) - chance).abs() < 0.02, "{name}");
        }
        let drawn = &drawn[..1000 * dims];
        assert!(batch.logpdf(drawn).unwrap().iter().all(|ln| ln.is_finite()), "{name}");
        let threshold = batch.density_threshold(&[0.8], Draws { count: 2000, ..draws }).unwrap();
        let inside =
            mean(batch.region_contains(drawn, &threshold).unwrap().into_iter().map(f64::from));
        assert!((0.76..0.9).contains(&inside), "{name}: {inside}");
    }
}

#[test]
fn a_conditional_is_the_joint_over_the_marginal() {
    for case in MixedCase::all() {
        let (batch, tolerance) = (&case.batch, case.slicing_error());
        for (_, y, joint) in case.answers.iter().filter(|answer| answer.0 == "pdf") {
            for given in 0..batch.dims() {
                let marginal = batch.marginal(given).unwrap().pdf(&[y[given]]).unwrap()[0];
                let others = batch.conditional(&[given], &[y[given]]).unwrap();
                let found =
                    others.pdf(&[&y[..given], &y[given + 1..]].concat()).unwrap()[0] * marginal;
                assert!(
                    is_close(found, *joint, tolerance),
                    "{} {y:?} {given}: {found} {joint}",
                    case.name
                );
            }
        }
    }
}

#[test]
fn rows_that_are_cut_into_different_numbers_of_pieces_stay_apart() {
    let batch = MixedCase::named("normal full inflated amounts");
    let together = batch.conditional(&[0], &[0.0, 7.0, 1.0]).unwrap().mean().unwrap();
    let alone = [0.0, 7.0, 1.0].map(|y| batch.conditional(&[0], &[y]).unwrap().mean().unwrap()[0]);
    assert_close(&together, &alone, 1e-12);
    let reloaded: Distribution =
        serde_json::from_str(&serde_json::to_string(&batch).unwrap()).unwrap();
    assert_eq!(reloaded.select(&[0, 0]).unwrap().select(&[1]).unwrap(), batch);
}

#[test]
fn the_mode_is_the_highest_point_with_the_likeliest_masses() {
    for MixedCase { name, batch, .. } in MixedCase::all() {
        let (dims, kinds, mode) = (batch.dims(), &batch.space().kinds, batch.mode().unwrap());
        let masses_of = |y: &[f64]| {
            let mass = |(kind, y): (&TargetKind, &f64)| {
                kind.point_masses.iter().position(|mass| mass == y && kind.grid.is_none())
            };
            Vec::from_iter(kinds.iter().zip(y).map(mass))
        };
        let drawn = batch.sample(2000, 2, 0).unwrap();
        let masses = Vec::from_iter(drawn.chunks(dims).map(masses_of));
        let count = |of: &Vec<_>| masses.iter().filter(|other| *other == of).count();
        let own = masses_of(&mode);
        assert!(masses[..50].iter().all(|other| count(other) <= count(&own)), "{name}: {mode:?}");
        // A bound raises spikes, which the mode discounts.
        if kinds.iter().all(|kind| kind.grid.is_some() || kind.map.is_affine()) {
            let (peak, heights) = (batch.pdf(&mode).unwrap()[0], batch.pdf(&drawn).unwrap());
            let mut alike = heights.iter().zip(&masses).filter(|(_, other)| **other == own);
            assert!(alike.all(|(&height, _)| height <= peak), "{name}: {mode:?}");
        }
    }
}

/// With one common factor, the probability of a box is a single integral.
#[test]
fn twelve_rounded_targets_keep_their_correlation() {
    let (dims, common, own, step) = (12, 0.9_f64, 0.19_f64.sqrt(), 0.25);
    let mut factor = vec![0.0; dims * dims];
    for column in 0..dims {
        // The common factor's variance, given the earlier targets.
        let left = 1.0 / (common.powi(-2) + column as f64 / (own * own));
        let pivot = (left + own * own).sqrt();
        (column + 1..dims).for_each(|row| factor[row * dims + column] = left / pivot);
        factor[column * (dims + 1)] = pivot;
    }
    let kind = TargetKind { grid: Some(Grid { origin: 0.0, step }), ..TargetKind::default() };
    let one = Components {
        dims,
        locs: Values::PerRow(vec![0.0; dims]),
        scales: Scales::Cholesky(Values::PerRow(factor)),
        ..components(Family::Normal, 0.0, &[[1.0; 3]])
    };
    let space = Arc::new(TargetSpace::of(vec![kind; dims]));
    let batch = Distribution::with_space(one, space, Vec::new()).unwrap();
    for y in batch.sample(10, 0, 0).unwrap().chunks(dims) {
        let given = |t: f64| {
            let below = |edge: f64| Family::Normal.cdf((edge - common * t) / own, 0.0);
            let cells = y.iter().map(|y| below(y + step / 2.0) - below(y - step / 2.0));
            cells.product::<f64>() * Family::Normal.ln_pdf(t, 0.0).exp()
        };
        let expected: f64 = (-300..300).map(|t| 0.02 * given(0.02 * f64::from(t))).sum();
        assert_close(&batch.pdf(y).unwrap(), &[expected], 1e-3);
    }
}

#[test]
fn what_cannot_be_is_refused_by_name() {
    let (counts, amounts) = (
        MixedCase::named("normal full counts counts"),
        MixedCase::named("normal full amounts amounts"),
    );
    assert_eq!(counts.pdf(&[0.5, 1.0, -1.0, 1.0]).unwrap(), [0.0; 2]);
    let (parts, dof) = (counts.components().clone(), Some(Values::Shared(vec![4.0; 2])));
    let heavy = Components { family: Family::StudentT, dof, ..parts.clone() };
    let bare = Distribution::new(parts.clone()).unwrap();
    for (error, words) in [
        (counts.conditional(&[0], &[0.5]).err(), "on any grid"),
        (Distribution::with_space(heavy, counts.space().clone(), Vec::new()).err(), "student_t"),
        (
            Distribution::with_space(parts.clone(), amounts.space().clone(), vec![1.5; 4]).err(),
            "at most 1",
        ),
        (
            Distribution::with_space(parts, amounts.space().clone(), vec![0.5; 2]).err(),
            "mass_weights",
        ),
        (amounts.divergences(&bare, Draws::default()).err(), "same point masses"),
    ] {
        assert!(error.as_ref().unwrap().to_string().contains(words), "{error:?}");
    }
}

#[test]
fn many_points_together_have_the_likelihoods_that_each_has_alone() {
    for MixedCase { name, batch, .. } in MixedCase::all() {
        let mut points = batch.sample(150, 2, 0).unwrap();
        points.extend([3000.0, -7.25].into_iter().flat_map(|far| vec![far; 4 * batch.dims()]));
        let together = batch.logpdf(&points).unwrap();
        for (y, found) in points.chunks(batch.dims()).zip(together) {
            let alone = batch.logpdf(y).unwrap()[0];
            assert!(is_close(found, alone, 1e-11), "{name} at {y:?}: {found} for {alone}");
        }
    }
}
