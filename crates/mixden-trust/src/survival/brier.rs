//! The Brier score of surviving past a time, weighted for censoring (Graf and others 1999).
//!
//! A row that entered late is scored on its survival given that entry. Its follow-up may end at an
//! age or after so many years, so the chance of staying uncensored is found among rows that entered
//! at about its time. Rows whose follow-up could hardly have reached the time are left out.

use mixden::Result;
use serde::Serialize;

use crate::score::dependence::RowRoles;
use crate::score::estimate::{Estimate, RunningMean};
use crate::survival::cohort::{Cohort, Life, cuts};
use crate::survival::estimators::ProductLimit;

/// With a smaller chance than this of staying uncensored, a few rows would decide the score.
const LEAST_CHANCE: f64 = 0.01;

/// The mean squared error of the predicted chance of surviving past one time. Lower is better.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Brier {
    /// The time.
    pub at: f64,
    /// The model's score.
    pub model: Estimate,
    /// The baseline's score, if there is a baseline.
    pub baseline: Option<Estimate>,
}

/// The score at each of `times` that some rows could have been followed to.
pub(crate) fn scores(cohort: &Cohort, lives: &[Life], times: &[f64]) -> Result<Vec<Brier>> {
    let sources = 0..1 + usize::from(cohort.has_baseline());
    let entries = sources.map(|source| cohort.ln_entry(source)).collect::<Result<Vec<_>>>()?;
    let mut found = Vec::new();
    for &at in times {
        let fates = fates(lives, at);
        let score = |(source, entries): (usize, &Vec<f64>)| {
            let mut mean = RunningMean::default();
            for ((fate, entry), ln) in
                fates.iter().zip(entries).zip(cohort.ln_survival(source, at)?)
            {
                let chance = if ln > f64::NEG_INFINITY { (ln - entry).exp() } else { 0.0 };
                fate.iter().for_each(|&(truth, roles)| mean.add((truth - chance).powi(2), roles));
            }
            Ok(mean.estimate())
        };
        if fates.iter().any(Option::is_some) {
            let scores = entries.iter().enumerate().map(score).collect::<Result<Vec<_>>>()?;
            found.push(Brier { at, model: scores[0], baseline: scores.get(1).copied() });
        }
    }
    Ok(found)
}

/// Whether each row survived past `at`, if it counts, and the roles with which it does.
fn fates(lives: &[Life], at: f64) -> Vec<Option<(f64, RowRoles)>> {
    // Where rows that entered before every survivor were censored, follow-up may never have been
    // that long. Only their deaths would show.
    let survivors = lives.iter().filter(|life| life.outlived() >= at && life.entry < at);
    let first = survivors.map(|life| life.entry).reduce(f64::min).unwrap_or(f64::NEG_INFINITY);
    let cut_short = lives.iter().filter(|life| life.entry < first && !life.is_event());
    let last = cut_short.map(|life| life.entry).reduce(f64::max);
    let is_in_reach = |life: &Life| last.is_none_or(|last| last < life.entry) && life.entry < at;
    let in_reach = || lives.iter().copied().filter(is_in_reach);
    let cases: f64 = in_reach().map(|life| life.roles.cases).sum();
    let entries = in_reach().map(|life| (life.entry, life.roles.cases));
    let cuts = cuts(entries, cases.cbrt() as usize / 2);
    let stratum = |life: &Life| cuts.partition_point(|&cut| cut < life.entry);
    let mut strata = vec![Vec::new(); cuts.len() + 1];
    in_reach().for_each(|life| strata[stratum(&life)].push(life));
    let staying = Vec::from_iter(strata.iter().map(|alike| ProductLimit::of_censoring(alike)));
    let fate = |life: &Life| {
        let stays = |to: f64| staying[stratum(life)].between(life.entry, to.next_down());
        let has_survived = life.outlived() >= at;
        let is_known = (has_survived || life.is_event()) && is_in_reach(life);
        let weight = life.roles.weight / stays(life.exit().min(at));
        (is_known && stays(at) >= LEAST_CHANCE)
            .then_some((f64::from(has_survived), RowRoles { weight, ..life.roles }))
    };
    lives.iter().map(fate).collect()
}
