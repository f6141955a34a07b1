//! From options and a table to a model.

use std::collections::HashSet;
use std::time::Instant;

use crate::members::{Fitted, Fitting};
use crate::problem::Problem;
use crate::progress::{Task, supervise};
use crate::{Config, Curve, Data, Error, Model, Observer, Result, Summary, Validation};
use mixden_data::empirical::sample::evenly;

/// The options that fix what a model's weights mean, and so can't change when training goes on.
const STRUCTURE: [&str; 17] = [
    "model",
    "n_centers",
    "min_scale",
    "covariance_type",
    "family",
    "center_sampling_method",
    "keep_edges",
    "init_scales",
    "hidden_sizes",
    "hidden_nonlinearity",
    "data_normalization",
    "n_frequencies",
    "recipe",
    "n_members",
    "support",
    "point_masses",
    "resolution",
];

/// A fit is noted as poor if, on up to this many training rows, it trails the baseline by this
/// much for each target.
const COMPARED_ROWS: usize = 2048;
const FAR_WORSE: f64 = 0.5;

/// How a fit went.
#[derive(Clone, Debug)]
pub struct Report {
    /// The time that it took, reading included.
    pub seconds: f64,
    /// Each member's learning curve.
    pub curves: Vec<Curve>,
}

/// Fits a model. The same options and rows give the same model on any number of threads.
pub fn fit(config: &Config, data: &Data, observer: &mut dyn Observer) -> Result<(Model, Report)> {
    fit_from(None, config, data, observer)
}

impl Model {
    /// A model trained further on `data`, from these weights, schema and target space.
    ///
    /// Options that shape the model must be unset or unchanged. The rest come from `config` and
    /// the recipe, as in a first fit.
    pub fn resume(
        &self,
        config: &Config,
        data: &Data,
        observer: &mut dyn Observer,
    ) -> Result<(Self, Report)> {
        let (mut options, fitted) = (config.to_map(), self.config().to_map());
        for (name, value) in fitted.into_iter().filter(|(name, _)| STRUCTURE.contains(&&**name)) {
            if options.insert(name.clone(), value.clone()).is_some_and(|asked| asked != value) {
                let problem =
                    format!("was {value} in the first fit, and can't change when training goes on");
                return Err(Error::option(&name, problem));
            }
        }
        let mut config = Config::from_map(options)?;
        config.random_state = config.random_state.or(self.config().random_state);
        fit_from(Some(self), &config, data, observer)
    }
}

fn fit_from(
    earlier: Option<&Model>,
    config: &Config,
    data: &Data,
    observer: &mut dyn Observer,
) -> Result<(Model, Report)> {
    let started = Instant::now();
    config.check()?;
    let problem = Problem::read(config, data, earlier, observer)?;
    let model = supervise(config.n_jobs, observer, |task| problem.model(config, earlier, task))?;
    let report = Report::new(&model, started);
    Ok((model, report))
}

impl Report {
    pub(crate) fn new(model: &Model, started: Instant) -> Self {
        Self { seconds: started.elapsed().as_secs_f64(), curves: model.curves().to_vec() }
    }
}

impl Problem {
    /// Trains on all the rows.
    pub(crate) fn model(
        &self,
        config: &Config,
        earlier: Option<&Model>,
        task: Task,
    ) -> Result<Model> {
        let (rows, validation) = (self.all_training_rows(), self.given_validation_rows());
        let fitting = Fitting { problem: self, rows: &rows, validation: &validation };
        let earlier = earlier.map(Model::ensemble);
        let lineup = fitting.lineup(config, earlier)?;
        let (settings, folds) = (&lineup.settings, lineup.folds());
        let mut baselines = Err(Error::Cancelled);
        let fitted = fitting.members(&lineup, earlier, task, || {
            let task = task.part(0.0);
            let own_folds = if validation.is_empty() { &folds[..] } else { &[] };
            baselines = fitting.baseline_settings(settings.min_scale, task).map(|blind| {
                rayon::join(
                    || fitting.baseline(&blind, task),
                    || fitting.blind_loss(&blind, own_folds, task),
                )
            });
        });
        let Fitted { ensemble, curves, held_out_nll, mut notes } = fitted?;
        let (baseline, blind_loss) = baselines?;
        let (baseline, blind_loss) = (baseline?, blind_loss?);
        let validation = held_out_nll.map(|nll| Validation {
            rows: folds.iter().copied().flatten().collect::<HashSet<_>>().len(),
            nll,
            baseline_nll: if validation.is_empty() {
                blind_loss
            } else {
                fitting.loss(&baseline, &validation)
            },
        });
        let sample = evenly(&rows, COMPARED_ROWS);
        let excess = fitting.loss(&ensemble, &sample) - fitting.loss(&baseline, &sample);
        if excess > FAR_WORSE * self.targets.dims as f64 {
            notes.push(
                "the training rows are fitted worse than by a model that ignores the inputs; \
                 lower `learning_rate` or the regularisers, or train for longer"
                    .into(),
            );
        }
        let weights = ensemble.network.parameter_count() * ensemble.members.len();
        let mut summary = Summary { weights, validation, ..self.summary() };
        summary.notes.extend(notes);
        Ok(Model::new(
            settings.to_saved_config(),
            self.schema.clone(),
            self.space.clone(),
            [ensemble, baseline],
            summary,
            curves,
        ))
    }
}
