//! Fits and searches, which answer Ctrl-C and report their progress.

use std::time::Duration;

use mixden::{Config, Data, Folds, Observer, Progress, Search, Source, Split};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::{Map, Value, json};

use crate::error::OrRaised;
use crate::model::PyModel;
use crate::table::PyTable;
use crate::threads::detached;

/// What every fit is given: options, rows, any rows to validate on, and what shows its progress.
#[derive(FromPyObject)]
pub struct FitJob(String, Py<PyTable>, Option<Py<PyTable>>, Option<Py<PyAny>>);

/// Cancels the fit when Python raises an exception, and keeps it.
struct SignalWatcher<'a> {
    progress: Option<&'a Py<PyAny>>,
    raised: Option<PyErr>,
}

impl Observer for SignalWatcher<'_> {
    fn progress(&mut self, &Progress { stage, fraction }: &Progress) -> bool {
        let outcome = Python::attach(|py| {
            py.check_signals()?;
            self.progress.map_or(Ok(()), |show| show.call1(py, (stage, fraction)).map(drop))
        });
        self.raised = outcome.err();
        self.raised.is_none()
    }
}

impl FitJob {
    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Config, &Data, &mut dyn Observer) -> mixden::Result<T> + Send,
    ) -> OrRaised<T> {
        let Self(options, table, validation, progress) = self;
        let config = Config::from_map(serde_json::from_str(options)?)?;
        watched(py, progress.as_ref(), |observer| {
            let data = Data {
                source: table.get(),
                roles: table.get().roles.clone(),
                validation: validation.as_ref().map(|table| table.get() as &dyn Source),
            };
            work(&config, &data, observer)
        })
    }
}

/// Runs `work` without the GIL, with an observer that answers Ctrl-C and calls `progress`.
pub fn watched<T: Send>(
    py: Python,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&mut dyn Observer) -> mixden::Result<T> + Send,
) -> OrRaised<T> {
    detached(py, || {
        let mut watcher = SignalWatcher { progress, raised: None };
        let outcome = work(&mut watcher);
        watcher.raised.map_or_else(|| Ok(outcome?), |raised| Err(raised.into()))
    })
}

/// Fits a model, or trains an `earlier` one further.
#[pyfunction]
pub fn fit(py: Python, job: FitJob, earlier: Option<&PyModel>) -> OrRaised<PyModel> {
    let (model, _) = job.run(py, |config, data, observer| match earlier {
        Some(earlier) => earlier.0.resume(config, data, observer),
        None => mixden::fit(config, data, observer),
    })?;
    Ok(PyModel(model))
}

#[derive(FromPyObject)]
pub enum GivenFolds {
    Count(usize),
    Splits(Vec<(Vec<u32>, Vec<u32>)>),
}

/// Searches `grids` and refits. Returns the model, the place of the best trial, and all as JSON.
#[pyfunction]
pub fn tune(
    py: Python,
    job: FitJob,
    grids: Option<&str>,
    folds: GivenFolds,
    time_budget: Option<f64>,
    drop_early: bool,
) -> OrRaised<(PyModel, usize, String)> {
    let time_budget = time_budget.map(Duration::try_from_secs_f64).transpose();
    let search = Search {
        candidates: grids.map(candidates).transpose()?,
        folds: match folds {
            GivenFolds::Count(count) => Folds::Count(count),
            GivenFolds::Splits(splits) => Folds::Given(
                splits.into_iter().map(|(train, test)| Split { train, test }).collect(),
            ),
        },
        time_budget: time_budget
            .map_err(|_| PyValueError::new_err("time_budget must be seconds, 0 or more"))?,
        drop_early,
    };
    let tuned =
        job.run(py, |config, data, observer| mixden::tune(config, &search, data, observer))?;
    Ok((PyModel(tuned.model), tuned.best, json!(tuned.trials).to_string()))
}

fn candidates(grids: &str) -> OrRaised<Vec<Config>> {
    let grids: Vec<Map<String, Value>> = serde_json::from_str(grids)?;
    Ok(grids
        .iter()
        .map(mixden::internal::expand_grid)
        .collect::<mixden::Result<Vec<_>>>()?
        .concat())
}
