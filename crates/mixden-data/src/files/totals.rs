//! Finds rows of totals, subtotals and averages by their numbers. A label makes fewer numbers do.

use std::collections::BTreeMap;

use crate::column::Column;
use crate::error::{Error, Result};
use crate::frame::Frame;

/// Rows at the foot, among which a summary may stand above another or a note.
const FOOT_ROWS: usize = 4;
/// An unlabelled sum needs this many terms and this many times the largest, so that chance doesn't
/// make one.
const FEWEST_TERMS: usize = 10;
const LEAST_MULTIPLE: f64 = 3.0;
/// Allows for sums that were saved rounded.
const TOLERANCE: f64 = 1e-3;
/// A labelled average lies within this many standard deviations of the mean.
const MEAN_TOLERANCE: f64 = 0.02;

/// The numbers of one column so far, apart from that of the first row.
#[derive(Default)]
struct RunningSum {
    first: f64,
    sum: f64,
    squares: f64,
    largest: f64,
    terms: usize,
}

impl RunningSum {
    fn add(&mut self, value: f64) {
        self.sum += value;
        self.squares += value * value;
        self.largest = self.largest.max(value.abs());
        self.terms += 1;
    }

    /// Whether `value` is the sum of these numbers and `also`.
    #[inline]
    fn is_sum(&self, value: f64, also: f64, is_labelled: bool) -> bool {
        let (multiple, terms) = if is_labelled { (1.0, 2) } else { (LEAST_MULTIPLE, FEWEST_TERMS) };
        (value - self.sum - also).abs() <= TOLERANCE * value.abs()
            && value.abs() > multiple * self.largest.max(also.abs())
            && self.terms + usize::from(also != 0.0) >= terms
    }

    /// Whether `value` is their mean. `rows` counts their zeros too.
    fn is_mean(&self, value: f64, also: f64, rows: usize) -> bool {
        let mean = (self.sum + also) / rows as f64;
        let spread = ((self.squares + also * also) / rows as f64 - mean * mean).sqrt();
        rows >= FEWEST_TERMS && (value - mean).abs() < MEAN_TOLERANCE * spread
    }
}

/// A row that may sum up others, and the last row that it would cover.
type Span = (usize, usize);

/// Watches the chunks of one pass.
#[derive(Default)]
pub(crate) struct Totals {
    /// For each column, with its count of filled cells.
    sums: Vec<(RunningSum, usize)>,
    first_is_labelled: bool,
    /// How many numbers the first row has.
    first_filled: usize,
    /// The last row that would be a summary if the table ended near it, with its complaint.
    at_foot: Option<(usize, Error)>,
    rows: usize,
}

impl Totals {
    /// `labelled` are the rows of the chunk that begin with a word such as `Total`.
    pub fn add(&mut self, frame: &Frame, labelled: &[usize]) -> Result<()> {
        let numeric = frame.names().iter().zip(frame.columns()).filter_map(|(name, column)| {
            if let Column::Numeric(values) = column { Some((name, values)) } else { None }
        });
        let numeric = Vec::from_iter(numeric);
        let filled = |row: usize| numeric.iter().filter(|(_, it)| !it[row].is_nan()).count();
        if self.rows == 0 && frame.rows() > 0 {
            let first = |values: &[f64]| Some(values[0]).filter(|it| it.is_finite());
            let start = |first: Option<f64>| {
                (
                    RunningSum { first: first.unwrap_or(0.0), ..RunningSum::default() },
                    usize::from(first.is_some()),
                )
            };
            self.sums = numeric.iter().map(|(_, values)| start(first(values))).collect();
            (self.first_is_labelled, self.first_filled) = (labelled.contains(&0), filled(0));
        }
        let mut is_labelled = vec![false; frame.rows()];
        labelled.iter().for_each(|&row| is_labelled[row] = true);
        let mut matches = BTreeMap::<(Span, &str), Vec<&str>>::new();
        for ((sum, count), (name, values)) in self.sums.iter_mut().zip(&numeric) {
            let cells = (self.rows..).zip(values.iter().zip(&is_labelled));
            for (row, (&value, &is_labelled)) in
                cells.filter(|(row, (it, _))| *row > 0 && it.is_finite())
            {
                let mut found = |span, what| matches.entry((span, what)).or_default().push(name);
                if sum.is_sum(value, sum.first, is_labelled) {
                    found((row, row), "sum");
                } else if is_labelled && sum.is_mean(value, sum.first, *count) {
                    found((row, row), "mean");
                }
                *count += 1;
                if value != 0.0 {
                    sum.add(value);
                }
                if sum.is_sum(sum.first, 0.0, self.first_is_labelled) {
                    found((0, row), "sum");
                }
            }
        }
        for (((row, last), what), names) in matches {
            let (numbers, is_labelled, side) = match row {
                0 => (self.first_filled, self.first_is_labelled, "below"),
                _ => (filled(row - self.rows), is_labelled[row - self.rows], "above"),
            };
            // Among many columns, or many rows, one such number is chance.
            let agreeing = names.len();
            let is_most = 2 * agreeing >= numbers;
            let complaint = complaint(row, names[0], what, side);
            match (what, is_labelled) {
                ("sum", true) if row > 0 || is_most || agreeing > 1 => return Err(complaint),
                ("sum", false) if is_most && agreeing > 1 => return Err(complaint),
                _ if is_most
                    || 3 * agreeing >= numbers && what == "sum"
                    || is_labelled && what == "sum" =>
                {
                    self.at_foot = Some((last, complaint))
                }
                _ => {}
            }
        }
        self.rows += frame.rows();
        let means = self.sums.iter().zip(&numeric).filter(|((sum, count), _)| {
            self.first_is_labelled && sum.is_mean(sum.first, 0.0, count.saturating_sub(1))
        });
        if let means @ [(_, (name, _)), ..] = &Vec::from_iter(means)[..]
            && 2 * means.len() > self.first_filled
        {
            self.at_foot = Some((self.rows - 1, complaint(0, name, "mean", "below")));
        }
        Ok(())
    }

    /// Refuses a table that ended with a summary, or began with one of all its rows.
    pub fn check(self) -> Result<()> {
        self.at_foot.filter(|(row, _)| row + FOOT_ROWS >= self.rows).map_or(Ok(()), |it| Err(it.1))
    }
}

fn complaint(row: usize, name: &str, what: &str, side: &str) -> Error {
    let problem = format!(
        "is the {what} of the cells {side} it, as in a row of totals or averages; remove every such \
         row, or move this one if it is data"
    );
    Error::cell(row, name, problem)
}
