//! How a later table stands to the one from which a schema was learnt.

use std::collections::BTreeMap;

use super::Schema;
use super::categorical::{Categorical, LEAST_ROWS};
use super::encode::code;
use super::input::{Encoding, Input};
use super::observed::ObservedColumns;
use crate::cells::evidence::Want;
use crate::cells::level::{PerLevel, level};
use crate::cells::view::ColumnView;
use crate::error::Result;
use crate::frame::Source;
use crate::rows::dataset::Dataset;

/// What a scan of a later table shows.
#[derive(Debug, Default)]
pub struct LaterTable {
    /// Its columns.
    pub names: Vec<String>,
    /// Its rows, usable or not.
    pub rows: usize,
    /// Whether it bears every mark that the first table's rows left in the schema: the least and
    /// greatest value of each input, exactly, and as many rows of each level.
    pub holds_first: bool,
    /// For each input that has some, the levels that have no code though they have rows enough.
    pub new_levels: Vec<NewLevels>,
}

/// Levels of one input that a fresh schema would tell apart, and this one can't.
#[derive(Debug)]
pub struct NewLevels {
    /// The input's name.
    pub input: String,
    /// The level with the most rows.
    pub commonest: String,
    /// Their share of the rows, past the share that had no code in the first table.
    pub share: f64,
}

impl Schema {
    /// Compares a table with the first, in one scan.
    pub fn compare(&self, source: &dyn Source) -> Result<LaterTable> {
        let mut marks = Vec::from_iter(self.inputs.iter().map(|_| Marks::default()));
        let mut table = LaterTable::default();
        source.scan(&mut |frame| {
            (table.names, table.rows) = (frame.names().to_vec(), table.rows + frame.rows());
            marks.iter_mut().zip(&self.inputs).try_for_each(|(marks, input)| {
                marks.add(input, self.cells(frame, &input.name)?, frame.rows())
            })
        })?;
        table.holds_first = marks.iter().zip(&self.inputs).all(|(marks, it)| marks.has_all(it));
        let found = marks.iter().zip(&self.inputs);
        table.new_levels = found.filter_map(|(marks, it)| marks.new_levels(it)).collect();
        Ok(table)
    }

    /// This schema, with ranges that take in a later table's usable rows too. Inputs are held within
    /// their ranges at prediction, so a model must not learn from rows outside them.
    pub fn widened(&self, source: &dyn Source) -> Result<Self> {
        let (mut wider, parting) = (self.clone(), ObservedColumns::parting(source, &self.roles)?);
        source.scan(&mut |frame| {
            let observed = ObservedColumns::read(&self.roles, |name| self.cells(frame, name))?;
            let rows = observed.usable_rows(parting, &mut Dataset::default())?;
            for (input, wider) in self.inputs.iter().zip(&mut wider.inputs) {
                let (range, want) = match &mut wider.encoding {
                    Encoding::Numeric(numeric) => (numeric, Want::Number),
                    Encoding::Date(date) => (&mut date.trend, Want::Date),
                    Encoding::Categorical(_) => continue,
                };
                let values = self.cells(frame, &input.name)?.values(want, input.spelling())?;
                rows.iter().for_each(|&row| range.take_in(values[row as usize]));
            }
            Ok(())
        })?;
        Ok(wider)
    }
}

/// What has been seen of one input.
#[derive(Default)]
struct Marks {
    has_extremes: [bool; 2],
    /// The rows of each code, and then of each level that has none.
    counts: Vec<u64>,
    uncoded: BTreeMap<String, usize>,
}

impl Marks {
    fn add(&mut self, input: &Input, cells: ColumnView, rows: usize) -> Result<()> {
        let values = match &input.encoding {
            Encoding::Numeric(_) => cells.values(Want::Number, input.spelling())?,
            Encoding::Date(_) => cells.values(Want::Date, input.spelling())?,
            Encoding::Categorical(encoding) => {
                let mut levels = PerLevel::new(cells.column);
                for row in 0..rows {
                    let place = levels.get_with(row, || self.place(encoding, &cells, row));
                    self.counts.resize(self.counts.len().max(place + 1), 0);
                    self.counts[place] += 1;
                }
                return Ok(());
            }
        };
        let extremes = input.range().into_iter().flat_map(<[f64; 2]>::from);
        for (is_seen, extreme) in self.has_extremes.iter_mut().zip(extremes) {
            *is_seen |= values.contains(&extreme);
        }
        Ok(())
    }

    fn place(&mut self, encoding: &Categorical, cells: &ColumnView, row: usize) -> usize {
        let next = encoding.levels.len() + self.uncoded.len();
        match code(encoding, cells, row) {
            0 => *self.uncoded.entry(level(cells.column, row).into()).or_insert(next),
            code => code as usize - 1,
        }
    }

    fn has_all(&self, input: &Input) -> bool {
        let Encoding::Categorical(first) = &input.encoding else {
            return self.has_extremes == [true; 2];
        };
        (0..).zip(&first.counts).all(|(place, rows)| self.counts.get(place) >= Some(rows))
    }

    fn new_levels(&self, input: &Input) -> Option<NewLevels> {
        let Encoding::Categorical(first) = &input.encoding else { return None };
        let levels = self.uncoded.iter().map(|(level, &place)| (self.counts[place], level));
        let levels = levels.filter(|&(rows, _)| rows >= LEAST_ROWS);
        let total = |counts: &[u64]| counts.iter().map(|&rows| rows as f64).sum::<f64>();
        let new = levels.clone().map(|(rows, _)| rows as f64).sum::<f64>() / total(&self.counts);
        let share = new - (1.0 - total(&first.counts) / first.rows as f64);
        Some(NewLevels { input: input.name.clone(), commonest: levels.max()?.1.clone(), share })
    }
}
