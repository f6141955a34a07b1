//! Catches a column of numbers or dates that a stray word has turned into text.

use crate::cells::count::CellCount;
use crate::cells::date::parse_iso_date;
use crate::cells::level::{GAP, PerLevel};
use crate::cells::view::ColumnView;
use crate::error::{Error, Result};
use crate::text::quoted_level;

const NUMBERS: usize = 0;
const DATES: usize = 1;
const WORDS: usize = 2;

/// The numbers, dates and words seen in a text column.
#[derive(Default)]
pub(super) struct Strays {
    counts: [CellCount; 3],
    /// The position and text of the first of each.
    firsts: [Option<(usize, String)>; 3],
}

impl Strays {
    pub fn add(&mut self, cells: ColumnView) {
        let mut levels = PerLevel::new(cells.column);
        for row in 0..cells.column.len() {
            if let Some(sort) = levels.get(row, |level| self.note(level, cells.first_row + row)) {
                self.counts[sort].cells += 1;
            }
        }
    }

    /// The sort of a level that a chunk shows for the first time; `None` for a gap.
    fn note(&mut self, level: &str, position: usize) -> Option<usize> {
        let sort = match level {
            GAP => return None,
            _ if level.parse::<f64>().is_ok() => NUMBERS,
            _ if parse_iso_date(level).is_some() => DATES,
            _ => WORDS,
        };
        self.counts[sort].add(level, 0);
        self.firsts[sort].get_or_insert_with(|| (position, quoted_level(level)));
        Some(sort)
    }

    /// Names the first stray cell of the column `name`, if it has any.
    pub fn check(self, name: &str) -> Result<()> {
        let Self { counts, firsts } = &self;
        let (main, others, wanted) = if counts[DATES].cells > counts[NUMBERS].cells {
            (DATES, [NUMBERS, WORDS], "a date")
        } else {
            (NUMBERS, [DATES, WORDS], "a number")
        };
        match others.iter().filter_map(|&sort| firsts[sort].as_ref()).min() {
            Some((position, text)) if counts[main].outweighs(&others.map(|sort| &counts[sort])) => {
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
