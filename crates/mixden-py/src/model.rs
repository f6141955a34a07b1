//! A fitted model: its file, its description, its predictions and its score.

use std::path::PathBuf;

use mixden::Frame;
use mixden_data::schema::may_be_informative;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use serde_json::json;

use crate::distribution::PyDistribution;
use crate::error::OrRaised;
use crate::table::PyTable;
use crate::threads::{Running, detached};

type SumTuple = (f64, f64, usize, Vec<usize>);

/// A fitted model. It never changes, so any number of threads can share it.
#[pyclass(frozen, name = "Model", module = "mixden._mixden")]
pub struct PyModel(pub mixden::Model);

#[pymethods]
impl PyModel {
    #[new]
    fn from_bytes(py: Python, bytes: &[u8]) -> OrRaised<Self> {
        detached(py, || Ok(Self(mixden::Model::from_bytes(bytes)?)))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> OrRaised<(Bound<'py, PyType>, (Bound<'py, PyBytes>,))> {
        Ok((py.get_type::<Self>(), (PyBytes::new(py, &self.0.to_bytes()?),)))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> OrRaised<Self> {
        detached(py, || Ok(Self(mixden::Model::load(path)?)))
    }

    fn save(&self, py: Python, path: PathBuf) -> OrRaised<()> {
        detached(py, || Ok(self.0.save(path)?))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    /// What the fit found and chose, as JSON.
    fn describe(&self) -> String {
        let (model, schema) = (&self.0, self.0.schema());
        let inputs = schema
            .inputs()
            .iter()
            .map(|input| json!({"name": input.name, "kind": input.kind(), "range": input.range()}));
        let [lower, upper] = model.tails();
        let description = json!({
            "options": model.config(),
            "roles": schema.roles(),
            "inputs": Vec::from_iter(inputs),
            "left_out": schema.left_out(),
            "unread": Vec::from_iter(schema.left_out().iter().filter(|(_, why)| may_be_informative(why))),
            "offered": schema.offered(),
            "summary": model.summary(),
            "tails": {"lower": lower, "upper": upper},
            "curves": model.curves(),
        });
        description.to_string()
    }

    #[getter]
    fn chunk_rows(&self) -> usize {
        self.0.chunk_rows()
    }

    /// The distributions of the rows from `start` up to `stop`.
    fn predict(
        &self,
        py: Python,
        table: &PyTable,
        start: usize,
        stop: usize,
        running: Running,
    ) -> OrRaised<PyDistribution> {
        self.predict_frame(py, &table.frame(py, start..stop.min(table.rows))?, running)
    }

    /// The distributions of a matrix's rows. For a few rows, a table would cost more than they do.
    fn predict_matrix(
        &self,
        py: Python,
        names: Vec<String>,
        matrix: PyReadonlyArray2<f64>,
        running: Running,
    ) -> OrRaised<PyDistribution> {
        let matrix = matrix.as_array();
        let columns = matrix.columns().into_iter().map(|column| column.to_vec());
        self.predict_frame(py, &Frame::new(names.into_iter().zip(columns))?, running)
    }

    /// The fields of a `LikelihoodSum` for each chunk of the table.
    fn score(&self, py: Python, table: &PyTable, running: Running) -> OrRaised<Vec<SumTuple>> {
        let model = self.0.with_roles(&table.roles)?;
        let score = |frame: &Frame| {
            let sum = model.log_likelihood(frame)?;
            Ok((sum.total, sum.weight, sum.impossible, sum.impossible_rows))
        };
        running.run(py, table.rows, || table.map_chunks(("scoring", model.chunk_rows()), score))
    }
}

impl PyModel {
    /// Runs `work` on the model, with the roles that columns have in `table`.
    pub fn run<T: Send>(
        &self,
        py: Python,
        (table, running): (&PyTable, Running),
        work: impl FnOnce(&mixden::Model) -> mixden::Result<T> + Send,
    ) -> OrRaised<T> {
        let model = self.0.with_roles(&table.roles)?;
        running.run(py, table.rows, || Ok(work(&model)?))
    }

    fn predict_frame(
        &self,
        py: Python,
        frame: &Frame,
        running: Running,
    ) -> OrRaised<PyDistribution> {
        let batch = running.run(py, frame.rows(), || Ok(self.0.predict(frame)?))?;
        Ok(PyDistribution { batch, running })
    }
}
