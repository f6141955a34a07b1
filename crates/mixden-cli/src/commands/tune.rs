//! `mixden tune`: a search over options by cross-validation.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use mixden::{Folds, Search, Trial, Tuned};
use mixden_trust::plain_text::aligned;

use crate::fitting::training::Training;
use crate::flags::options::{as_flags, read_toml};

#[derive(clap::Args)]
pub struct TuneArgs {
    /// Values to try, in a TOML file, such as `n_centers = [3, 10]` [default: a grid for the model]
    #[arg(long, value_name = "FILE.toml")]
    grid: Option<PathBuf>,
    /// Folds of the cross-validation
    #[arg(long, value_name = "N", default_value_t = default_folds())]
    folds: usize,
    /// Stop searching after this long, and fit the best candidate so far
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_budget: Option<Duration>,
    #[command(flatten)]
    training: Training,
}

fn default_folds() -> usize {
    match Search::default().folds {
        Folds::Count(count) => count,
        Folds::Given(splits) => splits.len(),
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds, 0 or more")
}

impl TuneArgs {
    pub fn run(self) -> Result<()> {
        let grid = self.grid.as_deref();
        let search = Search {
            candidates: grid
                .map(|path| read_toml(path, |grid| mixden::internal::expand_grid(&grid)))
                .transpose()?,
            folds: Folds::Count(self.folds),
            time_budget: self.time_budget,
            ..Search::default()
        };
        self.training.run(grid, |config, data, observer| {
            let Tuned { trials, model, .. } = mixden::tune(config, &search, data, observer)?;
            Ok((model, results(trials)))
        })
    }
}

fn results(mut trials: Vec<Trial>) -> String {
    trials.sort_by_key(|trial| trial.rank);
    let most_folds = trials[0].fold_scores.len();
    if most_folds == 0 {
        return "Time ran out before any fold, so the first candidate was fitted.\n".into();
    }
    let header = ["rank", "NLL", "std", "behind", "folds", "seconds", "options"];
    let mut rows = vec![header.map(String::from).to_vec()];
    rows.extend(trials.iter().map(|trial| {
        let (folds, flags) = (trial.fold_scores.len(), as_flags(&trial.options));
        let shown = |value: f64, least_folds: usize| {
            if folds < least_folds { "-".into() } else { format!("{value:.4}") }
        };
        vec![
            trial.rank.to_string(),
            shown(-trial.mean, most_folds),
            shown(trial.std, most_folds.max(2)),
            shown(trial.behind, 1),
            folds.to_string(),
            format!("{:.1}", trial.seconds),
            if flags.is_empty() { "(the defaults)".into() } else { flags },
        ]
    }));
    let note = match trials.iter().any(|trial| trial.fold_scores.len() < most_folds) {
        true => {
            "Some fell behind or ran out of time; they are compared on the folds that they ran.\n"
        }
        false => "",
    };
    let table = aligned(&rows, 6);
    format!("Negative log-likelihood of the held-out folds; lower is better:\n{table}{note}\n")
}
