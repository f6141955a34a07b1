//! Catches a column of numbers or dates that a stray word has turned into text.

use std::collections::HashSet;

use super::cells::{Cells, GAP, Levels, level, parse_date, quote};
use crate::{Error, Result};

/// This many cells of text, or this many distinct words, are "a few".
const FEW: usize = 3;
/// Up to one word for this many values is also stray.
const VALUES_PER_STRAY: usize = 10;

/// How many cells of one sort a column has: numbers, dates or words.
#[derive(Clone, Copy, Debug)]
pub struct CellCount {
    /// All of them.
    pub cells: usize,
    /// The distinct ones, which need only be counted up to [`Self::MANY`].
    pub distinct: usize,
}

impl CellCount {
    /// This many distinct values are measurements rather than codes.
    pub const MANY: usize = 21;

    /// Whether the words are strays among these values: they are rare, or they are a few
    /// stand-ins such as `unknown` among many values.
    pub fn outweighs(self, words: Self) -> bool {
        let are_rare =
            words.cells <= FEW.max(self.cells / VALUES_PER_STRAY) && self.cells >= 2 * words.cells;
        are_rare || (words.distinct <= FEW && self.distinct >= Self::MANY)
    }
}

#[derive(Clone, Copy)]
enum Sort {
    Number,
    Date,
    Word,
}

/// The cells of one sort.
#[derive(Default)]
struct Seen {
    rows: usize,
    /// Holds just enough to tell few from many.
    distinct: HashSet<String>,
    /// The position and text of the first.
    first: Option<(usize, String)>,
}

/// The numbers, dates and words seen in a text column, indexed by [`Sort`].
#[derive(Default)]
pub(super) struct Strays([Seen; 3]);

impl Strays {
    pub fn add(&mut self, cells: Cells) {
        let mut levels = Levels::new(cells.column);
        for row in 0..cells.column.len() {
            if let Some(sort) = levels.get(row, |level| (level != GAP).then(|| self.note(level))) {
                let seen = &mut self.0[sort as usize];
                seen.rows += 1;
                let first = || (cells.first_row + row, quote(&level(cells.column, row)));
                seen.first.get_or_insert_with(first);
            }
        }
    }

    fn note(&mut self, level: &str) -> Sort {
        let sort = match level.parse::<f64>() {
            Ok(_) => Sort::Number,
            Err(_) if parse_date(level).is_some() => Sort::Date,
            Err(_) => Sort::Word,
        };
        let distinct = &mut self.0[sort as usize].distinct;
        if distinct.len() < CellCount::MANY {
            distinct.insert(level.into());
        }
        sort
    }

    /// Names the first stray cell of the column `name`, if it has any.
    pub fn check(self, name: &str) -> Result<()> {
        let [numbers, dates, words] = &self.0;
        let (main, others, wanted) = if dates.rows > numbers.rows {
            (dates, [numbers, words], "a date")
        } else {
            (numbers, [dates, words], "a number")
        };
        let count = |sorts: &[&Seen]| CellCount {
            cells: sorts.iter().map(|seen| seen.rows).sum(),
            distinct: sorts.iter().map(|seen| seen.distinct.len()).sum(),
        };
        match others.iter().filter_map(|seen| seen.first.as_ref()).min() {
            Some((position, text)) if count(&[main]).outweighs(count(&others)) => {
                let problem = format!(
                    "{text} is not {wanted}, unlike other cells of the column; correct it, leave \
                     it empty, or name the column as `categorical`"
                );
                Err(Error::cell(*position, name, problem))
            }
            _ => Ok(()),
        }
    }
}
