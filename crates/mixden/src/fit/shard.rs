//! The members that are trained on one shard of the rows, and their score.

use std::collections::HashSet;

use mixden_data::empirical::sample::evenly;
use mixden_data::{Error, Result};

use crate::fit::members::{Fitted, Fitting};
use crate::fit::problem::Problem;
use crate::model::ensemble::Ensemble;
use crate::model::summary::{Summary, Validation};
use crate::options::config::{Config, Settings};
use crate::progress::Task;
use crate::train::curve::Curve;

/// A fit is noted as poor if, on up to this many training rows, it trails the baseline by this
/// much for each target.
const COMPARED_ROWS: usize = 2048;
const FAR_WORSE: f64 = 0.5;

/// What the training of one shard gives.
pub(super) struct Shard {
    /// As the recipe filled them in.
    pub config: Config,
    pub ensemble: Ensemble,
    pub curves: Vec<Curve>,
    pub summary: Summary,
}

impl Shard {
    /// Trains on all of a problem's rows. `start` gives the network, and any weights to go on from.
    pub fn train<'a>(
        problem: &Problem,
        config: &Config,
        start: Option<&Ensemble>,
        baseline: impl Fn() -> Result<&'a Ensemble> + Sync,
        task: Task,
    ) -> Result<Self> {
        let (rows, validation) = (problem.all_training_rows(), problem.given_validation_rows());
        let fitting = Fitting { problem, rows: &rows, validation: &validation };
        let lineup = fitting.lineup(config, start)?;
        let folds = lineup.folds();
        let mut blind_loss = Err(Error::Cancelled);
        let fitted = fitting.members(&lineup, start, task, || {
            blind_loss = baseline().and_then(|baseline| match &validation[..] {
                [] => {
                    let n_centers = baseline.network.head.components();
                    let settings = Settings { n_centers, ..fitting.full_baseline(config) };
                    fitting.blind_loss(&settings, &folds, task.part(0.0))
                }
                given => Ok(fitting.loss(baseline, given)),
            });
        });
        let (Fitted { ensemble, curves, held_out_nll, mut notes }, baseline_nll) =
            (fitted?, blind_loss?);
        let validation = held_out_nll.map(|nll| Validation {
            rows: folds.iter().copied().flatten().collect::<HashSet<_>>().len(),
            nll,
            baseline_nll,
        });
        let sample = evenly(&rows, COMPARED_ROWS);
        let excess = fitting.loss(&ensemble, &sample) - fitting.loss(baseline()?, &sample);
        if excess > FAR_WORSE * problem.targets.dims as f64 {
            notes.push(
                "the training rows are fitted worse than by a model that ignores the inputs; \
                 lower `learning_rate` or the regularisers, or train for longer"
                    .into(),
            );
        }
        let mut summary = Summary { validation, ..problem.summary() };
        summary.notes.extend(notes);
        Ok(Self { config: lineup.settings.to_saved_config(), ensemble, curves, summary })
    }
}
