//! How each kind of input is learnt and encoded.

use super::*;
use crate::schema::Categorical;
use crate::{ColumnKind, InputLayout, Inputs};

const DAY: f64 = 86_400.0;

fn encode(schema: &Schema, x: impl Into<Column>) -> Inputs {
    schema.encode(&Frame::new([("x", x)]).unwrap()).unwrap()
}

#[test]
fn z_scores_keep_their_resolution_at_a_large_offset() {
    let x = [2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0].map(|x| 1e9 + x / 1024.0).to_vec();
    let schema = Schema::learn(&table([("x", x.clone().into())]), &roles(), Scaling::ZScore);
    let expected = [-1.5, -0.5, -0.5, -0.5, 0.0, 0.0, 1.0, 2.0];
    assert_eq!(encode(&schema.unwrap(), x).numeric, expected);
}

/// The median is 5, and nothing is far enough to be pulled in, so the scale is √(60/9).
#[test]
fn robust_scaling_follows_its_formula() {
    let schema = learn(numbers(9, |row| row as f64 + 1.0)).unwrap();
    let found = encode(&schema, vec![5.0, 7.0, -5.0, 1e9]).numeric;
    let expected = [0.0, 0.75, -2.371_708, 3.0];
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{found:?}");
}

#[test]
fn one_wild_input_leaves_the_others_as_they_were() {
    for scaling in [Scaling::Robust, Scaling::ZScore] {
        let [plain, wild] = [5.0, 1e9].map(|first| {
            let x = numbers(501, |row| if row == 0 { first } else { row as f64 / 50.0 });
            let schema = Schema::learn(&table([("x", x)]), &roles(), scaling).unwrap();
            encode(&schema, vec![0.0, 10.0, 1e9]).numeric
        });
        assert!((plain[0] - wild[0]).abs() < 0.05 && (plain[1] - wild[1]).abs() < 0.05);
        assert!(wild[1] - wild[0] > 2.5 && wild[2] <= 20.0, "{wild:?}");
    }
}

#[test]
fn gaps_and_infinities_that_training_saw_are_flagged() {
    let queries = vec![f64::NAN, 2.0, f64::INFINITY, 3.0, f64::NEG_INFINITY, 1.0];
    let whole = encode(&learn(vec![1.0, 2.0, 3.0].into()).unwrap(), queries.clone()).numeric;
    assert!(whole.chunks(2).all(|pair| pair[0] == pair[1]), "{whole:?}");
    // z = ±√1.5, squashed to ±√(9/7).
    assert!((whole[2] - 1.133_893_4).abs() < 1e-6 && whole[4] == -whole[2], "{whole:?}");
    let gappy = learn(vec![1.0, 2.0, f64::NAN, 3.0, f64::INFINITY].into()).unwrap();
    let expected =
        [[0.0, 1.0, 0.0], [0.0; 3], [0.0, 0.0, 1.0], [whole[2], 0.0, 0.0], [whole[4], 0.0, 0.0]];
    assert_eq!(encode(&gappy, queries).numeric[..15], expected.concat());
    assert_eq!(gappy.inputs()[0].describe(), "numbers from 1 to 3, with gaps, with infinities");
}

#[test]
fn an_accent_is_one_level_however_it_is_encoded() {
    let (composed, decomposed) = ("Z\u{fc}rich", "Zu\u{308}rich");
    let schema = learn(text([composed, decomposed, "Bern", "Bern", "Chur", "Chur"])).unwrap();
    assert_eq!(encode(&schema, text([decomposed, composed, "Zurich"])).codes, [3, 3, 0]);
}

#[test]
fn rare_and_new_levels_share_the_fallback() {
    let schema = learn(text(["b", "a", "", "b", "rare", "a", ""])).unwrap();
    assert_eq!(schema.layout(), InputLayout { continuous: 0, numeric: 0, levels: vec![4] });
    assert_eq!(encode(&schema, text(["", " a ", "b", "rare", "new"])).codes, [1, 2, 3, 0, 0]);
    assert_eq!(schema.inputs()[0].describe(), "2 levels and 1 row of a rarer one, with gaps");
}

#[test]
fn two_levels_share_a_slot_and_a_third_gets_their_mean() {
    let schema = learn(text(["True", "TRUE", "true", "False"])).unwrap();
    assert_eq!(encode(&schema, text(["false", "true", "maybe"])).numeric, [-1.0, 1.0, 0.5]);
    assert_eq!(encode(&schema, vec![0.0, 1.0]).numeric, [-1.0, 1.0]);
}

#[test]
fn a_code_is_one_level_however_it_is_written() {
    let roles = Roles { categorical: vec!["x".into()], ..roles() };
    let columns = [numbers(6, |row| (row / 2) as f64), text(["0", "-0.0", "1", "1.0", "2", "2"])];
    let [numeric, written] =
        columns.map(|x| Schema::learn(&table([("x", x)]), &roles, Scaling::Robust).unwrap());
    assert_eq!(numeric.inputs()[0].levels(), written.inputs()[0].levels());
    assert_eq!(encode(&numeric, text(["1.00", "02", "3"])).codes, [2, 3, 0]);
}

#[test]
fn distinct_texts_stay_apart_and_those_that_look_alike_do_not() {
    let levels = ["001", "01", "1.1", "1.10", "New York"];
    let schema =
        learn(text([levels.repeat(2), vec!["p", "p", "q", "q", "r", "r"]].concat())).unwrap();
    let cells = [&levels[..], &["1.100", "1", "New\u{a0}York", "New York\u{200b}"]].concat();
    assert_eq!(encode(&schema, text(cells)).codes, [1, 2, 3, 4, 5, 0, 0, 5, 5]);
}

#[test]
fn the_levels_of_format_1_keep_their_spellings() {
    let levels = ["", "1", "1.1", "2024-01-31 12:00:00", "a b", "a\u{a0}b", "ff01", "true"];
    let (levels, counts) = (levels.map(String::from).into(), vec![1; 8]);
    let old = Categorical { levels, counts, rows: 8, embedded: true, merges_spellings: true };
    let cells = ["NA", "01", "1.10", "2024-01-31T12:00:00", "a b", "a\u{a0}b", "\\xff01", "TRUE"];
    assert_eq!(cells.map(|cell| old.code(cell, false)), [1, 2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn text_is_read_later_as_it_was_in_training() {
    let amounts = learn(text(["1.234", "2.500,5", "17"])).unwrap();
    assert_eq!(encode(&amounts, text(["1.234"])), encode(&amounts, vec![1234.0]));
    let births = learn(text(["13/01/1940", "01/02/1950", "05/05/2005"])).unwrap();
    assert_eq!(encode(&births, text(["01/02/50"])), encode(&births, text(["1950-02-01"])));
}

#[test]
fn digits_in_text_are_codes_if_they_repeat() {
    let kind = |distinct: usize| {
        let schema = learn(text((0..300).map(|row| row % distinct * 7))).unwrap();
        schema.inputs()[0].kind()
    };
    assert_eq!([kind(50), kind(280)], [ColumnKind::Categorical, ColumnKind::Numeric]);
}

#[test]
fn long_codes_stay_apart() {
    let roles = Roles { categorical: vec!["x".into()], ..roles() };
    let codes = text((0..8).map(|row| (1_u64 << 53) - 1 + row / 2));
    let schema = Schema::learn(&table([("x", codes.clone())]), &roles, Scaling::Robust).unwrap();
    assert_eq!(encode(&schema, codes).codes, [1, 1, 2, 2, 3, 3, 4, 4]);
}

#[test]
fn the_commonest_levels_survive_a_flood_of_unique_ones() {
    let cell = |row: usize| if row.is_multiple_of(1_000) { row % 3 } else { row + 3 };
    let schema = learn(text((0..250_000).map(|row| format!("k{}", cell(row))))).unwrap();
    assert_eq!(schema.inputs()[0].levels(), ["k0", "k1", "k2"]);
    assert_eq!(schema.inputs()[0].describe(), "3 levels and 249750 rows of rarer ones");
}

#[test]
fn useless_columns_are_left_out_but_a_named_counter_is_kept() {
    let counter = || numbers(9, |row| row as f64);
    let frame = table([
        ("", counter()),
        ("Unnamed: 0", counter()),
        ("id", text((0..9).map(|row| format!("p{row}")))),
        ("one", numbers(9, |_| 7.0)),
        ("none", text([""; 9])),
        ("step", counter()),
    ]);
    let schema = Schema::learn(&frame, &roles(), Scaling::Robust).unwrap();
    let words = ["index", "index", "identifies rows", "constant", "empty"];
    assert_eq!(schema.left_out().len(), words.len());
    assert!(schema.left_out().iter().zip(words).all(|((_, why), word)| why.contains(word)));
    assert_eq!(schema.inputs()[0].name, "step");
}

#[test]
fn a_stray_word_is_an_error_that_names_its_row() {
    let with = |cell: fn(usize) -> String| {
        learn(text((0..28).map(|row| if row == 4 { "oops".into() } else { cell(row) })))
    };
    let message = with(|row| (row % 3).to_string()).unwrap_err().to_string();
    assert!(message.starts_with("row 5, column `x`: `oops` is not a number"), "{message}");
    let message = with(|row| format!("2024-02-{:02}", row + 1)).unwrap_err().to_string();
    assert!(message.starts_with("row 5, column `x`: `oops` is not a date"), "{message}");
    let words = |count| {
        learn(text((0..110).map(|row| format!("{row}{}", ["", "b"][usize::from(row < count)]))))
    };
    assert!(words(10).is_err() && words(11).is_ok());
    let doors = learn(text(["2", "4", "5more"].repeat(9))).unwrap();
    assert_eq!(doors.inputs()[0].kind(), ColumnKind::Categorical);
}

#[test]
fn dates_get_the_cycles_that_they_can_show() {
    let cases = [
        (DAY / 24.0, 24 * 800, "(trend, day, week, year)"),
        (DAY, 800, "(trend, week, year)"),
        (DAY, 100, "(trend, week)"),
        (7.0 * DAY, 200, "(trend, year)"),
        (30.0 * DAY, 100, "(trend, year)"),
    ];
    for (step, rows, cycles) in cases {
        let schema = learn(Column::Date((0..rows).map(|row| f64::from(row) * step).collect()));
        let described = schema.unwrap().inputs()[0].describe();
        assert!(described.ends_with(cycles), "{described}");
    }
}

#[test]
fn past_the_last_date_the_cycles_go_on_and_a_fence_marks_the_trends_end() {
    let schema = learn(text((1..=28).map(|day| format!("2024-02-{day:02}")))).unwrap();
    let rows = encode(&schema, text(["2024-02-28", "2024-03-06", "2024-03-07"])).numeric;
    let [last, week_later, next] = rows.as_chunks::<3>().0 else { panic!("{rows:?}") };
    assert!(last.iter().zip(week_later).skip(1).all(|(a, b)| (a - b).abs() < 1e-5));
    let [(0, [_, end])] = schema.fences(false)[..] else { panic!("the trend has no fence") };
    assert!(end == last[0] && end < week_later[0] && week_later[0] < next[0]);
    // A week's phase starts on Thursday, as 1970 did; the last date is a Wednesday.
    let expected = [next[0], 0.0, 1.0, last[0], -0.781_831_5, 0.623_489_8];
    assert!(next.iter().chain(last).zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{rows:?}");
    assert_eq!(encode(&schema, Column::Date(vec![1_709_078_400.0])).numeric, last);
}

#[test]
fn times_in_text_are_read_in_utc() {
    let cells =
        ["2024-01-31", "2024-01-31 12:00", "2024-01-31T12:00:00.5Z", "2024-01-31T12:00+02:00"];
    let times = Frame::new([("t", text(cells))]).unwrap().times("t").unwrap();
    let noon = 1_706_702_400.0;
    assert_eq!(times, [noon - DAY / 2.0, noon, noon + 0.5, noon - 7200.0]);
    let compact = Frame::new([("t", text(["20240131"]))]).unwrap();
    assert_eq!(compact.times("t").unwrap(), [20_240_131.0]);
}

#[test]
fn rows_outside_the_training_range_are_flagged() {
    let frame = |x: Vec<f64>, kind| table([("x", x.into()), ("kind", kind)]);
    let train = frame(vec![1.0, 2.0, 3.0, 4.0], text(["a", "b", "a", "b"]));
    let schema = Schema::learn(&train, &roles(), Scaling::Robust).unwrap();
    let new = frame(vec![4.0, 4.1, f64::NAN, 1.0], text(["a", "c", "a", "c"]));
    assert_eq!(schema.outside(&new).unwrap(), [None, Some(0), Some(0), Some(1)]);
}
