//! What a search is asked to try, and how each candidate did.

use std::time::Duration;

use mixden_data::{Error, Result, Split};
use serde::Serialize;

use crate::fit::problem::Problem;
use crate::options::config::Config;
use crate::seed::{Seed, Stream};

/// How rows are split for cross-validation.
#[derive(Clone, Debug, PartialEq)]
pub enum Folds {
    /// This many folds, which keep groups whole and look only forward in time.
    Count(usize),
    /// These splits, as positions in the table, counted from 0. A row's cases go with it.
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

impl Folds {
    pub(super) fn splits(&self, problem: &Problem, seed: Seed) -> Result<Vec<Split>> {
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
        let data = &problem.data;
        let rows = data.first_copies().count()
            + data.without_target
            + data.without_weight
            + data.without_exposure;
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
        let first_copy = |row: u32| data.source_rows.partition_point(|&kept| kept < row) as u32;
        let copies = |&row: &u32| first_copy(row)..first_copy(row + 1);
        let usable = |rows: &[u32]| rows.iter().flat_map(copies).collect();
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
