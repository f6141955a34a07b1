//! Finds a row of totals at the foot of a table by its numbers, whatever it is labelled.

use crate::column::Column;
use crate::error::{Error, Result};
use crate::frame::Frame;

/// Rows at the foot, among which the totals may stand above an average or a note.
const FOOT_ROWS: usize = 4;
/// A total needs this many terms and this many times the largest, so that chance doesn't make one.
const FEWEST_TERMS: usize = 10;
const LEAST_MULTIPLE: f64 = 3.0;
/// Allows for cells that were saved rounded.
const TOLERANCE: f64 = 1e-3;

/// One column's numbers so far.
#[derive(Default)]
struct RunningSum {
    sum: f64,
    largest: f64,
    terms: usize,
    /// The last row whose number is the sum of those above it.
    total_row: Option<usize>,
}

impl RunningSum {
    fn add(&mut self, value: f64, row: usize) {
        if value.abs() > LEAST_MULTIPLE * self.largest
            && self.terms >= FEWEST_TERMS
            && (value - self.sum).abs() <= TOLERANCE * value.abs()
        {
            self.total_row = Some(row);
        }
        self.sum += value;
        self.largest = self.largest.max(value.abs());
        self.terms += 1;
    }
}

/// Watches the chunks of one pass.
#[derive(Default)]
pub(crate) struct Totals {
    sums: Vec<(String, RunningSum)>,
    rows: usize,
}

impl Totals {
    pub fn add(&mut self, frame: &Frame) {
        let unseen = frame.names().iter().skip(self.sums.len());
        self.sums.extend(unseen.map(|name| (name.clone(), RunningSum::default())));
        for ((_, sum), column) in self.sums.iter_mut().zip(frame.columns()) {
            let Column::Numeric(values) = column else { continue };
            let terms = values.iter().zip(self.rows + 1..).filter(|(value, _)| value.is_normal());
            terms.for_each(|(&value, row)| sum.add(value, row));
        }
        self.rows += frame.rows();
    }

    /// Refuses a table that ended with totals.
    pub fn check(self) -> Result<()> {
        for (column, sum) in self.sums {
            if let Some(row) = sum.total_row.filter(|row| row + FOOT_ROWS > self.rows) {
                let problem = "is the sum of the cells above it, as in a row of totals; remove \
                               the row, or move it up if it is data";
                return Err(Error::cell(row - 1, &column, problem));
            }
        }
        Ok(())
    }
}
