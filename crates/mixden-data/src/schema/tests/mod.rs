//! Tables for the schema's tests.

mod inputs;
mod tables;

use super::{Scaling, Schema};
use crate::{Column, Frame, Result, Roles};

fn numbers(rows: usize, value: impl Fn(usize) -> f64) -> Column {
    Column::Numeric((0..rows).map(value).collect())
}

/// A text column in which an empty cell is a gap.
fn text<S: ToString>(cells: impl IntoIterator<Item = S>) -> Column {
    let cells =
        cells.into_iter().map(|cell| Some(cell.to_string()).filter(|cell| !cell.is_empty()));
    Vec::from_iter(cells).into()
}

fn roles() -> Roles {
    Roles { targets: vec!["y".into()], ..Roles::default() }
}

/// The given columns and a target, `y`.
fn table<const N: usize>(columns: [(&str, Column); N]) -> Frame {
    let target = numbers(columns[0].1.len(), |row| row as f64);
    Frame::new(columns.into_iter().chain([("y", target)])).unwrap()
}

fn learn(x: Column) -> Result<Schema> {
    Schema::learn(&table([("x", x)]), &roles(), Scaling::Robust)
}
