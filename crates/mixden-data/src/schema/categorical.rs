//! Categorical inputs: which levels get a code of their own.

use std::collections::HashMap;

use super::left_out::{CONSTANT, EMPTY, TOO_MANY, TOO_RARE, UNIQUE};
use crate::cells::level::{GAP, PerLevel};
use crate::column::Column;
use crate::error::Result;

/// The most levels of one column that get their own code; the commonest win.
const MOST_LEVELS: usize = 20_000;
/// Rows that a level needs for a code of its own.
pub(super) const LEAST_ROWS: u64 = 3;
/// In a table with fewer rows than this, two rows are enough.
const SMALL_TABLE: u64 = 100;
/// Levels counted at once. On reaching this, the rarer half are forgotten.
const MOST_COUNTED: usize = 10 * MOST_LEVELS;

/// How often a scan has seen each level of a column.
#[derive(Default)]
pub(super) struct LevelTally {
    positions: HashMap<String, u32>,
    counts: Vec<u64>,
    rows: u64,
}

impl LevelTally {
    pub fn add(&mut self, column: &Column, rows: &[u32]) {
        let mut levels = PerLevel::new(column);
        self.rows += rows.len() as u64;
        for &row in rows {
            let position = levels.get(row as usize, |level| self.position(level));
            self.counts[position as usize] += 1;
            if self.counts.len() == MOST_COUNTED {
                self.forget_rare();
                levels = PerLevel::new(column);
            }
        }
    }

    fn position(&mut self, level: &str) -> u32 {
        self.positions.get(level).copied().unwrap_or_else(|| {
            let position = self.counts.len() as u32;
            self.counts.push(0);
            self.positions.insert(level.into(), position);
            position
        })
    }

    fn forget_rare(&mut self) {
        let counts = std::mem::take(&mut self.counts);
        let median = *counts.clone().select_nth_unstable(counts.len() / 2).1;
        self.positions.retain(|_, position| {
            let count = counts[*position as usize];
            *position = self.counts.len() as u32;
            self.counts.extend((count > median).then_some(count));
            count > median
        });
    }

    /// The encoding, or the reason for leaving the column out.
    pub fn finish(self) -> Result<Categorical, &'static str> {
        let Self { positions, counts, rows } = self;
        let mut levels: Vec<_> =
            positions.into_iter().map(|(level, at)| (level, counts[at as usize])).collect();
        let forgot = counts.iter().sum::<u64>() < rows;
        match &levels[..] {
            [(level, _)] if !forgot && level == GAP => return Err(EMPTY),
            [_] if !forgot => return Err(CONSTANT),
            _ if levels.iter().all(|(level, count)| level == GAP || *count == 1) => {
                return Err(if forgot { TOO_MANY } else { UNIQUE });
            }
            _ => {}
        }
        let embedded = forgot || levels.len() > 2;
        if embedded {
            let least = if rows < SMALL_TABLE { 2 } else { LEAST_ROWS };
            levels.retain(|(_, count)| *count >= least);
            levels.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
            levels.truncate(MOST_LEVELS);
        }
        if levels.iter().all(|(level, _)| level == GAP) {
            return Err(TOO_RARE);
        }
        levels.sort_unstable();
        let (levels, counts) = levels.into_iter().unzip();
        Ok(Categorical { levels, counts, rows, embedded })
    }
}

/// The encoding of a categorical column.
#[derive(Clone, Debug, PartialEq)]
pub struct Categorical {
    /// Ascending. The level at index `i` has the code `i + 1`.
    pub levels: Vec<String>,
    /// The training rows of each level.
    pub counts: Vec<u64>,
    /// All training rows, those of rare levels included.
    pub rows: u64,
    /// If not, there are two levels and they share one numeric slot.
    pub embedded: bool,
}

impl Categorical {
    pub(super) fn is_valid(&self) -> bool {
        (1..=MOST_LEVELS).contains(&self.levels.len())
            && (self.embedded || self.levels.len() == 2)
            && self.levels.is_sorted_by(|a, b| a < b)
            && self.counts.len() == self.levels.len()
            && self.counts.iter().all(|count| (1..=self.rows).contains(count))
    }

    /// The code of a level; 0 for one that is rare or new.
    pub(super) fn code(&self, level: &str) -> u32 {
        let find = |level: &str| self.levels.binary_search_by(|other| (**other).cmp(level)).ok();
        let synonym = || match level {
            "0" => find("false"),
            "1" => find("true"),
            "false" => find("0"),
            "true" => find("1"),
            _ => None,
        };
        find(level).or_else(synonym).map_or(0, |index| index as u32 + 1)
    }

    /// The slot of a two-level column: −1 or 1, or its training mean for any other level.
    pub(super) fn sign(&self, code: u32) -> f32 {
        match code {
            0 => (2.0 * self.counts[1] as f64 / self.rows as f64 - 1.0) as f32,
            1 => -1.0,
            _ => 1.0,
        }
    }
}
