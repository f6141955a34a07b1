//! Settles what a column of text holds, and how its numbers or dates are spelt.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::count::CellCount;
use super::date::{
    DateOrder, FIRST_YEAR, ORDERS, number_after_month, parse_date, parse_date_from, year_of,
};
use super::gap::{is_value_gap, trim};
use super::kind::{Complaint, DOUBTFUL_DATE, DOUBTFUL_NUMBER, Kind, Spelling, parse_amount};
use super::level::text_level;
use super::number::{DecimalMark, MARKS, parse_boolean};
use crate::error::{Error, Result};
use crate::text::quoted;

/// Cells that settle the kind of a column.
pub(crate) const ENOUGH_CELLS: usize = 10_000;
/// The spellings of this many numbers are compared with later ones.
const SPELLINGS_KEPT: usize = 128;
/// A two-digit year that reads as this or later is as likely to be a century earlier.
const FAR_YEAR: i16 = 2040;

/// The kind of column that a caller needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Default, Serialize, Deserialize)]
struct Votes {
    /// Cells that only one of the ways can read.
    only: [usize; 2],
    /// The first cell that both read, differently, with its position.
    doubt: Option<(usize, String)>,
}

impl Votes {
    /// Counts some equal cells, and gives a reading of them if there is one.
    fn add(
        &mut self,
        readings: [Option<f64>; 2],
        row: usize,
        cell: &str,
        count: usize,
    ) -> Option<f64> {
        match readings {
            [Some(_), None] => self.only[0] += count,
            [None, Some(_)] => self.only[1] += count,
            [first, second] if first != second && self.doubt.is_none() => {
                self.doubt = Some((row, quoted(cell)))
            }
            _ => {}
        }
        readings[0].or(readings[1])
    }

    fn winner<T: Copy>(&self, ways: [T; 2]) -> Option<T> {
        (self.only != [0, 0]).then(|| ways[usize::from(self.only[1] > self.only[0])])
    }
}

/// How the numbers of a column look, which tells amounts from codes.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Looks {
    /// Some have a currency, a percent sign, marks between thousands or the like.
    pub are_formatted: bool,
    pub have_fractions: bool,
    have_leading_zeros: bool,
    /// Some have a sign, an exponent, or a fraction such as `.05`, as a version's number doesn't.
    are_decimals: bool,
    pub differ_in_length: bool,
    /// Two spellings have one value, as `1.1` and `1.10` do.
    pub collide: bool,
    /// The same, for whole numbers: `01` and `001`.
    whole_collide: bool,
    length: Option<usize>,
    spellings: HashMap<u64, String>,
}

fn is_padded(digits: &str) -> bool {
    matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..])
}

impl Looks {
    /// Whether the spelling says more than the value, as in `007`, or in `1.10` beside `1.1`.
    #[cfg(feature = "files")]
    pub fn may_be_codes(&self, mark: DecimalMark) -> bool {
        !self.are_decimals
            && match self.have_fractions {
                true => self.collide && mark == DecimalMark::Point,
                false => self.collide || self.have_leading_zeros,
            }
    }

    fn add(&mut self, cell: &str, value: f64) {
        self.have_fractions |= value.fract().abs() > 0.0;
        self.differ_in_length |= *self.length.get_or_insert(cell.len()) != cell.len();
        if !cell.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
            self.are_formatted |= cell.parse::<f64>().is_err();
            self.are_decimals = true;
            return;
        }
        self.are_decimals |= cell.split_once('.').is_some_and(|it| is_padded(it.1));
        self.have_leading_zeros |= is_padded(cell);
        match self.spellings.get(&value.to_bits()) {
            Some(first) if first != cell && text_level(first) != text_level(cell) => {
                self.collide = true;
                self.whole_collide |= !first.contains('.') && !cell.contains('.');
            }
            None if self.spellings.len() < SPELLINGS_KEPT => {
                self.spellings.insert(value.to_bits(), cell.into());
            }
            _ => {}
        }
    }
}

/// What has been seen of one column.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Evidence {
    pub want: Want,
    pub numbers: CellCount,
    pub dates: CellCount,
    pub words: CellCount,
    pub looks: Looks,
    pub first_word: Option<String>,
    /// The words that are true or false.
    booleans: usize,
    marks: Votes,
    orders: Votes,
    /// The least and greatest numbers in cells such as `Jan-24`.
    after_month: Option<(u8, u8)>,
    /// The first cell whose two-digit year reads as far ahead, with its position.
    far_ahead: Option<(usize, String)>,
    has_last_century: bool,
    has_short_years: bool,
}

impl Evidence {
    pub fn wanting(want: Want) -> Self {
        Self { want, ..Self::default() }
    }

    /// Adds `count` equal cells, of which the first is at `row`.
    pub fn add(&mut self, cell: &str, row: usize, count: usize, implies_point: bool) {
        let cell = trim(cell);
        if is_value_gap(cell) {
            return;
        }
        let mut numbers = MARKS.map(|mark| parse_amount(cell, mark));
        if implies_point && numbers[0].is_some() && cell.contains('.') {
            numbers[1] = None;
        }
        if let Some(value) = self.marks.add(numbers, row, cell, count) {
            self.numbers.add(cell, count);
            return self.looks.add(cell, value);
        }
        let dates = ORDERS.map(|order| parse_date(cell, order));
        let Some(year) = self.orders.add(dates, row, cell, count).map(year_of) else {
            self.words.add(cell, count);
            self.booleans += count * usize::from(parse_boolean(cell).is_some());
            self.first_word.get_or_insert_with(|| cell.into());
            return;
        };
        self.dates.add(cell, count);
        if let Some(number) = number_after_month(cell) {
            let (least, most) = self.after_month.unwrap_or((number, number));
            self.after_month = Some((least.min(number), most.max(number)));
        }
        self.has_last_century |= year < 2000;
        let is_short = || ORDERS.map(|order| parse_date_from(cell, order, 1800)) != dates;
        self.has_short_years |= self.dates.cells == count && is_short();
        if year >= FAR_YEAR && self.far_ahead.is_none() && is_short() {
            self.far_ahead = Some((row, quoted(cell)));
        }
    }

    /// The kind that was asked for, or else the kind that the cells so far suggest.
    pub fn kind(&self) -> Want {
        let Self { numbers, dates, words, looks, .. } = self;
        // Measurements may be written carelessly, but a few values in two spellings are codes.
        let are_codes =
            looks.collide && !numbers.are_many() || looks.whole_collide && !looks.have_fractions;
        match self.want {
            Want::Any if dates.cells > numbers.cells && dates.outweighs(&[words]) => Want::Date,
            Want::Any if numbers.outweighs(&[words]) && !are_codes => Want::Number,
            Want::Any => Want::Text,
            asked => asked,
        }
    }

    /// The spelling that the cells themselves show.
    pub fn spelling(&self) -> Spelling {
        let (mark, order) = (self.marks.winner(MARKS), self.orders.winner(ORDERS));
        Spelling { mark, order, first_year: None }
    }

    /// Whether more cells could only confirm the verdict, or be errors.
    pub fn is_settled(&self, usual: Spelling) -> bool {
        let has_enough = self.want != Want::Any
            || self.numbers.cells + self.dates.cells + self.words.cells >= ENOUGH_CELLS;
        let own = self.spelling();
        has_enough
            && match self.kind() {
                Want::Number => {
                    let is_seen = self.numbers.cells + self.booleans > 0;
                    is_seen && own.mark.or(usual.mark).is_some() || self.booleans >= ENOUGH_CELLS
                }
                Want::Date => {
                    // Years in two digits may yet turn out to span more than their century.
                    let may_wrap = self.has_short_years
                        && self.want == Want::Any
                        && (self.has_last_century || self.far_ahead.is_some());
                    let has_no_doubt =
                        self.orders.doubt.is_none() && self.dates.cells >= ENOUGH_CELLS;
                    !may_wrap && (own.order.or(usual.order).is_some() || has_no_doubt)
                }
                // One word over and over may be a stand-in for numbers that come later.
                _ => self.want == Want::Text || self.words.distinct.len() > 1,
            }
    }

    /// How to read the column `name`. What is `given` overrules the cells, and they what is `usual`.
    pub fn verdict(
        &self,
        name: &str,
        given: Spelling,
        usual: Spelling,
        has_flags: bool,
    ) -> Result<Kind> {
        let own = self.spelling();
        let refuse = |doubt: &Option<(usize, String)>, complaint: Complaint| match doubt {
            Some((row, cell)) => Err(Error::cell(*row, name, complaint.about(cell, has_flags))),
            None => Ok(()),
        };
        match self.kind() {
            Want::Number if self.booleans > self.numbers.cells => Ok(Kind::Boolean),
            Want::Number => match given.mark.or(own.mark).or(usual.mark) {
                Some(mark) => Ok(Kind::Number(mark)),
                None => refuse(&self.marks.doubt, DOUBTFUL_NUMBER)
                    .map(|()| Kind::Number(DecimalMark::Point)),
            },
            Want::Date => {
                let first_year = given.first_year.or(usual.first_year);
                // Only days would span a month so closely.
                if let Some((1..=3, 28..=31)) = self.after_month {
                    let problem = "cells such as \"Jan-28\" may end in a day or in a year; write each \
                                   year in four digits, or name the column as `categorical`";
                    return Err(Error::column(name, problem));
                }
                if first_year.is_none() {
                    let problem = "has a two-digit year, which may be in this century or in the \
                                   last; write each year in four digits";
                    refuse(&self.far_ahead, Complaint(problem, None))?;
                }
                let order: Option<DateOrder> = given.order.or(own.order).or(usual.order);
                if order.is_none() {
                    refuse(&self.orders.doubt, DOUBTFUL_DATE)?;
                }
                Ok(Kind::Date(order, first_year.unwrap_or(FIRST_YEAR)))
            }
            _ => Ok(Kind::Text),
        }
    }
}
