//! The queries of a distribution.

use std::sync::OnceLock;

use mixden::Tail;
use mixden::dist::{Censoring, Draws, JointMode, Mode, Query, QueryInput};
use mixden_data::text::describe_silence;
use numpy::{PyArray1, PyArrayDyn, PyArrayMethods};
use pyo3::prelude::*;

use crate::distribution::{NumberRoom, NumpyIn, NumpyOut, ObjectsRoom, PyDistribution, values};
use crate::error::OrRaised;

/// One of the engine's queries. Each is an attribute of the class, such as `Query.PDF`.
#[pyclass(frozen, name = "Query", module = "mixden._mixden")]
pub struct PyQuery(pub Query);

#[pymethods]
impl PyQuery {
    /// The answer, and a warning if it reaches past the horizon. `draws` is a count and a seed.
    #[pyo3(signature = (of, points=None, thresholds=None, sides=None, upper=false, draws=(0, 0)))]
    fn ask<'py>(
        &self,
        of: &Bound<'py, PyDistribution>,
        points: Option<NumpyIn>,
        thresholds: Option<NumpyIn>,
        sides: Option<NumpyIn>,
        upper: bool,
        draws: (usize, u64),
    ) -> OrRaised<(Bound<'py, PyArrayDyn<f64>>, Option<String>)> {
        let (py, of, query) = (of.py(), of.get(), self.0);
        let read = |given: Option<NumpyIn>| given.as_ref().map_or(Ok(Vec::new()), values);
        let censoring = censoring(sides.as_ref())?;
        let input = QueryInput {
            values: &read(points)?,
            thresholds: &read(thresholds)?,
            censoring: censoring.as_deref(),
            tail: if upper { Tail::Upper } else { Tail::Lower },
            draws: Draws { count: draws.0, seed: draws.1, first_row: 0 },
        };
        of.check_memory::<NumberRoom>(input.values.len().max(input.thresholds.len()))?;
        let (answer, is_beyond) = of.run(py, input.values.len().max(draws.0), |d| {
            let answer = query.answer(d, input)?;
            let flags = query.beyond_horizon(d, input, &answer)?;
            Ok((answer, flags.is_some_and(|flags| flags.contains(&true))))
        })?;
        let warning = describe_silence(of.batch.space()).filter(|_| is_beyond).map(|place| {
            let advice = if of.batch.space().horizon.is_some() {
                "restricted_mean()"
            } else {
                "known_range"
            };
            format!(
                "{} reaches {place}, where the data say nothing; see {advice} and beyond_horizon()",
                query.name()
            )
        });
        let axes = query.axes(&of.batch, input, &answer);
        let flat = PyArray1::from_vec(py, answer);
        Ok((if axes.len() == 1 { flat.to_dyn().clone() } else { flat.reshape(axes)? }, warning))
    }
}

/// Reads the side on which each true value lies: 1 for above the recorded one, −1 for below.
pub fn censoring(sides: Option<&NumpyIn>) -> OrRaised<Option<Vec<Censoring>>> {
    let read = |side| match side {
        1.0 => Censoring::Right,
        -1.0 => Censoring::Left,
        _ => Censoring::None,
    };
    sides.map(|sides| Ok(values(sides)?.into_iter().map(read).collect())).transpose()
}

/// For each row, each peak's targets and then its height.
#[pyfunction]
pub fn modes(py: Python, of: &PyDistribution) -> OrRaised<Vec<Vec<f64>>> {
    of.check_memory::<ObjectsRoom>(0)?;
    of.run(py, 0, |d| {
        if d.dims() == 1 {
            let flat = |row: Vec<Mode>| row.iter().flat_map(|it| [it.value, it.density]).collect();
            return Ok(d.modes()?.into_iter().map(flat).collect());
        }
        let flat = |peak: JointMode| peak.values.into_iter().chain([peak.density]);
        Ok(d.joint_modes()?
            .into_iter()
            .map(|row| row.into_iter().flat_map(flat).collect())
            .collect())
    })
}

/// Intervals, threshold and probability.
pub type RegionTuple = (Vec<[f64; 2]>, f64, f64);

pub fn region_parts(region: mixden::dist::Region) -> RegionTuple {
    (region.intervals, region.threshold, region.probability)
}

/// The highest-density regions of some coverages, or of some thresholds.
#[pyfunction]
pub fn regions(
    py: Python,
    of: &PyDistribution,
    extents: NumpyIn,
    are_thresholds: bool,
) -> OrRaised<Vec<RegionTuple>> {
    let extents = values(&extents)?;
    of.check_memory::<ObjectsRoom>(extents.len())?;
    let regions = of.run(py, extents.len(), |d| {
        Ok(if are_thresholds {
            d.region_above(&extents)
        } else {
            d.highest_density_region(&extents)
        }?)
    })?;
    Ok(regions.into_iter().map(region_parts).collect())
}

/// The KL, Jensen–Shannon and Hellinger divergences of each row, one row after another.
#[pyfunction]
pub fn divergences<'py>(
    py: Python<'py>,
    of: &PyDistribution,
    other: &PyDistribution,
    logpdf: Option<Py<PyAny>>,
    draws: (usize, u64),
) -> OrRaised<NumpyOut<'py>> {
    let draws = Draws { count: draws.0, seed: draws.1, first_row: 0 };
    let raised = OnceLock::new();
    let call = |logpdf: &Py<PyAny>, row: usize, y: &[f64]| {
        // After an exception, a density of zero lets the integrals end quickly.
        if raised.get().is_some() {
            return f64::NEG_INFINITY;
        }
        let value = Python::attach(|py| logpdf.call1(py, (row, y.to_vec()))?.extract::<f64>(py));
        value.unwrap_or_else(|error| {
            raised.get_or_init(|| error);
            f64::NEG_INFINITY
        })
    };
    let rows = of.run(py, other.batch.len(), |d| {
        Ok(match &logpdf {
            Some(logpdf) => d.divergences_with(|row, y| call(logpdf, row, y), &other.batch, draws),
            None => d.divergences(&other.batch, draws),
        }?)
    });
    if let Some(raised) = raised.into_inner() {
        return Err(raised.into());
    }
    let flat = rows?.into_iter().flat_map(|row| [row.kl, row.jensen_shannon, row.hellinger]);
    Ok(PyArray1::from_iter(py, flat))
}
