//! Tells of rows whose inputs are unlike any in training, such as a misspelt category.

use std::cell::RefCell;
use std::collections::BTreeMap;

use mixden::{Frame, Result, Schema};
use mixden_data::ColumnKind;

use crate::output::terminal::note;

const COLUMNS_NAMED: usize = 5;

/// A count of such rows.
pub struct UnfamiliarRows<'a> {
    schema: &'a Schema,
    /// For each input, the first row in which it is the first such input, and how many there are.
    found: RefCell<BTreeMap<usize, (usize, usize)>>,
}

impl<'a> UnfamiliarRows<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self { schema, found: RefCell::default() }
    }

    /// A table's first chunk starts the count afresh, so that a second reading doesn't double it.
    pub fn count(&self, frame: &Frame) -> Result<()> {
        let mut found = self.found.borrow_mut();
        found.retain(|_, _| frame.first_row() > 0);
        for (row, input) in (frame.first_row() + 1..).zip(self.schema.outside(frame)?) {
            if let Some(input) = input {
                found.entry(input).or_insert((row, 0)).1 += 1;
            }
        }
        Ok(())
    }

    /// Prints a note, if there were any.
    pub fn report(&self) {
        let mut found = Vec::from_iter(self.found.take());
        found.sort_by_key(|&(_, (_, rows))| std::cmp::Reverse(rows));
        let lines = found.iter().take(COLUMNS_NAMED).map(|&(input, (first, rows))| {
            let input = &self.schema.inputs()[input];
            let what = match input.kind() {
                ColumnKind::Categorical => "a new or rare category",
                ColumnKind::Numeric | ColumnKind::Date => "out of range or missing",
            };
            let place = if rows == 1 { String::new() } else { format!("{rows} rows, first in ") };
            format!("\n  `{}` is {what} in {place}row {first}", input.name)
        });
        let more = if found.len() > COLUMNS_NAMED { "\n  …" } else { "" };
        if !found.is_empty() {
            let lines: String = lines.collect();
            note(&format!("some inputs are unlike those in training:{lines}{more}"));
        }
    }
}
