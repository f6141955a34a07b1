//! Walk-forward evaluation: each period is predicted by a model fitted to all that came before.

use mixden::internal::Batch;
use mixden::{Column, Config, Data, Error, Observer, Progress, Result};
use mixden_data::text::show_date;
use serde::Deserialize;

use crate::evaluation::{options::Options, results::Evaluation, scorecard::Scorecard};
use crate::in_memory::{self, time_order};
use crate::slicer::{SliceCuts, Slicer};

/// How the rows are cut into periods. Rows with one time are never parted.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Walk {
    /// The periods, each with its own fit.
    pub folds: usize,
    /// The share of the rows, from the earliest, that are only trained on.
    pub initial: f64,
}

impl Default for Walk {
    fn default() -> Self {
        Self { folds: 5, initial: 0.5 }
    }
}

/// Refits as time advances, and evaluates all the forecasts together. The first slices of the
/// result are the periods. The table is held in memory, and needn't be in order.
pub fn walk_forward(
    config: &Config,
    data: &Data,
    (walk, options): (Walk, &Options),
    observer: &mut dyn Observer,
) -> Result<Evaluation> {
    let Some(time) = &data.roles.time else {
        return Err(Error::option("time", "a walk forward needs the column that orders the rows"));
    };
    let frame = in_memory::all(data.source)?;
    let (order, times) = time_order(&frame, time)?;
    let starts = walk.starts(&times)?;
    let is_number = matches!(frame.column(time)?, Column::Numeric(_));
    let show = |row: usize| if is_number { times[row].to_string() } else { show_date(times[row]) };
    let labels =
        starts.windows(2).map(|ends| format!("{} to {}", show(ends[0]), show(ends[1] - 1)));
    let edges = starts[1..starts.len() - 1].iter().map(|start| times[start - 1]).collect();
    let mut slicers = vec![Slicer::new(time, (labels.collect(), SliceCuts::Edges(edges)))];

    let is_of_counts =
        data.roles.exposure.is_some() || config.family.is_some_and(|it| it.is_count());
    let options = &options.suited(is_of_counts);
    let measured = options.measured(&data.roles.targets)?;
    options.check(measured.len())?;
    slicers.extend(options.slicers(&frame.select(&order[starts[0]..]), &data.roles.targets)?);
    let mut scorecard = Scorecard::new(options, &measured, slicers, true);
    let (pool, mut without_target) = (mixden::internal::thread_pool(config.n_jobs)?, 0);
    for (fold, ends) in starts.windows(2).enumerate() {
        let (past, period) = (&order[..ends[0]], &order[ends[0]..ends[1]]);
        let data =
            Data { source: &frame.select(past), roles: data.roles.clone(), validation: None };
        let mut share = FoldProgress { observer: &mut *observer, fold, folds: starts.len() - 1 };
        let (model, _) = mixden::fit(config, &data, &mut share).map_err(renumber(past))?;
        let mut score = |batch: Batch| {
            let numbers = batch.rows.iter().map(|&row| period[row] + 1).collect();
            scorecard.add_batch((&model, None), &batch, numbers)
        };
        let scanned = pool.install(|| model.scan_batches(&frame.select(period), &mut score));
        without_target += scanned.map_err(renumber(period))?;
    }
    Ok(Evaluation { without_target, ..scorecard.finish()? })
}

/// Makes an error about some of a table's rows name the row of the whole table.
fn renumber(rows: &[usize]) -> impl Fn(Error) -> Error {
    |error| match error {
        Error::BadCell { row, column, problem } => {
            Error::BadCell { row: rows[row - 1] + 1, column, problem }
        }
        other => other,
    }
}

impl Walk {
    /// Where each period starts among the sorted `times`, and where the last ends.
    fn starts(self, times: &[f64]) -> Result<Vec<usize>> {
        if !(self.initial > 0.0 && self.initial < 1.0) {
            return Err(Error::option("initial", "must be a share between 0 and 1, such as 0.5"));
        }
        let rows = times.len();
        let first = ((self.initial * rows as f64).round() as usize).max(1);
        if !(1..=rows - first).contains(&self.folds) {
            let problem = format!("must be from 1 to the {} rows that are forecast", rows - first);
            return Err(Error::option("folds", problem));
        }
        let start = |fold: usize| {
            let last_before = times[first + fold * (rows - first) / self.folds - 1];
            times.partition_point(|&time| time <= last_before)
        };
        let mut starts = Vec::from_iter((0..=self.folds).map(start));
        starts.dedup();
        if starts.len() < 2 {
            return Err(Error::option("initial", "leaves no later time to forecast; lower it"));
        }
        Ok(starts)
    }
}

/// Reports one fit's progress as its share of all.
struct FoldProgress<'a> {
    observer: &'a mut dyn Observer,
    fold: usize,
    folds: usize,
}

impl Observer for FoldProgress<'_> {
    fn progress(&mut self, progress: &Progress) -> bool {
        let fraction = (self.fold as f64 + progress.fraction) / self.folds as f64;
        self.observer.progress(&Progress { stage: "training", fraction })
    }
}
