//! `predict`, `score` and `sample`, where y = 2x + N(0, 0.5²).

use std::f64::consts::LN_2;

use super::*;

#[test]
fn results_agree_with_the_true_distribution() {
    let folder = Folder::fitted();
    let plain = folder.run("predict model.mixden new.csv --keep id");
    assert_eq!(header(&plain), "id,mean,std,q0.05,q0.5,q0.95");
    assert_eq!(cells(&plain, "id"), ["007", "'=A1"]);
    let asked = "--stats var,median,mode --cdf -1,2 --sf 6.5 --pdf 2 --var 0.1 --es 0.1";
    let lower = folder.run(&format!("predict model.mixden new.csv {asked}"));
    let upper = folder.run("predict model.mixden new.csv --var 0.1 --es 0.1 --tail upper");
    for (csv, name, expected, tolerance) in [
        (&plain, "mean", [2.0, 6.0], 0.12),
        (&plain, "std", [0.5, 0.5], 0.08),
        (&plain, "q0.05", [1.178, 5.178], 0.2),
        (&plain, "q0.95", [2.822, 6.822], 0.2),
        (&lower, "var", [0.25, 0.25], 0.08),
        (&lower, "median", [2.0, 6.0], 0.12),
        (&lower, "mode", [2.0, 6.0], 0.2),
        (&lower, "cdf-1", [0.0, 0.0], 0.01),
        (&lower, "cdf2", [0.5, 0.0], 0.1),
        (&lower, "sf6.5", [0.0, 0.159], 0.07),
        (&lower, "pdf2", [0.798, 0.0], 0.13),
        (&lower, "var0.1", [1.359, 5.359], 0.15),
        (&lower, "es0.1", [1.123, 5.123], 0.2),
        (&upper, "var0.1", [2.641, 6.641], 0.15),
        (&upper, "es0.1", [2.877, 6.877], 0.2),
    ] {
        assert_near(&column(csv, name), &expected, tolerance);
    }
    folder.assert_refuses("predict model.mixden new.csv --var 0.99", &["0.99", "tail"]);
    folder.assert_refuses("predict model.mixden new.csv --quantiles 95", &["0.05 for 5%"]);
    folder.assert_refuses("predict model.mixden new.csv --masses", &["no point masses"]);
    folder.write("other.csv", "z\n1\n");
    folder.assert_refuses("predict model.mixden other.csv", &["other.csv", "`x`"]);
}

#[test]
fn each_column_holds_its_own_query_of_a_skewed_target() {
    let row = |x: f64, noise: f64| format!("{x},{}", (0.2 * x + 0.5 * noise).exp());
    let folder = Folder::with("t.csv", &table("x,y", 200, row));
    folder.fit("t.csv --target y");
    folder.write("new.csv", "x\n1\n3\n");
    let model = mixden::Model::load(folder.path("model.mixden")).unwrap();
    let d = model.predict(&mixden::Frame::new([("x", vec![1.0, 3.0])]).unwrap()).unwrap();
    let csv = folder.run(
        "predict model.mixden new.csv --stats mean,std,variance,median,mode,skewness,kurtosis \
         --quantiles 0.2,0.7 --cdf 2 --sf 3 --pdf 1 --var 0.1 --es 0.1 --restricted-mean 2",
    );
    for (name, expected) in [
        ("mean", d.mean()),
        ("std", d.std()),
        ("var", d.var()),
        ("median", d.median()),
        ("mode", d.mode()),
        ("skewness", d.skewness()),
        ("kurtosis", d.kurtosis()),
        ("q0.2", d.ppf(&[0.2])),
        ("q0.7", d.ppf(&[0.7])),
        ("cdf2", d.cdf(&[2.0])),
        ("sf3", d.sf(&[3.0])),
        ("pdf1", d.pdf(&[1.0])),
        ("var0.1", d.ppf(&[0.1])),
        ("es0.1", d.expected_shortfall(&[0.1], mixden::Tail::Lower)),
        ("restricted_mean", d.restricted_mean(&[2.0])),
    ] {
        assert_near(&column(&csv, name), &expected.unwrap(), 1e-8);
    }
}

#[test]
fn scores_agree_with_the_true_distribution() {
    let folder = Folder::fitted();
    folder.write("test.csv", &(line(2000) + "1,\n"));
    let score = folder.score("test.csv");
    assert_eq!([&score["rows"], &score["without_target"]], [2000, 1]);
    // The entropy of a normal is ln(σ√(2πe)), and its expected CRPS is σ/√π.
    assert_near(&[score["nll"].as_f64().unwrap()], &[0.726], 0.06);
    assert_near(&[score["crps"].as_f64().unwrap()], &[0.282], 0.02);
    let nll = format!("{:.3}", score["nll"].as_f64().unwrap());
    assert_has(&folder.run("score model.mixden test.csv"), &["2000", &nll]);
}

#[test]
fn draws_follow_their_rows_and_their_seed() {
    let folder = Folder::fitted();
    let csv = folder.run("sample model.mixden new.csv --draws 2000 --keep id");
    assert_eq!(header(&csv), "id,row,draw,y");
    assert!(csv.lines().nth(2001).unwrap().starts_with("'=A1,2,1,"));
    let means: Vec<_> =
        column(&csv, "y").chunks(2000).map(|draws| draws.iter().sum::<f64>() / 2000.0).collect();
    assert_near(&means, &column(&folder.run("predict model.mixden new.csv"), "mean"), 0.04);
    let draw = |seed| folder.run(&format!("sample model.mixden new.csv --random-state {seed}"));
    assert!(draw(1) == draw(1) && draw(1) != draw(2));
}

#[test]
fn rows_in_different_chunks_get_different_draws() {
    let folder = Folder::fitted();
    folder.write("same.csv", "x\n1\n1\n");
    let draws = column(&folder.run("sample model.mixden same.csv --draws 140000"), "y");
    assert_eq!(draws.len(), 280_000);
    assert!(draws[0] != draws[140_000] && draws[0] != draws[1 << 17]);
}

#[test]
fn parquet_output_holds_the_same_rows() {
    let folder = Folder::fitted();
    folder.run("predict model.mixden new.csv --keep x --stats std --out out.parquet");
    let copied = folder.run("predict model.mixden out.parquet --keep std --stats mean");
    assert_eq!(copied, folder.run("predict model.mixden new.csv --stats std,mean"));
}

#[test]
fn a_table_without_rows_gives_a_header() {
    let folder = Folder::fitted();
    folder.write("none.csv", "x\n");
    assert_eq!(folder.run("predict model.mixden none.csv --stats mean"), "mean\n");
    assert_eq!(folder.run("sample model.mixden none.csv"), "row,draw,y\n");
}

#[test]
fn inputs_unlike_those_in_training_are_noted() {
    let row = |x: f64, noise: f64| {
        format!("{x},{},{noise}", ["Bern", "Basel", "Chur", "Zug"][x as usize])
    };
    let folder = Folder::with("t.csv", &table("x,city,y", 100, row));
    folder.fit("t.csv --target y");
    folder.write("new.csv", "x,city,y\n1,Bern,0\n1,BERN,0\n9,Zug,0\n1,Berne,0\n");
    // With `--by` the table is read three times.
    for command in ["predict", "score", "score --by city", "sample"] {
        let notes = |table| {
            folder.command(&format!("{command} model.mixden {table}")).output().unwrap().stderr
        };
        let parts = [
            "`city` is a new or rare category in 2 rows, first in row 2",
            "`x` is out of range or missing in row 3",
        ];
        assert_has(&String::from_utf8(notes("new.csv")).unwrap(), &parts);
        assert_eq!(notes("t.csv"), b"");
    }
}

#[test]
fn a_row_of_gaps_gets_a_result_and_a_blank_line_does_not() {
    let folder = Folder::fitted();
    let means = |table: &str| {
        folder.write("gaps.csv", table);
        let output = folder.command("predict model.mixden gaps.csv").output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let spelt = means("x,z\n1,5\nNA,NA\n3,5\n");
    assert_eq!(cells(&spelt, "mean").len(), 3);
    assert_eq!(means("x,z\n1,5\n\n,\n3,5\n"), spelt);
}

#[test]
fn hazards_layers_the_entropy_and_totals_agree_with_the_true_distribution() {
    let folder = Folder::fitted();
    let asked = "--stats entropy --hazard 2 --cumulative-hazard 2 --layer -1:2,2:inf";
    let csv = folder.run(&format!("predict model.mixden new.csv {asked}"));
    for (name, expected, tolerance) in [
        ("entropy", [0.726, 0.726], 0.15),
        ("hazard2", [1.596, 0.0], 0.35),
        ("cumulative_hazard2", [LN_2, 0.0], 0.2),
        ("layer-1_2", [2.801, 3.0], 0.07),
        ("layer2_inf", [0.199, 4.0], 0.12),
    ] {
        assert_near(&column(&csv, name), &expected, tolerance);
    }
    folder.assert_refuses("predict model.mixden new.csv --layer 5:1", &["1000:5000"]);

    let totals = folder.run("sample model.mixden t.csv --total --draws 3 --seed 5");
    assert_eq!(header(&totals), "draw,y");
    let draws = column(&folder.run("sample model.mixden t.csv --draws 3 --seed 5"), "y");
    let sums = [0, 1, 2].map(|draw| draws[draw..].iter().step_by(3).sum::<f64>());
    assert_near(&column(&totals, "y"), &sums, 1e-6);
}
