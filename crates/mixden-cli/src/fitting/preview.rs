//! A few predictions beside the observed values, for the end of a fit.

use std::ops::ControlFlow;

use mixden::dist::Censoring;
use mixden::{Column, Frame, Model, Result};
use mixden_data::MISSING_CODE;
use mixden_data::files::{Cells, Selection};
use mixden_data::text::{rounded, statistic};
use mixden_trust::plain_text::aligned;

use crate::columns::queries::DEFAULT_LEVELS;

const EXAMPLES: usize = 5;
const INPUTS_SHOWN: usize = 3;
const TARGETS_SHOWN: usize = 3;
const LEVEL_WIDTH: usize = 16;

/// Tables of quantiles for rows spread over the first chunk that has any targets.
pub fn preview(model: &Model, rows: &Selection) -> Result<String> {
    let mut text = String::new();
    rows.visit(|chunk| {
        let observed = model.schema().observed(&chunk.frame)?;
        let usable = observed.usable_rows();
        if usable.is_empty() {
            return Ok(ControlFlow::Continue(()));
        }
        let picked: Vec<_> =
            usable.iter().copied().step_by(usable.len().div_ceil(EXAMPLES)).collect();
        text = describe(model, &chunk.frame, &picked)?;
        Ok(ControlFlow::Break(()))
    })?;
    Ok(text)
}

fn describe(model: &Model, chunk: &Frame, picked: &[usize]) -> Result<String> {
    let (schema, frame) = (model.schema(), chunk.select(picked));
    let (predicted, observed) = (model.predict(&frame)?, schema.observed(&frame)?);
    let inputs = &schema.inputs()[..schema.inputs().len().min(INPUTS_SHOWN)];
    let more = (inputs.len() < schema.inputs().len()).then(|| "…".to_owned());
    let mut text = String::new();
    for (target, name) in schema.roles().targets.iter().enumerate().take(TARGETS_SHOWN) {
        let quantiles = predicted.marginal(target)?.quantiles(&DEFAULT_LEVELS)?;
        let digits = digits_to_tell_apart(&quantiles);
        let mut header = vec!["row".to_owned()];
        header.extend(inputs.iter().map(|input| input.name.clone()).chain(more.clone()));
        header.push("observed".into());
        header.extend(DEFAULT_LEVELS.map(|level| format!("q{level}")));
        let mut lines = vec![header];
        for (row, quantiles) in quantiles.chunks(DEFAULT_LEVELS.len()).enumerate() {
            let mut line = vec![(chunk.first_row() + picked[row] + 1).to_string()];
            for input in inputs {
                line.push(cell(frame.column(&input.name)?, row));
            }
            line.extend(more.clone());
            let y = rounded(observed.target(row)[target], digits);
            line.push(match observed.censoring_of(row) {
                Censoring::Right => format!("> {y}"),
                Censoring::Left => format!("≤ {y}"),
                Censoring::Until(end) => format!("({y}, {}]", rounded(end, digits)),
                Censoring::None => y,
            });
            line.extend(quantiles.iter().map(|&quantile| rounded(quantile, digits)));
            lines.push(line);
        }
        text += &format!(
            "\nPredicted quantiles of {name} for some training rows:\n{}",
            aligned(&lines, usize::MAX)
        );
    }
    Ok(text)
}

/// Four digits, and more for a target such as a longitude, whose spread is small for its size.
fn digits_to_tell_apart(quantiles: &[f64]) -> usize {
    let (low, high) = (quantiles[0], quantiles[DEFAULT_LEVELS.len() - 1]);
    (3 + (high.abs() / (high - low)).log10().clamp(0.0, 9.0) as usize).max(4)
}

fn cell(column: &Column, row: usize) -> String {
    match column {
        Column::Numeric(values) | Column::Date(values) if values[row].is_nan() => String::new(),
        Column::Numeric(values) => statistic(values[row]),
        Column::Date(seconds) => {
            Cells::Days(vec![Some((seconds[row] / 86_400.0).floor() as i32)]).text(0)
        }
        Column::Categorical { codes, .. } if codes[row] == MISSING_CODE => String::new(),
        Column::Categorical { levels, codes } => {
            levels[codes[row] as usize].replace('\n', " ").chars().take(LEVEL_WIDTH).collect()
        }
    }
}
