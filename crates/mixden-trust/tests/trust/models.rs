//! What needs a fitted model: streaming, importance, the saved calibration and the report.

use std::sync::LazyLock;

use mixden::{Column, Config, Data, Frame, Model, Roles, Silent, Source};
use mixden_trust::{Grade, Rule, Shuffles, Walk};
use mixden_trust::{evaluate, fan, member_spread, permutation_importance, report, walk_forward};

use super::*;

const HOSTILE: &str = "<script>\"a\"&";

/// y = 2x + 2 × (the level) + N(0, 0.5²), with x standard normal. `noise` says nothing.
fn table(rows: usize, seed: u64) -> Frame {
    let [x, noise, error] = [0, 1, 2].map(|row| normal(0.0, 1.0).sample(rows, seed, row).unwrap());
    let y = (0..rows).map(|row| 2.0 * x[row] + 2.0 * (row % 2) as f64 + 0.5 * error[row]).collect();
    let levels = vec!["<b>".into(), "</svg>".into()];
    let columns = [
        ("t", Column::Numeric((0..rows).rev().map(|row| row as f64).collect())),
        (
            HOSTILE,
            Column::Categorical { levels, codes: (0..rows as u32).map(|row| row % 2).collect() },
        ),
        ("x", x.into()),
        ("noise", noise.into()),
        ("y", Column::Numeric(y)),
    ];
    Frame::new(columns).unwrap()
}

fn quick(members: &str) -> Config {
    let mut config = Config::default();
    let names = [
        "n_members",
        "hidden_sizes",
        "n_centers",
        "n_training_epochs",
        "batch_size",
        "learning_rate",
    ];
    for (name, value) in names.into_iter().zip([members, "16", "1", "40", "64", "0.01"]) {
        config.set_text(name, value).unwrap();
    }
    config
}

fn timed(source: &Frame) -> Data<'_> {
    let roles = Roles { targets: vec!["y".into()], time: Some("t".into()), ..Roles::default() };
    Data { source, roles, validation: None }
}

static MODEL: LazyLock<Model> =
    LazyLock::new(|| mixden::fit(&quick("2"), &timed(&table(1500, 0)), &mut Silent).unwrap().0);

struct InChunks(Frame);

impl Source for InChunks {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> mixden::Result<()>) -> mixden::Result<()> {
        let rows = Vec::from_iter(0..self.0.rows());
        rows.chunks(37).try_for_each(|rows| visit(&self.0.select(rows).starting_at(rows[0])))
    }
}

#[test]
fn chunks_change_nothing_and_the_core_score_agrees() {
    let (rows, by) = (table(300, 1), vec![HOSTILE.into(), "x".into()]);
    let options = Options { by, var: vec![0.1], ..Options::default() };
    let whole = evaluate(&MODEL, &rows, &options).unwrap();
    assert_eq!(
        whole.to_string(),
        evaluate(&MODEL, &InChunks(rows.clone()), &options).unwrap().to_string()
    );
    let (nll, core) = (whole.score(Rule::Nll).unwrap(), MODEL.score(&rows).unwrap());
    assert_near(nll.model.value, core.nll, 1e-9);
    // ln(√(4 + 1 + 0.25) / 0.5), were the target normal.
    assert_near(nll.gain.unwrap().value, 1.52, 0.12);
    assert_eq!((whole.slices.len(), whole.verdict()[0].grade), (7, Grade::Good));
}

#[test]
fn importance_is_the_likelihood_that_an_input_carries() {
    // One normal about a linear mean, as the truth is: it has no guide and no fitted tails.
    let mut config = Config { hidden_sizes: Some(Vec::new()), ..quick("1") };
    config.set_text("recipe", "classic").unwrap();
    let model = mixden::fit(&config, &timed(&table(3000, 0)), &mut Silent).unwrap().0;
    let found = permutation_importance(&model, &table(3000, 1), Shuffles::default()).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|input| &*input.name)), ["x", HOSTILE, "noise"]);
    // A shuffle adds twice the variance of the input's effect, over twice the noise's 0.25.
    for (input, expected) in found.iter().zip([16.0, 4.0, 0.0]) {
        assert_near(input.loss.value, expected, 0.02 + 0.1 * expected);
    }
}

#[test]
fn a_fan_follows_the_truth_and_members_part_far_from_the_data() {
    let found = fan(&MODEL, &table(600, 1), HOSTILE, 0).unwrap();
    assert_eq!(found.levels, ["</svg>", "<b>"]);
    let x = table(600, 1).times("x").unwrap();
    for (quantiles, level) in found.quantiles.iter().zip([1, 0]) {
        let means = x.iter().skip(level).step_by(2).map(|x| 2.0 * x + 2.0 * level as f64);
        let pooled = Distribution::new(components(means.collect(), 0.5, 300, 1)).unwrap();
        let truth = pooled.quantiles(&[0.05, 0.25, 0.5, 0.75, 0.95]).unwrap();
        quantiles.iter().zip(truth).for_each(|(&found, truth)| assert_near(found, truth, 0.15));
    }
    let rows = Frame::new([
        ("x", vec![0.0, 12.0]),
        ("noise", vec![0.0, -12.0]),
        (HOSTILE, vec![f64::NAN; 2]),
    ]);
    let (rows, inputs) = (rows.unwrap(), MODEL.schema());
    let members = MODEL.predict_members(&inputs.encode(&rows).unwrap()).unwrap();
    // Two values have a variance of half their squared gap.
    let gap = |p| members[0].ppf(&[p]).unwrap()[1] - members[1].ppf(&[p]).unwrap()[1];
    let variance =
        [0.1, 0.3, 0.5, 0.7, 0.9].map(|p| gap(p).powi(2) / 2.0).iter().sum::<f64>() / 5.0;
    assert_near(member_spread(&MODEL, &rows).unwrap()[1], variance.sqrt(), 1e-6);
    assert!(member_spread(&MODEL, &table(50, 1)).unwrap().iter().sum::<f64>() / 50.0 < 0.25);
}

#[test]
fn the_calibration_is_saved_and_checked_on_load() {
    let (model, new) = (MODEL.conformalize(&InChunks(table(99, 2))).unwrap(), table(5, 3));
    let mut bytes = model.to_bytes().unwrap();
    let loaded = Model::from_bytes(&bytes).unwrap();
    assert_eq!(loaded.calibration().rows(), 99);
    assert_eq!(
        loaded.predict_interval(&new, 0.9).unwrap(),
        model.predict_interval(&new, 0.9).unwrap()
    );
    assert_eq!(loaded.predict_region(&new, 0.9).unwrap(), model.predict_region(&new, 0.9).unwrap());
    assert_ne!(
        loaded.predict_interval(&new, 0.9).unwrap(),
        MODEL.predict_interval(&new, 0.9).unwrap()
    );

    // The widest type is stored first, so the calibration follows the header.
    let start = 8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
    bytes[start..start + 8].copy_from_slice(&f64::NAN.to_le_bytes());
    let (body, checksum) = bytes.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(body).to_le_bytes();
    assert_refused(Model::from_bytes(&bytes), "calibration");
}

#[test]
fn conformal_sets_are_not_faulted_for_holding_more_than_they_promise() {
    let found =
        evaluate(&MODEL.conformalize(&table(8, 2)).unwrap(), &table(100, 3), &Options::default());
    let sets = found.unwrap().coverage.remove(4);
    assert_eq!((sets.conformal, sets.level, sets.observed.value), (true, 0.9, 1.0));
    assert!(sets.p_value > 0.5 && sets.width.unwrap().value.is_infinite());
}

#[test]
fn a_walk_forward_never_sees_the_period_that_it_predicts() {
    // The first rows are the latest, and their targets jump by 5.
    let rows = table(1200, 0);
    let columns = rows.names().iter().zip(rows.columns()).map(|(name, column)| match column {
        Column::Numeric(y) if name == "y" => (
            name,
            Column::Numeric((0..1200).map(|row| y[row] + 5.0 * f64::from(row < 300)).collect()),
        ),
        _ => (name, column.clone()),
    });
    let (rows, walk) = (Frame::new(columns).unwrap(), Walk { folds: 2, initial: 0.5 });
    let found =
        walk_forward(&quick("6"), &timed(&rows), (walk, &Options::default()), &mut Silent).unwrap();
    assert_eq!(
        Vec::from_iter(found.slices.iter().map(|slice| &*slice.label)),
        ["600 to 899", "900 to 1199"]
    );
    assert_near(found.slices[0].coverage[1].observed.value, 0.9, 0.08);
    assert_near(found.slices[1].coverage[1].observed.value, 0.0, 0.02);
}

#[test]
fn the_report_is_whole_and_keeps_names_as_text() {
    for rows in [1, 3, 300] {
        let page = report(&MODEL, &table(rows, 1)).unwrap();
        for part in
            ["PIT histogram", "Breaches", "Learning curves", "&lt;script&gt;&quot;a&quot;&amp;"]
        {
            assert!(page.contains(part), "{part}");
        }
        for part in ["<script", "<b></", "src=", "href=", "url(", "NaN"] {
            assert!(!page.contains(part), "{rows} rows: {part}");
        }
        assert_eq!(page.matches("<svg").count(), page.matches("</svg>").count());
    }
}

#[test]
fn a_walk_forward_keeps_a_time_in_one_period_even_if_it_is_text() {
    let rows = table(200, 0);
    let days = Vec::from_iter((0..200).map(|row| format!("2024-03-{:02}", 1 + row / 30)));
    let [x, y] = ["x", "y"].map(|name| (name, rows.column(name).unwrap().clone()));
    let rows = Frame::new([("t", days.into()), x, y]).unwrap();
    let plan = (Walk { folds: 2, initial: 0.5 }, &Options::default());
    let found = walk_forward(&quick("1"), &timed(&rows), plan, &mut Silent).unwrap();
    // Rows 100 and 150 are in the days that end at rows 120 and 150.
    assert_eq!(
        Vec::from_iter(found.slices.iter().map(|slice| (&*slice.label, slice.rows))),
        [("2024-03-05 to 2024-03-05", 30), ("2024-03-06 to 2024-03-07", 50)]
    );
}
