//! The `Distribution` type: building one, and taking it apart.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::family::{Family, tail_law::TailLaw};
use crate::mixture::component::Component;
use crate::mixture::joined_tail::{JoinedTail, TailJoin};
use crate::mixture::joint_row::JointRow;
use crate::mixture::parameters::{Components, NON_NEGATIVE, select_rows};
use crate::space::{TargetSpace, kind::MAX_POINT_MASSES};
use crate::{error::Error, memory::Memory, tail::Tail};

/// A batch of probability distributions, one for each row.
///
/// Each is a mixture in a latent space, mapped into the targets' own units, with any point
/// masses beside it and any [fitted tails](Self::with_tails) in place of its own.
///
/// An argument of a query is one value for all rows or one for each row, and
/// a batch of one takes any number. With several targets, values are row-major.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedDistribution")]
pub struct Distribution {
    pub(crate) components: Components,
    pub(crate) space: Arc<TargetSpace>,
    mass_weights: Vec<f64>,
    pub(crate) tails: [Option<TailLaw>; 2],
    /// One pair a row, or none if there are no tails.
    #[serde(skip)]
    pub(crate) joins: Vec<[TailJoin; 2]>,
}

#[derive(Deserialize)]
struct UncheckedDistribution {
    components: Components,
    space: Arc<TargetSpace>,
    mass_weights: Vec<f64>,
    #[serde(default)]
    tails: [Option<TailLaw>; 2],
}

impl TryFrom<UncheckedDistribution> for Distribution {
    type Error = Error;

    fn try_from(parts: UncheckedDistribution) -> Result<Self, Error> {
        Self::with_space(parts.components, parts.space, parts.mass_weights)?.with_tails(parts.tails)
    }
}

impl Distribution {
    /// Mixtures on the real line, or of a count family. Each row's weights are normalised.
    pub fn new(components: Components) -> Result<Self, Error> {
        let components = components.validated()?;
        let space = match components.family.is_count() {
            true => TargetSpace::counts(),
            false => TargetSpace::identity(components.dims),
        };
        Self::normalised(components, Arc::new(space), Vec::new())
    }

    /// Mixtures in the latent space of `space`. `mass_weights` is rows × point masses, and is
    /// normalised together with the components' weights.
    ///
    /// With several targets it is rows × components × point masses, target after target: the chance
    /// that a component's value of the target is replaced by that mass, whatever its other values.
    pub fn with_space(
        components: Components,
        space: Arc<TargetSpace>,
        mass_weights: Vec<f64>,
    ) -> Result<Self, Error> {
        let components = components.validated()?;
        space.validate()?;
        if components.family.is_count() && !space.is_of_counts() {
            return Err(Error::CountFamily {
                rule: "need the whole numbers from 0 up as their space",
            });
        }
        if space.dims() != components.dims {
            let (expected, found) = (components.dims, space.dims());
            return Err(Error::Shape { name: "kinds", expected, found });
        }
        if space.dims() > 1 && space.has_grids() && components.family == Family::StudentT {
            let option = "the student_t family on a grid";
            return Err(Error::OneTargetOption { option, dims: space.dims() });
        }
        let width = mass_width(&components, &space);
        NON_NEGATIVE.check("mass_weights", &mass_weights, components.rows, width)?;
        if space.is_mixed() {
            check_chances(&mass_weights, &space, components.count)?;
        }
        Self::normalised(components, space, mass_weights)
    }

    fn normalised(
        mut components: Components,
        space: Arc<TargetSpace>,
        mut mass_weights: Vec<f64>,
    ) -> Result<Self, Error> {
        let masses = if space.dims() == 1 { space.masses() } else { 0 };
        for (row, weights) in components.weights.chunks_mut(components.count).enumerate() {
            let mass_weights = &mut mass_weights[row * masses..][..masses];
            let total: f64 = weights.iter().chain(&*mass_weights).sum();
            if total == 0.0 || total.is_infinite() {
                return Err(Error::WeightTotal { row, total });
            }
            // Weights that are normalised already stay as they are, so a reload changes nothing.
            if (total - 1.0).abs() > (weights.len() + masses) as f64 * f64::EPSILON {
                weights.iter_mut().chain(mass_weights).for_each(|weight| *weight /= total);
            }
        }
        Ok(Self { components, space, mass_weights, tails: [None; 2], joins: Vec::new() })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.components.rows
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of targets.
    pub fn dims(&self) -> usize {
        self.components.dims
    }

    /// How many parameters each row has to itself.
    pub fn row_size(&self) -> usize {
        self.components.row_size() + mass_width(&self.components, &self.space)
    }

    /// The components, in latent space. A row's weights sum to 1, with those of a lone target's
    /// point masses. They describe the distribution only up to the joins of any [`Self::tails`].
    pub fn components(&self) -> &Components {
        &self.components
    }

    /// The components in the targets' own units, before any [`Self::tails`] or rounding to a
    /// grid; `None` if a target has bounds, which bend them out of their family.
    pub fn target_components(&self) -> Option<Components> {
        if self.components.family.is_count() {
            return Some(self.components.clone());
        }
        let (shifts, scales): (Vec<_>, Vec<_>) =
            self.space.maps().map(|m| (m.shift, m.scale)).unzip();
        self.space
            .maps()
            .all(|map| map.is_affine())
            .then(|| self.components.rescaled(&shifts, &scales))
    }

    /// The kind of each target.
    pub fn space(&self) -> &Arc<TargetSpace> {
        &self.space
    }

    /// The weights of the point masses, as [`Self::with_space`] takes them.
    pub fn mass_weights(&self) -> &[f64] {
        &self.mass_weights
    }

    /// The laws of the lower and upper tails, where they are not the mixture's own.
    pub fn tails(&self) -> [Option<TailLaw>; 2] {
        self.tails
    }

    #[inline]
    pub(crate) fn row_tails(&self, row: usize) -> impl Iterator<Item = JoinedTail> {
        (0..2).filter_map(move |at| {
            let (law, join, side) = (self.tails[at]?, self.joins[row][at], Tail::BOTH[at]);
            join.z.is_finite().then(|| JoinedTail { side, join, law, map: self.space.first().map })
        })
    }

    pub(crate) fn row_mass_weights(&self, row: usize) -> &[f64] {
        let width = mass_width(&self.components, &self.space);
        &self.mass_weights[row * width..][..width]
    }

    /// With several targets, one component's chance of each point mass.
    pub(crate) fn chances(&self, row: usize, component: usize) -> &[f64] {
        let masses = self.space.masses();
        &self.mass_weights[(row * self.components.count + component) * masses..][..masses]
    }

    /// The components of a row that have any weight, each with its [`Self::chances`].
    pub(crate) fn row_with_chances(
        &self,
        row: usize,
    ) -> impl Iterator<Item = (Component<'_>, &[f64])> {
        let weights = self.components.row_weights(row).iter().enumerate();
        let used = weights.filter(|&(_, &weight)| weight > 0.0);
        used.map(move |(at, &weight)| (self.components.get(row, at, weight), self.chances(row, at)))
    }

    pub(crate) fn joint_row(&self, row: usize) -> JointRow<'_> {
        JointRow::new(self.components.family, &self.space, self.row_with_chances(row))
    }

    /// The given rows, in the given order; a row may repeat.
    pub fn select(&self, rows: &[usize]) -> Result<Self, Error> {
        if let Some(&row) = rows.iter().find(|&&row| row >= self.len()) {
            return Err(Error::RowOutOfRange { row, rows: self.len() });
        }
        Memory::query("selecting rows").check::<f64>(rows.len() * self.row_size())?;
        Ok(Self {
            components: self.components.select(rows),
            space: Arc::clone(&self.space),
            mass_weights: select_rows(
                &self.mass_weights,
                rows,
                mass_width(&self.components, &self.space),
            ),
            tails: self.tails,
            joins: rows.iter().filter_map(|&row| self.joins.get(row).copied()).collect(),
        })
    }

    /// The distributions of one target alone.
    pub fn marginal(&self, target: usize) -> Result<Self, Error> {
        let Some(kind) = self.space.kinds.get(target) else {
            return Err(Error::TargetOutOfRange { target, dims: self.dims() });
        };
        let row_size = self.row_size().min(4 * self.components.count + MAX_POINT_MASSES);
        Memory::query("marginal").check::<f64>(self.len() * row_size)?;
        let components = self.components.marginal(target);
        let (components, mass_weights) = match self.space.mass_places().nth(target) {
            Some(places) if self.dims() > 1 => {
                components.beside_masses(&self.mass_weights, self.space.masses(), places)
            }
            _ => (components, self.mass_weights.clone()),
        };
        Ok(Self {
            components,
            space: Arc::new(TargetSpace { kinds: vec![kind.clone()], ..*self.space }),
            mass_weights,
            tails: self.tails,
            joins: self.joins.clone(),
        })
    }
}

/// How many of the mass weights each row has.
fn mass_width(components: &Components, space: &TargetSpace) -> usize {
    space.masses().saturating_mul(if space.dims() > 1 { components.count } else { 1 })
}

fn check_chances(chances: &[f64], space: &TargetSpace, count: usize) -> Result<(), Error> {
    for (at, own) in chances.chunks(space.masses().max(1)).enumerate() {
        let mut sums = space.mass_places().map(|places| own[places].iter().sum::<f64>());
        if let Some(value) = sums.find(|&sum| sum > 1.0 + 1e-12) {
            let name = "the sum of a component's mass_weights for one target";
            return Err(Error::Parameter { name, rule: "at most 1", row: at / count, value });
        }
    }
    Ok(())
}
