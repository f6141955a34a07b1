//! Categorical inputs: which levels get a code of their own.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::left_out::{CONSTANT, EMPTY, LeftOut, TOO_MANY, TOO_RARE, UNIQUE};
use crate::cells::date::parse_iso_date;
use crate::cells::gap::{GAPS, is_text_gap};
use crate::cells::level::{FIRST_INEXACT, GAP, PerLevel, hexadecimal, text_level};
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

fn least_rows(rows: u64) -> u64 {
    if rows < SMALL_TABLE { 2 } else { LEAST_ROWS }
}

/// How often a scan has seen each level of a column.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct LevelTally {
    positions: HashMap<String, u32>,
    counts: Vec<u64>,
    rows: u64,
    has_numbers: bool,
}

impl LevelTally {
    pub fn add(&mut self, column: &Column, rows: &[u32]) {
        let mut levels = PerLevel::new(column);
        self.rows += rows.len() as u64;
        self.has_numbers |= matches!(column, Column::Numeric(it) if it.iter().any(|x| !x.is_nan()));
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

    /// The rows of each level but the gap.
    fn filled(&self) -> impl Iterator<Item = u64> {
        let named = self.positions.iter().filter(|(level, _)| *level != GAP);
        named.map(|(_, &position)| self.counts[position as usize])
    }

    pub fn are_unique(&self) -> bool {
        self.filled().all(|count| count == 1)
    }

    /// Whether most filled cells have a level that is common enough to learn from.
    pub fn mostly_repeat(&self) -> bool {
        let gaps = self.positions.get(GAP).map_or(0, |&position| self.counts[position as usize]);
        let common = self.filled().filter(|&count| count >= least_rows(self.rows));
        2 * common.sum::<u64>() >= self.rows - gaps
    }

    /// The encoding, or the reason for leaving the column out.
    pub fn finish(self) -> Result<Categorical, LeftOut> {
        let Self { positions, counts, rows, has_numbers } = self;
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
            let least = least_rows(rows);
            levels.retain(|(_, count)| *count >= least);
            levels.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
            levels.truncate(MOST_LEVELS);
        }
        if levels.iter().all(|(level, _)| level == GAP) {
            return Err(TOO_RARE);
        }
        levels.sort_unstable();
        let (levels, counts) = levels.into_iter().unzip();
        Ok(Categorical { levels, counts, rows, embedded, merges_spellings: has_numbers })
    }
}

/// The encoding of a categorical column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Categorical {
    /// Ascending. The level at index `i` has the code `i + 1`.
    pub levels: Vec<String>,
    /// The training rows of each level.
    pub counts: Vec<u64>,
    /// All training rows, those of rare levels included.
    pub rows: u64,
    /// If not, there are two levels and they share one numeric slot.
    pub embedded: bool,
    /// Whether each spelling of a number is that number's level: the levels were learnt from
    /// numbers, or by a release that wrote model format 1.
    pub merges_spellings: bool,
}

impl Categorical {
    /// An encoding that tells one level, in any of its spellings, from all others.
    pub(super) fn of_one(level: &str) -> Self {
        let (levels, counts) = (vec![level.into()], vec![1]);
        Self { levels, counts, rows: 1, embedded: true, merges_spellings: false }
    }

    pub(super) fn is_valid(&self) -> bool {
        (1..=MOST_LEVELS).contains(&self.levels.len())
            && (self.embedded || self.levels.len() == 2)
            && self.levels.is_sorted_by(|a, b| a < b)
            && self.counts.len() == self.levels.len()
            && self.counts.iter().all(|count| (1..=self.rows).contains(count))
    }

    /// The code of a cell; 0 for a level that is rare or new.
    pub(super) fn code(&self, cell: &str, is_number: bool) -> u32 {
        let level = text_level(cell);
        let merged = || self.merges_spellings.then(|| self.find_merged(cell.trim())).flatten();
        let found = merged().or_else(|| self.find(&level));
        found.or_else(|| self.find_respelt(&level, is_number)).map_or(0, |index| index as u32 + 1)
    }

    fn find(&self, level: &str) -> Option<usize> {
        self.levels.binary_search_by(|other| (**other).cmp(level)).ok()
    }

    /// The level of a cell under the spellings of model format 1.
    fn find_merged(&self, cell: &str) -> Option<usize> {
        if let Some(value) = cell.parse::<f64>().ok().filter(|value| value.abs() < FIRST_INEXACT) {
            return self.find(&(value + 0.0).to_string());
        }
        let date = || {
            let (date, day) = (parse_iso_date(cell)?, cell.get(.."2024-01-31".len())?);
            let first = self.levels.partition_point(|level| level.as_str() < day);
            let mut that_day = self.levels[first..].iter().take_while(|it| it.starts_with(day));
            Some(first + that_day.position(|level| parse_iso_date(level) == Some(date))?)
        };
        let bytes = || {
            let hex = cell.trim_start_matches("\\x").replace('-', "");
            let byte = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
            let is_spelt = cell.starts_with("\\x") || (cell.len(), hex.len()) == (36, 32);
            let bytes = (0..hex.len()).step_by(2).map(byte).collect::<Option<Vec<_>>>();
            let bytes = bytes.filter(|_| is_spelt).unwrap_or_else(|| cell.into());
            let lossy = String::from_iter(String::from_utf8_lossy(&bytes).trim().nfc());
            self.find(&lossy)
                .or_else(|| self.find(&hexadecimal(&bytes)).filter(|_| bytes.len() > 1))
        };
        self.find(&String::from_iter(cell.nfc())).or_else(date).or_else(bytes)
    }

    /// The level that a program's reading or writing would have turned into this unknown one.
    fn find_respelt(&self, level: &str, is_number: bool) -> Option<usize> {
        let padded = |pad: &dyn Fn(String) -> String| {
            let mut found = (1..20).filter_map(|zeros| self.find(&pad("0".repeat(zeros))));
            found.next().filter(|_| found.next().is_none())
        };
        let synonym = match level {
            "0" => self.find("false"),
            "1" => self.find("true"),
            "false" => self.find("0"),
            "true" => self.find("1"),
            GAP => GAPS.iter().find_map(|gap| self.find(gap)),
            _ if is_text_gap(level) => self.find(GAP),
            _ => None,
        };
        synonym.or_else(|| match level.parse::<u64>().map(|whole| whole.to_string()) {
            Ok(plain) if plain == level => padded(&|zeros| zeros + level),
            Ok(plain) => self.find(&plain),
            Err(_) if is_number && level.contains('.') => {
                padded(&|zeros| format!("{level}{zeros}"))
            }
            Err(_) => None,
        })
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
