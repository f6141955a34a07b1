//! Scores, their standard errors, and paired comparisons.

use mixden::dist::Censoring;
use mixden_trust::{Estimate, Rule};

use super::*;

fn only(rule: Rule) -> Options {
    Options { scores: Some(vec![rule]), ..Options::none() }
}

fn score(rule: Rule, observed: &Observed) -> Estimate {
    measure(&normal(0.0, 1.0), observed, &only(rule)).scores[0].model
}

#[test]
fn each_rule_matches_its_closed_form_for_a_standard_normal() {
    // At y = 2, φ = 0.05399097 and Φ = 0.97724987; the 95% quantile is 1.64485363.
    let (pdf, cdf, quantile, root_pi) = (0.05399097, 0.97724987, 1.64485363, 1.77245385);
    let crps = 2.0 * (2.0 * cdf - 1.0) + 2.0 * pdf - 1.0 / root_pi;
    for (name, expected) in [
        ("nll", 2.91893853),
        ("crps", crps),
        ("energy", crps),
        ("pinball0.95", 0.95 * (2.0 - quantile)),
        ("pinball0.99", 0.01 * (2.32634787 - 2.0)),
        ("interval0.9", 2.0 * quantile + 20.0 * (2.0 - quantile)),
        ("cde_loss", 0.5 / root_pi - 2.0 * pdf),
    ] {
        assert_near(score(name.parse().unwrap(), &outcomes(&[2.0])).value, expected, 1e-6);
    }
    assert_refused("pinball5".parse::<Rule>(), "between 0 and 1");
}

#[test]
fn weights_count_and_their_scale_does_not() {
    // The losses are 1, 2 and 4: the mean is 2.75, and Σ w²(x − m)² / (Σ w)² is 9.875 / 16.
    for unit in [1e-200, 1.0, 1e200] {
        let weights = Some([1.0, 1.0, 0.0, 2.0].map(|weight| weight * unit).into());
        let found =
            score(Rule::Pinball(0.5), &Observed { weights, ..outcomes(&[2.0, -4.0, 99.0, 8.0]) });
        assert_near(found.value, 2.75, 1e-9);
        assert_near(found.standard_error, (1.5f64 * 9.875 / 16.0).sqrt(), 1e-9);
    }
}

#[test]
fn lags_widen_the_error_of_a_persistent_series() {
    // The losses 1, 1, 3, 3 have Σ d² = 4 and Σ d·d₋₁ = 1, which the taper counts once.
    let options = Options { lags: Some(1), ..only(Rule::Pinball(0.5)) };
    let found = measure(&normal(0.0, 1.0), &outcomes(&[2.0, 2.0, 6.0, 6.0]), &options);
    assert_near(found.scores[0].model.standard_error, (5.0f64 * 4.0 / 3.0).sqrt() / 4.0, 1e-9);
}

#[test]
fn every_rule_prefers_the_truth_for_every_kind_of_target() {
    for kind in KINDS {
        let (truth, narrow) = (kind.rows(1000, 1.0), kind.rows(1000, 0.4));
        let scores = [Rule::defaults(truth.dims()), vec![Rule::CdeLoss]].concat();
        let options = Options { scores: Some(scores), ..Options::none() };
        let found =
            evaluate_distributions(&truth, Some(&narrow), &drawn(&truth, 0), None, &options);
        // Both have the same median, or nearly.
        for score in found.unwrap().scores.iter().filter(|score| score.name != Rule::Pinball(0.5)) {
            let is_tie = matches!((kind, score.name), (Simulated::Zeros, Rule::Pinball(0.05)));
            let is_better = score.gain.unwrap().value > 0.0 && score.p_value.unwrap() < 0.05;
            assert!(is_better != is_tie, "{kind:?}: {score:?}");
        }
    }
}

#[test]
fn equally_wrong_models_are_told_apart_at_the_nominal_rate() {
    let (truth, high, low) =
        (Simulated::Continuous.rows(1, 1.0), normal(0.5, 1.0), normal(-0.5, 1.0));
    let rejects = |&seed: &u64| {
        let observed = outcomes(&truth.sample(20, seed, 0).unwrap());
        let found = evaluate_distributions(&high, Some(&low), &observed, None, &only(Rule::Nll));
        found.unwrap().scores[0].p_value.unwrap() < 0.1
    };
    assert_near((0..1000).filter(rejects).count() as f64, 100.0, 28.0);
}

#[test]
fn densities_are_not_compared_with_probabilities() {
    let (counts, smooth) = (Simulated::Counts.rows(1, 1.0), normal(0.0, 1.0));
    let scores = Some(vec![Rule::Nll, Rule::Crps, Rule::CdeLoss]);
    let options = Options { scores, ..Options::none() };
    let found = evaluate_distributions(&counts, Some(&smooth), &outcomes(&[1.0]), None, &options);
    let found = found.unwrap();
    assert_eq!(Vec::from_iter(found.refused.iter().map(|it| &*it.name)), ["nll", "cde_loss"]);
    assert!(found.score(Rule::Nll).is_none() && found.score(Rule::Crps).is_some());
}

#[test]
fn censored_rows_keep_the_likelihood_and_refuse_the_rest_by_name() {
    let observed = Observed { censoring: Some(vec![Censoring::Right]), ..outcomes(&[0.0]) };
    let found =
        measure(&normal(0.0, 1.0), &observed, &Options { var: vec![0.1], ..Options::default() });
    assert_eq!((found.scores.len(), found.coverage.len(), found.backtests.len()), (1, 0, 0));
    assert_near(found.scores[0].model.value, 2f64.ln(), 1e-12);
    assert!(found.to_string().contains("Not measured: crps, pinball0.05"), "{found}");
}

#[test]
fn rows_that_do_not_pair_up_are_refused() {
    let check = |observed: &Observed| {
        evaluate_distributions(
            &Simulated::Continuous.rows(2, 1.0),
            None,
            observed,
            None,
            &Options::none(),
        )
    };
    assert_refused(check(&outcomes(&[1.0; 3])), "2 distributions for 3 outcomes");
    assert_refused(check(&outcomes(&[1.0, f64::INFINITY])), "row 2");
    assert_refused(
        check(&Observed { weights: Some(vec![1.0, -1.0]), ..outcomes(&[1.0; 2]) }),
        "row 2",
    );
    assert_refused(check(&outcomes(&[f64::NAN; 2])), "no row");
}
