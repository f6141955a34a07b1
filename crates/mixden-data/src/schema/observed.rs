//! Reads and checks the columns of a chunk that aren't inputs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::iter::repeat_n;

use mixden_dist::Censoring;

use crate::cells::level::{GAP, PerLevel};
use crate::cells::view::ColumnView;
use crate::error::{Error, Result};
use crate::frame::{Frame, Source};
use crate::roles::{Role, RoleKind, Roles};
use crate::rows::cases::Parting;
use crate::rows::dataset::Dataset;
use crate::rows::observation::{LARGEST, Observation, broken_known_rule};
use crate::rows::observed::Observed;
use crate::text::number;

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

    fn cases(&self, row: usize) -> Result<f64> {
        match self.values[row] {
            cases if Observed::is_frequency(cases) => Ok(cases),
            _ => self.refuse(row, "a frequency must be a whole number of cases, from 0 to 1e15"),
        }
    }
}

impl Frame {
    /// A column as the number of cases that each row stands for.
    pub fn frequencies(&self, name: &str) -> Result<Vec<f64>> {
        let cells = self.view(self.position(name)?);
        let column = RoleValues { cells, values: cells.numbers()? };
        (0..self.rows()).map(|row| column.cases(row)).collect()
    }
}

/// The exposure or offset of some rows that are to be predicted. `found` is the column `name`.
pub(super) fn known_values(
    (name, role): (&str, Role),
    found: Result<ColumnView>,
    rows: &[u32],
) -> Result<Vec<f64>> {
    if let Err(Error::MissingColumn { .. }) = found {
        let problem = format!(
            "was {} in the fit, so every prediction needs it, but this table lacks it",
            role.title()
        );
        return Err(Error::column(name, problem));
    }
    let cells = found?;
    let column = RoleValues { cells, values: cells.numbers()? };
    let checked = |row: usize| match broken_known_rule(role, column.values[row]) {
        Some(rule) => column.refuse(row, rule),
        None => Ok(column.values[row]),
    };
    rows.iter().map(|&row| checked(row as usize)).collect()
}

/// The columns of one chunk that aren't inputs.
pub(super) struct ObservedColumns<'a> {
    targets: Vec<RoleValues<'a>>,
    /// By role, but for the group.
    others: [Option<RoleValues<'a>>; Role::ALL.len()],
    group: Option<ColumnView<'a>>,
}

/// Whether a row is used, or why not.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowFate {
    Used,
    NoTarget,
    NoWeight,
    NoExposure,
}

impl<'a> ObservedColumns<'a> {
    /// Only the targets and the required roles have to be there.
    pub fn read(roles: &Roles, find: impl Fn(&str) -> Result<ColumnView<'a>>) -> Result<Self> {
        let values = |cells, read: fn(&ColumnView<'a>) -> Result<_>| {
            Ok(RoleValues { cells, values: read(&cells)? })
        };
        let targets = roles.targets.iter().map(|name| values(find(name)?, ColumnView::numbers));
        let targets = targets.collect::<Result<_>>()?;
        let mut columns = Self { targets, others: Default::default(), group: None };
        for (name, role) in roles.named() {
            let cells = match (find(name), role.kind().if_absent()) {
                (Err(Error::MissingColumn { .. }), None) => continue,
                (Err(Error::MissingColumn { .. }), Some((what, effect))) => {
                    let problem = format!(
                        "had {what} in the fit, but this table lacks it, so its rows would all \
                         {effect}; add it"
                    );
                    return Err(Error::column(name, problem));
                }
                (found, _) => found?,
            };
            let read = match role {
                Role::Group => {
                    columns.group = Some(cells);
                    continue;
                }
                Role::Time => ColumnView::times,
                _ if role.kind() == RoleKind::Flag => ColumnView::flags,
                _ => ColumnView::numbers,
            };
            columns.others[role as usize] = Some(values(cells, read)?);
        }
        Ok(columns)
    }

    fn of(&self, role: Role) -> Option<&RoleValues<'a>> {
        self.others[role as usize].as_ref()
    }

    /// How a table's rows are to be parted into cases.
    pub fn parting(source: &dyn Source, roles: &Roles) -> Result<Parting> {
        Self::cases(source, roles).map(|(rows, cases)| Parting::new(rows, cases))
    }

    /// The usable rows that have frequencies, and the sum of those. Without any, it makes no scan.
    pub fn cases(source: &dyn Source, roles: &Roles) -> Result<(usize, f64)> {
        let (mut rows, mut cases) = (0, 0.0);
        if roles.frequency.is_some() {
            source.scan(&mut |frame| {
                let find = |name: &str| Ok(frame.view(frame.position(name)?));
                // The next scan says what is missing.
                let is_absent = |role| roles[role].as_deref().is_some_and(|it| find(it).is_err());
                let roles = roles.without(|it| it.kind() == RoleKind::Clustering || is_absent(it));
                let columns = ObservedColumns::read(&roles, find)?;
                for row in 0..frame.rows() {
                    if let (RowFate::Used, Some(frequency)) =
                        (columns.check(row)?, columns.of(Role::Frequency))
                    {
                        (rows, cases) = (rows + 1, cases + frequency.values[row]);
                    }
                }
                Ok(())
            })?;
        }
        Ok((rows, cases))
    }

    fn has_target(&self, row: usize) -> bool {
        match self.of(Role::IntervalEnd) {
            Some(end) => {
                self.targets[0].values[row] > f64::NEG_INFINITY || end.values[row] < f64::INFINITY
            }
            None => self.targets.iter().all(|target| !target.values[row].is_nan()),
        }
    }

    /// Whether a row is used. If it has its targets and some weight, its cells are checked.
    pub fn check(&self, row: usize) -> Result<RowFate> {
        if !self.has_target(row) {
            return Ok(RowFate::NoTarget);
        }
        if let Some(weight) = self.of(Role::Weight) {
            match weight.values[row] {
                0.0 => return Ok(RowFate::NoWeight),
                0.0..=LARGEST => {}
                _ => return weight.refuse(row, "a weight must be a number from 0 to 1e100"),
            }
        }
        if let Some(frequency) = self.of(Role::Frequency)
            && frequency.cases(row)? == 0.0
        {
            return Ok(RowFate::NoWeight);
        }
        let (first, censoring) = self.record(row)?;
        let is_wild = |(at, target): &(usize, &RoleValues)| {
            (if *at == 0 { first } else { target.values[row] }).abs() > LARGEST
        };
        if let Some((_, target)) = self.targets.iter().enumerate().find(is_wild) {
            return target.refuse(row, "a target must be finite and within ±1e100");
        }
        let value = |role| self.of(role).map(|column| column.values[row]);
        let observation = Observation::new(std::slice::from_ref(&first), censoring, value);
        match observation.broken_rule().and_then(|(role, rule)| Some((self.of(role)?, rule))) {
            Some((column, rule)) => column.refuse(row, &rule),
            None if observation.exposure == 0.0 => Ok(RowFate::NoExposure),
            None => Ok(RowFate::Used),
        }
    }

    /// The rows to train on, once for each copy. The others are counted in `counts`.
    pub fn usable_rows(&self, parting: Parting, counts: &mut Dataset) -> Result<Vec<u32>> {
        let count = self.targets.first().map_or(0, |target| target.values.len());
        let mut rows = Vec::with_capacity(count);
        for row in 0..count {
            match (self.check(row)?, self.of(Role::Time)) {
                (RowFate::Used, Some(time)) if !time.values[row].is_finite() => {
                    return time.refuse(row, "every row needs a finite time");
                }
                (RowFate::Used, _) => match self.of(Role::Frequency) {
                    Some(it) => rows.extend(repeat_n(row as u32, parting.copies(it.values[row]))),
                    None => rows.push(row as u32),
                },
                (RowFate::NoTarget, _) => counts.without_target += 1,
                (RowFate::NoWeight, _) => counts.without_weight += 1,
                (RowFate::NoExposure, _) => counts.without_exposure += 1,
            }
        }
        Ok(rows)
    }

    /// The first target's value, and how it relates to the true one.
    fn record(&self, row: usize) -> Result<(f64, Censoring)> {
        let (y, flag) = (self.targets[0].values[row], self.flag(row)?);
        match self.of(Role::IntervalEnd) {
            Some(end) => {
                let is_flag =
                    |role: &Role| role.kind() == RoleKind::Flag && self.of(*role).is_some();
                let flag = Role::ALL.iter().any(is_flag).then_some(flag);
                Censoring::of_interval(flag, y, end.values[row])
                    .or_else(|rule| end.refuse(row, rule))
            }
            None => Ok((y, flag)),
        }
    }

    fn flag(&self, row: usize) -> Result<Censoring> {
        let is_set = |role| match self.of(role) {
            Some(flags) => flags.flag(row, "a censoring flag must be 1 (censored) or 0"),
            None => Ok(false),
        };
        let is_right = match self.of(Role::Event) {
            Some(event) => {
                !event.flag(row, "an event flag must be 1 (it happened) or 0 (censored)")?
            }
            None => is_set(Role::RightCensored)?,
        };
        match (is_right, is_set(Role::LeftCensored)?, self.of(Role::LeftCensored)) {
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
        let copy = |role, to: &mut Option<Vec<f64>>| {
            if let Some(from) = self.of(role) {
                to.get_or_insert_default().extend(rows().map(|row| from.values[row]));
            }
        };
        to.numbers_mut().for_each(|(role, numbers)| copy(role, numbers));
        copy(Role::Time, &mut to.times);
        let censors = |role: &Role| matches!(role.kind(), RoleKind::Flag | RoleKind::Interval);
        if Role::ALL.iter().any(|role| censors(role) && self.of(*role).is_some()) {
            let (censoring, start) =
                (to.censoring.get_or_insert_default(), to.targets.len() - rows().len());
            for (row, y) in rows().zip(&mut to.targets[start..]) {
                // Only a row that counts for nothing can break a rule here.
                let (value, flag) = self.record(row).unwrap_or((*y, Censoring::None));
                *y = value;
                censoring.push(flag);
            }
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
