//! Targets that aren't one smooth curve on the real line.

use super::*;

#[test]
fn a_point_mass_gets_a_column_and_impossible_rows_are_named() {
    // P(y = 0) is Φ(2 − x).
    let claim = |x: f64, noise: f64| format!("{x},{}", (x - 2.0 + noise).max(0.0));
    let folder = Folder::with("t.csv", &table("x,y", 600, claim));
    folder.fit("t.csv --target y");
    folder.write("new.csv", "x,y\n1,0\n3,-1\n");
    assert_near(&column(&folder.run("predict model.mixden new.csv"), "p0"), &[0.841, 0.159], 0.08);
    let score = folder.score("new.csv");
    assert_eq!((&score["nll"], &score["impossible_rows"]), (&"inf".into(), &vec![2].into()));
    assert_has(&folder.run("score model.mixden new.csv"), &["zero probability: 2"]);
}

#[test]
fn true_and_false_are_one_and_zero() {
    let written = |words: [&str; 2]| {
        table("x,y", 300, |x, noise| format!("{x},{}", words[usize::from(x + noise > 2.0)]))
    };
    let folder = Folder::with("words.csv", &written(["False", "TRUE"]));
    folder.write("numbers.csv", &written(["0", "1"]));
    folder.fit("words.csv --target y --decimal point");
    folder.fit("numbers.csv --target y --out numbers");
    assert!(folder.read("model.mixden") == folder.read("numbers"));
    assert_eq!(folder.score("words.csv"), folder.score("numbers.csv"));
    folder.write("stray.csv", &(line(50) + "1,true\n"));
    folder.assert_refuses("fit stray.csv --target y", &["row 51", "is not a number"]);
}

#[test]
fn results_past_the_follow_up_are_flagged() {
    let lifetime = |x: f64, noise: f64| {
        let time = 10.0 + 2.0 * x + 0.5 * noise;
        format!("{x},{},{}", time.min(15.0), time > 15.0)
    };
    let folder = Folder::with("t.csv", &table("x,y,alive", 600, lifetime));
    folder.fit("t.csv --target y --right-censored alive");
    folder.write("new.csv", "x\n1\n3.5\n");
    let plain = folder.run("predict model.mixden new.csv");
    assert_near(&column(&plain, "restricted_mean"), &[12.0, 15.0], 0.2);
    for (asked, flags) in [
        ("--quantiles 0.5", ["false", "true"]),
        ("--sf 14 --restricted-mean", ["false", "false"]),
        ("--sf 16", ["true", "true"]),
        ("--pdf 16", ["true", "true"]),
        ("--quantiles 0.5,0.6 --cdf 14", ["false", "true"]),
        ("--es 0.5", ["false", "true"]),
        ("--es 0.5 --tail upper", ["true", "true"]),
        ("--stats mean", ["true", "true"]),
    ] {
        let csv = folder.run(&format!("predict model.mixden new.csv {asked}"));
        assert_eq!(cells(&csv, "beyond_horizon"), flags, "{asked}");
    }
    let draws = folder.run("sample model.mixden new.csv");
    assert_eq!(cells(&draws, "beyond_horizon"), ["false", "true"]);
    folder.fit("t.csv --target y --ignore alive --point-masses none --out naive.mixden");
    let compared = folder.run("score naive.mixden t.csv --against model.mixden");
    assert_has(&compared, &["of them censored", "No, it is worse."]);
    folder.write("two.csv", "x,y,alive\n1,10,yes\n");
    assert_near(&[folder.score("two.csv")["nll"].as_f64().unwrap()], &[0.0], 0.05);
}

#[test]
fn several_targets_get_columns_of_their_own() {
    let pair =
        |x: f64, noise: f64| format!("{x},{},{}", x + 0.2 * noise, 100.0 - x + 0.1 * noise * noise);
    let folder = Folder::with("t.csv", &table("x,a,b", 400, pair));
    folder.fit("t.csv --target a --target b");
    folder.write("new.csv", "x\n1\n3\n");
    let means = folder.run("predict model.mixden new.csv --stats mean");
    assert_eq!(header(&means), "a_mean,b_mean");
    assert_near(&column(&means, "b_mean"), &[99.1, 97.1], 0.2);
    let draws = folder.run("sample model.mixden new.csv --draws 2");
    assert_near(&column(&draws, "a"), &[1.0, 1.0, 3.0, 3.0], 0.9);
    assert_near(&column(&draws, "b"), &[99.1, 99.1, 97.1, 97.1], 0.9);
}

#[test]
fn a_table_without_the_fits_censoring_flags_is_refused() {
    let lifetime = |x: f64, noise: f64| {
        let (time, alive) = (10.0 + 2.0 * x + 0.5 * noise, x + 0.25 * noise > 2.5);
        format!("{x},{},{alive},{}", time.min(15.0), !alive)
    };
    let rows = table("x,y,alive,died", 300, lifetime);
    let folder = Folder::with("t.csv", &rows);
    folder.write("other.csv", &rows.replacen("alive,died", "a,d", 1));
    folder.fit("t.csv --target y --right-censored alive --ignore died");
    let due = folder.score("t.csv");
    folder.fit("t.csv --target y --event died --ignore alive");
    for table in ["t.csv", "other.csv --event d", "other.csv --right-censored a"] {
        assert_eq!(folder.score(table), due, "{table}");
    }
    assert_eq!(folder.score("other.csv --uncensored")["censored"], 0);
    for command in ["score", "report", "conformalize --out c"] {
        let words = format!("{command} model.mixden other.csv");
        folder.assert_refuses(&words, &["`died`", "--event COL", "--uncensored"]);
    }
    for flag in ["validation", "calibrate"] {
        let words = format!("fit t.csv -t y --event died --ignore alive --{flag} other.csv");
        folder.assert_refuses(&words, &["`died`", "censoring flags"]);
    }
    folder.run("conformalize model.mixden other.csv --uncensored --out c");
    folder.assert_refuses("score c other.csv", &["`died`"]);
}

#[test]
fn each_of_several_targets_has_its_own_kind() {
    // P(claim = 0) is Φ(2 − x), and there is a visit exactly when there is a claim.
    let row = |x: f64, noise: f64| {
        let claim = (x - 2.0 + noise).max(0.0);
        format!("{x},{},{claim}", u8::from(claim > 0.0))
    };
    let folder = Folder::with("t.csv", &table("x,visits,claim", 600, row));
    // Only a mixture can tie a coarse grid to another target.
    let kinds = "--target visits --target claim --support 0,1;positive --resolution 1,0";
    folder.run(&format!("fit t.csv {kinds} {}", QUICK.replace("centers 1", "centers 4")));
    folder.write("new.csv", "x,visits\n1,0\n3,1\n");
    let predicted = folder.run("predict model.mixden new.csv");
    assert_near(&column(&predicted, "claim_p0"), &[0.841, 0.159], 0.08);
    let given = folder.run("predict model.mixden new.csv --given visits --masses");
    assert_near(&column(&given, "p0"), &[1.0, 0.0], 0.05);
    folder.write("half.csv", "x,visits\n1,0.5\n");
    folder.assert_refuses("predict model.mixden half.csv --given visits", &["row 1", "grid"]);
}

#[test]
fn truncation_is_undone_and_flagged() {
    // Each row is above its limit, in a bracket of width 0.5.
    let bracket = |x: f64, noise: f64| match (10.0 + noise, 9.0 + (x / 2.0).floor()) {
        (y, limit) if y < limit => ",,".into(),
        (y, limit) => format!("{},{},{limit}", (2.0 * y).floor() / 2.0, (2.0 * y).ceil() / 2.0),
    };
    let folder = Folder::with("t.csv", &table("y,end,limit", 900, bracket));
    folder.fit("t.csv --target y --interval-end end --truncated-below limit");
    folder.write("new.csv", "y,end\n10,11\n");
    let csv = folder.run("predict model.mixden new.csv --quantiles 0.5");
    // The recorded rows have a median of 10.4.
    assert_near(&column(&csv, "q0.5"), &[10.0], 0.15);
    assert_eq!(cells(&csv, "beyond_horizon"), ["false"]);
    let csv = folder.run("predict model.mixden new.csv --cdf 8");
    assert_eq!(cells(&csv, "beyond_horizon"), ["true"]);
    folder.assert_refuses("score model.mixden new.csv", &["`limit`", "--untruncated"]);
    let nll = folder.score("new.csv --untruncated")["nll"].as_f64().unwrap();
    assert_near(&[(-nll).exp()], &[0.341], 0.04);
}
