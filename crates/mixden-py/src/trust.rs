//! Evaluations, which cross as JSON; the report; and the signs of an unreliable row.

use mixden_data::Observed;
use mixden_trust::{Evaluation, Options};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use serde_json::json;

use crate::distribution::{NumpyIn, NumpyOut, PyDistribution, values};
use crate::error::OrRaised;
use crate::fit::FitJob;
use crate::model::PyModel;
use crate::queries::censoring;
use crate::{table::PyTable, threads::Running};

/// Targets, and any weights, frequencies, sides of censoring, ends of intervals, lower and upper
/// truncation limits, times and numbers of groups.
type NumpyOutcomes<'py> = (NumpyIn<'py>, [Option<NumpyIn<'py>>; 8]);

fn observed(of: &PyDistribution, (y, roles): &NumpyOutcomes) -> OrRaised<Observed> {
    let [weights, frequencies, sides, ends, below, above, times, groups] = roles;
    let read = |role: &Option<NumpyIn>| role.as_ref().map(values).transpose();
    let observed = Observed {
        dims: of.batch.dims(),
        targets: values(y)?,
        weights: read(weights)?,
        frequencies: read(frequencies)?,
        censoring: censoring(sides.as_ref())?,
        truncated_below: read(below)?,
        truncated_above: read(above)?,
        times: read(times)?,
        groups: read(groups)?.map(|groups| groups.iter().map(|&group| group as u32).collect()),
        ..Observed::default()
    };
    Ok(match read(ends)? {
        Some(ends) => observed.with_interval_ends(&ends)?,
        None => observed,
    })
}

fn to_json(evaluation: &Evaluation) -> String {
    let mut object = json!(evaluation);
    object["verdict"] = json!(evaluation.verdict());
    object["text"] = evaluation.to_string().into();
    object.to_string()
}

#[pyfunction]
pub fn evaluate(
    py: Python,
    model: &PyModel,
    table: &PyTable,
    running: Running,
    rival: Option<(Py<PyModel>, Option<Py<PyTable>>)>,
    options: &str,
) -> OrRaised<String> {
    let options: Options = serde_json::from_str(options)?;
    let (rival, inputs) = rival.unzip();
    let inputs = inputs.flatten().map(|it| it.get().frame(py, 0..table.rows)).transpose()?;
    let evaluation = model.run(py, (table, running), |model| match &rival {
        Some(rival) => {
            mixden_trust::compare_on(model, (&rival.get().0, inputs.as_ref()), table, &options)
        }
        None => mixden_trust::evaluate(model, table, &options),
    })?;
    Ok(to_json(&evaluation))
}

#[pyfunction]
pub fn evaluate_distributions(
    py: Python,
    of: &PyDistribution,
    rival: Option<&PyDistribution>,
    outcomes: NumpyOutcomes,
    columns: Option<&PyTable>,
    options: &str,
) -> OrRaised<String> {
    let (observed, options) = (observed(of, &outcomes)?, serde_json::from_str(options)?);
    let columns = columns.map(|table| table.frame(py, 0..table.rows)).transpose()?;
    let (rival, columns) = (rival.map(|rival| &rival.batch), columns.as_ref());
    let evaluation = of.run(py, observed.rows(), |batch| {
        Ok(mixden_trust::evaluate_distributions(batch, rival, &observed, columns, &options)?)
    })?;
    Ok(to_json(&evaluation))
}

#[pyfunction]
pub fn pit<'py>(
    py: Python<'py>,
    of: &PyDistribution,
    outcomes: NumpyOutcomes,
    seed: u64,
) -> OrRaised<NumpyOut<'py>> {
    let observed = observed(of, &outcomes)?;
    let pit =
        of.run(py, observed.rows(), |batch| Ok(mixden_trust::pit(batch, &observed, seed)?))?;
    Ok(pit.into_pyarray(py))
}

#[pyfunction]
pub fn log_likelihoods<'py>(
    py: Python<'py>,
    of: &PyDistribution,
    outcomes: NumpyOutcomes,
) -> OrRaised<NumpyOut<'py>> {
    let observed = observed(of, &outcomes)?;
    let each = |batch: &_| Ok(mixden_trust::row_log_likelihoods(batch, &observed)?);
    Ok(of.run(py, observed.rows(), each)?.into_pyarray(py))
}

#[pyfunction]
pub fn walk_forward(py: Python, job: FitJob, walk: &str, options: &str) -> OrRaised<String> {
    let (walk, options) = (serde_json::from_str(walk)?, serde_json::from_str(options)?);
    let evaluation = job.run(py, |config, data, observer| {
        mixden_trust::walk_forward(config, data, (walk, &options), observer)
    })?;
    Ok(to_json(&evaluation))
}

#[pyfunction]
pub fn importance(
    py: Python,
    model: &PyModel,
    table: &PyTable,
    running: Running,
    shuffles: &str,
) -> OrRaised<String> {
    let shuffles = serde_json::from_str(shuffles)?;
    let found = model.run(py, (table, running), |model| {
        mixden_trust::permutation_importance(model, table, shuffles)
    })?;
    Ok(json!(found).to_string())
}

#[pyfunction]
pub fn report(py: Python, model: &PyModel, table: &PyTable, running: Running) -> OrRaised<String> {
    model.run(py, (table, running), |model| mixden_trust::report(model, table))
}

#[pyfunction]
pub fn member_spread<'py>(
    py: Python<'py>,
    model: &PyModel,
    table: &PyTable,
    running: Running,
) -> OrRaised<NumpyOut<'py>> {
    let spread = |frame: &_| mixden_trust::member_spread(&model.0, frame);
    let each = || table.map_chunks(("predicting", model.0.chunk_rows()), spread);
    Ok(running.run(py, table.rows, each)?.concat().into_pyarray(py))
}

#[pyfunction]
pub fn outside(py: Python, model: &PyModel, table: &PyTable) -> OrRaised<Vec<bool>> {
    let found = model.0.schema().outside(&table.frame(py, 0..table.rows)?)?;
    Ok(found.iter().map(Option::is_some).collect())
}
