//! Roles, chunks, rows that are left out, and saved schemas.

use super::*;
use crate::Source;
use crate::schema::relay::Relay;
use mixden_dist::Censoring;

struct Chunked<'a>(&'a Frame, usize);

impl Source for Chunked<'_> {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> Result<()>) -> Result<()> {
        let rows: Vec<usize> = (0..self.0.rows()).collect();
        rows.chunks(self.1).try_for_each(|rows| visit(&self.0.select(rows).starting_at(rows[0])))
    }
}

/// Every kind of column. Reversing the levels changes their order and not the cells.
fn mixed(rows: usize, reversed: bool) -> (Frame, Roles) {
    let mut levels = ["a", "b", "c", "d", "unused"].map(String::from).to_vec();
    let mut codes: Vec<u32> = (0..rows as u32).map(|row| row / 3 % 4).collect();
    if reversed {
        levels.reverse();
        codes.iter_mut().for_each(|code| *code = 4 - *code);
    }
    let kind = Column::Categorical { levels, codes };
    let frame = table([
        ("x", numbers(rows, |row| if row % 11 == 0 { f64::NAN } else { (row as f64).sin() })),
        ("kind", kind.clone()),
        ("when", Column::Date((0..rows).map(|row| 5e4 * row as f64).collect())),
        ("w", numbers(rows, |row| (row % 5) as f64)),
        ("g", kind),
    ]);
    (frame, Roles { weight: Some("w".into()), group: Some("g".into()), ..roles() })
}

#[test]
fn chunks_and_the_order_of_levels_change_nothing() {
    // Enough rows for the numeric columns to be subsampled.
    let ((frame, roles), (reversed, _)) = (mixed(50_000, false), mixed(50_000, true));
    let schema = Schema::learn(&frame, &roles, Scaling::Robust).unwrap();
    let chunks = Chunked(&reversed, 777);
    assert_eq!(schema, Schema::learn(&chunks, &roles, Scaling::Robust).unwrap());
    assert!(schema.dataset(&frame).unwrap() == schema.dataset(&chunks).unwrap());
    assert!(schema.inputs().iter().map(|input| &input.name).eq(["x", "kind", "when"]));
}

#[test]
fn partitions_in_relay_give_the_schema_and_the_rows_of_one_scan() {
    let (frame, roles) = mixed(60_000, false);
    let partitions =
        [0..7, 7..7, 7..41_000, 41_000..60_000].map(|it| frame.select(&Vec::from_iter(it)));
    let mut relay = Relay::new(roles.clone());
    partitions.iter().for_each(|it| relay.learn(&Chunked(it, 3_333)).unwrap());
    let table = relay.finish(Scaling::Robust).unwrap();
    assert_eq!(table.schema, Schema::learn(&frame, &roles, Scaling::Robust).unwrap());

    let mut whole = table.schema.dataset(&frame).unwrap();
    let (inputs, first) = table.encode(2, &partitions[2]).unwrap();
    assert!(inputs == whole.inputs.select(&Vec::from_iter(first..first + inputs.rows)));
    assert!(table.encode(2, &partitions[3]).is_err());
    (whole.inputs.numeric, whole.inputs.codes) = Default::default();
    assert!(table.schema.dataset_without_inputs(&frame).unwrap() == whole);
    assert_eq!((table.usable_rows(), whole.without_weight), (48_000, 12_000));
}

#[test]
fn a_row_of_weight_zero_is_as_good_as_absent() {
    let (frame, roles) = mixed(200, false);
    let kept = frame.select(&(0..200).filter(|row| row % 5 > 0).collect::<Vec<_>>());
    let schema = Schema::learn(&frame, &roles, Scaling::Robust).unwrap();
    assert_eq!(schema, Schema::learn(&kept, &roles, Scaling::Robust).unwrap());
    let [all, kept] = [frame, kept].map(|frame| schema.dataset(&frame).unwrap());
    assert_eq!((all.without_weight, &all.source_rows[..5]), (40, &[1, 2, 3, 4, 6][..]));
    assert_eq!((all.inputs, all.observed), (kept.inputs, kept.observed));
}

#[test]
fn rows_without_a_target_are_counted_and_flags_are_read() {
    let y = vec![1.0, f64::NAN, 3.0].into();
    let frame = Frame::new([("Y", y), ("lost", text(["yes", "", "FALSE"]))]).unwrap();
    let roles = Roles { right_censored: Some("lost".into()), ..roles() };
    let data = Schema::learn(&frame, &roles, Scaling::Robust).unwrap().dataset(&frame).unwrap();
    assert_eq!((data.without_target, data.observed.targets), (1, vec![1.0, 3.0]));
    assert_eq!(data.observed.censoring.unwrap(), [Censoring::Right, Censoring::None]);
}

#[test]
fn bad_cells_and_roles_are_refused_by_name() {
    let x = || Some("x".to_string());
    let two_targets = Roles { targets: vec!["y".into(), "z".into()], ..roles() };
    let cases = [
        (-1.0, Roles { weight: x(), ..roles() }, "row 4, column `x`: a weight"),
        (f64::NAN, Roles { time: x(), ..roles() }, "row 4, column `x`: every row needs"),
        (2.0, Roles { left_censored: x(), ..roles() }, "row 4, column `x`: a censoring flag"),
        (
            f64::INFINITY,
            Roles { targets: vec!["x".into()], ..roles() },
            "row 4, column `x`: a target",
        ),
        (1.0, Roles { weight: x(), time: x(), ..roles() }, "both the weight and the time"),
        (1.0, Roles { right_censored: x(), ..two_targets }, "`right_censored`: isn't supported"),
        (1.0, Roles { ignore: vec!["q".into()], ..roles() }, "no column named `q`"),
    ];
    for (last, roles, expected) in cases {
        let frame = table([("x", vec![1.0, 1.0, 1.0, last].into()), ("z", vec![0.0; 4].into())]);
        let error = Schema::learn(&Chunked(&frame, 2), &roles, Scaling::Robust).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_column_is_never_mistaken_for_its_twin_in_another_case() {
    let column = || numbers(4, |row| row as f64);
    let schema = Schema::learn(&table([("r", column()), ("R", column())]), &roles(), Scaling::None);
    let error = schema.unwrap().encode(&table([("R", column())])).unwrap_err();
    assert!(error.to_string().starts_with("no column named `r`"), "{error}");
}
