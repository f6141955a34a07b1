//! A model's conformal sets, and the signs of an unreliable row.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::distribution::{Argument, Array, Distribution, values};
use crate::error::Result;
use crate::model::Model;
use crate::table::Table;
use crate::threads::parallel;
use crate::trust::Trial;

/// A region's intervals, threshold and probability.
type Region = (Vec<[f64; 2]>, f64, f64);

#[pyfunction]
pub fn conformalize(py: Python, trial: Trial) -> Result<Model> {
    let calibrated = trial.run(py, |model, table| model.conformalize(table))?;
    Ok(Model(calibrated.with_roles(trial.model().schema().roles())?))
}

#[pyfunction]
pub fn intervals<'py>(
    py: Python<'py>,
    model: &Model,
    of: &Distribution,
    coverage: f64,
) -> Result<Array<'py>> {
    let ends = of.run(py, 1, |batch| Ok(model.0.calibration().interval(batch, coverage)?))?;
    Ok(ends.into_flattened().into_pyarray(py))
}

#[pyfunction]
pub fn calibrated_regions(
    py: Python,
    model: &Model,
    of: &Distribution,
    coverage: f64,
) -> Result<Vec<Region>> {
    let regions = of.run(py, 1, |batch| Ok(model.0.calibration().region(batch, coverage)?))?;
    Ok(regions.into_iter().map(|it| (it.intervals, it.threshold, it.probability)).collect())
}

#[pyfunction]
pub fn thresholds(py: Python, model: &Model, of: &Distribution, coverage: f64) -> Result<Vec<f64>> {
    of.run(py, 1, |batch| Ok(model.0.calibration().threshold(batch, coverage, 0)?))
}

#[pyfunction]
pub fn inside(
    py: Python,
    model: &Model,
    of: &Distribution,
    y: Argument,
    coverage: f64,
) -> Result<Vec<bool>> {
    let y = values(&y)?;
    of.run(py, y.len(), |batch| Ok(model.0.calibration().contains(batch, &y, coverage, 0)?))
}

#[pyfunction]
pub fn member_spread<'py>(
    py: Python<'py>,
    model: &Model,
    table: &Table,
    n_jobs: Option<i64>,
) -> Result<Array<'py>> {
    let mut spreads = Vec::new();
    for rows in table.chunks(model.0.chunk_rows()) {
        py.check_signals()?;
        let frame = table.frame(py, rows)?;
        let spread = || Ok(mixden_trust::member_spread(&model.0, &frame)?);
        spreads.extend(parallel(py, (n_jobs, frame.rows()), spread)?);
    }
    Ok(spreads.into_pyarray(py))
}

#[pyfunction]
pub fn outside(py: Python, model: &Model, table: &Table) -> Result<Vec<bool>> {
    let found = model.0.schema().outside(&table.frame(py, 0..table.rows)?)?;
    Ok(found.iter().map(Option::is_some).collect())
}
