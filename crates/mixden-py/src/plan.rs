//! The steps of a fit that is spread over a cluster.

use std::sync::Arc;

use mixden::cluster::{self, DealtTable, Plan, Shards};
use mixden::{Config, Frame, Source};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::error::{OrRaised, Raised};
use crate::fit::watched;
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

/// A Python function from a shard's number and an errand to the reply.
struct PyShards(Py<PyAny>);

impl Shards for PyShards {
    fn ask(&self, shard: usize, errand: Vec<u8>) -> mixden::Result<Vec<u8>> {
        let reply = Python::attach(|py| -> PyResult<_> {
            Ok(self.0.call1(py, (shard, errand))?.extract::<PyBackedBytes>(py)?.to_vec())
        });
        reply.map_err(|error| Raised::from(error).into_engine())
    }
}

fn config(options: &str) -> OrRaised<Config> {
    Ok(Config::from_map(serde_json::from_str(options)?)?)
}

/// The tallies before the first partition.
#[pyfunction]
pub fn begin_tallies(options: &str, roles: &str) -> OrRaised<Vec<u8>> {
    Ok(cluster::begin(&config(options)?, &serde_json::from_str(roles)?)?)
}

/// The tallies with one more partition, or with only its frequencies.
#[pyfunction]
pub fn tally(py: Python, so_far: &[u8], table: &PyTable, only_cases: bool) -> OrRaised<Vec<u8>> {
    let add = if only_cases { cluster::count } else { cluster::learn };
    detached(py, || Ok(add(so_far, table)?))
}

/// The bytes of a plan, from the tallies of every partition.
#[pyfunction]
pub fn plan(py: Python, options: &str, tallies: &[u8]) -> OrRaised<Vec<u8>> {
    detached(py, || Ok(Plan::new(&config(options)?, tallies)?.to_bytes()?))
}

/// Runs an errand on a shard.
#[pyfunction]
pub fn serve(py: Python, shard: &[u8], errand: &[u8], n_jobs: i64) -> OrRaised<Vec<u8>> {
    detached(py, || Ok(cluster::serve(shard, errand, Some(n_jobs))?))
}

/// What has been learnt from every partition of a table.
#[pyclass(frozen, name = "Plan", module = "mixden._mixden")]
pub struct PyPlan(Plan);

/// The tables of targets and roles, the fingerprints, the function that asks a shard, and the
/// numbers of shards, of threads and of rows in a sample.
type DealtParts = (Py<PyAny>, Vec<PyBackedBytes>, Py<PyAny>, usize, usize, Option<usize>);

#[pymethods]
impl PyPlan {
    #[new]
    fn new(bytes: &[u8]) -> OrRaised<Self> {
        Ok(Self(Plan::from_bytes(bytes)?))
    }

    /// The rows to train on, and the bytes that all their shards take.
    fn size(&self) -> (usize, usize) {
        (self.0.rows(), self.0.bytes())
    }

    fn check(&self, n_shards: usize) -> OrRaised<()> {
        Ok(self.0.check(n_shards)?)
    }

    /// The columns of the targets and the roles.
    fn observed(&self) -> Vec<&str> {
        let roles = self.0.schema().roles();
        roles.targets.iter().map(String::as_str).chain(roles.named().map(|it| it.0)).collect()
    }

    /// A piece for each shard, and the rows' fingerprints.
    fn deal(
        &self,
        py: Python,
        index: usize,
        table: &PyTable,
        n_shards: usize,
    ) -> OrRaised<(Vec<Vec<u8>>, Vec<u8>)> {
        let dealt = detached(py, || Ok(self.0.deal(index, table, n_shards)?))?;
        Ok((dealt.pieces, dealt.prints.iter().flat_map(|print| print.to_le_bytes()).collect()))
    }

    fn fit(
        &self,
        py: Python,
        options: &str,
        dealt: DealtParts,
        progress: Option<Py<PyAny>>,
    ) -> OrRaised<PyModel> {
        let (observed, prints, ask, n_shards, threads, sample_rows) = dealt;
        let prints = prints.iter().flat_map(|bytes| bytes.as_chunks().0);
        let prints = prints.map(|&word| u64::from_le_bytes(word)).collect();
        let (config, shards) = (config(options)?, Arc::new(PyShards(ask)));
        let model = watched(py, progress.as_ref(), |observer| {
            let observed = &PyPartitions(observed);
            let table = DealtTable { observed, prints, shards, n_shards, threads, sample_rows };
            self.0.fit(&config, table, observer)
        });
        model.map(PyModel)
    }
}
