//! What is settled before any member trains: the settings, and each member's split.

use std::collections::HashSet;

use mixden_data::split::{holdouts, latest};
use mixden_data::{Error, Observed, Result, Split};
use mixden_dist::Censoring;

use crate::fit::fitting::Fitting;
use crate::options::choices::GuideChoice;
use crate::options::config::{Config, Settings};
use crate::seed::{Seed, Stream};

const FEWEST_ROWS_TO_SPLIT: usize = 5;

/// An ensemble that is ready to train.
pub(crate) struct Lineup {
    pub settings: Settings,
    /// One for each member.
    pub splits: Vec<Split>,
    pub rehearsal: Option<Rehearsal>,
    pub notes: Vec<String>,
}

/// With times, a model of one member is fitted without the latest rows, only to be scored on them.
pub(crate) struct Rehearsal {
    /// The earlier rows, as a member would split them.
    pub split: Split,
    pub latest: Vec<u32>,
}

impl Lineup {
    /// The rows that give the validation score: each member's, or one set for all.
    pub fn folds(&self) -> Vec<&[u32]> {
        if let Some(rehearsal) = &self.rehearsal {
            return vec![&rehearsal.latest];
        }
        let tests = self.splits.iter().map(|split| &split.test[..]);
        let mut folds = Vec::from_iter(tests.filter(|rows| !rows.is_empty()));
        folds.dedup();
        folds
    }
}

impl Fitting<'_> {
    pub fn lineup(self, config: &Config) -> Result<Lineup> {
        let mut settings = Settings::new(config, &self.problem.facts(self.rows.len()));
        let mut notes = Vec::new();
        let (splits, rehearsal) = self.splits(&mut settings, config, &mut notes)?;
        Ok(Lineup { settings, splits, rehearsal, notes })
    }

    fn splits(
        self,
        settings: &mut Settings,
        config: &Config,
        notes: &mut Vec<String>,
    ) -> Result<(Vec<Split>, Option<Rehearsal>)> {
        let count = settings.n_members;
        if settings.early_stopping && self.validation.is_empty() {
            let splits = match self.rows.len() {
                ..FEWEST_ROWS_TO_SPLIT => Err(Error::BadTable(format!(
                    "early stopping needs {FEWEST_ROWS_TO_SPLIT} rows"
                ))),
                _ => self.hold_out(count, Seed(settings.random_state), notes),
            };
            match splits {
                Err(reason) if config.early_stopping.is_none() => {
                    notes.push(format!("no rows were held out: {reason}"))
                }
                splits => return splits,
            }
            settings.early_stopping = false;
            settings.guide =
                config.guide.filter(|&it| it != GuideChoice::Auto).unwrap_or(GuideChoice::None);
        }
        Ok((vec![Split { train: self.rows.to_vec(), test: self.validation.to_vec() }; count], None))
    }

    fn hold_out(
        self,
        count: usize,
        seed: Seed,
        notes: &mut Vec<String>,
    ) -> Result<(Vec<Split>, Option<Rehearsal>)> {
        let observed = &self.problem.data.observed;
        // A member stops on rare events, and on whole groups, so enough of those are held out too.
        let groups =
            observed.groups.as_ref().filter(|_| self.problem.schema.roles().group.is_some());
        let groups = groups.map(|all| {
            HashSet::<u32>::from_iter(self.rows.iter().map(|&row| all[row as usize])).len()
        });
        let telling = telling_rows(observed, self.rows).min(groups.unwrap_or(usize::MAX));
        let share = self
            .problem
            .held_out_share(self.rows.len())
            .max(self.problem.held_out_share(telling.max(1)));
        let rng = &mut seed.stream(Stream::Splits);
        let splits = holdouts(observed, self.rows, count, share, rng)?;
        if observed.times.is_none() {
            return Ok((splits, None));
        }
        let rehearsal =
            latest(observed, self.rows, share, rng).and_then(|Split { train, test }| {
                let split = holdouts(observed, &train, 1, share, rng).ok()?.remove(0);
                Some(Rehearsal { split, latest: test })
            });
        if rehearsal.is_none() {
            let note = "there are too few times or groups for the validation score to look forward";
            notes.push(note.into());
        }
        Ok((splits, rehearsal))
    }
}

/// The rows that are neither censored nor at the least value, which is most often 0.
fn telling_rows(observed: &Observed, rows: &[u32]) -> usize {
    let first = |&row: &u32| observed.target(row as usize)[0];
    let least = rows.iter().map(first).fold(f64::INFINITY, f64::min);
    rows.iter()
        .filter(|row| {
            first(row) > least && observed.censoring_of(**row as usize) == Censoring::None
        })
        .count()
}
