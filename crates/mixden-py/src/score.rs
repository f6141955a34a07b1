//! The log-likelihood of a table. Unlike the command's score, it spends nothing on the CRPS.

use mixden::{Frame, Observed, Schema};
use pyo3::prelude::*;

use crate::error::OrRaised;
use crate::model::PyModel;
use crate::table::PyTable;
use crate::threads::parallel;

#[derive(Default)]
struct Sums {
    log_likelihood: f64,
    weight: f64,
    impossible: Vec<usize>,
}

/// The weighted sum, the total weight, and the positions of the rows that have zero probability.
#[pyfunction]
pub fn score(
    py: Python,
    model: &PyModel,
    table: &PyTable,
    n_jobs: Option<i64>,
) -> OrRaised<(f64, f64, Vec<usize>)> {
    let schema = model.0.schema().with_roles(&table.roles)?;
    let mut sums = Sums::default();
    for rows in table.chunks(model.0.chunk_rows()) {
        py.check_signals()?;
        let frame = table.frame(py, rows)?;
        parallel(py, (n_jobs, frame.rows()), || sums.add(&model.0, &schema, &frame))?;
    }
    Ok((sums.log_likelihood, sums.weight, sums.impossible))
}

impl Sums {
    fn add(&mut self, model: &mixden::Model, schema: &Schema, frame: &Frame) -> OrRaised<()> {
        let observed = schema.observed(frame)?;
        let rows = observed.usable_rows();
        let Observed { targets, censoring, .. } = observed.select(&rows);
        let predicted = model.predict(frame)?.select(&rows)?;
        let values = predicted.log_likelihood(&targets, censoring.as_deref())?;
        for (row, value) in rows.into_iter().zip(values) {
            self.log_likelihood += observed.weight(row) * value;
            self.weight += observed.weight(row);
            self.impossible.extend((value == f64::NEG_INFINITY).then(|| frame.first_row() + row));
        }
        Ok(())
    }
}
