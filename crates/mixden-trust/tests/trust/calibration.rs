//! PIT values, coverage and backtests: right models pass at the nominal rate, and narrow ones fail.

use mixden::dist::Censoring;
use mixden::{Frame, Tail};
use mixden_trust::Grade;

use super::*;

fn checks(kind: Simulated, tail: Tail) -> Options {
    let var = if matches!(kind, Simulated::Joint) { vec![] } else { vec![0.25] };
    Options { pit: true, coverage: vec![0.8], var, tail, ..Options::none() }
}

fn p_values(found: &Evaluation) -> Vec<f64> {
    let backtests = found.backtests.iter().flat_map(|test| [test.kupiec_p, test.shortfall_p]);
    let last = [found.pit.last().unwrap().p_value, found.coverage[0].p_value];
    last.into_iter().chain(backtests).collect()
}

#[test]
fn right_models_fail_at_the_nominal_rate() {
    for (kind, tail) in KINDS.into_iter().zip([Tail::Lower, Tail::Lower, Tail::Upper, Tail::Lower])
    {
        let (truth, mut failures) = (kind.rows(60, 1.0), [0.0; 4]);
        for seed in 0..150 {
            let options = Options { random_state: seed, ..checks(kind, tail) };
            let found = p_values(&measure(&truth, &drawn(&truth, seed), &options));
            failures.iter_mut().zip(&found).for_each(|(count, &p)| *count += f64::from(p < 0.2));
            failures[found.len()..].fill(30.0);
        }
        assert!(
            failures.iter().all(|count| (15.0..=46.0).contains(count)),
            "{kind:?}: {failures:?}"
        );
    }
}

#[test]
fn narrow_models_fail_and_the_verdict_says_so() {
    for kind in KINDS {
        let observed = drawn(&kind.rows(2000, 1.0), 0);
        let check = |scale| measure(&kind.rows(2000, scale), &observed, &checks(kind, Tail::Upper));
        let (narrow, right) = (check(0.4), check(1.0));
        assert!(p_values(&narrow).iter().all(|&p| p < 0.01), "{kind:?}: {narrow}");
        assert_eq!(
            [narrow.verdict()[0].grade, right.verdict()[0].grade],
            [Grade::Poor, Grade::Good]
        );
        assert!(narrow.to_string().contains("too narrow"), "{narrow}");
    }
}

#[test]
fn censored_rows_have_a_uniform_pit_under_the_truth() {
    let truth = Simulated::Continuous.rows(3000, 1.0);
    let y = drawn(&truth, 0).targets;
    let kind = |&y: &f64| if y > 2.0 { Censoring::Right } else { Censoring::None };
    let capped = outcomes(&Vec::from_iter(y.iter().map(|y| y.min(2.0))));
    let flagged = Observed { censoring: Some(y.iter().map(kind).collect()), ..capped.clone() };
    let p = |observed| {
        measure(&truth, observed, &Options { pit: true, ..Options::none() }).pit[0].p_value
    };
    assert!(p(&flagged) > 0.01 && p(&capped) < 1e-6);
}

#[test]
fn breaches_in_a_run_fail_only_the_test_of_independence() {
    let mut y = [0.0; 100];
    y[40..45].fill(-2.0);
    let options = Options { var: vec![0.05], ..Options::none() };
    let test = measure(&normal(0.0, 1.0), &outcomes(&y), &options).backtests.remove(0);
    assert_eq!((test.breaches, test.observed_shortfall.value), (5, -2.0));
    assert_near(test.expected_shortfall.value, -2.0627128, 1e-6);
    assert_near(test.kupiec_p, 1.0, 1e-5);
    // The transitions are 93, 1, 1 and 4; with two degrees of freedom, p = exp(−statistic / 2).
    let fit = |calm: f64, breach: f64| {
        calm * (calm / (calm + breach)).ln() + breach * (breach / (calm + breach)).ln()
    };
    assert_near(
        test.conditional_coverage_p.unwrap().ln(),
        fit(94.0, 5.0) - fit(93.0, 1.0) - fit(1.0, 4.0),
        1e-6,
    );
    assert!(test.independence_p.unwrap() < 1e-5);

    let shuffled = Observed { times: Some(vec![1.0, 3.0, 2.0]), ..outcomes(&[0.0; 3]) };
    let outcome = evaluate_distributions(&normal(0.0, 1.0), None, &shuffled, None, &options);
    assert_refused(outcome, "row 3 is out of order");
}

#[test]
fn slices_find_where_the_coverage_fails() {
    let mut observed = outcomes(&normal(0.0, 1.0).sample(2000, 0, 0).unwrap());
    observed.targets[1500..].iter_mut().for_each(|y| *y *= 2.0);
    let columns = Frame::new([("x", Vec::from_iter((1..=2000).map(f64::from)))]).unwrap();
    let options =
        Options { coverage: vec![0.9], by: vec!["x".into()], slices: 4, ..Options::none() };
    let found =
        evaluate_distributions(&normal(0.0, 1.0), None, &observed, Some(&columns), &options)
            .unwrap();
    // 2Φ(1.645 / 2) − 1 = 0.589.
    for (slice, share) in found.slices.iter().zip([0.9, 0.9, 0.9, 0.589]) {
        assert_eq!(slice.rows, 500);
        assert_near(slice.coverage[0].observed.value, share, 0.05);
        assert_near(slice.coverage[0].width.unwrap().value, 3.2897073, 1e-6);
    }
    let faults = found.verdict().pop().unwrap().details;
    assert!(faults.len() == 1 && faults[0].contains("x is over 1500"), "{faults:?}");
}

#[test]
fn p_values_match_scipy() {
    let y = [-2.5, -1.9, -1.4, -0.3, 0.1, 0.4, 0.8, 1.1, 1.5, 1.8, 2.2, 2.9];
    let (model, rival) = (normal(0.0, 1.0), normal(1.0, 2.0));
    let options =
        Options { coverage: vec![0.9], var: vec![0.1], tail: Tail::Upper, ..Options::default() };
    let found =
        evaluate_distributions(&model, Some(&rival), &outcomes(&y), None, &options).unwrap();
    let flags = y.map(|y| if y > 1.0 { Censoring::Right } else { Censoring::None });
    let capped = Observed { censoring: Some(flags.into()), ..outcomes(&y.map(|y| y.min(1.0))) };
    let (pit, events) = (&found.pit[0], measure(&model, &capped, &options).events.unwrap());
    // `kstest`. The distance is right to one cell, and Stephens's p-value to about 0.005.
    assert_near(pit.distance, 0.288145, 3e-5);
    assert_near(pit.p_value, 0.2241, 0.005);
    for (found, expected) in [
        (pit.mean.value, 0.60224940),
        (pit.mean.standard_error, 0.11211124),
        // `ttest_rel` of the two models' log-densities.
        (found.scores[0].gain.unwrap().value, -0.30070699),
        (found.scores[0].p_value.unwrap(), 0.38371149),
        // `power_divergence` with `lambda_=0`, of 7 rows within and of 4 breaches.
        (found.coverage[0].p_value, 0.00418844),
        (found.backtests[0].kupiec_p, 0.02796686),
        // Du and Escanciano's formula, and Poisson's deviance of 7 events, from `norm` and `chi2`.
        (found.backtests[0].shortfall_p, 0.00027124),
        (events.expected, 1.09996073),
        (events.p_value, 0.06065939),
    ] {
        assert_near(found, expected, 1e-8);
    }
}
