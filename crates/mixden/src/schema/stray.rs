//! Catches a numeric column that a stray word has turned into text.

use std::collections::HashSet;

use super::cells::{Cells, GAP, Levels, level, quote};
use crate::{Error, Result};

/// This many cells of text, or this many distinct words, are "a few".
const FEW: usize = 3;
/// Text in up to one row in this many is also stray.
const ROWS_PER_STRAY: usize = 100;
/// More distinct numbers than this are measurements rather than codes.
const MOST_CODES: usize = 20;

/// The cells of one sort.
#[derive(Default)]
struct Sort {
    rows: usize,
    /// Holds just enough to tell few from many.
    distinct: HashSet<String>,
}

/// The numbers and the words seen in a text column.
#[derive(Default)]
pub(super) struct Strays {
    numbers: Sort,
    words: Sort,
    first_word: Option<Error>,
}

impl Strays {
    pub fn add(&mut self, cells: Cells) {
        let mut levels = Levels::new(cells.column);
        for row in 0..cells.column.len() {
            match levels.get(row, |level| (level != GAP).then(|| self.note(level))) {
                None => {}
                Some(true) => self.numbers.rows += 1,
                Some(false) => {
                    self.words.rows += 1;
                    self.first_word.get_or_insert_with(|| {
                        let word = quote(&level(cells.column, row));
                        let problem = format!(
                            "{word} is not a number, unlike most of the column; correct it, leave \
                             it empty, or name the column as `categorical`"
                        );
                        cells.error(row, problem)
                    });
                }
            }
        }
    }

    /// Returns whether the level is a number.
    fn note(&mut self, level: &str) -> bool {
        let is_number = level.parse::<f64>().is_ok();
        let sort = if is_number { &mut self.numbers } else { &mut self.words };
        if sort.distinct.len() <= MOST_CODES {
            sort.distinct.insert(level.into());
        }
        is_number
    }

    pub fn check(self) -> Result<()> {
        let Self { numbers, words, first_word } = self;
        let few_cells = words.rows <= FEW.max(numbers.rows / ROWS_PER_STRAY);
        let placeholders = words.distinct.len() <= FEW && numbers.distinct.len() > MOST_CODES;
        let stray = placeholders || (few_cells && numbers.rows >= 2 * words.rows);
        first_word.filter(|_| stray).map_or(Ok(()), Err)
    }
}
