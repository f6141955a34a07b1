//! `fit`, `tune` and `inspect`.

use mixden::{Config, Model};

use super::*;

#[test]
fn the_example_is_fitted_and_described() {
    let folder = Folder::with("geyser.csv", include_str!("../../../../examples/geyser.csv"));
    let summary = folder.fit("geyser.csv --target duration --out geyser.mixden");
    assert_has(&summary, &["299", "waiting", "observed", "q0.95", "4.017", "geyser.mixden"]);
    assert!(summary.starts_with(&folder.run("inspect geyser.mixden")));
}

#[test]
fn effort_and_guide_choose_what_is_fitted() {
    let folder = Folder::with("t.csv", &line(100));
    folder.write("new.csv", "x\n6\n");
    let fit = |flags: &str| {
        let summary = folder.run(&format!("fit t.csv --target y --n-training-epochs 20 {flags}"));
        assert!(summary.starts_with(&folder.run("inspect model.mixden")));
        summary + &folder.run("inspect model.mixden --options")
    };
    assert_has(&fit(""), &["\nGuide ", "6 members", "--effort normal", "--guide kernel"]);
    // The line goes on past the last x, which is 4.
    let means = column(&folder.run("predict model.mixden new.csv --stats mean"), "mean");
    assert_near(&means, &[12.0], 0.7);
    for flags in ["--effort quick", "--guide none"] {
        let found = fit(flags);
        assert!(!found.contains("\nGuide ") && found.contains("--guide none"), "{found}");
    }
    assert_has(&fit("--effort thorough --guide linear"), &["Guide       linear", "18 members"]);
    folder.assert_refuses("fit t.csv --target y --effort most", &["effort", "thorough"]);
}

#[test]
fn every_option_has_a_flag() {
    let help = Folder::with("t.csv", "").run("fit --help");
    for option in Config::OPTIONS {
        assert_has(&help, &[&format!("--{} ", option.name.replace('_', "-"))]);
    }
}

#[test]
fn a_bare_switch_leaves_the_table_alone() {
    let folder = Folder::with("t.csv", &line(100));
    folder.fit("--early-stopping false --weight-normalization t.csv --target y");
    let options = folder.run("inspect model.mixden --options");
    assert_has(&options, &["--early-stopping false", "--weight-normalization true"]);
}

#[test]
fn flags_overrule_a_file_of_options() {
    let folder = Folder::with("t.csv", &line(100));
    folder.write("options.toml", "n_centers = 7\ndropout = 0.125\nsupport = [-50, inf]\n");
    folder.fit("t.csv --target y --config options.toml");
    let options = folder.run("inspect model.mixden --options");
    assert_has(&options, &["--n-centers 1 ", "--dropout 0.125 ", "--support -50.0,inf"]);
    folder.fit("t.csv --target y --support -inf,50");
    assert_has(&folder.run("inspect model.mixden --options"), &["--support -inf,50.0"]);
}

#[test]
fn the_options_that_inspect_prints_give_the_same_model() {
    let folder = Folder::with("t.csv", &line(100));
    folder.run("fit t.csv --target y --model kmn --point-masses none --n-training-epochs 2 --hidden-sizes 4,4");
    folder.run(&format!(
        "fit t.csv --target y --out again {}",
        folder.run("inspect model.mixden --options")
    ));
    assert_eq!(folder.run("predict model.mixden t.csv"), folder.run("predict again t.csv"));
}

#[test]
fn the_form_of_a_file_and_the_threads_do_not_change_the_model() {
    let folder = Folder::fitted();
    folder.write(
        "saved.csv",
        &format!("Report\r\n{}", line(600).replace(',', ";").replace('.', ",")),
    );
    let mut piped = folder.command(&format!("fit - --target Y --out piped --n-jobs 1 {QUICK}"));
    let saved = std::fs::File::open(folder.path("saved.csv")).unwrap();
    assert!(piped.stdin(saved).output().unwrap().status.success());
    assert_eq!(folder.run("predict piped saved.csv"), folder.run("predict model.mixden t.csv"));
}

#[test]
fn columns_with_roles_are_not_inputs() {
    let row = |x: f64, noise: f64| {
        let (code, day) = (x as u8, 10 + (x * 1e3) as u32 % 18);
        format!("{x},{x},{code},{},2024-01-{day},g{},oops{},{noise}", 1.0 + x, day % 9, code / 3)
    };
    let folder = Folder::with("t.csv", &table(",x,code,w,day,firm,note,y", 200, row));
    for split in ["--time day --ignore firm", "--group firm --ignore day"] {
        folder
            .fit(&format!("t.csv --target y --categorical code --weight w --ignore note {split}"));
        let model = Model::load(folder.path("model.mixden")).unwrap();
        let inputs: Vec<_> =
            model.schema().inputs().iter().map(|input| (&*input.name, input.kind())).collect();
        assert_eq!(
            inputs,
            [
                ("x", mixden_data::ColumnKind::Numeric),
                ("code", mixden_data::ColumnKind::Categorical)
            ]
        );
    }
    folder.write("new.csv", "code,x\n1,1.5\n1.0,1.5\n3,1.5\n");
    let means = column(&folder.run("predict model.mixden new.csv"), "mean");
    assert!(means[0] == means[1] && means[0] != means[2]);
}

#[test]
fn a_validation_table_is_used_and_its_faults_are_named() {
    let folder = Folder::with("t.csv", &line(200));
    folder.write("v.csv", &table("x,y", 77, |x, noise| format!("{x},{}", 2.0 * x - 0.5 * noise)));
    folder.fit("t.csv --target y --validation v.csv");
    let model = Model::load(folder.path("model.mixden")).unwrap();
    assert_eq!(model.summary().validation.as_ref().unwrap().rows, 77);
    for (text, place) in [("x,y\n1,2\n2,inf\n", "row 2"), ("y\n2\n", "no column named `x`")] {
        folder.write("v.csv", text);
        folder.assert_refuses(
            "fit t.csv --target y --validation v.csv",
            &[&format!("error: v.csv: {place}")],
        );
    }
}

#[test]
fn bad_requests_are_named() {
    let folder = Folder::with("t.csv", &line(50));
    folder.write("stray.csv", &(line(50) + "twelve,1\n"));
    folder.write("bad.toml", "n_centres = 3\n");
    for (words, parts) in [
        ("absent.csv --target y", &["absent.csv"][..]),
        ("t.csv --target z", &["t.csv", "`z`", "`x`"]),
        ("stray.csv --target y", &["stray.csv: row 51, column `x`", "twelve"]),
        ("t.csv --target y --ignore y", &["both"]),
        ("t.csv --target y --n-centers many", &["n_centers", "many"]),
        ("t.csv --target y --model kmn --family laplace", &["family"]),
        ("t.csv --target y --config bad.toml", &["bad.toml", "n_centres"]),
    ] {
        folder.assert_refuses(&format!("fit {words}"), parts);
    }
    folder.assert_refuses("inspect t.csv", &["t.csv", "model file"]);
    assert_eq!(folder.files(), ["bad.toml", "stray.csv", "t.csv"]);
}

#[test]
fn tune_saves_the_better_candidate() {
    let folder = Folder::with("t.csv", &line(200));
    assert_has(&folder.run("tune --help"), &["cross-validation [default: 5]"]);
    folder.write("grid.toml", "learning_rate = [1e-7, 0.02]\n");
    let words = "tune t.csv --target y --grid grid.toml --folds 2 --n-members 1 --hidden-sizes 8";
    let summary = folder.run(&format!("{words} --n-training-epochs 40 --effort quick"));
    let ranked: Vec<_> = summary.lines().filter(|line| line.contains("--learning-rate")).collect();
    assert!(ranked.len() == 2 && ranked[0].ends_with("0.02"), "{summary}");
    let loser = Vec::from_iter(ranked[1].split_whitespace());
    assert!(loser[..3] == ["2", "-", "-"] && loser[3].parse::<f64>().unwrap() > 0.3, "{summary}");
    assert_has(&folder.run("inspect model.mixden --options"), &["--learning-rate 0.02 "]);
}
