//! The parameters of a batch of mixtures, and their checks.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::family::{Family, count::CountLaw};
use crate::memory::Memory;
use crate::mixture::component::{Component, Part};
use crate::space::kind::off_masses;

/// One parameter of every component, for a batch of rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Values {
    /// Each row's values, one row after another.
    PerRow(Vec<f64>),
    /// One row's worth, which serves all rows.
    Shared(Vec<f64>),
}

impl Values {
    /// The values as stored.
    pub fn as_slice(&self) -> &[f64] {
        let (Self::PerRow(values) | Self::Shared(values)) = self;
        values
    }

    /// The `width` values of a row, which must exist.
    pub fn row(&self, row: usize, width: usize) -> &[f64] {
        match self {
            Self::PerRow(values) => &values[row * width..][..width],
            Self::Shared(values) => values,
        }
    }

    /// The same kind of storage, with other values.
    pub(crate) fn with(&self, values: impl Iterator<Item = f64>) -> Self {
        match self {
            Self::PerRow(_) => Self::PerRow(values.collect()),
            Self::Shared(_) => Self::Shared(values.collect()),
        }
    }

    pub(crate) fn select(&self, rows: &[usize], width: usize) -> Self {
        match self {
            Self::PerRow(values) => Self::PerRow(select_rows(values, rows, width)),
            Self::Shared(_) => self.clone(),
        }
    }

    fn check(
        &self,
        name: &'static str,
        rows: usize,
        width: usize,
        rule: Requirement,
    ) -> Result<(), Error> {
        let rows = if matches!(self, Self::Shared(_)) { 1 } else { rows };
        rule.check(name, self.as_slice(), rows, width)
    }
}

/// The spread of every component.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scales {
    /// count × dims scales. An isotropic component has equal entries.
    Diagonal(Values),
    /// count × dims × dims: the row-major lower Cholesky factor of each scale matrix. Entries
    /// above the diagonal are not read.
    Cholesky(Values),
    /// count × 2 × dims scales: those of the rows, and then of the columns, of a Cholesky factor
    /// that all rows share. A row then takes room in proportion to its targets.
    Correlated(Values, Arc<SharedFactors>),
}

/// The lower Cholesky factors behind [`Scales::Correlated`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedFactors {
    /// Each is dims × dims and row-major. Entries above the diagonal are not read.
    pub factors: Vec<Vec<f64>>,
    /// For each component, the number of its factor.
    pub chosen: Vec<usize>,
}

impl SharedFactors {
    fn check(&self, count: usize, dims: usize) -> Result<(), Error> {
        let found = self.chosen.iter().filter(|&&factor| factor < self.factors.len()).count();
        if (found, self.chosen.len()) != (count, count) {
            return Err(Error::Shape { name: "the choice of factors", expected: count, found });
        }
        self.factors.iter().try_for_each(|factor| {
            FINITE.check("factors", factor, 1, dims.saturating_mul(dims))?;
            check_pivots(factor, 1, dims)
        })
    }
}

/// Checks Cholesky factors, of which a row has `count`.
fn check_pivots(factors: &[f64], count: usize, dims: usize) -> Result<(), Error> {
    let diagonal = factors.chunks(dims * dims).flat_map(|l| l.iter().copied().step_by(dims + 1));
    POSITIVE.check_each("a Cholesky factor's diagonal", diagonal, count * dims)
}

/// A batch of mixtures, each of `count` components in `dims` dimensions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Components {
    /// The family of every component.
    pub family: Family,
    /// The number of mixtures; may be 0.
    pub rows: usize,
    /// The number of components in each.
    pub count: usize,
    /// The number of targets.
    pub dims: usize,
    /// rows × count weights, none negative.
    pub weights: Vec<f64>,
    /// count × dims locations a row; for a count family, the means.
    pub locs: Values,
    /// The scales. A count family's aren't read, and become its standard deviations.
    pub scales: Scales,
    /// `count` degrees of freedom a row for Student-t, or sizes for the negative binomial.
    pub dof: Option<Values>,
}

impl Components {
    /// How many parameters each row has to itself.
    pub(crate) fn row_size(&self) -> usize {
        let (scales, width) = self.scale_values();
        let parts = [(Some(&self.locs), self.dims), (Some(scales), width), (self.dof.as_ref(), 1)];
        let own = parts.iter().filter(|(values, _)| matches!(values, Some(Values::PerRow(_))));
        self.count * (1 + own.map(|(_, width)| width).sum::<usize>())
    }

    pub(crate) fn row_weights(&self, row: usize) -> &[f64] {
        &self.weights[row * self.count..][..self.count]
    }

    /// The components of a row that have any weight.
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = Component<'_>> + Clone {
        let weights = self.row_weights(row).iter().enumerate();
        weights
            .filter(|&(_, &weight)| weight > 0.0)
            .map(move |(index, &weight)| self.get(row, index, weight))
    }

    /// The components of a row of one target.
    pub(crate) fn parts(&self, row: usize) -> impl Iterator<Item = Part> + Clone {
        let weights = self.row_weights(row);
        let [locs, scales] =
            [&self.locs, self.scale_values().0].map(|values| values.row(row, self.count));
        let dofs = self.dof.as_ref().map_or(&[][..], |dof| dof.row(row, self.count));
        (0..self.count).map(move |index| Part {
            weight: weights[index],
            loc: locs[index],
            scale: scales[index],
            dof: dofs.get(index).copied().unwrap_or(f64::INFINITY),
        })
    }

    /// Whether rows differ in their weights alone.
    pub(crate) fn are_shared(&self) -> bool {
        let mut all = [&self.locs, self.scale_values().0].into_iter().chain(&self.dof);
        all.all(|values| matches!(values, Values::Shared(_)))
    }

    /// One component of a row, under another weight.
    pub(crate) fn get(&self, row: usize, index: usize, weight: f64) -> Component<'_> {
        let (count, dims, (scales, width)) = (self.count, self.dims, self.scale_values());
        Component {
            weight,
            loc: &self.locs.row(row, count * dims)[index * dims..][..dims],
            dof: self.dof.as_ref().map_or(f64::INFINITY, |dof| dof.row(row, count)[index]),
            scales: &scales.row(row, count * width)[index * width..][..width],
            shared: self.shared_factor(index),
        }
    }

    fn shared_factor(&self, index: usize) -> &[f64] {
        match &self.scales {
            Scales::Correlated(_, shared) => &shared.factors[shared.chosen[index]],
            _ => &[],
        }
    }

    /// Each stored component's scales, with no weight or place: all rows', or the one shared row's.
    fn shapes<'a>(&'a self, origin: &'a [f64]) -> impl Iterator<Item = Component<'a>> {
        let (scales, width) = self.scale_values();
        scales.as_slice().chunks(width).zip((0..self.count).cycle()).map(|(scales, index)| {
            let shared = self.shared_factor(index);
            Component { weight: 1.0, loc: origin, dof: 1.0, scales, shared }
        })
    }

    /// The scales written out as [`Scales::Cholesky`] holds them.
    pub fn cholesky_factors(&self) -> Result<Values, Error> {
        let ((scales, width), dims) = (self.scale_values(), self.dims);
        let size = (scales.as_slice().len() / width).saturating_mul(dims * dims);
        Memory::query("writing out the scales").check::<[f64; 2]>(size)?;
        let origin = vec![0.0; dims];
        Ok(scales.with(self.shapes(&origin).flat_map(|part| {
            let places = (0..dims).flat_map(move |i| (0..dims).map(move |j| (i, j)));
            places.map(move |(i, j)| if j <= i { part.factor(i, j) } else { 0.0 })
        })))
    }

    /// Whether the axes are independent within each component.
    pub(crate) fn has_independent_axes(&self) -> bool {
        !self.family.formulas().has_dof && matches!(self.scales, Scales::Diagonal(_))
    }

    /// The stored scales, and how many each component has.
    fn scale_values(&self) -> (&Values, usize) {
        match &self.scales {
            Scales::Diagonal(values) => (values, self.dims),
            Scales::Cholesky(values) => (values, self.dims.saturating_mul(self.dims)),
            Scales::Correlated(values, _) => (values, self.dims.saturating_mul(2)),
        }
    }

    pub(crate) fn validated(self) -> Result<Self, Error> {
        if self.count == 0 || self.dims == 0 {
            return Err(Error::EmptyMixture);
        }
        NON_NEGATIVE.check("weights", &self.weights, self.rows, self.count)?;
        if self.family.is_count() {
            self.validated_counts()
        } else {
            self.check_shapes().map(|()| self)
        }
    }

    fn validated_counts(self) -> Result<Self, Error> {
        let Self { rows, count, .. } = self;
        if self.dims > 1 {
            return Err(Error::CountFamily { rule: "are for one target" });
        }
        self.locs.check("means", rows, count, MEAN)?;
        match (&self.dof, self.family) {
            (Some(sizes), Family::NegativeBinomial) => sizes.check("sizes", rows, count, SIZE)?,
            (None, Family::Poisson) => {}
            _ => return Err(Error::DofMismatch),
        }
        let kind =
            self.dof.as_ref().filter(|it| matches!(it, Values::PerRow(_))).unwrap_or(&self.locs);
        let deviations = (0..kind.as_slice().len()).map(|at| {
            let of = |values: &Values| values.row(at / count, count)[at % count];
            let law = CountLaw::new(of(&self.locs), self.dof.as_ref().map_or(f64::INFINITY, of));
            law.moments()[1].sqrt()
        });
        Ok(Self { scales: Scales::Diagonal(kind.with(deviations)), ..self })
    }

    fn check_shapes(&self) -> Result<(), Error> {
        let Self { rows, count, dims, .. } = *self;
        self.locs.check("locs", rows, count.saturating_mul(dims), FINITE)?;
        let (scales, width) = self.scale_values();
        if let Scales::Diagonal(_) = self.scales {
            scales.check("scales", rows, count.saturating_mul(width), POSITIVE)?;
        } else if self.family == Family::Laplace {
            return Err(Error::LaplaceCovariance);
        } else if let Scales::Correlated(_, shared) = &self.scales {
            scales.check("scales", rows, count.saturating_mul(width), POSITIVE)?;
            shared.check(count, dims)?;
        } else {
            scales.check("scales", rows, count.saturating_mul(width), FINITE)?;
            check_pivots(scales.as_slice(), count, dims)?;
        }
        match (&self.dof, self.family.formulas().has_dof) {
            (Some(dof), true) => dof.check("dof", rows, count, POSITIVE),
            (None, false) => Ok(()),
            _ => Err(Error::DofMismatch),
        }
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let (scales, width) = self.scale_values();
        let scales = scales.select(rows, self.count * width);
        Self {
            rows: rows.len(),
            weights: select_rows(&self.weights, rows, self.count),
            locs: self.locs.select(rows, self.count * self.dims),
            scales: self.scales_like(scales),
            dof: self.dof.as_ref().map(|dof| dof.select(rows, self.count)),
            ..*self
        }
    }

    pub(crate) fn marginal(&self, axis: usize) -> Self {
        let (scales, origin) = (self.scale_values().0, vec![0.0; self.dims]);
        Self {
            dims: 1,
            weights: self.weights.clone(),
            locs: self.locs.with(self.locs.as_slice().chunks(self.dims).map(|loc| loc[axis])),
            scales: Scales::Diagonal(
                scales.with(self.shapes(&origin).map(|part| part.scale(axis))),
            ),
            dof: self.dof.clone(),
            ..*self
        }
    }

    /// Moves weight from the components to one target's point masses, and returns theirs too. Each
    /// component has `width` of the `chances`, of which the target's are at `places`.
    pub(crate) fn beside_masses(
        mut self,
        chances: &[f64],
        width: usize,
        places: Range<usize>,
    ) -> (Self, Vec<f64>) {
        let mut masses = vec![0.0; self.rows * places.len()];
        for (at, (weight, all)) in
            self.weights.iter_mut().zip(chances.chunks(width.max(1))).enumerate()
        {
            let (own, masses) =
                (&all[places.clone()], &mut masses[at / self.count * places.len()..]);
            masses.iter_mut().zip(own).for_each(|(mass, chance)| *mass += *weight * chance);
            *weight *= off_masses(own);
        }
        (self, masses)
    }

    /// The components of `shifts + factors · Z`, axis by axis.
    pub(crate) fn rescaled(&self, shifts: &[f64], factors: &[f64]) -> Self {
        let (scales, width) = self.scale_values();
        let locs = self.locs.as_slice().iter().zip((0..self.dims).cycle());
        let entries = scales.as_slice().iter().zip((0..width).cycle());
        let entries = entries.map(|(entry, at)| match self.scales {
            Scales::Correlated(..) => entry * factors.get(at).unwrap_or(&1.0),
            _ => entry * factors[at / (width / self.dims)],
        });
        Self {
            weights: self.weights.clone(),
            locs: self.locs.with(locs.map(|(loc, axis)| shifts[axis] + factors[axis] * loc)),
            scales: self.scales_like(scales.with(entries)),
            dof: self.dof.clone(),
            ..*self
        }
    }

    fn scales_like(&self, values: Values) -> Scales {
        match &self.scales {
            Scales::Correlated(_, shared) => Scales::Correlated(values, Arc::clone(shared)),
            Scales::Diagonal(_) => Scales::Diagonal(values),
            Scales::Cholesky(_) => Scales::Cholesky(values),
        }
    }
}

/// A requirement on every value of a parameter: its wording, and the range allowed.
pub(crate) struct Requirement(&'static str, [f64; 2]);

pub(crate) const FINITE: Requirement = Requirement("finite", [f64::MIN, f64::MAX]);
const POSITIVE: Requirement = Requirement("positive and finite", [f64::MIN_POSITIVE, f64::MAX]);
const MEAN: Requirement = Requirement("from 0 to 1e50", CountLaw::MEANS);
const SIZE: Requirement = Requirement("finite and at least 1e-12", CountLaw::SIZES);
pub(crate) const NON_NEGATIVE: Requirement =
    Requirement("finite and not negative", [0.0, f64::MAX]);

impl Requirement {
    /// Checks that there are `rows` × `width` values, and then each.
    pub fn check(
        self,
        name: &'static str,
        values: &[f64],
        rows: usize,
        width: usize,
    ) -> Result<(), Error> {
        let expected = rows.saturating_mul(width);
        if values.len() != expected {
            return Err(Error::Shape { name, expected, found: values.len() });
        }
        self.check_each(name, values.iter().copied(), width)
    }

    pub fn check_each(
        self,
        name: &'static str,
        values: impl Iterator<Item = f64>,
        width: usize,
    ) -> Result<(), Error> {
        let Self(rule, [least, most]) = self;
        let broken = values.enumerate().find(|(_, value)| !(least..=most).contains(value));
        broken.map_or(Ok(()), |(at, value)| {
            Err(Error::Parameter { name, rule, row: at / width, value })
        })
    }
}

pub(crate) fn select_rows(values: &[f64], rows: &[usize], width: usize) -> Vec<f64> {
    let mut selected = Vec::with_capacity(rows.len() * width);
    rows.iter().for_each(|row| selected.extend_from_slice(&values[row * width..][..width]));
    selected
}
