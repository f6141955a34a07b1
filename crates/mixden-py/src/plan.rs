//! The steps of a fit that is spread over a cluster.

use mixden::{Config, Frame, Silent, Source};
use pyo3::prelude::*;

use crate::error::{OrRaised, Raised};
use crate::model::PyModel;
use crate::table::PyTable;
use crate::threads::detached;

/// A Python iterable of tables, as one table. Only one of them need exist at a time.
struct PyPartitions(Py<PyAny>);

impl Source for PyPartitions {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> mixden::Result<()>) -> mixden::Result<()> {
        let failed = |error: PyErr| Raised::from(error).into_engine();
        let tables = Python::attach(|py| self.0.bind(py).try_iter().map(Bound::unbind));
        let tables = tables.map_err(failed)?;
        let next = |py: Python| -> PyResult<Option<Py<PyTable>>> {
            let item = tables.bind(py).clone().next();
            item.map(|item| Ok(item?.cast_into::<PyTable>()?.unbind())).transpose()
        };
        let mut first_row = 0;
        while let Some(table) = Python::attach(next).map_err(failed)? {
            table.get().scan_from(first_row, visit)?;
            first_row += table.get().rows;
        }
        Ok(())
    }
}

/// What the members of a model must share, learnt from every row of a table.
#[pyclass(frozen, name = "Plan", module = "mixden._mixden")]
pub struct PyPlan(mixden::Plan);

#[pymethods]
impl PyPlan {
    #[new]
    fn new(py: Python, options: &str, tables: Py<PyAny>, roles: &str) -> OrRaised<Self> {
        let config = Config::from_map(serde_json::from_str(options)?)?;
        let (source, roles) = (PyPartitions(tables), serde_json::from_str(roles)?);
        detached(py, || Ok(Self(mixden::Plan::new(&config, &source, &roles, &mut Silent)?)))
    }

    fn starts(&self, py: Python, shards: usize) -> OrRaised<Vec<PyModel>> {
        detached(py, || Ok(self.0.starts(shards)?.into_iter().map(PyModel).collect()))
    }

    fn merge(&self, py: Python, trained: Vec<Py<PyModel>>) -> OrRaised<PyModel> {
        let trained = Vec::from_iter(trained.iter().map(|model| &model.get().0));
        detached(py, || Ok(PyModel(self.0.merge(&trained)?)))
    }
}

/// Trains one of a plan's starts on the tables of its shard.
#[pyfunction]
pub fn train_shard(
    py: Python,
    start: &PyModel,
    options: &str,
    tables: Py<PyAny>,
) -> OrRaised<PyModel> {
    let (config, source) =
        (Config::from_map(serde_json::from_str(options)?)?, PyPartitions(tables));
    detached(py, || Ok(PyModel(start.0.train_shard(&config, &source, &mut Silent)?)))
}
