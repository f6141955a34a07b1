//! Bad input is refused by name.

use std::fmt::Debug;

use mixden_dist::{Components, Distribution, Draws, Error, Family, Scales, Tail, Values};

use crate::support::{POSITIVE, cases, components, mapped, normals};

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, Error>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn bad_parameters() {
    let build = |part| Distribution::new(components(Family::Normal, 0.0, &[part]));
    assert_refused(build([-1.0, 0.0, 1.0]), "weights must be");
    assert_refused(build([0.0, 0.0, 1.0]), "weights of row 0 sum to 0");
    assert_refused(build([1.0, f64::NAN, 1.0]), "locs must be finite");
    assert_refused(build([1.0, 0.0, 0.0]), "scales must be positive");
    assert_refused(Distribution::new(components(Family::StudentT, 0.0, &[[1.0; 3]])), "dof");
    let laplace = components(Family::Laplace, 0.0, &[[1.0; 3]]);
    let scales = Scales::Cholesky(Values::PerRow(vec![1.0]));
    assert_refused(Distribution::new(Components { scales, ..laplace }), "no full covariance");
}

#[test]
fn bad_arguments() {
    let three = normals(&[[1.0; 3]]).select(&[0; 3]).unwrap();
    assert_refused(three.cdf(&[1.0, 2.0]), "2 values for 3 distributions");
    assert_refused(three.pdf(&[0.0, f64::NAN, 0.0]), "NaN at position 1");
    assert_refused(three.ppf(&[1.5]), "between 0 and 1");
    assert_refused(three.value_at_risk(&[0.99], Tail::Upper), "give 0.01");
    assert_refused(three.select(&[3]), "row 3");
    assert_refused(three.marginal(1), "target 1");
    assert_refused(three.sample(usize::MAX, 0, 0), "the limit is");
    assert_refused(three.region_above(&[-1.0]), "threshold must be");
    assert_refused(three.energy_score(&[0.0], Draws { count: 1, ..Draws::default() }), "2 draws");
    assert_refused(
        three.divergences(&three.select(&[0, 1]).unwrap(), Draws::default()),
        "rows differ",
    );
    let counts = cases().into_iter().find(|case| case.name == "normal counts").unwrap().batch;
    assert_refused(three.divergences(&counts, Draws::default()), "same grid");
}

#[test]
fn queries_that_do_not_suit_several_targets() {
    let two = mapped(
        Components {
            count: 1,
            dims: 2,
            weights: vec![1.0],
            ..components(Family::Normal, 0.0, &[[1.0; 3]; 2])
        },
        &[POSITIVE; 2],
    );
    assert_refused(two.ppf(&[0.5]), "marginal()");
    assert_refused(two.conditional(&[0, 1], &[1.0, 1.0]), "some but not all");
    assert_refused(two.conditional(&[0], &[1.0, -1.0]), "row 1 cannot occur");
}

#[test]
fn an_altered_serialisation() {
    let batch =
        cases().into_iter().find(|case| case.name == "normal inflated_counts").unwrap().batch;
    let text = serde_json::to_string(&batch).unwrap();
    for (from, to, words) in [
        (r#""rows":1"#, r#""rows":2"#, "weights has 3 values"),
        (r#""step":1.0"#, r#""step":0.0"#, "step positive"),
        (r#""knee":4.0"#, r#""knee":-4.0"#, "knee"),
        (r#""point_masses":[0.0]"#, r#""point_masses":[]"#, "mass_weights"),
    ] {
        let message =
            serde_json::from_str::<Distribution>(&text.replace(from, to)).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
