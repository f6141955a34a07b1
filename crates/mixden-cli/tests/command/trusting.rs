//! Scores, sets, calibration and the report, from the command line.

use serde_json::Value;

use super::*;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_calibrated_model_covers_rows_that_are_noisier_than_its_own() {
    let folder = Folder::with("t.csv", &line(600));
    folder.write("wide.csv", &table("x,y", 500, |x, noise| format!("{x},{}", 2.0 * x + noise)));
    folder.write("few.csv", &line(6));
    folder.write("new.csv", "x,y\n1,3.4\n1,4.2\n9,\n");
    assert_has(&folder.fit("t.csv --target y --calibrate wide.csv"), &["calibrated on 500 rows"]);
    let csv = folder.run("predict model.mixden new.csv --interval 0.9 --inside 0.9 --outside");
    assert_eq!(header(&csv), "lower0.9,upper0.9,inside0.9,outside");
    assert_near(&[column(&csv, "lower0.9")[0], column(&csv, "upper0.9")[0]], &[0.355, 3.645], 0.25);
    assert_eq!(
        [cells(&csv, "inside0.9"), cells(&csv, "outside")],
        [["true", "false", ""], ["", "", "x"]]
    );
    assert_has(
        &folder.run("score model.mixden wide.csv"),
        &["too narrow", "conformal 90% intervals"],
    );

    folder.run("conformalize model.mixden few.csv --out few.mixden");
    assert_has(&folder.run("predict few.mixden new.csv --interval 0.9"), &["-inf,inf"]);
    folder.assert_refuses("fit t.csv --target y --calibrate t.csv", &["another table"]);
    folder.assert_refuses("predict model.mixden new.csv --spread", &["n_members"]);
}

#[test]
fn censored_rows_are_refused_by_name() {
    let row = |x: f64, noise: f64| format!("{x},{},{}", (x + noise).min(3.0), x + noise > 3.0);
    let folder = Folder::with("t.csv", &table("x,y,alive", 200, row));
    folder.fit("t.csv --target y --right-censored alive");
    assert_has(&folder.run("score model.mixden t.csv"), &["Not measured: crps"]);
    folder.assert_refuses("conformalize model.mixden t.csv --out other.mixden", &["is censored"]);
    assert_has(&folder.run("report model.mixden t.csv --out -"), &["Not measured: crps"]);
}

#[test]
fn two_peaks_give_two_modes_and_two_intervals() {
    let row = |x: f64, noise: f64| format!("1,{}", 10.0 * f64::from(x > 2.0) + noise);
    let folder = Folder::with("t.csv", &table("x,y", 600, row));
    folder.run("fit t.csv --target y --n-members 1 --n-centers 2 --hidden-sizes 8 --family normal --n-training-epochs 150 --batch-size 64 --learning-rate 0.02");
    let csv = folder.run("predict model.mixden t.csv --region 0.9 --modes");
    assert_eq!(header(&csv), "region0.9,threshold0.9,modes,mode_densities");
    let lists = Vec::from_iter(csv.lines().nth(1).unwrap().split('"').skip(1).step_by(2));
    let region: Vec<[f64; 2]> = serde_json::from_str(lists[0]).unwrap();
    assert_near(&region.concat(), &[-1.645, 1.645, 8.355, 11.645], 0.35);
    assert_near(&serde_json::from_str::<Vec<f64>>(lists[1]).unwrap(), &[0.0, 10.0], 0.3);
}

#[test]
fn one_target_is_predicted_given_the_other() {
    let row = |x: f64, noise: f64| format!("1,{noise},{}", 2.0 * noise + 0.25 * (x - 2.0));
    let folder = Folder::with("t.csv", &table("x,a,b", 400, row));
    folder.fit("t.csv --target a --target b --covariance-type full --family normal");
    folder.write("new.csv", "a\n1\n-1\n");
    let csv = folder.run("predict model.mixden new.csv --given a");
    assert_near(
        &[column(&csv, "mean"), column(&csv, "std")].concat(),
        &[2.0, -2.0, 0.29, 0.29],
        0.15,
    );
    folder.write("gap.csv", "a,id\n1,1\n,2\n");
    folder.assert_refuses("predict model.mixden gap.csv --given a", &["row 2", "`a`"]);
    let joint = folder.run("predict model.mixden t.csv --inside 0.8");
    assert_near(&[joint.matches("true").count() as f64 / 400.0], &[0.8], 0.05);
    assert_has(&folder.run("report model.mixden t.csv --out -"), &["b against a"]);
}

#[test]
fn models_are_compared_sliced_and_backtested() {
    let folder = Folder::fitted();
    folder.fit("t.csv --target y --ignore x --out blind.mixden");
    let score =
        folder.score("t.csv --against blind.mixden --by x --slices 2 --var 0.05 --importance");
    assert_eq!(
        score["baseline_nll"],
        serde_json::from_str::<Value>(&folder.run("score blind.mixden t.csv --json")).unwrap()["nll"]
    );
    assert_eq!([&score["verdict"][0]["answer"], &score["importance"][0]["name"]], ["Yes.", "x"]);
    assert_near(
        &[number(&score["slices"][1]["rows"]), number(&score["backtests"][0]["expected"])],
        &[300.0, 30.0],
        1e-6,
    );
    folder.assert_refuses("score model.mixden t.csv --var 0.99", &["0.01"]);

    folder.run("report model.mixden t.csv");
    assert!(folder.read("report.html").starts_with(b"<!doctype html>"));
    folder.assert_refuses("report model.mixden t.csv --out t.csv", &["same file"]);
}

#[test]
fn a_walk_forward_scores_each_period() {
    let row = |x: f64, noise: f64| format!("{x},{}", 0.5 * noise);
    let folder = Folder::with("t.csv", &table("t,y", 400, row));
    let found =
        folder.run(&format!("walk-forward t.csv --target y --time t --folds 2 --json {QUICK}"));
    let found: Value = serde_json::from_str(&found).unwrap();
    assert_eq!([&found["rows"], &found["slices"][1]["rows"]], [200, 100]);
    assert_near(&[number(&found["nll"])], &[0.726], 0.15);
    folder.assert_refuses("walk-forward t.csv --target y", &["--time"]);
}
