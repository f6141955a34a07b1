//! A fit of the rows at hand: a whole table, new rows for a model, or one shard.

use std::time::Instant;

use mixden_data::{Error, Result, Source};

use crate::fit::data::Data;
use crate::fit::plan::Plan;
use crate::fit::problem::Problem;
use crate::model::ensemble::Ensemble;
use crate::model::fitted::Model;
use crate::options::config::Config;
use crate::progress::{Observer, supervise};
use crate::train::curve::Curve;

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
        fit_from(Some(self), &self.going_on(config)?, data, observer)
    }

    /// Trains one of a plan's [`starts`](Plan::starts) on its shard, with the plan's `config`.
    pub fn train_shard(
        &self,
        config: &Config,
        source: &dyn Source,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        // The start has its own share of the members, and its own seed.
        let config =
            self.going_on(&Config { n_members: None, random_state: None, ..config.clone() })?;
        config.check()?;
        let data = Data { source, roles: self.schema.roles().clone(), validation: None };
        let problem = Problem::read(&config, &data, Some(self), observer)?;
        let plan = Plan { config, problem, baseline: self.baseline.clone().into() };
        let untrained = Ensemble { network: self.ensemble.network.clone(), members: Vec::new() };
        supervise(plan.config.n_jobs, observer, |task| plan.fit_one_shard(Some(&untrained), task))
    }

    /// `config`, with the options that shaped this model.
    fn going_on(&self, config: &Config) -> Result<Config> {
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
        Ok(config)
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
    let model = supervise(config.n_jobs, observer, |task| {
        Plan::of(config, problem).fit_one_shard(earlier.map(|model| &model.ensemble), task)
    })?;
    let report = Report::new(&model, started);
    Ok((model, report))
}

impl Report {
    pub(crate) fn new(model: &Model, started: Instant) -> Self {
        Self { seconds: started.elapsed().as_secs_f64(), curves: model.curves().to_vec() }
    }
}
