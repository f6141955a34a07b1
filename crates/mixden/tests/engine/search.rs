//! The search for options.

use std::time::Duration;

use mixden::internal::expand_grid;
use mixden::{Config, Data, Folds, Frame, Result, Search, Silent, Split, Trial};
use serde_json::{Value, json};

use crate::simulate::{assert_near, fit_plain, line, numbers, tiny};

/// The middle rate learns the line, and the others learn nothing.
fn rates() -> Search {
    let search = over(json!({"learning_rate": [1e-9, 0.02, 1e-8]}));
    Search { folds: Folds::Count(3), drop_early: false, ..search }
}

fn over(grid: Value) -> Search {
    Search {
        candidates: Some(expand_grid(grid.as_object().unwrap()).unwrap()),
        ..Search::default()
    }
}

fn base() -> Config {
    tiny(json!({"n_training_epochs": 15}))
}

fn trials(search: &Search, table: &Frame) -> Result<Vec<Trial>> {
    mixden::cross_validate(&base(), search, &Data::new(table, &["y"]), &mut Silent)
}

fn folds_run(trials: &[Trial]) -> Vec<usize> {
    trials.iter().map(|trial| trial.fold_scores.len()).collect()
}

#[test]
fn the_better_candidate_wins_and_is_refitted_on_any_number_of_threads() {
    let table = line(0, 600);
    let [one, two] = [1, 2].map(|jobs| {
        let config = Config { n_jobs: Some(jobs), ..base() };
        mixden::tune(&config, &rates(), &Data::new(&table, &["y"]), &mut Silent).unwrap()
    });
    assert_eq!((one.best, one.trials[1].rank, folds_run(&one.trials)), (1, 1, vec![3; 3]));
    assert_near(&[one.trials[1].mean], &[-0.215], 0.2);
    assert!(one.trials.iter().zip(&two.trials).all(|(a, b)| a.fold_scores == b.fold_scores));
    let direct =
        fit_plain(&Config { learning_rate: Some(0.02), ..base() }, &table).to_bytes().unwrap();
    assert!([one, two].iter().all(|tuned| tuned.model.to_bytes().unwrap() == direct));
}

#[test]
fn candidates_clearly_behind_skip_folds_and_close_ones_do_not() {
    let table = line(0, 600);
    let found = trials(&Search { drop_early: true, ..rates() }, &table).unwrap();
    assert_eq!((folds_run(&found), found[1].rank), (vec![1, 3, 1], 1));
    let twins = over(json!({"learning_rate": [0.02, 0.02]}));
    assert_eq!(folds_run(&trials(&twins, &table).unwrap()), [5, 5]);
}

#[test]
fn with_no_time_left_the_first_candidate_is_fitted_untried() {
    let (table, search) = (line(0, 100), |budget| Search { time_budget: Some(budget), ..rates() });
    let data = Data::new(&table, &["y"]);
    let tuned = mixden::tune(&base(), &search(Duration::ZERO), &data, &mut Silent).unwrap();
    assert_eq!((tuned.best, folds_run(&tuned.trials)), (0, vec![0; 3]));
    assert_eq!(tuned.model.config().learning_rate, Some(1e-9));
    for ample in [Duration::from_secs(86_400), Duration::MAX] {
        assert_eq!(folds_run(&trials(&search(ample), &table).unwrap()), [3; 3]);
    }
}

#[test]
fn given_folds_name_positions_in_the_table_even_where_targets_are_missing() {
    // The first 100 rows have no target, and the last 100 lie 2 above the line.
    let plain = line(0, 700);
    let moved = |(row, y): (usize, &f64)| y + [f64::NAN, 0.0, 0.0, 0.0, 0.0, 0.0, 2.0][row / 100];
    let y = numbers(&plain, "y").iter().enumerate().map(moved).collect();
    let table = Frame::new([("x", numbers(&plain, "x").to_vec()), ("y", y)]).unwrap();
    let given = |tests: &[u32]| {
        let split = |&start: &u32| Split {
            train: (0..500).collect(),
            test: (start..start + 100).collect(),
        };
        trials(
            &Search { folds: Folds::Given(tests.iter().map(split).collect()), ..rates() },
            &table,
        )
    };
    let scores = &given(&[500, 600]).unwrap()[1].fold_scores;
    assert!(scores[0] > -0.6 && scores[1] < -2.5, "{scores:?}");
    assert!(given(&[601]).unwrap_err().to_string().contains("position 700"));
    assert!(given(&[0]).unwrap_err().to_string().contains("usable rows"));
}

#[test]
fn the_default_grid_leaves_given_options_alone() {
    let found =
        trials(&Search { folds: Folds::Count(2), ..Search::default() }, &line(0, 60)).unwrap();
    assert!(found.len() > 2 && found.iter().all(|trial| trial.mean.is_finite()));
    assert!(found.iter().all(|trial| trial.options.hidden_sizes.is_none()));
}

#[test]
fn a_grid_is_every_combination_and_a_bad_one_is_refused() {
    let grid = over(json!({"n_centers": [1, 2], "dropout": [0, 0.1, 0.2]})).candidates.unwrap();
    assert_eq!((grid.len(), grid[5].n_centers, grid[5].dropout), (6, Some(2), Some(0.2)));
    let vast = json!({"n_centers": vec![1; 200], "n_members": vec![1; 200]});
    assert!(expand_grid(vast.as_object().unwrap()).is_err());
    for (name, values) in [("resolution", json!([0, 1])), ("dropout", json!([0, 2]))] {
        let error = trials(&over(json!({name: values})), &line(0, 60)).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
}
