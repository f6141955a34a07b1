//! Options that are given, and the rows and combinations that they refuse.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Error;

#[test]
fn bounds_on_a_grid_move_to_the_edges_of_the_end_cells() {
    let ratings = dataset(1, &[1.0, 2.5, 5.0]);
    let choice = settle(&ratings, Support::Between(Some(0.9), Some(5.0)), Auto, Given(0.5));
    assert_eq!(bounds(&choice.unwrap().space), (Some(0.75), Some(5.25)));
}

#[test]
fn with_masses_off_auto_infers_no_bound_that_a_row_lies_on() {
    let claims = dataset(1, &changed(&draw(0, 500, Exp1), |y| (y - 0.3).max(0.0)));
    let choice = settle(&claims, Support::Auto, Given(vec![]), Auto).unwrap();
    assert_eq!(bounds(&choice.space), (None, None));
    let choice = settle(&claims, Support::Auto, Given(vec![0.0, -0.0]), Auto).unwrap();
    assert_eq!(
        (bounds(&choice.space), choice.space.first().point_masses.clone()),
        ((Some(0.0), None), vec![0.0])
    );
}

#[test]
fn a_list_gives_each_target_its_own_kind() {
    let mut config = crate::Config::default();
    for (name, text) in
        [("support", "0,5; -inf,3"), ("point_masses", "none;0,3"), ("resolution", "0.5,0")]
    {
        config.set_text(name, text).unwrap();
    }
    assert_eq!(crate::Config::from_map(config.to_map()).unwrap(), config);
    let (support, masses) = (config.support.unwrap(), config.point_masses.unwrap());
    let two = dataset(2, &[2.0, 1.0, 1.5, 0.0, 0.0, -1.3]);
    let kinds = settle(&two, support, masses, config.resolution.unwrap()).unwrap().space.kinds;
    let found = kinds.into_iter().map(|it| (it.map.lower, it.map.upper, it.point_masses, it.grid));
    let halves = Some(Grid { origin: 0.0, step: 0.5 });
    assert!(
        found.eq([
            (Some(-0.25), Some(5.25), vec![], halves),
            (None, Some(3.0), vec![0.0, 3.0], None)
        ])
    );
}

#[test]
fn refusals_name_the_row_and_the_option() {
    use Support::{Between, Positive, Real};
    let (one, two) = (dataset(1, &[2.0, 0.0, 1.5, 3.0]), dataset(2, &[2.0, 1.0, 1.5, 0.0]));
    let mut lost = one.clone();
    lost.observed.censoring = Some(vec![Censoring::Right; 4]);
    let cases = [
        (settle(&one, Positive, Given(vec![]), Auto), ["row 2, column `y`", "`point_masses`"]),
        (settle(&one, Between(None, Some(2.5)), Auto, Auto), ["row 4", "3 is above the support"]),
        (settle(&one, Between(Some(-1e20), None), Auto, Auto), ["`support`", "`-inf`"]),
        (settle(&one, Real, Auto, Given(1.0)), ["row 3", "`resolution`"]),
        (settle(&one, Real, Auto, Given(1e-20)), ["`resolution`", "too fine"]),
        (settle(&one, Positive, Given(vec![-1.0]), Auto), ["`point_masses`", "`support`"]),
        (settle(&one, Real, Given(vec![0.1]), Given(0.5)), ["`point_masses`", "`resolution`"]),
        (settle(&two, Positive, Given(vec![]), Auto), ["row 2, column `z`", "`point_masses`"]),
        (settle(&two, Real, Auto, Each(vec![Given(1.0), Auto])), ["row 2, column `y`", "grid"]),
        (settle(&two, Real, Auto, Each(vec![Auto, Given(1e-20)])), ["for `z`", "too fine"]),
        (settle(&two, Support::Each(vec![Real; 3]), Auto, Auto), ["(`y`, `z`)", "has 3"]),
        (settle(&lost, Real, Auto, Auto), ["`y`", "every row is censored"]),
    ];
    for (result, words) in cases {
        let message = result.unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), cases: 2_000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_target_gets_a_usable_map_or_a_named_error(
        pool in prop::collection::vec(
            select(vec![0.0, 1.0, 2.0, 0.1, 0.3, 100.0, -1.0, 1e9, 1e9 + 1.0, 1e-100, 1e100, -1e100]),
            1..5,
        ),
        picks in prop::collection::vec(0..4usize, 1..40),
        support in select(vec![Support::Auto, Support::Real, Support::Positive]),
        masses in select(vec![Auto, Given(vec![]), Given(vec![0.0, 1.0])]),
        resolution in select(vec![Auto, Given(0.0), Given(0.1)]),
    ) {
        let values: Vec<f64> = picks.iter().map(|pick| pool[pick % pool.len()]).collect();
        let all_auto = support == Support::Auto && resolution != Given(0.1);
        match settle(&dataset(1, &values), support, masses, resolution) {
            Ok(TargetChoice { space, .. }) => {
                let mut continuous = values.iter().filter(|y| !space.first().point_masses.contains(y));
                prop_assert!(continuous.all(|&y| space.first().map.to_latent(y).abs() < 2e12));
            }
            Err(error) => prop_assert!(!all_auto && !matches!(error, Error::Distribution(_)), "{error}"),
        }
    }
}

#[test]
fn a_cap_stored_in_32_bits_is_named_exactly() {
    let capped = dataset(1, &changed(&draw(0, 500, Exp1), |y| f64::from(y.min(2.3) as f32)));
    let choice = settle(&capped, Support::Auto, Auto, Auto).unwrap();
    assert!(choice.reasons[1].contains("2.299999952316284 ("), "{:?}", choice.reasons);
    let message = settle(&capped, Support::Auto, Given(vec![2.3]), Auto).unwrap_err().to_string();
    assert!(message.contains("2.299999952316284, as a 32-bit float"), "{message}");
}
