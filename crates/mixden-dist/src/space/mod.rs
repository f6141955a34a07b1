//! The values that the targets can take.

pub(crate) mod grid;
pub(crate) mod kind;
pub(crate) mod map;
pub(crate) mod record;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::space::{grid::Grid, kind::TargetKind, map::TargetMap, record::TruncatedSide};

/// The kind of each target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "SpaceRecord")]
pub struct TargetSpace {
    /// At least one.
    pub kinds: Vec<TargetKind>,
    /// The longest follow-up of right-censored data. It changes no answer, but
    /// [`Query::beyond_horizon`](crate::Query::beyond_horizon) flags those that pass it.
    pub horizon: Option<f64>,
    /// The lower and the upper side, where the training rows were truncated.
    pub truncation: [Option<TruncatedSide>; 2],
}

/// A serialised space has either `kinds`, or `maps` that share their point masses and grid.
#[derive(Default, Deserialize)]
#[serde(default)]
struct SpaceRecord {
    kinds: Vec<TargetKind>,
    maps: Vec<TargetMap>,
    point_masses: Vec<f64>,
    grid: Option<Grid>,
    horizon: Option<f64>,
    truncation: [Option<TruncatedSide>; 2],
}

impl From<SpaceRecord> for TargetSpace {
    fn from(
        SpaceRecord { mut kinds, maps, point_masses, grid, horizon, truncation }: SpaceRecord,
    ) -> Self {
        let kind = |map| TargetKind { map, point_masses: point_masses.clone(), grid };
        kinds.extend(maps.into_iter().map(kind));
        Self { kinds, horizon, truncation }
    }
}

impl TargetSpace {
    /// Targets of these kinds.
    pub fn of(kinds: impl IntoIterator<Item = TargetKind>) -> Self {
        Self { kinds: kinds.into_iter().collect(), horizon: None, truncation: [None; 2] }
    }

    /// Continuous targets with these maps.
    pub fn continuous(maps: Vec<TargetMap>) -> Self {
        Self::of(maps.into_iter().map(TargetKind::continuous))
    }

    /// Continuous targets on the real line, with z = y.
    pub fn identity(dims: usize) -> Self {
        Self::continuous(vec![TargetMap::IDENTITY; dims])
    }

    /// The whole numbers from 0 up, with z = y: the space of the count families.
    pub fn counts() -> Self {
        // A power of two, so that no digit is lost, and so small that the map is straight from 0 on.
        const KNEE: f64 = 1.0 / 1024.0;
        let line = TargetMap::affine(0.5 / KNEE, 1.0 / KNEE);
        let map = TargetMap { lower: Some(-0.5), knee: KNEE, ..line };
        Self::of([TargetKind {
            map,
            point_masses: Vec::new(),
            grid: Some(Grid { origin: 0.0, step: 1.0 }),
        }])
    }

    /// Whether this is [`Self::counts`], with any point masses or horizon.
    pub fn is_of_counts(&self) -> bool {
        let shape = |kind: &TargetKind| (kind.map, kind.grid);
        self.kinds.iter().map(shape).eq(Self::counts().kinds.iter().map(shape))
    }

    /// The number of targets.
    pub fn dims(&self) -> usize {
        self.kinds.len()
    }

    /// The kind of the first target, which for most queries is the only one.
    pub fn first(&self) -> &TargetKind {
        &self.kinds[0]
    }

    /// Each target's map.
    pub fn maps(&self) -> impl ExactSizeIterator<Item = &TargetMap> + Clone {
        self.kinds.iter().map(|kind| &kind.map)
    }

    /// The number of point masses, of all the targets together.
    pub fn masses(&self) -> usize {
        self.kinds.iter().map(|kind| kind.point_masses.len()).sum()
    }

    /// Where each target's point masses lie among those of all.
    pub fn mass_places(&self) -> impl Iterator<Item = Range<usize>> + Clone {
        self.kinds.iter().scan(0..0, |places, kind| {
            *places = places.end..places.end + kind.point_masses.len();
            Some(places.clone())
        })
    }

    /// Whether any target has a grid.
    pub fn has_grids(&self) -> bool {
        self.kinds.iter().any(|kind| kind.grid.is_some())
    }

    /// Whether there are several targets, and some have point masses or a grid.
    pub fn is_mixed(&self) -> bool {
        self.dims() > 1 && !self.kinds.iter().all(TargetKind::is_continuous)
    }

    /// Checks every rule stated on the fields.
    pub fn validate(&self) -> Result<(), Error> {
        if self.kinds.is_empty() {
            return Err(Error::EmptyMixture);
        }
        if let Some(value) = self.horizon.filter(|horizon| !horizon.is_finite()) {
            return Err(Error::Horizon { value });
        }
        self.kinds.iter().enumerate().try_for_each(|(target, kind)| kind.validate(target))
    }

    /// Writes the latent point of continuous targets' values, and returns the log of the Jacobian:
    /// −∞ if they can't occur.
    pub(crate) fn read_point(&self, y: &[f64], latent: &mut [f64]) -> f64 {
        let mut ln_jacobian = 0.0;
        for ((z, map), &y) in latent.iter_mut().zip(self.maps()).zip(y) {
            let Some(y) = map.reading(y) else { return f64::NEG_INFINITY };
            *z = map.to_latent(y);
            ln_jacobian += map.ln_jacobian(y);
        }
        ln_jacobian
    }

    /// Whether the distribution is its components, unbent, and any point masses beside them, which
    /// gives closed forms.
    pub(crate) fn is_plain(&self) -> bool {
        !self.is_mixed() && self.kinds.iter().all(TargetKind::is_plain)
    }
}
