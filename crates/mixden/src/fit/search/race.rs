//! Candidates run fold by fold, and those clearly behind drop out.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use mixden_data::{Dataset, Error, Result, Split};

use crate::fit::fitting::Fitting;
use crate::fit::problem::Problem;
use crate::fit::search::terms::{Search, Trial};
use crate::options::config::Config;
use crate::progress::Task;
use crate::seed::Seed;

/// A candidate drops out when it trails the leader, row for row, by this many standard errors.
const CLEARLY_BEHIND: f64 = 2.0;
/// Fewer held-out rows give no standard error worth trusting.
const FEWEST_ROWS_TO_JUDGE: usize = 30;

/// A candidate, ready to run.
pub(super) struct Entrant {
    pub options: Config,
    pub config: Config,
    /// The reading of the table that it needs.
    pub problem: usize,
}

/// What an entrant has scored so far.
#[derive(Clone, Default)]
struct Record {
    fold_scores: Vec<f64>,
    /// The log-likelihood of each held-out row.
    rows: Vec<f32>,
    seconds: f64,
}

pub(super) struct Race<'a> {
    problems: &'a [Problem],
    entrants: &'a [Entrant],
    splits: Vec<Split>,
    drop_early: bool,
    deadline: Option<Instant>,
}

impl<'a> Race<'a> {
    pub fn new(
        problems: &'a [Problem],
        entrants: &'a [Entrant],
        search: &Search,
        base: &Config,
        started: Instant,
    ) -> Result<Self> {
        let splits = search.folds.splits(&problems[0], Seed(base.seed()))?;
        let deadline = search.time_budget.and_then(|budget| started.checked_add(budget));
        // Rows that share a group or a period would make a chance lead look certain.
        let drop_early = search.drop_early && !problems[0].data.observed.has_clusters();
        Ok(Self { problems, entrants, splits, drop_early, deadline })
    }

    pub fn fits(&self) -> usize {
        self.entrants.len() * self.splits.len()
    }

    pub fn run(&self, task: Task) -> Result<Vec<Trial>> {
        task.enter("searching");
        let task = task.part(1.0 / self.fits() as f64);
        let mut records = vec![Record::default(); self.entrants.len()];
        let mut running = Vec::from_iter(0..self.entrants.len());
        let mut fold = 0;
        while fold < self.splits.len() && !running.is_empty() {
            // With nothing to decide between folds, they all run side by side.
            let is_staged = self.deadline.is_some() || (self.drop_early && running.len() > 1);
            let end = if is_staged { fold + 1 } else { self.splits.len() };
            let fits: Vec<_> = (fold..end)
                .flat_map(|fold| running.iter().map(move |&entrant| (entrant, fold)))
                .collect();
            for (&(entrant, _), outcome) in fits.iter().zip(self.run_fits(&fits, task)) {
                let Some(outcome) = outcome.transpose()? else { continue };
                records[entrant].fold_scores.extend(outcome.fold_scores);
                records[entrant].rows.extend(outcome.rows);
                records[entrant].seconds += outcome.seconds;
            }
            fold = end;
            let entered = running.len();
            running.retain(|&entrant| records[entrant].fold_scores.len() == fold);
            // Leaders go first, so that they are the ones to finish if time runs out.
            running.sort_by(|&a, &b| {
                mean(&records[b].fold_scores).total_cmp(&mean(&records[a].fold_scores))
            });
            if let Some(&leader) = running.first().filter(|_| self.drop_early) {
                running.retain(|&entrant| {
                    entrant == leader
                        || !self.is_clearly_behind(&records[entrant], &records[leader])
                });
            }
            task.advance(((entered - running.len()) * (self.splits.len() - fold)) as f64);
        }
        Ok(self.trials(records))
    }

    /// Runs fits in order on every thread. Those that the deadline cuts off have no outcome.
    fn run_fits(&self, fits: &[(usize, usize)], task: Task) -> Vec<Option<Result<Record>>> {
        let (next, outcomes) =
            (AtomicUsize::new(0), Vec::from_iter(fits.iter().map(|_| OnceLock::new())));
        let work = || {
            while self.deadline.is_none_or(|deadline| Instant::now() < deadline) {
                let index = next.fetch_add(1, Relaxed);
                let Some(&(entrant, fold)) = fits.get(index) else { break };
                let outcome = self.run_fit(&self.entrants[entrant], &self.splits[fold], task);
                outcomes[index].get_or_init(|| outcome);
            }
        };
        rayon::scope(|scope| {
            (0..rayon::current_num_threads()).for_each(|_| scope.spawn(|_| work()))
        });
        outcomes.into_iter().map(OnceLock::into_inner).collect()
    }

    fn run_fit(&self, entrant: &Entrant, split: &Split, task: Task) -> Result<Record> {
        let (started, problem) = (Instant::now(), &self.problems[entrant.problem]);
        let Dataset { inputs, observed, .. } = &problem.data;
        let fitting = Fitting { problem, rows: &split.train, validation: &[] };
        let lineup = fitting.lineup(&entrant.config)?;
        let likelihoods = match fitting.members(&lineup, None, task, || ()) {
            Err(Error::Diverged) => vec![f64::NEG_INFINITY; split.test.len()],
            fitted => fitted?.0.log_likelihoods(&problem.space, inputs, observed, &split.test)?,
        };
        let score = problem.targets.mean(&split.test, |position, _| likelihoods[position]);
        let rows =
            likelihoods.iter().filter(|_| self.drop_early).map(|&value| value as f32).collect();
        Ok(Record { fold_scores: vec![score], rows, seconds: started.elapsed().as_secs_f64() })
    }

    fn is_clearly_behind(&self, record: &Record, leader: &Record) -> bool {
        let rows = self.splits.iter().flat_map(|split| &split.test);
        let gaps = leader.rows.iter().zip(&record.rows).zip(rows);
        let gaps = Vec::from_iter(gaps.map(|((ahead, own), &row)| {
            f64::from((ahead - own) * self.problems[0].targets.weight(row))
        }));
        let (gap, error) = (mean(&gaps), deviation(&gaps) / (gaps.len() as f64).sqrt());
        gap == f64::INFINITY || (gaps.len() >= FEWEST_ROWS_TO_JUDGE && gap > CLEARLY_BEHIND * error)
    }

    fn trials(&self, records: Vec<Record>) -> Vec<Trial> {
        let trials = records.into_iter().zip(self.entrants).map(
            |(Record { fold_scores, seconds, .. }, entrant)| Trial {
                options: entrant.options.clone(),
                mean: mean(&fold_scores),
                std: deviation(&fold_scores),
                fold_scores,
                behind: f64::NAN,
                rank: 0,
                seconds,
            },
        );
        let mut trials: Vec<_> = trials.collect();
        let mut order = Vec::from_iter(0..trials.len());
        order.sort_by(|&a, &b| {
            let (a, b) = (&trials[a], &trials[b]);
            b.fold_scores.len().cmp(&a.fold_scores.len()).then(b.mean.total_cmp(&a.mean))
        });
        let best = trials[order[0]].fold_scores.clone();
        for (index, rank) in order.into_iter().zip(1..) {
            let trial = &mut trials[index];
            (trial.rank, trial.behind) =
                (rank, mean(&best[..trial.fold_scores.len()]) - trial.mean);
        }
        trials
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn deviation(values: &[f64]) -> f64 {
    let center = mean(values);
    (values.iter().map(|value| (value - center).powi(2)).sum::<f64>() / values.len() as f64).sqrt()
}
