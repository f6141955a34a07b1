//! The steps of a fit that is spread over a cluster.

use mixden::{Config, Frame, Silent, Source};
use pyo3::prelude::*;

use crate::error::{Error, Result};
use crate::model::Model;
use crate::table::Table;
use crate::threads::detached;

/// A Python iterable of tables, as one table. Only one of them need exist at a time.
struct Partitions(Py<PyAny>);

impl Source for Partitions {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> mixden::Result<()>) -> mixden::Result<()> {
        let failed = |error: PyErr| Error::from(error).into_engine();
        let tables = Python::attach(|py| self.0.bind(py).try_iter().map(Bound::unbind));
        let tables = tables.map_err(failed)?;
        let next = |py: Python| -> PyResult<Option<Py<Table>>> {
            let item = tables.bind(py).clone().next();
            item.map(|item| Ok(item?.cast_into::<Table>()?.unbind())).transpose()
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
#[pyclass(frozen, module = "mixden._mixden")]
pub struct Plan(mixden::Plan);

#[pymethods]
impl Plan {
    #[new]
    fn new(py: Python, options: &str, tables: Py<PyAny>, roles: &str) -> Result<Self> {
        let config = Config::from_map(serde_json::from_str(options)?)?;
        let (source, roles) = (Partitions(tables), serde_json::from_str(roles)?);
        detached(py, || Ok(Self(mixden::Plan::new(&config, &source, &roles, &mut Silent)?)))
    }

    fn may_be_counts(&self) -> bool {
        self.0.may_be_counts()
    }

    fn starts(&self, py: Python, shards: usize) -> Result<Vec<Model>> {
        detached(py, || Ok(self.0.starts(shards)?.into_iter().map(Model).collect()))
    }

    fn merge(&self, py: Python, trained: Vec<Py<Model>>) -> Result<Model> {
        let trained = Vec::from_iter(trained.iter().map(|model| &model.get().0));
        detached(py, || Ok(Model(self.0.merge(&trained)?)))
    }
}

/// Trains one of a plan's starts on the tables of its shard.
#[pyfunction]
pub fn train_shard(py: Python, start: &Model, options: &str, tables: Py<PyAny>) -> Result<Model> {
    let (config, source) = (Config::from_map(serde_json::from_str(options)?)?, Partitions(tables));
    detached(py, || Ok(Model(start.0.train_shard(&config, &source, &mut Silent)?)))
}
