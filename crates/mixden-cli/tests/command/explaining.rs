//! `explain`, and monotone inputs.

use super::*;

/// y = 2x + 3 where the shop is b, plus noise.
fn shops(rows: usize) -> String {
    table("x,shop,y", rows, |x, noise| {
        let is_b = (1e3 * x).fract() < 0.5;
        let shop = if is_b { "b" } else { "a" };
        format!("{x},{shop},{}", 2.0 * x + 3.0 * f64::from(is_b) + 0.5 * noise)
    })
}

#[test]
fn values_add_up_to_the_prediction_and_match_the_true_effects() {
    let folder = Folder::with("t.csv", &shops(400));
    folder.fit("t.csv --target y");
    folder.write("new.csv", "id,x,shop\nfirst,1,b\nsecond,3,a\n");
    let csv =
        folder.run("explain model.mixden new.csv --background t.csv --statistic 0.9 --keep id");
    assert_eq!(header(&csv), "id,q0.9,base,x,shop");
    assert_near(&column(&csv, "x"), &[-2.0, 2.0], 0.3);
    assert_near(&column(&csv, "shop"), &[1.5, -1.5], 0.3);
    let sums =
        [0, 1].map(|row| ["base", "x", "shop"].map(|name| column(&csv, name)[row]).iter().sum());
    assert_near(
        &sums,
        &column(&folder.run("predict model.mixden new.csv --quantiles 0.9"), "q0.9"),
        1e-9,
    );

    // Alone, two rows are compared with the median x.
    assert_near(&column(&folder.run("explain model.mixden new.csv"), "x"), &[-2.0, 2.0], 0.3);
    folder.assert_refuses("explain model.mixden new.csv --statistic 90", &["statistic", "0.9"]);
    folder.write("empty.csv", "x,shop\n");
    folder.assert_refuses("explain model.mixden new.csv --background empty.csv", &["no rows"]);
}

#[test]
fn a_monotone_input_is_kept_even_against_the_rows() {
    let folder = Folder::with("t.csv", &shops(200));
    assert_has(&folder.fit("t.csv --target y --monotone x=-1"), &["Monotone    x:"]);
    assert_has(&folder.run("inspect model.mixden --options"), &["--monotone x=-1"]);
    folder.write("new.csv", "x,shop\n1,a\n3,a\n");
    let means = column(&folder.run("predict model.mixden new.csv"), "mean");
    assert!(means[1] <= means[0], "{means:?}");
    folder.assert_refuses(
        "fit t.csv --target y --monotone x=1 --monotone shop=1",
        &["`shop`", "no order"],
    );
    folder.assert_refuses("fit t.csv --target y --monotone x", &["age=1"]);
}
