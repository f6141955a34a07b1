//! Fitted tails: how they join a mixture, and what they do to its moments.

use std::sync::Arc;

use mixden_dist::special::normal_cdf;
use mixden_dist::{
    Components, Distribution, Error, Family, Grid, Scales, Tail, TailLaw, TargetKind, TargetMap,
    TargetSpace, Values,
};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::support::{
    FAMILIES, POSITIVE, assert_close, components, mapped, mean, midpoints, normals, student,
};

const INFINITY: f64 = f64::INFINITY;

fn law(probability: f64, scale: f64, shape: f64) -> Option<TailLaw> {
    Some(TailLaw { probability, scale, shape })
}

/// Lumpy mixtures of every family, with and without a lower bound, and a law for the upper tail.
fn lumpy(count: usize) -> impl Iterator<Item = (Distribution, TailLaw)> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(4);
    (0..count).map(move |index| {
        let mut between = |low: f64, high: f64| rng.random_range(low..high);
        let mut part =
            || [between(-5.0, 0.0).exp(), between(-2.0, 2.0).powi(3), between(-3.0, 1.0).exp()];
        let parts = components(FAMILIES[index % 3], 4.5, &[part(), part(), part(), part()]);
        let mixture = if index % 2 == 0 {
            mapped(parts, &[POSITIVE])
        } else {
            Distribution::new(parts).unwrap()
        };
        (mixture, law(between(0.01, 0.25), between(-3.0, 1.0).exp(), between(-0.8, 0.99)).unwrap())
    })
}

#[test]
fn the_density_has_no_step_or_peak_at_a_join() -> Result<(), Error> {
    for (mixture, law) in lumpy(600) {
        let start = mixture.tail_starts(Tail::Upper, law.probability)?[0];
        let batch = mixture.clone().with_tails([None, Some(law)])?;
        let nudge = 1e-8 * start.mills.min(law.scale * start.unit);
        let inside = [start.join - 0.5 * start.unit, start.join - nudge];
        assert_eq!(batch.pdf(&inside)?, mixture.pdf(&inside)?);
        assert_close(&batch.pdf(&[start.join + nudge])?, &mixture.pdf(&[start.join])?, 1e-6);
        assert_close(&batch.sf(&[start.join + nudge])?, &[start.probability], 1e-6);
        let distances = midpoints(0.0, 25.0, 200).into_iter().map(|ln| nudge * ln.exp());
        let ys =
            Vec::from_iter([-10.0 * nudge].into_iter().chain(distances).map(|t| start.join + t));
        let heights = batch.logpdf(&ys)?;
        assert!(heights.is_sorted_by(|a, b| a > b && b.is_finite()), "{batch:?}");
    }
    Ok(())
}

#[test]
fn a_curve_describes_what_lies_past_the_join() -> Result<(), Error> {
    for (mixture, law) in lumpy(60) {
        let start = mixture.tail_starts(Tail::Upper, law.probability)?[0];
        let (batch, curve) = (mixture.with_tails([None, Some(law)])?, law.at(start));
        for t in [0.1, 1.0, 10.0].map(|units| units * start.unit) {
            let found = [batch.logsf(&[start.join + t])?, batch.logpdf(&[start.join + t])?];
            let expected = [curve.ln_sf(t), curve.ln_pdf(t)].map(|ln| ln + start.probability.ln());
            assert_close(&found.concat(), &expected, 1e-9);
        }
        let shortfall = batch.expected_shortfall(&[start.probability], Tail::Upper)?;
        assert_close(&shortfall, &[start.join + curve.mean_excess()], 1e-9);
    }
    Ok(())
}

#[test]
fn a_law_that_continues_the_mixture_is_a_plain_generalised_pareto() -> Result<(), Error> {
    // A quarter of the standard Laplace distribution lies past ln 2, with a Mills ratio of 1.
    let laplace = Distribution::new(components(Family::Laplace, 0.0, &[[1.0, 0.0, 1.0]]))?;
    let join = 2.0_f64.ln();
    for shape in [0.25, 0.5, 0.99] {
        let batch = laplace.clone().with_tails([None, law(0.25, join.recip(), shape)])?;
        let quantile = join + ((0.25e12_f64).powf(shape) - 1.0) / shape;
        assert_close(&batch.isf(&[1e-12])?, &[quantile], 1e-12);
        assert_close(&batch.mean()?, &[0.25 * shape / (1.0 - shape)], 1e-12);
        assert_eq!(batch.var()?[0] == INFINITY, shape >= 0.5);
        assert!(!batch.kurtosis()?[0].is_finite());
    }
    Ok(())
}

#[test]
fn the_laws_and_not_the_family_say_which_moments_exist() -> Result<(), Error> {
    let both = |shape| [law(0.1, 0.5, shape); 2];
    let tamed = student(0.8).with_tails(both(0.0))?;
    assert!(tamed.mean()?[0].abs() < 1e-12 && tamed.kurtosis()?[0].is_finite());
    let standard = normals(&[[1.0, 0.0, 1.0]]);
    assert!(standard.clone().with_tails(both(0.4))?.skewness()?[0].is_nan());
    assert_eq!(standard.clone().with_tails([both(0.4)[0], None])?.skewness()?, [-INFINITY]);
    assert_eq!(standard.with_tails(both(0.6))?.var()?, [INFINITY]);
    assert_eq!(student(1.0).with_tails([None, both(0.0)[1]])?.mean()?, [-INFINITY]);
    Ok(())
}

#[test]
fn a_second_mode_at_the_join_survives() -> Result<(), Error> {
    // The 5% point lies in the valley, on the far mode's rising side, and on its falling side.
    for far in [0.049_999, 0.05, 0.06, 0.2] {
        let mixture = normals(&[[1.0 - far, 0.0, 1.0], [far, 100.0, 1.0]]);
        let batch = mixture.clone().with_tails([None, law(0.05, 0.01, 0.0)])?;
        let peaks = Vec::from_iter(batch.modes()?[0].iter().map(|peak| peak.value + 1.0));
        assert_close(&peaks, &[1.0, 101.0], 1e-9);
        assert_close(&batch.mean()?, &mixture.mean()?, 0.01);
    }
    Ok(())
}

#[test]
fn sums_over_a_grid_match_the_cells_one_by_one() -> Result<(), Error> {
    for (step, shape) in
        [(1.0, 0.1), (0.1, 0.0), (0.1, -0.3), (0.01, -0.7), (0.01, 0.05), (0.002, -0.1)]
    {
        for scale in [0.1, 0.4, 2.0] {
            let grid = Some(Grid { origin: 0.0, step });
            let space = Arc::new(TargetSpace::of([TargetKind { grid, ..TargetKind::default() }]));
            let parts = components(Family::Normal, 0.0, &[[1.0, 0.3, 1.0]]);
            let batch = Distribution::with_space(parts, space, Vec::new())?
                .with_tails([None, law(0.2, scale, shape)])?;
            let ends =
                [batch.ppf(&[1e-20])?[0], batch.isf(&[1e-12])?[0]].map(|y| (y / step) as i32);
            let ends = [ends[0], ends[1].max(5000)];
            let ys = Vec::from_iter((ends[0]..=ends[1]).map(|cell| f64::from(cell) * step));
            let (cells, centre) = (batch.pdf(&ys)?, batch.mean()?[0]);
            // What is left is a generalised Pareto of shape 0.15, too far out for rounding to matter.
            let edge = (f64::from(ends[1]) + 0.5) * step;
            let smooth = normals(&[[1.0, 0.3, 1.0]]).with_tails(batch.tails())?;
            let left = smooth.sf(&[edge])?[0];
            let mills = left / smooth.pdf(&[edge])?[0];
            let mut rest = left;
            let [first, second, third, fourth] = [1, 2, 3, 4].map(|power| {
                let (p, d) = (f64::from(power), edge - centre);
                rest = (left * d.powi(power) + p * (mills - 0.15 * d) * rest) / (1.0 - 0.15 * p);
                rest + ys.iter().zip(&cells).map(|(y, p)| p * (y - centre).powi(power)).sum::<f64>()
            });
            let found = [batch.var()?[0], batch.skewness()?[0], batch.kurtosis()?[0] + 3.0];
            assert!(first.abs() < 1e-12, "{batch:?}: {first}");
            assert_close(
                &found,
                &[second, third / second.powf(1.5), fourth / second.powi(2)],
                1e-10,
            );
        }
    }
    Ok(())
}

#[test]
fn a_mean_keeps_its_digits_when_the_replaced_tail_held_nearly_all_of_it() -> Result<(), Error> {
    // So close to the bound y is log-normal, and its mean is e⁵⁰ times its median.
    let mixture = mapped(components(Family::Normal, 0.0, &[[1.0, -200.5, 10.0]]), &[POSITIVE]);
    let law = law(0.1, 0.5, 0.2);
    let start = mixture.tail_starts(Tail::Upper, 0.1)?[0];
    let body = 2.0 * (-150.0_f64).exp() * normal_cdf(1.281_551_565_544_600_4 - 10.0);
    let tail = 0.1 * (start.join + law.unwrap().at(start).mean_excess());
    assert_close(&mixture.with_tails([None, law])?.mean()?, &[body + tail], 1e-10);
    Ok(())
}

#[test]
fn samples_reach_the_far_tail() -> Result<(), Error> {
    let batch = normals(&[[1.0, 0.0, 1.0]]).with_tails([law(0.1, 1.0, 0.5); 2])?;
    let drawn = batch.sample(100_000, 1, 0)?;
    for edge in batch.quantiles(&[0.005, 0.995])? {
        let share = mean(drawn.iter().map(|draw| f64::from(draw / edge > 1.0)));
        assert_close(&[share], &[0.005], 0.15);
    }
    Ok(())
}

#[test]
fn a_row_that_is_all_point_mass_takes_no_tail() -> Result<(), Error> {
    let space = Arc::new(TargetSpace::of([TargetKind {
        point_masses: vec![2.0],
        ..TargetKind::default()
    }]));
    let parts = components(Family::Normal, 0.0, &[[0.0, 0.0, 1.0]]);
    let batch =
        Distribution::with_space(parts, space, vec![1.0])?.with_tails([law(0.1, 1.0, 0.7); 2])?;
    assert_eq!([batch.mean()?, batch.var()?, batch.ppf(&[0.999])?], [[2.0], [0.0], [2.0]]);
    assert_eq!(batch.tail_starts(Tail::Upper, 0.1)?[0].join, INFINITY);
    Ok(())
}

#[test]
fn bad_laws_are_refused() {
    let refusal =
        |batch: &Distribution, laws| batch.clone().with_tails(laws).unwrap_err().to_string();
    let (standard, good) = (normals(&[[1.0, 0.0, 1.0]]), law(0.1, 1.0, 0.0));
    assert!(
        refusal(&standard, [None, law(0.3, 1.0, 0.0)])
            .contains("upper tail is invalid: its probability")
    );
    assert!(refusal(&standard, [law(0.1, f64::NAN, 0.0), None]).contains("its scale"));
    assert!(refusal(&standard, [good, law(0.1, 1.0, 1.0)]).contains("its shape"));
    let one = standard.components().clone();
    assert!(refusal(&mapped(one.clone(), &[POSITIVE]), [good, None]).contains("has a bound"));
    let pair = Values::Shared(vec![1.0; 2]);
    let two = Components { dims: 2, locs: pair.clone(), scales: Scales::Diagonal(pair), ..one };
    assert!(refusal(&Distribution::new(two).unwrap(), [None, good]).contains("one target only"));
}

#[test]
fn narrow_parts_beyond_a_join_leave_no_trace_in_the_moments() -> Result<(), Error> {
    let negative = TargetMap { lower: None, upper: Some(0.0), ..POSITIVE };
    for (map, sign) in [(POSITIVE, 1.0), (negative, -1.0)] {
        let narrow = (0..12).map(|at| [0.001, sign * (1.0 + 0.25 * f64::from(at)), 0.02]);
        let parts = Vec::from_iter(narrow.chain([[1.0, 0.0, 1.0]]));
        let mut laws = [None; 2];
        laws[usize::from(sign > 0.0)] = law(0.1, 0.3, 0.05);
        let batch = mapped(components(Family::Normal, 0.0, &parts), &[map]).with_tails(laws)?;
        // A moment is the integral of the quantile's power, here over the level's logit.
        let logits = midpoints(-32.0, 32.0, 64_000);
        let levels = Vec::from_iter(logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())));
        let values = batch.quantiles(&levels)?;
        let [first, second] = [1, 2].map(|power| {
            levels
                .iter()
                .zip(&values)
                .map(|(p, y)| 1e-3 * p * (1.0 - p) * y.powi(power))
                .sum::<f64>()
        });
        assert_close(&[batch.mean()?[0], batch.var()?[0]], &[first, second - first * first], 1e-6);
    }
    Ok(())
}
