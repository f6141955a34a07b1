//! A fit of the rows at hand: a whole table, or new rows for a model.

use std::collections::HashSet;
use std::time::Instant;

use mixden_data::schema::later::LaterTable;
use mixden_data::{Error, Result, Roles, fold_name};

use crate::fit::data::Data;
use crate::fit::problem::Problem;
use crate::model::fitted::Model;
use crate::options::config::{Config, Settings};
use crate::options::recipe::Facts;
use crate::progress::{Observer, supervise};
use crate::train::curve::Curve;

/// The options that fix what a model's weights mean, and so can't change when training goes on.
const STRUCTURE: &[&str] = &[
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
    "guide",
    "n_members",
    "support",
    "point_masses",
    "resolution",
    "monotone",
];

/// Up to this share of the rows at new levels, the fallback can stand for those.
const MOST_AT_NEW_LEVELS: f64 = 0.05;
/// Training is brief under this share of the recipe's, in epochs times their rate.
const FULL_LENGTH: f64 = 0.25;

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
    /// the recipe, as in a first fit. A table that holds the earlier rows and more is fitted
    /// afresh, unless the training asked for is brief; any other is refused if many of its rows are
    /// at new levels. The summary notes a fresh fit, and one that changed nothing.
    pub fn resume(
        &self,
        config: &Config,
        data: &Data,
        observer: &mut dyn Observer,
    ) -> Result<(Self, Report)> {
        let config = &self.going_on(config)?;
        config.check()?;
        let roles = data.roles.or_required_of(self.schema.roles());
        let schema = self.schema.with_roles(&roles)?;
        let roles = schema.roles().clone();
        let table = schema.compare(data.source, self.summary.rows)?;
        // The members have seen the earlier rows, which could then neither stop nor score them.
        if table.holds_first && table.rows > self.table_rows() && is_full_length(config, table.rows)
        {
            let data = Data { roles: self.with_own_inputs(roles, &table), ..data.clone() };
            let (mut model, report) = fit_from(None, config, &data, observer)?;
            let note = "the table holds the earlier rows and more, so training started afresh";
            model.summary.notes.push(note.into());
            return Ok((model, report));
        }
        if let Some(new) = table.new_levels.iter().find(|new| new.share > MOST_AT_NEW_LEVELS) {
            let problem = format!(
                "has values that the model doesn't know, such as `{}`, and training on them would \
                 change its predictions for the others; fit on the old and the new rows together, \
                 or without this column",
                new.example
            );
            return Err(Error::column(&new.input, problem));
        }
        let start = Self { schema: schema.widened(data.source)?, ..self.clone() };
        fit_from(Some(&start), config, data, observer)
    }

    /// The rows of the last table, usable or not.
    fn table_rows(&self) -> usize {
        self.summary.rows
            + self.summary.without_target
            + self.summary.without_weight
            + self.summary.without_exposure
    }

    /// `roles` for a fresh fit of `table` that takes no column which this model wasn't offered.
    fn with_own_inputs(&self, mut roles: Roles, table: &LaterTable) -> Roles {
        roles.ignore.clear();
        roles.categorical.retain(|name| table.names.contains(name));
        let known = self.schema.offered().into_iter().chain(roles.reserved().map(|(name, _)| name));
        let known = HashSet::<String>::from_iter(known.map(fold_name));
        let others = table.names.iter().filter(|name| !known.contains(&fold_name(name)));
        Roles { ignore: others.cloned().collect(), ..roles }
    }

    /// `config`, with the options that shaped this model.
    fn going_on(&self, config: &Config) -> Result<Config> {
        let monotone = Some(self.config().monotone.clone().unwrap_or_default());
        let (mut options, fitted) =
            (config.to_map(), Config { monotone, ..self.config().clone() }.to_map());
        for (name, value) in fitted.into_iter().filter(|(name, _)| STRUCTURE.contains(&&**name)) {
            if options
                .insert(name.clone(), value.clone())
                .is_some_and(|asked| asked != value && (name != "guide" || asked != "auto"))
            {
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

/// Whether training stops by held-out rows, and may go far enough to have no need of a head start.
fn is_full_length(config: &Config, rows: usize) -> bool {
    let usual = Config { n_training_epochs: None, learning_rate: None, ..config.clone() };
    let facts = Facts { rows, dims: 1, ..Facts::default() };
    let [asked, usual] = [config, &usual].map(|config| Settings::new(config, &facts));
    let length = |settings: &Settings| settings.n_training_epochs as f64 * settings.learning_rate;
    asked.early_stopping && length(&asked) >= FULL_LENGTH * length(&usual)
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
        problem.fit(config, earlier.map(|model| &model.ensemble), task)
    })?;
    let report = Report::new(&model, started);
    Ok((model, report))
}

impl Report {
    pub(crate) fn new(model: &Model, started: Instant) -> Self {
        Self { seconds: started.elapsed().as_secs_f64(), curves: model.curves().to_vec() }
    }
}
