//! The search for options, by cross-validation of the held-out log-likelihood.

mod grid;
mod race;

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::config::Settings;
use crate::problem::Problem;
use crate::progress::supervise;
use crate::seed::{Seed, Stream};
use crate::{Config, Data, Error, Model, Observer, Report, Result, Split, limits};
pub use grid::expand_grid;
use race::{Entrant, Race};

/// How rows are split for cross-validation.
#[derive(Clone, Debug, PartialEq)]
pub enum Folds {
    /// This many folds, which keep groups whole and look only forward in time.
    Count(usize),
    /// These splits, as positions in the table, counted from 0.
    Given(Vec<Split>),
}

/// What to try, and for how long.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    /// Each overrides the fit's own options. `None` is the model's default grid.
    pub candidates: Option<Vec<Config>>,
    /// The splits.
    pub folds: Folds,
    /// No further fit of the search starts after this long. The final fit comes on top.
    pub time_budget: Option<Duration>,
    /// Whether candidates that are clearly behind skip the remaining folds. With times or groups
    /// none does.
    pub drop_early: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self { candidates: None, folds: Folds::Count(5), time_budget: None, drop_early: true }
    }
}

/// How one candidate did.
#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    /// The options that it changes.
    pub options: Config,
    /// The mean held-out log-likelihood of each fold that it ran; higher is better.
    pub fold_scores: Vec<f64>,
    /// The mean of those; NaN if it ran none.
    pub mean: f64,
    /// Their standard deviation.
    pub std: f64,
    /// How far it trails the best candidate on the folds that it ran.
    pub behind: f64,
    /// 1 for the best. Candidates that ran more folds come first.
    pub rank: usize,
    /// The time that its fits took.
    pub seconds: f64,
}

/// The outcome of a search.
#[derive(Clone, Debug)]
pub struct Tuned {
    /// One for each candidate, in their order.
    pub trials: Vec<Trial>,
    /// The place of the best among `trials`.
    pub best: usize,
    /// The best candidate, fitted on all the rows.
    pub model: Model,
    /// The report of the whole search.
    pub report: Report,
}

/// Scores each candidate by cross-validation, then fits the best on all the rows.
pub fn tune(
    config: &Config,
    search: &Search,
    data: &Data,
    observer: &mut dyn Observer,
) -> Result<Tuned> {
    let started = Instant::now();
    let (problems, entrants) = enter(config, search, data, observer)?;
    let (trials, best, model) = supervise(config.n_jobs, observer, |task| {
        let race = Race::new(&problems, &entrants, search, config, started)?;
        let refit_share = 1.0 / (race.fits() + 1) as f64;
        let trials = race.run(task.part(1.0 - refit_share))?;
        let best = trials.iter().position(|trial| trial.rank == 1).expect("there is a candidate");
        task.enter("training");
        let Entrant { problem, config, .. } = &entrants[best];
        Ok((trials, best, problems[*problem].model(config, None, task.part(refit_share))?))
    })?;
    Ok(Tuned { trials, best, report: Report::new(&model, started), model })
}

/// Scores each candidate by cross-validation, and fits no final model.
pub fn cross_validate(
    config: &Config,
    search: &Search,
    data: &Data,
    observer: &mut dyn Observer,
) -> Result<Vec<Trial>> {
    let started = Instant::now();
    let (problems, entrants) = enter(config, search, data, observer)?;
    supervise(config.n_jobs, observer, |task| {
        Race::new(&problems, &entrants, search, config, started)?.run(task)
    })
}

/// Checks every candidate, and reads the table once for each way of scaling it.
fn enter(
    base: &Config,
    search: &Search,
    data: &Data,
    observer: &mut dyn Observer,
) -> Result<(Vec<Problem>, Vec<Entrant>)> {
    base.check()?;
    let candidates =
        search.candidates.clone().map_or_else(|| grid::default_candidates(base), Ok)?;
    limits::CANDIDATES.check(candidates.len())?;
    if candidates.is_empty() {
        return Err(Error::option("grid", "has no candidates"));
    }
    let Settings { support, point_masses, resolution, .. } = Settings::for_reading(base);
    let target = Config {
        support: Some(support),
        point_masses: Some(point_masses),
        resolution: Some(resolution),
        ..base.clone()
    };
    let (mut scalings, mut readers, mut entrants) = (Vec::new(), Vec::new(), Vec::new());
    for options in candidates {
        let given = options.to_map();
        if let Some(option) = Config::OPTIONS
            .iter()
            .find(|option| option.group == "Target" && given.contains_key(option.name))
        {
            return Err(Error::option(
                option.name,
                "can't be searched: scores of different kinds of target don't compare",
            ));
        }
        let config = options.or(&target);
        config.check()?;
        let scaling = Settings::for_reading(&config).scaling();
        let problem = scalings.iter().position(|&other| other == scaling).unwrap_or_else(|| {
            scalings.push(scaling);
            readers.push(config.clone());
            readers.len() - 1
        });
        entrants.push(Entrant { options, config, problem });
    }
    let problems = readers.iter().map(|config| Problem::read(config, data, None, observer));
    Ok((problems.collect::<Result<_>>()?, entrants))
}

impl Folds {
    fn splits(&self, problem: &Problem, seed: Seed) -> Result<Vec<Split>> {
        let given = match self {
            Self::Count(count) => {
                return mixden_data::split::folds(
                    &problem.data.observed,
                    &problem.all_training_rows(),
                    *count,
                    &mut seed.stream(Stream::Folds),
                );
            }
            Self::Given(given) => given,
        };
        if problem.counted.is_some() {
            let reason = "would hold out all the cases of a row, in this table of counts; give \
                          only a number of folds";
            return Err(Error::option("folds", reason));
        }
        let rows = problem.table_rows + problem.data.without_target + problem.data.without_weight;
        if let Some(row) = given
            .iter()
            .flat_map(|split| split.train.iter().chain(&split.test))
            .find(|&&row| row as usize >= rows)
        {
            return Err(Error::option(
                "folds",
                format!("name position {row}, but the table has {rows} rows"),
            ));
        }
        let kept = &problem.data.source_rows;
        let place = |row: &u32| kept.binary_search(row).ok().map(|place| place as u32);
        let usable = |rows: &[u32]| rows.iter().filter_map(place).collect();
        let splits: Vec<_> = given
            .iter()
            .map(|split| Split { train: usable(&split.train), test: usable(&split.test) })
            .collect();
        if splits.is_empty()
            || splits.iter().any(|split| split.train.is_empty() || split.test.is_empty())
        {
            return Err(Error::option("folds", "need usable rows both to train on and to test on"));
        }
        Ok(splits)
    }
}
