//! Reads and checks the targets, weights, censoring flags, times and groups of a chunk.

use std::borrow::Cow;
use std::collections::HashMap;

use mixden_dist::Censoring;

use crate::cells::level::{GAP, PerLevel};
use crate::cells::view::ColumnView;
use crate::error::{Error, Result};
use crate::roles::Roles;
use crate::rows::dataset::Dataset;
use crate::rows::observed::Observed;
use crate::text::number;

/// The largest size of a target or a weight; sums of their squares must not overflow.
const LARGEST: f64 = 1e100;

struct RoleValues<'a> {
    cells: ColumnView<'a>,
    values: Cow<'a, [f64]>,
}

impl RoleValues<'_> {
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
    targets: Vec<RoleValues<'a>>,
    weight: Option<RoleValues<'a>>,
    right: Option<RoleValues<'a>>,
    left: Option<RoleValues<'a>>,
    time: Option<RoleValues<'a>>,
    group: Option<ColumnView<'a>>,
}

impl<'a> ObservedColumns<'a> {
    /// Only the targets have to be there.
    pub fn read(roles: &Roles, find: impl Fn(&str) -> Result<ColumnView<'a>>) -> Result<Self> {
        let values = |cells, read: fn(&ColumnView<'a>) -> Result<_>| {
            Ok(RoleValues { cells, values: read(&cells)? })
        };
        let present = |name: &Option<String>| match name.as_deref().map(&find) {
            Some(Err(Error::MissingColumn { .. })) => Ok(None),
            found => found.transpose(),
        };
        let optional = |name, read| present(name)?.map(|cells| values(cells, read)).transpose();
        let targets = roles.targets.iter().map(|name| values(find(name)?, ColumnView::numbers));
        Ok(Self {
            targets: targets.collect::<Result<_>>()?,
            weight: optional(&roles.weight, ColumnView::numbers)?,
            right: optional(&roles.right_censored, ColumnView::flags)?,
            left: optional(&roles.left_censored, ColumnView::flags)?,
            time: optional(&roles.time, ColumnView::times)?,
            group: present(&roles.group)?,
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
        let count = self.targets.first().map_or(0, |target| target.values.len());
        let mut rows = Vec::with_capacity(count);
        for row in 0..count {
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
        let is_set = |flags: &Option<RoleValues>| flags.as_ref().map_or(Ok(false), |f| f.flag(row));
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
        to.dims = self.targets.len();
        to.targets.reserve(rows().len() * to.dims);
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
            let mut levels = PerLevel::new(cells.column);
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
