//! One plan for the whole table, and members trained on shards of it. One machine has one shard.

use std::sync::OnceLock;

use mixden_data::{Error, Result, Roles, Source};

use crate::finish::validation::Validation;
use crate::fit::fitting::Fitting;
use crate::fit::monotone::slots::slots;
use crate::fit::problem::Problem;
use crate::fit::shard::Shard;
use crate::limits;
use crate::model::calibration::Calibration;
use crate::model::fitted::Model;
use crate::model::summary::Summary;
use crate::options::config::{Config, Settings};
use crate::progress::{Observer, Task, supervise};
use crate::seed::Seed;
use crate::stack::ensemble::Ensemble;
use crate::stack::{finishing::Finishing, monotone::MonotoneEffect};

/// Rows are dealt at random, so with fewer than this on average a shard could get none.
const LEAST_SHARD_ROWS: usize = 20;

/// What the members of a model must share, learnt from every row of a table.
///
/// [`Self::starts`] gives an untrained model for each shard of the rows. Each is trained anywhere
/// by [`Model::train_shard`], and [`Self::merge`] joins the results into an ordinary model.
pub struct Plan {
    pub(super) config: Config,
    /// Has no inputs, unless its rows are the only shard.
    pub(super) problem: Problem,
    /// Fitted when first needed, which on one machine is while the members train.
    pub(super) baseline: OnceLock<Ensemble>,
}

impl Plan {
    /// Learns the schema and target space that [`fit`](crate::fit) would, in a single scan that
    /// keeps no inputs.
    pub fn new(
        config: &Config,
        source: &dyn Source,
        roles: &Roles,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        config.check()?;
        let problem = Problem::read_targets(config, source, roles)?;
        slots(&Settings::for_reading(config).monotone, &problem.schema)?;
        let plan = Self::of(config, problem);
        supervise(config.n_jobs, observer, |task| plan.baseline(task).map(drop))?;
        Ok(plan)
    }

    pub(super) fn of(config: &Config, problem: Problem) -> Self {
        Self { config: config.clone(), problem, baseline: OnceLock::new() }
    }

    fn baseline(&self, task: Task) -> Result<&Ensemble> {
        if let Some(baseline) = self.baseline.get() {
            return Ok(baseline);
        }
        let (problem, rows) = (&self.problem, &self.problem.all_training_rows());
        let fitted =
            Fitting { problem, rows, validation: &[] }.baseline(&self.config, task.part(0.0))?;
        Ok(self.baseline.get_or_init(|| fitted))
    }

    /// Trains on the plan's own rows. `start` gives the network, and any weights to go on from.
    pub(super) fn fit_one_shard(&self, start: Option<&Ensemble>, task: Task) -> Result<Model> {
        let baseline = || self.baseline(task);
        Ok(self.model(Shard::train(&self.problem, &self.config, start, baseline, task)?))
    }

    /// An untrained model for each of `shards` random shares of the rows. They have one shape, and
    /// each has its own seed.
    pub fn starts(&self, shards: usize) -> Result<Vec<Model>> {
        let (problem, rows) = (&self.problem, self.problem.all_training_rows());
        let most = limits::MEMBERS.most;
        if !(1..=most).contains(&shards) {
            return Err(Error::option("n_shards", format!("must be from 1 to {most}")));
        }
        if shards > 1 && rows.len() < LEAST_SHARD_ROWS * shards {
            return Err(Error::BadTable(format!(
                "each of {shards} shards needs {LEAST_SHARD_ROWS} rows with a target, but the table \
                 has {} in all; lower `n_shards`",
                rows.len()
            )));
        }
        let settings = Settings::new(&self.config, &problem.facts(rows.len() / shards));
        let count = self.config.n_members.unwrap_or(settings.n_members.next_multiple_of(shards));
        if count < shards {
            let reason = format!("each of the {shards} shards needs a member of its own");
            return Err(Error::conflict("n_members", "n_shards", reason));
        }
        let network = Fitting { problem, rows: &rows, validation: &[] }.plain_network(&settings)?;
        limits::WEIGHTS.check(network.size.saturating_mul(count))?;

        let start = |shard: usize| {
            let seed = Seed(settings.random_state);
            let random_state = if shards > 1 { seed.part(shard).0 } else { seed.0 };
            let n_members = (count - shard).div_ceil(shards);
            self.model(Shard {
                config: Settings { n_members, random_state, ..settings.clone() }.to_saved_config(),
                ensemble: Ensemble::plain(network.clone(), vec![network.zeros(); n_members]),
                curves: Vec::new(),
                summary: problem.summary(),
            })
        };
        Ok((0..shards).map(start).collect())
    }

    /// One model with all the members of the trained [`Self::starts`].
    pub fn merge(&self, trained: &[&Model]) -> Result<Model> {
        let Problem { schema, space, .. } = &self.problem;
        let foreign = || Error::BadTable("the models weren't all trained from this plan".into());
        let first = trained.first().ok_or_else(foreign)?;
        let shape =
            |model: &Model| (model.config.model, model.config.family, model.config.covariance_type);
        let belongs = |model: &&Model| {
            (model.schema().inputs(), model.space()) == (schema.inputs(), space)
                && shape(model) == shape(first)
        };
        if !trained.iter().all(belongs) {
            return Err(foreign());
        }
        let stacks = Vec::from_iter(trained.iter().flat_map(|model| model.ensemble.stacks.clone()));
        let members = trained.iter().map(|model| model.ensemble.members()).sum();
        limits::MEMBERS.check(members)?;

        let summaries = Vec::from_iter(trained.iter().map(|model| model.summary()));
        let mut notes = Vec::from_iter(summaries.iter().flat_map(|summary| summary.notes.clone()));
        notes.sort_unstable();
        notes.dedup();
        if trained.len() > 1 {
            notes.push(format!("each member was trained on 1 of {} shards", trained.len()));
        }
        let summary = Summary {
            validation: summaries
                .iter()
                .filter_map(|summary| summary.validation)
                .reduce(Validation::pooled),
            guide_gain: summaries
                .iter()
                .map(|it| it.guide_gain)
                .sum::<Option<f64>>()
                .map(|sum| sum / trained.len() as f64),
            notes,
            ..self.problem.summary()
        };
        let config = Config {
            n_members: Some(members),
            random_state: Some(self.config.seed()),
            ..first.config().clone()
        };
        let curves = trained.iter().flat_map(|model| model.curves.clone()).collect();
        let finishing =
            Finishing::mean(&Vec::from_iter(trained.iter().map(|it| it.ensemble.finishing)));
        let effects = Vec::from_iter(trained.iter().map(|it| &it.ensemble.effects[..]));
        let ensemble = Ensemble { stacks, finishing, effects: MonotoneEffect::pooled(&effects) };
        Ok(self.model(Shard { config, ensemble, curves, summary }))
    }

    fn model(&self, Shard { config, ensemble, curves, summary }: Shard) -> Model {
        let weights = ensemble.weights();
        Model {
            config,
            schema: self.problem.schema.clone(),
            space: self.problem.space.clone(),
            ensemble,
            baseline: self.baseline.get().expect("it is fitted before any model").clone(),
            summary: Summary { weights, ..summary },
            curves,
            calibration: Calibration::default(),
        }
    }
}
