//! A model's conformal sets.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::distribution::{NumpyIn, NumpyOut, PyDistribution, values};
use crate::error::OrRaised;
use crate::model::PyModel;
use crate::queries::{RegionTuple, region_parts};
use crate::{table::PyTable, threads::Running};

#[pyfunction]
pub fn conformalize(
    py: Python,
    model: &PyModel,
    table: &PyTable,
    running: Running,
) -> OrRaised<PyModel> {
    let calibrated = model.run(py, (table, running), |model| model.conformalize(table))?;
    Ok(PyModel(calibrated.with_roles(model.0.schema().roles())?))
}

#[pyfunction]
pub fn intervals<'py>(
    py: Python<'py>,
    model: &PyModel,
    of: &PyDistribution,
    coverage: f64,
) -> OrRaised<NumpyOut<'py>> {
    let ends = of.run(py, 1, |batch| Ok(model.0.calibration().interval(batch, coverage)?))?;
    Ok(ends.into_flattened().into_pyarray(py))
}

#[pyfunction]
pub fn calibrated_regions(
    py: Python,
    model: &PyModel,
    of: &PyDistribution,
    coverage: f64,
) -> OrRaised<Vec<RegionTuple>> {
    let regions = of.run(py, 1, |batch| Ok(model.0.calibration().region(batch, coverage)?))?;
    Ok(regions.into_iter().map(region_parts).collect())
}

#[pyfunction]
pub fn thresholds(
    py: Python,
    model: &PyModel,
    of: &PyDistribution,
    coverage: f64,
) -> OrRaised<Vec<f64>> {
    of.run(py, 1, |batch| Ok(model.0.calibration().threshold(batch, coverage, 0)?))
}

#[pyfunction]
pub fn inside(
    py: Python,
    model: &PyModel,
    of: &PyDistribution,
    y: NumpyIn,
    coverage: f64,
) -> OrRaised<Vec<bool>> {
    let y = values(&y)?;
    of.run(py, y.len(), |batch| Ok(model.0.calibration().contains(batch, &y, coverage, 0)?))
}
