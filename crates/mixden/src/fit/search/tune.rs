//! A whole search: its candidates, their race, and the final fit.

use std::time::Instant;

use mixden_data::{Error, Result};
use mixden_dist::Family;

use crate::fit::data::Data;
use crate::fit::problem::Problem;
use crate::fit::search::grid;
use crate::fit::search::race::{Entrant, Race};
use crate::fit::search::terms::{Search, Trial};
use crate::fit::whole::Report;
use crate::limits;
use crate::model::fitted::Model;
use crate::options::config::{Config, Settings};
use crate::progress::{Observer, supervise};
use crate::target::mandate::Mandate;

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
        Ok((trials, best, problems[*problem].fit(config, None, task.part(refit_share))?))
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

/// Checks every candidate, and reads the table once for each way of scaling it, and for counts.
fn enter(
    base: &Config,
    search: &Search,
    data: &Data,
    observer: &mut dyn Observer,
) -> Result<(Vec<Problem>, Vec<Entrant>)> {
    base.check()?;
    let mandate = Mandate::of(base, &data.roles)?;
    let candidates = search
        .candidates
        .clone()
        .map_or_else(|| grid::default_candidates(base, &data.roles), Ok)?;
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
        let config = options.or(if mandate.is_some() { base } else { &target });
        config.check()?;
        let is_of_counts = Mandate::of(&config, &data.roles)?.is_some_and(Mandate::is_of_counts);
        let may_be_of_counts = mandate.is_none() && Mandate::is_open(&config, &data.roles);
        let scaling = (Settings::for_reading(&config).scaling(), is_of_counts, may_be_of_counts);
        let problem = scalings.iter().position(|&other| other == scaling).unwrap_or_else(|| {
            scalings.push(scaling);
            readers.push(config.clone());
            readers.len() - 1
        });
        entrants.push(Entrant { options, config, problem });
    }
    // With several targets Student-t components take no grid. If they were asked for, no candidate
    // has one; if they are only a default candidate, that is left out.
    let is_student = |entrant: &Entrant| entrant.options.family == Some(Family::StudentT);
    if search.candidates.is_some()
        && data.roles.targets.len() > 1
        && entrants.iter().any(is_student)
    {
        readers.iter_mut().for_each(|reader| reader.family = Some(Family::StudentT));
    }
    let problems = readers.iter().map(|config| Problem::read(config, data, None, observer));
    let problems = problems.collect::<Result<Vec<_>>>()?;
    if search.candidates.is_none() && problems[0].space.is_mixed() && problems[0].space.has_grids()
    {
        entrants.retain(|entrant| !is_student(entrant));
    }
    // The recorded counts can't show that another family's guess at the hidden ones is poor.
    if search.candidates.is_none() && problems[0].space.is_of_counts() {
        entrants.retain(|entrant| problems[entrant.problem].space.is_of_counts());
    }
    if problems.iter().any(|it| it.space.first().grid != problems[0].space.first().grid) {
        let problem = "a count family's probabilities can't be set against another's densities; \
                       set `resolution` to 1";
        return Err(Error::option("family", problem));
    }
    Ok((problems, entrants))
}
