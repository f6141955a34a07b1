//! Any text is a number, a date, a duration or none of them, and a plain number keeps its exact value.
//! Cells that are parted by bars make a column, which is refused or else encoded as finite numbers.

#![no_main]

use mixden_data::cells::date::{self, DateOrder};
use mixden_data::cells::number::{self, DecimalMark};
use mixden_data::cells::span;
use mixden_data::{Column, Frame, Roles, Scaling, Schema};

libfuzzer_sys::fuzz_target!(|cell: &str| {
    if cell.contains('|') {
        return drop(read_column(cell));
    }
    let cell = cell.trim();
    for mark in [DecimalMark::Point, DecimalMark::Comma] {
        if let Some(value) = number::parse_number(cell, mark).filter(|value| value.is_finite()) {
            let with_comma = value.to_string().replace('.', ",");
            assert_eq!(number::parse_number(&with_comma, DecimalMark::Comma), Some(value));
        }
    }
    assert!(span::parse_span(cell).is_none_or(f64::is_finite));
    for order in [DateOrder::DayFirst, DateOrder::MonthFirst] {
        assert!(date::parse_date(cell, order).is_none_or(f64::is_finite));
    }
});

fn read_column(cells: &str) -> mixden_data::Result<()> {
    let x = Column::text(cells.split('|').map(Some));
    let y = Vec::from_iter((0..x.len()).map(|row| row as f64));
    let table = Frame::new([("x", x), ("y", y.into())])?;
    let roles = Roles { targets: vec!["y".into()], ..Roles::default() };
    let schema = Schema::learn(&table, &roles, Scaling::Robust)?;
    assert!(schema.inputs().iter().all(|input| !input.describe().is_empty()));
    assert!(schema.encode(&table)?.numeric.iter().all(|value| value.is_finite()));
    Ok(())
}
