//! Settles the kind of each column of text, and how its numbers or dates are spelt.
//!
//! A survey reads only as far as it must. A cell further on that doesn't fit what was settled is
//! an error when it is read, so stopping early never changes a value.

use rayon::prelude::*;

use super::cells::{Cells, Texts};
use super::convert::{Conversion, DOUBTFUL_DATE, Kind};
use super::options::ReadOptions;
use super::read::content::Content;
use crate::cells::count::CellCount;
use crate::cells::date::{ORDERS, number_after_month, parse_date};
use crate::cells::gap::{is_value_gap, trim};
use crate::cells::number::{MARKS, parse_boolean, parse_number};
use crate::error::{Error, Result};
use crate::text::quoted;

/// Cells that settle the kind of a column.
const ENOUGH_CELLS: usize = 10_000;
const BATCH_CELLS: usize = 1 << 17;

/// The kind of column that a caller needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Want {
    /// Whatever the cells hold.
    #[default]
    Any,
    /// Numbers; a column of true and false gives 1 and 0.
    Number,
    /// Dates.
    Date,
    /// Levels, whatever they look like.
    Text,
}

/// Evidence between two ways to read a column: point or comma, day first or month first.
#[derive(Default)]
struct Votes {
    /// Cells that only one of the ways can read.
    only: [usize; 2],
    /// The first cell that both read, differently, with its position.
    doubt: Option<(usize, String)>,
}

impl Votes {
    /// Counts a cell, and says whether either way reads it.
    fn add(&mut self, readings: [Option<f64>; 2], row: usize, cell: &str) -> bool {
        match readings {
            [None, None] => return false,
            [Some(_), None] => self.only[0] += 1,
            [None, Some(_)] => self.only[1] += 1,
            [first, second] if first != second && self.doubt.is_none() => {
                self.doubt = Some((row, quoted(cell)))
            }
            _ => {}
        }
        true
    }

    fn winner(&self) -> Option<usize> {
        (self.only != [0, 0]).then(|| usize::from(self.only[1] > self.only[0]))
    }
}

/// What has been seen of one column.
#[derive(Default)]
struct Evidence {
    want: Want,
    numbers: CellCount,
    dates: CellCount,
    words: CellCount,
    /// The words that are true or false.
    booleans: usize,
    marks: Votes,
    orders: Votes,
    /// The least and greatest numbers in cells such as `Jan-24`.
    after_month: Option<(u8, u8)>,
    /// Whether the file states the column's type, so that there is no spelling to settle.
    is_typed: bool,
}

impl Evidence {
    fn add(&mut self, texts: &Texts, first_row: usize, implies_point: bool) {
        for (row, cell) in (first_row..).zip(texts.iter()) {
            let Some(cell) = cell.map(trim).filter(|cell| !is_value_gap(cell)) else { continue };
            let mut numbers = MARKS.map(|mark| parse_number(cell, mark));
            if implies_point && numbers[0].is_some() && cell.contains('.') {
                numbers[1] = None;
            }
            if self.marks.add(numbers, row, cell) {
                self.numbers.add(cell, 1);
            } else if self.orders.add(ORDERS.map(|order| parse_date(cell, order)), row, cell) {
                self.dates.add(cell, 1);
                if let Some(number) = number_after_month(cell) {
                    let (least, most) = self.after_month.unwrap_or((number, number));
                    self.after_month = Some((least.min(number), most.max(number)));
                }
            } else {
                self.words.add(cell, 1);
                self.booleans += usize::from(parse_boolean(cell).is_some());
            }
        }
    }

    fn take_type_of(&mut self, cells: &Cells) {
        self.is_typed = true;
        self.want = match (self.want, cells) {
            (Want::Any, Cells::Days(_) | Cells::Times { .. }) => Want::Date,
            (Want::Any, Cells::Booleans(_)) => Want::Text,
            (Want::Any, _) => Want::Number,
            (asked, _) => asked,
        };
    }

    /// The kind that was asked for, or else the kind that the cells so far suggest.
    fn kind(&self) -> Want {
        let Self { numbers, dates, words, .. } = self;
        match self.want {
            Want::Any if dates.cells > numbers.cells && dates.outweighs(&[words]) => Want::Date,
            Want::Any if numbers.outweighs(&[words]) => Want::Number,
            Want::Any => Want::Text,
            asked => asked,
        }
    }

    fn is_settled(&self, file: &Spelling) -> bool {
        let has_enough = self.want != Want::Any
            || self.numbers.cells + self.dates.cells + self.words.cells >= ENOUGH_CELLS;
        self.is_typed
            || has_enough
                && match self.kind() {
                    Want::Number => {
                        let is_seen = self.numbers.cells + self.booleans > 0;
                        is_seen && self.marks.winner().or(file.mark).is_some()
                            || self.booleans >= ENOUGH_CELLS
                    }
                    Want::Date => {
                        self.orders.winner().or(file.order).is_some()
                            || (self.orders.doubt.is_none() && self.dates.cells >= ENOUGH_CELLS)
                    }
                    // One word over and over may be a stand-in for numbers that come later.
                    _ => self.want == Want::Text || self.words.distinct.len() > 1,
                }
    }

    fn verdict(&self, name: &str, options: &ReadOptions, file: &Spelling) -> Result<Kind> {
        let settle = |votes: &Votes, file: Option<usize>, problem: &str| match (
            votes.winner().or(file),
            &votes.doubt,
        ) {
            (None, Some((row, cell))) => Err(Error::cell(*row, name, format!("{cell} {problem}"))),
            (way, _) => Ok(way),
        };
        // Only days would span a month so closely.
        if let (Want::Date, Some((1..=3, 28..=31))) = (self.kind(), self.after_month) {
            let problem = "cells such as \"Jan-28\" may end in a day or in a year; write each \
                           year in four digits, or name the column with `--categorical`";
            return Err(Error::column(name, problem));
        }
        Ok(match (self.kind(), options.decimal, options.date_order) {
            (Want::Number, ..) if self.booleans > self.numbers.cells => Kind::Boolean,
            (Want::Number, Some(mark), _) => Kind::Number(mark),
            (Want::Number, None, _) => {
                let problem = "may have a decimal mark or a mark between thousands, and no other cell settles which; \
                               pass `--decimal point` or `--decimal comma`";
                Kind::Number(MARKS[settle(&self.marks, file.mark, problem)?.unwrap_or(0)])
            }
            (Want::Date, _, Some(order)) => Kind::Date(Some(order)),
            (Want::Date, _, None) => {
                Kind::Date(settle(&self.orders, file.order, DOUBTFUL_DATE)?.map(|way| ORDERS[way]))
            }
            _ => Kind::Text,
        })
    }
}

/// The ways of reading that were given, or on which all the columns with any evidence agree.
struct Spelling {
    mark: Option<usize>,
    order: Option<usize>,
}

impl Spelling {
    fn of(options: &ReadOptions, tallies: &[Evidence]) -> Self {
        let agreed = |kind: Want, votes: fn(&Evidence) -> &Votes| {
            let alike = tallies.iter().filter(|tally| tally.kind() == kind);
            let mut ways = alike.filter_map(|tally| votes(tally).winner());
            ways.next().filter(|&first| ways.all(|way| way == first))
        };
        let mark = MARKS.iter().position(|&mark| Some(mark) == options.decimal);
        let order = ORDERS.iter().position(|&order| Some(order) == options.date_order);
        Self {
            mark: mark.or_else(|| agreed(Want::Number, |tally| &tally.marks)),
            order: order.or_else(|| agreed(Want::Date, |tally| &tally.orders)),
        }
    }
}

/// How to read each of the given columns.
pub(crate) fn survey(
    table: &Content,
    options: &ReadOptions,
    columns: &[(usize, Want)],
) -> Result<Vec<Conversion>> {
    let positions = Vec::from_iter(columns.iter().map(|(position, _)| *position));
    table.check_unique(&positions)?;
    let mut batches = table.batches(&positions)?;
    let mut tallies: Vec<_> =
        columns.iter().map(|&(_, want)| Evidence { want, ..Evidence::default() }).collect();
    let mut first_row = 0;
    let file = loop {
        let file = Spelling::of(options, &tallies);
        if tallies.iter().all(|tally| tally.is_settled(&file)) {
            break file;
        }
        let batch = batches.read((BATCH_CELLS / positions.len()).clamp(1, ENOUGH_CELLS))?;
        tallies.par_iter_mut().zip(&batch.columns).for_each(|(tally, cells)| match cells {
            Cells::Text(_) if table.is_typed() && tally.want == Want::Any => {
                tally.want = Want::Text
            }
            Cells::Text(_) if tally.is_settled(&file) => {}
            Cells::Text(texts) => tally.add(texts, first_row, table.implies_decimal_point()),
            typed => tally.take_type_of(typed),
        });
        first_row += batch.rows;
        if batch.rows == 0 {
            break file;
        }
    };
    let conversion = |(tally, &(position, want)): (&Evidence, &(usize, Want))| {
        let name = table.names()[position].clone();
        let kind = tally.verdict(&name, options, &file)?;
        Ok(Conversion { name, kind, is_inferred: want == Want::Any, is_typed: table.is_typed() })
    };
    tallies.iter().zip(columns).map(conversion).collect()
}
