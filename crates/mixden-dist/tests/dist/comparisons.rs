//! Divergences between distributions of one target.

use std::f64::consts::LN_2;

use mixden_dist::special::normal_ln_cdf;
use mixden_dist::{Distribution, Divergences, Draws, Family};
use serde::Deserialize;

use crate::support::{POSITIVE, assert_close, cases, mapped, normals, reference, student};

#[derive(Deserialize)]
struct Comparison {
    first: String,
    second: String,
    divergences: [f64; 3],
}

fn between(p: &Distribution, q: &Distribution) -> Divergences {
    p.divergences(q, Draws::default()).unwrap()[0]
}

#[test]
fn divergences_agree_with_mpmath() {
    let (cases, comparisons) = (cases(), reference::<Comparison>("divergences"));
    let named = |name: &str| &cases.iter().find(|case| case.name == name).unwrap().batch;
    let skew_normal = |_, y: &[f64]| {
        let z = (y[0] - 8.0) / 3.0;
        (2.0_f64 / 3.0).ln() + Family::Normal.ln_pdf(z, 0.0) + normal_ln_cdf(5.0 * z)
    };
    assert_eq!(comparisons.len(), 11);
    for Comparison { first, second, divergences } in comparisons {
        let found = match first.as_str() {
            "skew_normal" => normals(&[[1.0, 8.0, 3.0]])
                .divergences_with(skew_normal, named(&second), Draws::default())
                .unwrap()[0],
            _ => between(named(&first), named(&second)),
        };
        assert_close(&[found.kl, found.jensen_shannon, found.hellinger], &divergences, 1e-9);
    }
}

#[test]
fn nothing_diverges_from_itself() {
    for case in cases() {
        assert_eq!(between(&case.batch, &case.batch), Divergences::default(), "{}", case.name);
    }
}

#[test]
fn distant_normals_reach_the_limits() {
    let found = between(&normals(&[[1.0, 0.0, 1e-3]]), &normals(&[[1.0, 1e4, 1.0]]));
    let kl = 1e3_f64.ln() + 0.5 * (1e-6 + 1e8 - 1.0);
    assert_close(&[found.kl, found.jensen_shannon, found.hellinger], &[kl, LN_2, 1.0], 1e-10);
}

#[test]
fn kl_is_infinite_where_it_should_be() {
    let standard = normals(&[[1.0, 0.0, 1.0]]);
    assert_eq!(
        between(&standard, &mapped(standard.components().clone(), &[POSITIVE])).kl,
        f64::INFINITY
    );
    assert_eq!(between(&student(2.0), &standard).kl, f64::INFINITY);
    // Widening the normal to σ changes the divergence by ln σ − (1 − σ⁻²)·variance/2.
    let [narrow, wide] =
        [standard, normals(&[[1.0, 0.0, 2.0]])].map(|q| between(&student(2.1), &q).kl);
    assert_close(&[wide - narrow], &[LN_2 - 0.375 * 21.0], 1e-9);
}
