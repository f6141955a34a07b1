//! Shapley values and average effects.

use mixden::{Column, Frame, dist::Memory};
use mixden_data::cells::level::level;
use mixden_data::text::{describe_silence, number, show_date};
use mixden_trust::{ExplainOptions, Explainer};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use serde_json::json;

use crate::distribution::{NumpyIn, NumpyOut, values};
use crate::error::OrRaised;
use crate::{model::PyModel, table::PyTable, threads::Running};

/// Even one row takes thousands of predictions.
const MANY: usize = usize::MAX;

/// What a row's value of one input takes, with its label, on its way to Python.
const CELL_BYTES: usize = 256;

/// By way of a value, so that an error names no line and column of the JSON.
fn read(options: &str) -> serde_json::Result<ExplainOptions> {
    serde_json::from_value(serde_json::from_str(options)?)
}

/// A cell as a plot labels it; empty for a gap.
fn label(column: &Column, row: usize) -> String {
    match column {
        Column::Numeric(values) if !values[row].is_nan() => number(values[row]),
        Column::Date(times) if times[row].is_finite() => show_date(times[row]),
        _ => level(column, row).into(),
    }
}

/// The values, the predictions and the cells of all rows; and all else as JSON.
#[pyfunction]
pub fn explain<'py>(
    py: Python<'py>,
    model: &PyModel,
    table: &PyTable,
    background: Option<&PyTable>,
    running: Running,
    options: &str,
) -> OrRaised<(NumpyOut<'py>, NumpyOut<'py>, Vec<String>, String)> {
    let options = read(options)?;
    let explainer = running.run(py, MANY, || {
        Ok(match background {
            Some(background) => Explainer::new(&model.0, background, &options),
            None => Explainer::of_own_rows(&model.0, table, &options),
        }?)
    })?;
    let names = explainer.names();
    Memory::query("explain")
        .check::<[u8; CELL_BYTES]>(table.rows.saturating_mul(names.len() + 1))?;
    let explain = |frame: &Frame| {
        let found = explainer.explain(frame)?;
        let columns = names.iter().map(|name| frame.column(name)).collect::<Result<Vec<_>, _>>()?;
        Ok((found, Vec::from_iter(columns.iter().map(|column| label(column, 0)))))
    };
    let each = running.run(py, MANY, || table.map_chunks(("explaining", 1), explain))?;
    let (chunks, cells): (Vec<_>, Vec<_>) = each.into_iter().unzip();
    let silence =
        describe_silence(model.0.space()).filter(|_| chunks.iter().any(|it| it.is_beyond_horizon));
    let statistic = options.statistic.to_string();
    let rest = json!({"names": names, "base": explainer.base(), "statistic": statistic, "silence": silence});
    let (shares, predictions): (Vec<_>, Vec<_>) =
        chunks.into_iter().map(|it| (it.values, it.predictions)).unzip();
    Ok((
        shares.concat().into_pyarray(py),
        predictions.concat().into_pyarray(py),
        cells.concat(),
        rest.to_string(),
    ))
}

#[pyfunction]
pub fn effect(
    py: Python,
    model: &PyModel,
    table: &PyTable,
    input: &str,
    running: Running,
    options: &str,
) -> OrRaised<String> {
    let options = read(options)?;
    let found =
        running.run(py, MANY, || Ok(mixden_trust::effect(&model.0, table, input, &options)?))?;
    Ok(json!(found).to_string())
}

/// The range of some values, wild ones aside; `None` if none is finite.
#[pyfunction]
pub fn usual_range(of: NumpyIn) -> OrRaised<Option<[f64; 2]>> {
    Ok(mixden_trust::usual_range(&values(&of)?))
}
