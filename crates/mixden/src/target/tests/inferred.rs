//! What `auto` makes of each kind of target.

use super::*;

#[test]
fn bounds_are_inferred_only_where_the_values_press() {
    for (seed, rows) in (0..20).zip([200, 3_000].into_iter().cycle()) {
        let shares = draw(seed, rows, Uniform::new(0.0, 1.0).unwrap());
        let temperatures = draw(seed, rows, Normal::new(16.0, 4.0).unwrap());
        let cases = [
            (changed(&temperatures, f64::abs), (None, None)),
            (changed(&shares, |y| 50.0 + 7.0 * y), (None, None)),
            (changed(&shares, |y| y - 0.1), (None, None)),
            (draw(seed, rows, LogNormal::new(8.0, 0.7).unwrap()), (Some(0.0), None)),
            (changed(&draw(seed, rows, Exp1), |y| y / 1e3), (Some(0.0), None)),
            (changed(&draw(seed, rows, Exp1), |y| -y), (None, Some(0.0))),
            (changed(&temperatures, |y| -y.abs()), (None, None)),
            (changed(&shares, |y| 40.0 * y), (Some(0.0), None)),
            (changed(&shares, |y| 100.0 * y.sqrt()), (Some(0.0), Some(100.0))),
            (shares, (Some(0.0), Some(1.0))),
        ];
        for (case, (values, expected)) in cases.into_iter().enumerate() {
            let space = auto(&values);
            assert_eq!(bounds(&space), expected, "case {case}, seed {seed}");
            assert!(space.first().grid.is_none() && space.first().point_masses.is_empty());
        }
    }
}

#[test]
fn an_upper_bound_is_inferred_only_where_the_values_reach_it() {
    for (seed, rows) in (0..20).zip([500, 3_000].into_iter().cycle()) {
        for (top, shape) in [(95.0, 4.0), (97.0, 1.5), (0.95, 4.0), (0.98, 1.0), (-5.0, 4.0)] {
            let unit = if (0.0..1.0).contains(&top) { 0.04 } else { 5.0 };
            let shortfalls = draw(seed, rows, Gamma::new(shape, unit).unwrap());
            let (_, upper) = bounds(&auto(&changed(&shortfalls, |y| top - y)));
            assert_eq!(upper, None, "{top} less a gamma of shape {shape}, seed {seed}");
        }
        for (a, b) in [(5.0, 2.0), (8.0, 1.0), (0.5, 0.5)] {
            let shares = draw(seed, rows, Beta::new(a, b).unwrap());
            let marks = changed(&shares, |y| (1e3 * y).round() / 10.0);
            assert_eq!(bounds(&auto(&shares)).1, Some(1.0), "beta({a}, {b}), seed {seed}");
            assert_eq!(bounds(&auto(&marks)).1, Some(100.0), "beta({a}, {b}), seed {seed}");
        }
    }
}

#[test]
fn censored_times_start_at_zero_however_few_or_far_from_it() {
    for events in [1, 12] {
        let mut data = dataset(1, &draw(0, 26, Uniform::new(400.0, 1_200.0).unwrap()));
        let flag = |row| if row < events { Censoring::None } else { Censoring::Right };
        data.observed.censoring = Some((0..26).map(flag).collect());
        let space = settle(&data, Support::Auto, Auto, Auto).unwrap().space;
        assert_eq!(bounds(&space), (Some(0.0), None));
    }
}

#[test]
fn masses_are_found_at_zero_and_the_extremes_only() {
    let normal = draw(0, 2_000, Normal::new(0.0, 1_000.0).unwrap());
    let masses =
        |change: fn(f64) -> f64| auto(&changed(&normal, change)).kinds[0].point_masses.clone();
    assert_eq!(masses(|y| y.clamp(0.0, 1_500.0).round()), [0.0, 1_500.0]);
    assert_eq!(masses(|y| if y.abs() < 50.0 { 0.0 } else { y }), [0.0]);
    assert!(masses(|y| if y.abs() < 50.0 { 7.0 } else { y }).is_empty());
    assert!(masses(|y| (y / 20.0).round()).is_empty());
    let lone_zero = [draw(0, 500, Exp1), vec![0.0]].concat();
    assert_eq!(auto(&lone_zero).kinds[0].point_masses, [0.0]);
}

#[test]
fn a_grid_is_inferred_only_where_it_is_coarse() {
    let normal = draw(1, 2_000, Normal::new(0.0, 3.0).unwrap());
    let grid = |change: fn(f64) -> f64| {
        auto(&changed(&normal, change)).kinds[0].grid.map(|Grid { origin, step }| (origin, step))
    };
    assert_eq!(grid(f64::round), Some((0.0, 1.0)));
    assert_eq!(grid(|y| 1e9 + 5.0 * y.round()), Some((0.0, 5.0)));
    assert_eq!(grid(|y| f64::from((y.round() * 0.1) as f32)), Some((0.0, 0.1)));
    assert_eq!(grid(|y| y.abs().floor() + 0.5), Some((0.5, 1.0)));
    assert_eq!(grid(|y| [0.0, 2.0, 5.0][y.abs() as usize % 3]), Some((0.0, 1.0)));
    assert!((grid(|y| y.round() / 3.0).unwrap().1 - 1.0 / 3.0).abs() < 1e-12);
    assert_eq!(grid(|y| (500.0 + 30.0 * y).round()), None);
    assert_eq!(auto(&(0..30).map(f64::from).collect::<Vec<_>>()).kinds[0].grid, None);
    assert_eq!(auto(&[vec![0.0; 50], vec![523.17]].concat()).kinds[0].grid, None);
}

#[test]
fn counts_are_whole_and_start_at_zero() {
    let long_tailed = changed(&draw(2, 2_000, LogNormal::new(3.0, 2.0).unwrap()), f64::floor);
    let poisson = [0.2, 3.0, 30.0].map(|mean| draw(2, 2_000, Poisson::new(mean).unwrap()));
    for counts in poisson.iter().chain([&long_tailed]) {
        let space = auto(counts);
        assert_eq!(space.first().grid, Some(Grid { origin: 0.0, step: 1.0 }));
        assert_eq!(bounds(&space), (Some(-0.5), None));
    }
}

#[test]
fn zeros_and_ones_get_an_upper_bound_only_where_a_count_would_have_shown_a_two() {
    let rare_claims = [vec![0.0; 970], vec![1.0; 30]].concat();
    assert_eq!(bounds(&auto(&rare_claims)), (Some(-0.5), None));
    let flips = settle(&dataset(1, &[0.0, 1.0].repeat(20)), Support::Auto, Auto, Auto).unwrap();
    assert_eq!(bounds(&flips.space), (Some(-0.5), Some(1.5)));
    assert!(flips.reasons[0].contains("2 or more is taken to be impossible"));
}

#[test]
fn a_constant_target_is_one_point_mass() {
    let space = auto(&[5.0; 10]);
    assert_eq!(space.first().point_masses, [5.0]);
    assert!((space.first().map.from_latent(10.0) - 5.0).abs() < 1e-4);
}

#[test]
fn the_map_standardises_in_any_unit_and_is_linear_far_out() {
    let prices = draw(3, 5_000, LogNormal::new(7.0, 1.0).unwrap());
    let (map, scaled) =
        (auto(&prices).kinds[0].map, auto(&changed(&prices, |y| 1e3 * y)).kinds[0].map);
    assert!(prices.iter().all(|&y| (map.to_latent(y) - scaled.to_latent(1e3 * y)).abs() < 1e-9));
    let moment = |power| prices.iter().map(|&y| map.to_latent(y).powi(power)).sum::<f64>() / 5e3;
    assert!(moment(1).abs() < 1e-9 && (moment(2) - 1.0).abs() < 1e-9);
    assert!(moment(3) < 1.0, "the prices themselves have a skewness of 6");
    assert!(map.from_latent(200.0) / map.from_latent(100.0) < 2.1);
}

#[test]
fn one_wild_target_leaves_the_scale_of_the_others() {
    let values = [draw(4, 2_000, Normal::new(0.0, 2.0).unwrap()), vec![1e9]].concat();
    assert!((auto(&values).kinds[0].map.scale - 2.0).abs() < 0.1);
}

#[test]
fn censored_rows_set_the_horizon_but_make_no_mass() {
    let mut data = dataset(1, &changed(&draw(5, 1_000, Exp1), |y| y.min(1.0)));
    let flag = |side| move |&y: &f64| if y == 1.0 { side } else { Censoring::None };
    let flags = data.observed.targets.iter().map(flag(Censoring::Right));
    data.observed.censoring = Some(flags.collect());
    let space = settle(&data, Support::Auto, Auto, Auto).unwrap().space;
    assert_eq!((bounds(&space), space.horizon), ((Some(0.0), None), Some(1.0)));
    assert!(space.first().point_masses.is_empty());

    // Censored from the left at 0, the true values go below it.
    data.observed.censoring =
        Some(data.observed.targets.iter().map(flag(Censoring::Left)).collect());
    data.observed.targets = changed(&data.observed.targets, |y| 1.0 - y);
    let space = settle(&data, Support::Auto, Auto, Auto).unwrap().space;
    assert_eq!((bounds(&space), space.horizon), ((None, None), None));
}

#[test]
fn a_rare_events_counts_get_whole_numbers() {
    for rare in [vec![2.0], vec![1.0, 2.0]] {
        let kind = auto(&[vec![0.0; 200], rare].concat()).kinds.remove(0);
        assert_eq!(
            (kind.grid, kind.map.lower),
            (Some(Grid { origin: 0.0, step: 1.0 }), Some(-0.5))
        );
    }
}

#[test]
fn each_of_several_targets_has_the_kind_that_it_would_have_alone() {
    let amounts = draw(6, 500, Exp1);
    let changes: [fn(f64) -> f64; 4] =
        [f64::round, |y| (y - 1.0).max(0.0), f64::ln, |y| (100.0 * y).round() + 500.0];
    for pair in changes.windows(2) {
        let both = Vec::from_iter(amounts.iter().flat_map(|&y| [pair[0](y), pair[1](y)]));
        let space = settle(&dataset(2, &both), Support::Auto, Auto, Auto).unwrap().space;
        let alone = pair.iter().flat_map(|change| auto(&changed(&amounts, change)).kinds);
        assert!(alone.eq(space.kinds));
    }
}
