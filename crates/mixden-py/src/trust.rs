//! Evaluations, importance and the report. Results cross as JSON.

use mixden::Observed;
use mixden_trust::{Evaluation, Options};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use serde_json::json;

use crate::distribution::{Argument, Array, Distribution, values};
use crate::error::Result;
use crate::fit::Job;
use crate::model::Model;
use crate::queries::censoring;
use crate::table::Table;
use crate::threads::parallel;

/// A model, and rows with their targets.
#[derive(FromPyObject)]
pub struct Trial {
    model: Py<Model>,
    table: Py<Table>,
    roles: String,
    n_jobs: Option<i64>,
}

impl Trial {
    /// Runs `work` on the model, with the roles that columns have in this table.
    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mixden::Model, &Table) -> mixden::Result<T> + Send,
    ) -> Result<T> {
        let model = self.model.get().0.with_roles(&serde_json::from_str(&self.roles)?)?;
        let table = self.table.get();
        parallel(py, (self.n_jobs, table.rows), || Ok(work(&model, table)?))
    }

    pub fn model(&self) -> &mixden::Model {
        &self.model.get().0
    }
}

/// Targets, and any weights and sides of censoring.
type Outcomes<'py> = (Argument<'py>, Option<Argument<'py>>, Option<Argument<'py>>);

fn observed(of: &Distribution, (y, weights, sides): &Outcomes) -> Result<Observed> {
    let sides = sides.as_ref().map(values).transpose()?;
    Ok(Observed {
        dims: of.batch.dims(),
        targets: values(y)?,
        weights: weights.as_ref().map(values).transpose()?,
        censoring: sides.map(|sides| sides.iter().map(censoring).collect()),
        ..Observed::default()
    })
}

fn to_json(evaluation: &Evaluation) -> String {
    let mut object = json!(evaluation);
    object["verdict"] = json!(evaluation.verdict());
    object["text"] = evaluation.to_string().into();
    object.to_string()
}

#[pyfunction]
pub fn evaluate(py: Python, trial: Trial, rival: Option<&Model>, options: &str) -> Result<String> {
    let options: Options = serde_json::from_str(options)?;
    let evaluation = trial.run(py, |model, table| match rival {
        Some(rival) => mixden_trust::compare(model, &rival.0, table, &options),
        None => mixden_trust::evaluate(model, table, &options),
    })?;
    Ok(to_json(&evaluation))
}

#[pyfunction]
pub fn evaluate_distributions(
    py: Python,
    of: &Distribution,
    rival: Option<&Distribution>,
    outcomes: Outcomes,
    columns: Option<&Table>,
    options: &str,
) -> Result<String> {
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
    of: &Distribution,
    outcomes: Outcomes,
    seed: u64,
) -> Result<Array<'py>> {
    let observed = observed(of, &outcomes)?;
    let pit =
        of.run(py, observed.rows(), |batch| Ok(mixden_trust::pit(batch, &observed, seed)?))?;
    Ok(pit.into_pyarray(py))
}

#[pyfunction]
pub fn walk_forward(py: Python, job: Job, walk: &str, options: &str) -> Result<String> {
    let (walk, options) = (serde_json::from_str(walk)?, serde_json::from_str(options)?);
    let evaluation = job.run(py, |config, data, observer| {
        mixden_trust::walk_forward(config, data, (walk, &options), observer)
    })?;
    Ok(to_json(&evaluation))
}

#[pyfunction]
pub fn importance(py: Python, trial: Trial, shuffles: &str) -> Result<String> {
    let shuffles = serde_json::from_str(shuffles)?;
    let found =
        trial.run(py, |model, rows| mixden_trust::permutation_importance(model, rows, shuffles))?;
    Ok(json!(found).to_string())
}

#[pyfunction]
pub fn report(py: Python, trial: Trial) -> Result<String> {
    trial.run(py, |model, table| mixden_trust::report(model, table))
}
