//! Validation, early stopping, going on from a model, progress, and the cost of a step.

use std::alloc::System;

use mixden::{Config, Data, Error, Frame, Observer, Progress, Search, Silent};
use serde_json::json;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

use crate::options::choices;
use crate::process::{parents_folder, rerun, this_program};
use crate::simulate::{assert_near, claims, draw, fit_plain, line, normal, tiny, with_column};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[test]
fn early_stopping_ends_an_overfit_and_keeps_the_best_weights() {
    let noisy = |seed, rows| {
        (0..6).fold(line(seed, rows), |table, column| {
            with_column(
                &table,
                &format!("n{column}"),
                &draw(10 * seed + column, |_, rng| normal(rng)),
            )
        })
    };
    let [stopped, overfitted] = [true, false].map(|early_stopping| {
        let options = json!({
            "recipe": "classic", "hidden_sizes": [32], "n_centers": 2, "learning_rate": 0.01,
            "n_training_epochs": 500, "early_stopping": early_stopping,
        });
        fit_plain(&tiny(options), &noisy(1, 100))
    });
    let curve = &stopped.curves()[0];
    let last = *curve.epochs.last().unwrap();
    assert!(curve.best_epoch < last && last < 500.0, "{} of {last}", curve.best_epoch);
    let lowest = curve.validation.iter().copied().fold(f64::MAX, f64::min);
    // The rows that chose the lowest point flatter it, and so don't give the score.
    assert!(stopped.summary().validation.unwrap().nll > lowest - 1e-5);
    assert_eq!(overfitted.curves()[0].best_epoch, 500.0);
    assert!(overfitted.summary().validation.is_none());
    let [stopped, overfitted] =
        [stopped, overfitted].map(|model| model.score(&noisy(2, 300)).unwrap().nll);
    assert!(stopped < 1.5 && stopped + 2.0 < overfitted, "{stopped} against {overfitted}");
}

#[test]
fn too_few_rows_to_hold_out_are_noted_or_refused_if_stopping_was_asked_for() {
    let table = line(0, 3);
    assert!(
        fit_plain(&tiny(json!({})), &table).summary().notes[0].contains("no rows were held out")
    );
    let config = tiny(json!({"early_stopping": true}));
    let error = mixden::fit(&config, &Data::new(&table, &["y"]), &mut Silent).unwrap_err();
    assert!(error.to_string().contains("early stopping"), "{error}");
}

#[test]
fn the_baseline_is_validated_on_rows_that_it_never_saw() {
    // The latest rows, which validate, lie ten deviations above all the others.
    let y = draw(0, |row, rng| normal(rng) + if row < 270 { 0.0 } else { 10.0 });
    let t = Vec::from_iter((0..300).map(f64::from));
    let table = Frame::new([("t", t), ("y", y[..300].into())]).unwrap();
    let mut data = Data::new(&table, &["y"]);
    data.roles.time = Some("t".into());
    let config = tiny(json!({"early_stopping": true, "n_members": 2}));
    let model = mixden::fit(&config, &data, &mut Silent).unwrap().0;
    let seen = -model.baseline().unwrap().logpdf(&[10.0]).unwrap()[0];
    let unseen = model.summary().validation.unwrap().baseline_nll;
    assert!(seen < 4.0 && unseen > 7.0, "{seen} {unseen}");
}

#[test]
fn own_validation_rows_are_scored_and_never_trained_on() {
    let weighted = |table: Frame, scale: f64| {
        with_column(&table, "w", &draw(0, |row, _| scale * (1 + row % 3) as f64))
    };
    let table = weighted(line(0, 300), 1.0);
    let fitted = |validation: &Frame, early_stopping: bool| {
        let mut data = Data { validation: Some(validation), ..Data::new(&table, &["y"]) };
        data.roles.weight = Some("w".into());
        let config = tiny(json!({"early_stopping": early_stopping, "l2_reg": 0.01}));
        mixden::fit(&config, &data, &mut Silent).unwrap().0
    };
    let validation = weighted(line(1, 77), 1.0);
    let model = fitted(&validation, false);
    let (found, score) = (model.summary().validation.unwrap(), model.score(&validation).unwrap());
    assert_eq!((model.summary().rows, found.rows), (300, 77));
    assert_near(&[found.nll, found.baseline_nll], &[score.nll, score.baseline_nll], 1e-4);

    // Heavy validation weights must not make the training rows count for less against a penalty.
    let [light, heavy] = [validation, weighted(line(2, 77), 1e6)]
        .map(|validation| fitted(&validation, false).predict(&table).unwrap().mean().unwrap());
    assert_near(&light, &heavy, 1e-4);
}

#[test]
fn training_goes_on_from_a_model_whose_shape_cannot_change() {
    let (old, new) = (line(0, 500), line(1, 500));
    let data = Data::new(&new, &["y"]);
    for kind in ["mdn", "kmn"] {
        let first =
            fit_plain(&tiny(json!({"model": kind, "n_members": 2, "n_training_epochs": 1})), &old);
        let resumed =
            |config: Config| first.resume(&config, &data, &mut Silent).map(|(model, _)| model);
        let steps = |epochs, rate| Config {
            n_training_epochs: Some(epochs),
            learning_rate: Some(rate),
            ..Config::default()
        };
        let unmoved = resumed(Config { early_stopping: Some(false), ..steps(1, 1e-12) }).unwrap();
        let [before, after] =
            [&first, &unmoved].map(|model| model.predict(&old).unwrap().mean().unwrap());
        assert_near(&before, &after, 1e-5);

        let further = resumed(steps(40, 0.01)).unwrap();
        // Only the inputs' ranges grow, to take in the new rows.
        assert_eq!(
            (further.schema().layout(), further.space()),
            (first.schema().layout(), first.space())
        );
        let [before, after] =
            [&first, &further].map(|model| model.score(&line(2, 200)).unwrap().nll);
        assert!(after < 0.5 && after + 0.2 < before, "{kind}: from {before} to {after}");

        let error =
            resumed(Config { hidden_sizes: Some(vec![9]), ..Config::default() }).unwrap_err();
        assert!(error.to_string().contains("`hidden_sizes`: was [8,8]"), "{error}");
    }
}

/// Records progress, and cancels on reaching a stage.
#[derive(Default)]
struct Watcher {
    seen: Vec<Progress>,
    cancel_at: &'static str,
}

impl Observer for Watcher {
    fn progress(&mut self, progress: &Progress) -> bool {
        self.seen.push(*progress);
        progress.stage != self.cancel_at
    }
}

#[test]
fn progress_rises_to_one_and_any_stage_can_be_cancelled() {
    let table = line(0, 3_000);
    let (data, mut watcher) = (Data::new(&table, &["y"]), Watcher::default());
    mixden::fit(&tiny(json!({"n_members": 2})), &data, &mut watcher).unwrap();
    assert!(watcher.seen.is_sorted_by_key(|progress| progress.fraction));
    assert_eq!((watcher.seen[0].stage, watcher.seen.last().unwrap().fraction), ("reading", 1.0));

    let endless =
        tiny(json!({"n_training_epochs": 1_000_000, "early_stopping": false, "n_members": 3}));
    for cancel_at in ["reading", "training", "searching"] {
        let mut watcher = Watcher { cancel_at, ..Watcher::default() };
        let error = match cancel_at {
            "searching" => mixden::tune(&endless, &Search::default(), &data, &mut watcher).err(),
            _ => mixden::fit(&endless, &data, &mut watcher).err(),
        };
        assert!(matches!(error, Some(Error::Cancelled)), "{cancel_at}: {error:?}");
        assert_eq!(watcher.seen.iter().filter(|progress| progress.stage == cancel_at).count(), 1);
    }
}

#[test]
fn a_training_step_allocates_nothing() {
    // The allocator counts for the whole process, so no other test may run beside this one.
    if parents_folder().is_none() {
        let test = "training::a_training_step_allocates_nothing";
        return rerun(&mut this_program(), test, &std::env::temp_dir());
    }
    let table = claims(200);
    let everything = json!({
        "family": "student_t", "weight_normalization": true, "n_frequencies": 2, "dropout": 0.1,
        "x_noise_std": 0.1, "y_noise_std": 0.1, "l1_reg": 1e-4, "l2_reg": 1e-4, "entropy_reg_coef": 0.01,
    });
    let optimizers = choices("optimizer").into_iter().map(|name| json!({"optimizer": name}));
    for options in optimizers.chain([json!({"model": "kmn"}), everything]) {
        let [few, many] = [8, 1].map(|batch_size| {
            let steps = Config {
                batch_size: Some(batch_size),
                early_stopping: Some(false),
                ..tiny(options.clone())
            };
            let region = Region::new(ALLOCATOR);
            fit_plain(&steps, &table);
            let change = region.change();
            change.allocations + change.reallocations
        });
        // The second fit takes 700 more steps. Its curve may be longer, and grow a few more times.
        assert!(few > 0 && many < few + 20, "{options}: {few}, then {many}");
    }
}
