//! Reads and checks the targets, weights, frequencies, censoring flags, times and groups of a chunk.

use std::borrow::Cow;
use std::collections::HashMap;
use std::iter::repeat_n;

use mixden_dist::Censoring;

use crate::cells::level::{GAP, PerLevel};
use crate::cells::view::ColumnView;
use crate::error::{Error, Result};
use crate::frame::Source;
use crate::roles::Roles;
use crate::rows::cases::Parting;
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

    fn flag(&self, row: usize, rule: &str) -> Result<bool> {
        match self.values[row] {
            0.0 => Ok(false),
            1.0 => Ok(true),
            _ => self.refuse(row, rule),
        }
    }
}

/// The columns of one chunk that aren't inputs.
pub(super) struct ObservedColumns<'a> {
    targets: Vec<RoleValues<'a>>,
    weight: Option<RoleValues<'a>>,
    frequency: Option<RoleValues<'a>>,
    right: Option<RoleValues<'a>>,
    event: Option<RoleValues<'a>>,
    left: Option<RoleValues<'a>>,
    time: Option<RoleValues<'a>>,
    group: Option<ColumnView<'a>>,
}

impl<'a> ObservedColumns<'a> {
    /// Only the targets and the censoring flags have to be there.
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
        let targets = targets.collect::<Result<_>>()?;
        let is_missing = |name| matches!(find(name), Err(Error::MissingColumn { .. }));
        if let Some((name, _)) = roles.flags().find(|(name, _)| is_missing(name)) {
            let problem = "had the censoring flags in the fit, but this table lacks it, so censored \
                           rows would count as exact; add it, even if no row is censored";
            return Err(Error::column(name, problem));
        }
        Ok(Self {
            targets,
            weight: optional(&roles.weight, ColumnView::numbers)?,
            frequency: optional(&roles.frequency, ColumnView::numbers)?,
            event: optional(&roles.event, ColumnView::flags)?,
            right: optional(&roles.right_censored, ColumnView::flags)?,
            left: optional(&roles.left_censored, ColumnView::flags)?,
            time: optional(&roles.time, ColumnView::times)?,
            group: present(&roles.group)?,
        })
    }

    /// How a table's rows are to be parted into cases. It is scanned only if they have frequencies.
    pub fn parting(source: &dyn Source, roles: &Roles) -> Result<Parting> {
        let (mut rows, mut cases) = (0, 0.0);
        let roles = Roles { time: None, group: None, ..roles.uncensored() };
        if roles.frequency.is_some() {
            source.scan(&mut |frame| {
                let find = |name: &str| Ok(frame.view(frame.position(name)?));
                let columns = ObservedColumns::read(&roles, find)?;
                for row in 0..frame.rows() {
                    if let (true, Some(frequency)) = (columns.check(row)?, &columns.frequency) {
                        (rows, cases) = (rows + 1, cases + frequency.values[row]);
                    }
                }
                Ok(())
            })?;
        }
        Ok(Parting::new(rows, cases))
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
        if let Some(frequency) = &self.frequency {
            match frequency.values[row] {
                0.0 => return Ok(false),
                cases if Observed::is_frequency(cases) => {}
                _ => {
                    return frequency.refuse(
                        row,
                        "a frequency must be a whole number of cases, from 0 to 1e15",
                    );
                }
            }
        }
        if let Some(target) = self.targets.iter().find(|t| t.values[row].abs() > LARGEST) {
            return target.refuse(row, "a target must be finite and within ±1e100");
        }
        self.censoring(row).map(|_| true)
    }

    /// The rows to train on, once for each copy. The others are counted in `counts`.
    pub fn usable_rows(&self, parting: Parting, counts: &mut Dataset) -> Result<Vec<u32>> {
        let count = self.targets.first().map_or(0, |target| target.values.len());
        let mut rows = Vec::with_capacity(count);
        for row in 0..count {
            match (self.check(row)?, &self.time) {
                (true, Some(time)) if !time.values[row].is_finite() => {
                    return time.refuse(row, "every row needs a finite time");
                }
                (true, _) => match &self.frequency {
                    Some(it) => rows.extend(repeat_n(row as u32, parting.copies(it.values[row]))),
                    None => rows.push(row as u32),
                },
                (false, _) if self.has_target(row) => counts.without_weight += 1,
                (false, _) => counts.without_target += 1,
            }
        }
        Ok(rows)
    }

    fn censoring(&self, row: usize) -> Result<Censoring> {
        let is_set = |flags: &Option<RoleValues>| match flags {
            Some(flags) => flags.flag(row, "a censoring flag must be 1 (censored) or 0"),
            None => Ok(false),
        };
        let is_right = match &self.event {
            Some(event) => {
                !event.flag(row, "an event flag must be 1 (it happened) or 0 (censored)")?
            }
            None => is_set(&self.right)?,
        };
        match (is_right, is_set(&self.left)?, &self.left) {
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
        for (from, to) in [
            (&self.weight, &mut to.weights),
            (&self.frequency, &mut to.frequencies),
            (&self.time, &mut to.times),
        ] {
            if let Some(from) = from {
                to.get_or_insert_default().extend(rows().map(|row| from.values[row]));
            }
        }
        if self.right.is_some() || self.event.is_some() || self.left.is_some() {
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
