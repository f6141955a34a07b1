//! Splits never leak a row, a group or the future.

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;

/// 600 rows out of order, with 60 times and 40 groups if asked for; the even rows are split.
fn splits(timed: bool, grouped: bool) -> (Vec<Split>, Vec<Split>, Option<Split>) {
    let observed = Observed {
        times: timed.then(|| (0..600).map(time).map(f64::from).collect()),
        groups: grouped.then(|| (0..600).map(group).collect()),
        ..Observed::default()
    };
    let rows: Vec<u32> = (0..600).step_by(2).collect();
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    (
        holdouts(&observed, &rows, 7, 0.2, rng).unwrap(),
        folds(&observed, &rows, 5, rng).unwrap(),
        timed.then(|| latest(&observed, &rows, 0.2, rng).unwrap()),
    )
}

fn time(row: u32) -> u32 {
    row / 2 * 7 % 60
}

fn group(row: u32) -> u32 {
    row / 15
}

#[test]
fn the_tests_of_plain_splits_cover_every_row_once() {
    let (holdouts, folds, _) = splits(false, false);
    assert_eq!(holdouts.len(), 7);
    for splits in [&holdouts[..5], &folds] {
        assert!(splits.iter().all(|split| (split.train.len(), split.test.len()) == (240, 60)));
        assert!(splits.iter().all(|split| split.test.iter().all(|row| !split.train.contains(row))));
        let mut tested: Vec<u32> = splits.iter().flat_map(|split| split.test.clone()).collect();
        assert!(!tested.is_sorted());
        tested.sort_unstable();
        assert!(tested.into_iter().eq((0..600).step_by(2)));
    }
}

#[test]
fn with_times_every_scored_test_is_later_than_its_training_rows() {
    for grouped in [false, true] {
        let (_, folds, latest) = splits(true, grouped);
        for Split { train, test } in latest.iter().chain(&folds) {
            let last = train.iter().copied().map(time).max().unwrap();
            assert!(last < test.iter().copied().map(time).min().unwrap());
        }
    }
    let (_, folds, latest) = splits(true, false);
    assert_eq!(latest.map(|split| (split.train.len(), split.test.len())), Some((240, 60)));
    assert!(folds.iter().map(|split| split.train.len()).eq([50, 100, 150, 200, 250]));
}

#[test]
fn with_times_members_hold_out_whole_periods_in_turn() {
    let (holdouts, ..) = splits(true, false);
    let mut all = Vec::new();
    for Split { test, .. } in &holdouts[..5] {
        let periods = HashSet::<u32>::from_iter(test.iter().map(|&row| time(row) / 3));
        assert_eq!((periods.len(), test.len()), (4, 60));
        all.extend(periods);
    }
    all.sort_unstable();
    assert!(all.into_iter().eq(0..20));
}

#[test]
fn no_group_is_on_both_sides() {
    for timed in [false, true] {
        let (holdouts, folds, latest) = splits(timed, true);
        for Split { train, test } in holdouts.iter().chain(&folds).chain(&latest) {
            let trained: HashSet<u32> = train.iter().copied().map(group).collect();
            assert!(!test.is_empty() && test.iter().all(|&row| !trained.contains(&group(row))));
            assert!(timed || train.len() + test.len() == 300 && test.len().abs_diff(60) <= 4);
        }
    }
}

#[test]
fn too_few_groups_are_refused_and_two_are_enough_for_a_holdout() {
    let observed = Observed { groups: Some(vec![0, 0, 0, 1]), ..Observed::default() };
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    let message = folds(&observed, &[0, 1, 2, 3], 3, rng).unwrap_err().to_string();
    assert!(message.ends_with("needs 3 groups, but the table has 2"), "{message}");
    let splits = holdouts(&observed, &[0, 1, 2, 3], 9, 0.1, rng).unwrap();
    assert_eq!(splits, vec![Split { train: vec![0, 1, 2], test: vec![3] }; 9]);
}
