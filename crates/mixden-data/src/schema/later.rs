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
    /// For each input that has some, the levels that have no code though they have rows enough;
    /// and for each column that had only one value, any others.
    pub new_levels: Vec<NewLevels>,
}

/// Levels of one column that a fresh schema would tell apart, and this one can't.
#[derive(Debug)]
pub struct NewLevels {
    /// The column's name.
    pub input: String,
    /// One of them.
    pub example: String,
    /// Their share of the rows, past the share that had no code in the first table.
    pub share: f64,
}

impl Schema {
    /// Compares a table with the first, which had `first_rows` usable rows, in one scan.
    pub fn compare(&self, source: &dyn Source, first_rows: usize) -> Result<LaterTable> {
        let has_no_role = |name: &str| self.roles.reserved().all(|(other, _)| other != name);
        let constants = self.constants.iter().filter(|(name, _)| has_no_role(name));
        let mut constants =
            Vec::from_iter(constants.map(|(name, level)| (name, level, Strays::default())));
        let mut marks = Vec::from_iter(self.inputs.iter().map(|_| Marks::default()));
        let mut table = LaterTable::default();
        source.scan(&mut |frame| {
            (table.names, table.rows) = (frame.names().to_vec(), table.rows + frame.rows());
            for (name, level, strays) in &mut constants {
                // Predictions don't need the column, so a table may lack it.
                if let Ok(cells) = self.cells(frame, name) {
                    let (only, mut is_old) =
                        (Categorical::of_one(level), PerLevel::new(cells.column));
                    strays.add(&cells, |row| is_old.get_with(row, || code(&only, &cells, row) > 0));
                }
            }
            marks.iter_mut().zip(&self.inputs).try_for_each(|(marks, input)| {
                marks.add(input, self.cells(frame, &input.name)?, frame.rows())
            })
        })?;
        table.holds_first = marks.iter().zip(&self.inputs).all(|(marks, it)| marks.has_all(it));
        let found = marks.iter().zip(&self.inputs);
        table.new_levels = found.filter_map(|(marks, it)| marks.new_levels(it)).collect();
        for (name, _, strays) in constants {
            table.holds_first &= table.rows - strays.rows >= first_rows;
            table.new_levels.extend(strays.new_levels(name));
        }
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

/// The rows at other values, in a column that had only one.
#[derive(Default)]
struct Strays {
    rows: usize,
    seen: usize,
    first: Option<String>,
}

impl Strays {
    fn add(&mut self, cells: &ColumnView, mut is_old: impl FnMut(usize) -> bool) {
        self.seen += cells.column.len();
        for row in (0..cells.column.len()).filter(|&row| !is_old(row)) {
            self.rows += 1;
            self.first.get_or_insert_with(|| level(cells.column, row).into());
        }
    }

    fn new_levels(&self, name: &str) -> Option<NewLevels> {
        let share = self.rows as f64 / self.seen as f64;
        Some(NewLevels { input: name.into(), example: self.first.clone()?, share })
    }
}

/// What has been seen of one input.
#[derive(Default)]
struct Marks {
    has_extremes: [bool; 2],
    /// For an input that had one value beside its gaps.
    strays: Strays,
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
        if let Some(numeric) = input.numeric().filter(|numeric| !numeric.varies()) {
            self.strays.add(&cells, |row| numeric.covers(values[row]));
        }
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
        let Encoding::Categorical(first) = &input.encoding else {
            return self.strays.new_levels(&input.name);
        };
        let levels = self.uncoded.iter().map(|(level, &place)| (self.counts[place], level));
        let levels = levels.filter(|&(rows, _)| rows >= LEAST_ROWS);
        let total = |counts: &[u64]| counts.iter().map(|&rows| rows as f64).sum::<f64>();
        let new = levels.clone().map(|(rows, _)| rows as f64).sum::<f64>() / total(&self.counts);
        let share = new - (1.0 - total(&first.counts) / first.rows as f64);
        Some(NewLevels { input: input.name.clone(), example: levels.max()?.1.clone(), share })
    }
}
