//! Reads and checks the targets, weights, censoring flags, times and groups of a chunk.

use std::borrow::Cow;
use std::collections::HashMap;

use mixden_dist::Censoring;

use super::Schema;
use super::cells::{Cells, GAP, Levels};
use crate::text::number;
use crate::{Dataset, Observed};
use crate::{Error, Frame, Result, limits};

/// The largest size of a target or a weight; sums of their squares must not overflow.
const LARGEST: f64 = 1e100;

struct Values<'a> {
    cells: Cells<'a>,
    values: Cow<'a, [f64]>,
}

impl Values<'_> {
    fn refuse<T>(&self, row: usize, rule: &str) -> Result<T> {
        let value = self.values[row];
        let shown = if value.is_nan() { "missing".into() } else { number(value) };
        Err(self.cells.error(row, format!("{rule}, but this one is {shown}")))
    }

    fn flag(&self, row: usize) -> Result<bool> {
        match self.values[row] {
            0.0 => Ok(false),
            1.0 => Ok(true),
            _ => self.refuse(row, "a censoring flag must be 1 (censored) or 0"),
        }
    }
}

/// The columns of one chunk that aren't inputs.
pub(super) struct ObservedColumns<'a> {
    frame: &'a Frame,
    targets: Vec<Values<'a>>,
    weight: Option<Values<'a>>,
    right: Option<Values<'a>>,
    left: Option<Values<'a>>,
    time: Option<Values<'a>>,
    group: Option<Cells<'a>>,
}

impl<'a> ObservedColumns<'a> {
    /// Only the targets have to be there.
    pub fn read(schema: &Schema, frame: &'a Frame) -> Result<Self> {
        type Read<'a> = fn(&Cells<'a>) -> Result<Cow<'a, [f64]>>;
        limits::ROWS.check(frame.rows())?;
        let values = |cells, read: Read<'a>| Ok(Values { cells, values: read(&cells)? });
        let find = |name: &Option<String>| match name.as_ref().map(|n| schema.cells(frame, n)) {
            Some(Err(Error::MissingColumn { .. })) => Ok(None),
            found => found.transpose(),
        };
        let optional = |name, read| find(name)?.map(|cells| values(cells, read)).transpose();
        let roles = &schema.roles;
        let targets = roles.targets.iter().map(|n| values(schema.cells(frame, n)?, Cells::numbers));
        Ok(Self {
            frame,
            targets: targets.collect::<Result<_>>()?,
            weight: optional(&roles.weight, Cells::numbers)?,
            right: optional(&roles.right_censored, Cells::flags)?,
            left: optional(&roles.left_censored, Cells::flags)?,
            time: optional(&roles.time, Cells::times)?,
            group: find(&roles.group)?,
        })
    }

    fn has_target(&self, row: usize) -> bool {
        self.targets.iter().all(|target| !target.values[row].is_nan())
    }

    /// Whether a row has its targets and some weight. If so, its cells are checked.
    pub fn check(&self, row: usize) -> Result<bool> {
        if !self.has_target(row) {
            return Ok(false);
        }
        if let Some(weight) = &self.weight {
            match weight.values[row] {
                0.0 => return Ok(false),
                0.0..=LARGEST => {}
                _ => return weight.refuse(row, "a weight must be a number from 0 to 1e100"),
            }
        }
        if let Some(target) = self.targets.iter().find(|t| t.values[row].abs() > LARGEST) {
            return target.refuse(row, "a target must be finite and within ±1e100");
        }
        self.censoring(row).map(|_| true)
    }

    /// The rows to train on. The others are counted in `counts`.
    pub fn usable_rows(&self, counts: &mut Dataset) -> Result<Vec<u32>> {
        let mut rows = Vec::with_capacity(self.frame.rows());
        for row in 0..self.frame.rows() {
            match (self.check(row)?, &self.time) {
                (true, Some(time)) if !time.values[row].is_finite() => {
                    return time.refuse(row, "every row needs a finite time");
                }
                (true, _) => rows.push(row as u32),
                (false, _) if self.has_target(row) => counts.without_weight += 1,
                (false, _) => counts.without_target += 1,
            }
        }
        Ok(rows)
    }

    fn censoring(&self, row: usize) -> Result<Censoring> {
        let is_set = |flags: &Option<Values>| flags.as_ref().map_or(Ok(false), |f| f.flag(row));
        match (is_set(&self.right)?, is_set(&self.left)?, &self.left) {
            (true, true, Some(left)) => {
                Err(left.cells.error(row, "a row can't be censored on both the left and the right"))
            }
            (true, ..) => Ok(Censoring::Right),
            (_, true, _) => Ok(Censoring::Left),
            _ => Ok(Censoring::None),
        }
    }

    /// Appends rows that have been through [`Self::check`].
    pub fn append(&self, rows: &[u32], groups: &mut Groups, to: &mut Observed) {
        let rows = || rows.iter().map(|&row| row as usize);
        to.targets.reserve(rows().len() * self.targets.len());
        rows().for_each(|row| to.targets.extend(self.targets.iter().map(|t| t.values[row])));
        for (from, to) in [(&self.weight, &mut to.weights), (&self.time, &mut to.times)] {
            if let Some(from) = from {
                to.get_or_insert_default().extend(rows().map(|row| from.values[row]));
            }
        }
        if self.right.is_some() || self.left.is_some() {
            // Only a row that counts for nothing can have a bad flag here.
            let flags = rows().map(|row| self.censoring(row).unwrap_or(Censoring::None));
            to.censoring.get_or_insert_default().extend(flags);
        }
        if let Some(cells) = self.group {
            let mut levels = Levels::new(cells.column);
            let numbers = rows().map(|row| {
                let named = levels.get(row, |level| (level != GAP).then(|| groups.named(level)));
                named.unwrap_or_else(|| groups.fresh())
            });
            to.groups.get_or_insert_default().extend(numbers);
        }
    }
}

/// Numbers groups in order of first appearance. A row with a gap is a group of its own.
#[derive(Default)]
pub(super) struct Groups {
    numbers: HashMap<String, u32>,
    count: u32,
}

impl Groups {
    fn fresh(&mut self) -> u32 {
        self.count += 1;
        self.count - 1
    }

    fn named(&mut self, level: &str) -> u32 {
        self.numbers.get(level).copied().unwrap_or_else(|| {
            self.numbers.insert(level.into(), self.count);
            self.fresh()
        })
    }
}
