//! The queries of a distribution. Results are flat; Python gives them their shape.

use std::sync::OnceLock;

use mixden::Tail;
use mixden::dist::{Censoring, Draws};
use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::distribution::{Argument, Array, Distribution, Number, Objects, values};
use crate::error::Result;

/// Answers a query that gives numbers. `draws` is their count and their seed.
#[pyfunction]
#[pyo3(signature = (of, query, first=None, second=None, draws=(0, 0)))]
pub fn ask<'py>(
    py: Python<'py>,
    of: &Distribution,
    query: &str,
    first: Option<Argument>,
    second: Option<Argument>,
    draws: (usize, u64),
) -> Result<Array<'py>> {
    let read = |given: Option<Argument>| given.as_ref().map_or(Ok(Vec::new()), values);
    let (first, second) = (read(first)?, read(second)?);
    of.check_memory::<Number>(first.len().max(second.len()))?;
    let draws = Draws { count: draws.0, seed: draws.1, first_row: 0 };
    let size = first.len().max(draws.count);
    Ok(PyArray1::from_vec(py, of.run(py, size, |d| answer(d, query, &first, &second, draws))?))
}

fn answer(
    d: &mixden::Distribution,
    query: &str,
    first: &[f64],
    second: &[f64],
    draws: Draws,
) -> Result<Vec<f64>> {
    Ok(match query {
        "pdf" => d.pdf(first),
        "logpdf" => d.logpdf(first),
        "pdf_grid" => d.pdf_grid(first),
        "log_likelihood" => {
            d.log_likelihood(first, Some(&Vec::from_iter(second.iter().map(censoring))))
        }
        "mass_probabilities" => d.mass_probabilities(),
        "cdf" => d.cdf(first),
        "cdf_left" => d.cdf_left(first),
        "cdf_with_error" => d.cdf_with_error(first).map(|(cdf, error)| [cdf, error].concat()),
        "cdf_grid" => d.cdf_grid(first),
        "logcdf" => d.logcdf(first),
        "sf" => d.sf(first),
        "logsf" => d.logsf(first),
        "ppf" => d.ppf(first),
        "isf" => d.isf(first),
        "interval" => d.interval(first),
        "quantiles" => d.quantiles(first),
        "median" => d.median(),
        "mode" => d.mode(),
        "mean" => d.mean(),
        "var" => d.var(),
        "std" => d.std(),
        "skewness" => d.skewness(),
        "kurtosis" => d.kurtosis(),
        "cov" => d.cov(),
        "restricted_mean" => d.restricted_mean(first),
        "lower value_at_risk" => d.value_at_risk(first, Tail::Lower),
        "upper value_at_risk" => d.value_at_risk(first, Tail::Upper),
        "lower expected_shortfall" => d.expected_shortfall(first, Tail::Lower),
        "upper expected_shortfall" => d.expected_shortfall(first, Tail::Upper),
        "crps" => d.crps(first),
        "energy_score" => d.energy_score(first, draws),
        "squared_pdf_integral" => d.squared_pdf_integral(draws),
        "density_threshold" => d.density_threshold(first, draws),
        "density_rank" => d.density_rank(first, draws),
        "region_contains" => {
            d.region_contains(first, second).map(|all| all.into_iter().map(f64::from).collect())
        }
        "sample" => d.sample(draws.count, draws.seed, draws.first_row),
        _ => return Err(PyValueError::new_err(format!("there is no query `{query}`")).into()),
    }?)
}

/// The side on which the true value lies: 1 for above the recorded one, −1 for below.
pub fn censoring(side: &f64) -> Censoring {
    match *side {
        1.0 => Censoring::Right,
        -1.0 => Censoring::Left,
        _ => Censoring::None,
    }
}

/// For each row, the place and the height of each peak.
#[pyfunction]
pub fn modes(py: Python, of: &Distribution) -> Result<Vec<Vec<(f64, f64)>>> {
    of.check_memory::<Objects>(0)?;
    let rows = of.run(py, 0, |d| Ok(d.modes()?))?;
    Ok(rows.iter().map(|row| row.iter().map(|mode| (mode.value, mode.density)).collect()).collect())
}

/// Intervals, threshold and probability.
type Region = (Vec<[f64; 2]>, f64, f64);

/// The highest-density regions of some coverages, or of some thresholds.
#[pyfunction]
pub fn regions(
    py: Python,
    of: &Distribution,
    extents: Argument,
    are_thresholds: bool,
) -> Result<Vec<Region>> {
    let extents = values(&extents)?;
    of.check_memory::<Objects>(extents.len())?;
    let regions = of.run(py, extents.len(), |d| {
        Ok(if are_thresholds {
            d.region_above(&extents)
        } else {
            d.highest_density_region(&extents)
        }?)
    })?;
    Ok(regions.into_iter().map(|r| (r.intervals, r.threshold, r.probability)).collect())
}

/// The KL, Jensen–Shannon and Hellinger divergences of each row, one row after another.
#[pyfunction]
pub fn divergences<'py>(
    py: Python<'py>,
    of: &Distribution,
    other: &Distribution,
    logpdf: Option<Py<PyAny>>,
    draws: (usize, u64),
) -> Result<Array<'py>> {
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
