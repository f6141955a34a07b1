//! What each row says of its target.

use std::borrow::Cow;

use mixden_dist::Censoring;
use serde::{Deserialize, Serialize};

use super::observation::Observation;
use crate::column::{pick, pick_rows};
use crate::error::{Error, Result};
use crate::roles::Role;

/// The targets, and everything else about each row that isn't an input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    /// The number of targets.
    pub dims: usize,
    /// The targets in their own units, row by row; NaN is a gap.
    pub targets: Vec<f64>,
    /// The weight of each of a row's cases.
    pub weights: Option<Vec<f64>>,
    /// How many cases each row stands for.
    pub frequencies: Option<Vec<f64>>,
    /// Whether each row's target is exact, only a limit, or the start of an interval.
    pub censoring: Option<Vec<Censoring>>,
    /// The target below which each row would not have been recorded; NaN is none.
    pub truncated_below: Option<Vec<f64>>,
    /// The same above.
    pub truncated_above: Option<Vec<f64>>,
    /// What each row's mean count is proportional to.
    pub exposures: Option<Vec<f64>>,
    /// The known part of each row's target.
    pub offsets: Option<Vec<f64>>,
    /// Each row's time.
    pub times: Option<Vec<f64>>,
    /// Each row's group, numbered in order of first appearance.
    pub groups: Option<Vec<u32>>,
}

macro_rules! numbers {
    ($($role:ident $field:ident),*) => {
        impl Observed {
            /// The numbers of a role that an [`Observation`] holds as they are.
            #[inline]
            pub fn numbers(&self, role: Role) -> Option<&[f64]> {
                match role { $(Role::$role => self.$field.as_deref(),)* _ => None }
            }

            /// The place of each such role's numbers.
            pub fn numbers_mut(&mut self) -> impl Iterator<Item = (Role, &mut Option<Vec<f64>>)> {
                [$((Role::$role, &mut self.$field)),*].into_iter()
            }
        }
    };
}

numbers! {
    Weight weights, Frequency frequencies, TruncatedBelow truncated_below,
    TruncatedAbove truncated_above, Exposure exposures, Offset offsets
}

impl Observed {
    /// All that one row says.
    #[inline]
    pub fn observation(&self, row: usize) -> Observation<'_> {
        let value = |role| self.numbers(role).map(|values| values[row]);
        Observation::new(self.target(row), self.censoring_of(row), value)
    }

    /// The exposures or the offsets, as [`Inputs::known`](crate::Inputs::known) has them.
    pub fn known(&self) -> Option<Vec<f64>> {
        self.exposures.clone().or_else(|| self.offsets.clone())
    }

    /// What the rows say of their targets less their offsets.
    pub fn less_offsets(&self) -> Cow<'_, Self> {
        let Some(offsets) = &self.offsets else { return Cow::Borrowed(self) };
        let mut rest = Self { offsets: None, ..self.clone() };
        let limits = rest.truncated_below.iter_mut().chain(&mut rest.truncated_above);
        for values in limits.chain([&mut rest.targets]) {
            values.iter_mut().zip(offsets).for_each(|(value, offset)| *value -= offset);
        }
        for (censoring, offset) in rest.censoring.iter_mut().flatten().zip(offsets) {
            if let Censoring::Until(end) = censoring {
                *end -= offset;
            }
        }
        Cow::Owned(rest)
    }

    /// These rows of one target, each lying above its value and up to its end, as the role
    /// `interval_end` has it.
    pub fn with_interval_ends(mut self, ends: &[f64]) -> Result<Self> {
        let (name, rows, has_flags) =
            (Role::IntervalEnd.name(), self.rows(), self.censoring.is_some());
        let flags = self.censoring.get_or_insert_with(|| vec![Censoring::None; rows]);
        if [self.targets.len(), flags.len(), ends.len()] != [rows; 3] {
            return Err(Error::option(name, "needs one target, and one end and flag for each row"));
        }
        for (row, (y, flag)) in self.targets.iter_mut().zip(flags).enumerate() {
            (*y, *flag) = Censoring::of_interval(has_flags.then_some(*flag), *y, ends[row])
                .map_err(|rule| Error::cell(row, name, rule))?;
        }
        Ok(self)
    }

    /// Whether the rows have truncation limits.
    pub fn is_truncated(&self) -> bool {
        self.truncated_below.is_some() || self.truncated_above.is_some()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.targets.len() / self.dims.max(1)
    }

    /// The targets of one row.
    pub fn target(&self, row: usize) -> &[f64] {
        &self.targets[row * self.dims..][..self.dims]
    }

    /// Whether every target of the row is present.
    pub fn has_target(&self, row: usize) -> bool {
        !self.target(row).iter().any(|value| value.is_nan())
    }

    /// The weight of a row, with all its cases; 1 without a weight or a frequency.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row]) * self.frequency(row)
    }

    /// The cases that a row stands for; 1 without a frequency.
    pub fn frequency(&self, row: usize) -> f64 {
        self.frequencies.as_ref().map_or(1.0, |frequencies| frequencies[row])
    }

    /// Whether a number can be a frequency: whole, and small enough to count exactly.
    pub fn is_frequency(value: f64) -> bool {
        (0.0..=1e15).contains(&value) && value.fract() == 0.0
    }

    /// The censoring of a row; exact without a censoring column.
    pub fn censoring_of(&self, row: usize) -> Censoring {
        self.censoring.as_ref().map_or(Censoring::None, |censoring| censoring[row])
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            times: self.times.as_ref().map(|values| pick(values, rows)),
            groups: self.groups.as_ref().map(|values| pick(values, rows)),
            ..self.outcomes(rows)
        }
    }

    /// The same without times and groups, which rows that are only scored don't have.
    pub fn outcomes(&self, rows: &[usize]) -> Self {
        let mut picked = Self {
            dims: self.dims,
            targets: pick_rows(&self.targets, self.dims, rows),
            censoring: self.censoring.as_ref().map(|values| pick(values, rows)),
            ..Self::default()
        };
        for (role, numbers) in picked.numbers_mut() {
            *numbers = self.numbers(role).map(|values| pick(values, rows));
        }
        picked
    }

    /// The rows that have a target, and some weight and exposure.
    pub fn usable_rows(&self) -> Vec<usize> {
        (0..self.rows()).filter(|&row| self.observation(row).is_usable()).collect()
    }

    /// Whether the rows have times or groups, and so may not be independent.
    pub fn has_clusters(&self) -> bool {
        self.times.is_some() || self.groups.is_some()
    }

    /// The rows whose target is only a limit.
    pub fn censored_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.rows()).filter(|&row| self.censoring_of(row) != Censoring::None)
    }
}
