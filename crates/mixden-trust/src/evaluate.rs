//! Evaluates a model on a table, or any distributions on their outcomes.

use mixden::{Batch, Calibration, Distribution, Error, Frame, Model, Observed, Result, Source};

use crate::clusters::lasting_groups;
use crate::evaluator::{Evaluator, Forecast, Grouping};
use crate::slices::Slicer;
use crate::{Evaluation, Options, gather};

/// The rows from which the groups and the edges of slices are found.
const SLICING_ROWS: usize = 20_000;

/// Evaluates a model beside one that ignores the inputs, in constant memory.
pub fn evaluate(model: &Model, source: &dyn Source, options: &Options) -> Result<Evaluation> {
    evaluate_beside(model, None, source, options)
}

/// Evaluates a model beside a `rival`, row by row. Weights, censoring, times and groups are the
/// first model's, or failing that the rival's.
pub fn compare(
    model: &Model,
    rival: &Model,
    source: &dyn Source,
    options: &Options,
) -> Result<Evaluation> {
    let [ours, theirs] = [model, rival].map(|model| &model.schema().roles().targets);
    if ours != theirs {
        let [ours, theirs] = [ours, theirs].map(|targets| targets.join("`, `"));
        return Err(Error::BadTable(format!("one model predicts `{ours}`, the other `{theirs}`")));
    }
    evaluate_beside(&model.with_roles_of(rival)?, Some(rival), source, options)
}

fn evaluate_beside(
    model: &Model,
    rival: Option<&Model>,
    source: &dyn Source,
    options: &Options,
) -> Result<Evaluation> {
    let roles = model.schema().roles();
    options.check(roles.targets.len())?;
    let slicers = match options.by[..] {
        [] => Vec::new(),
        _ => {
            let sample = gather::sample(model, source, SLICING_ROWS, options.random_state)?;
            options.check_by(&sample.frame, &roles.targets)?;
            slicers(&sample.frame, options)?
        }
    };
    let mut evaluator =
        Evaluator::new(options, &roles.targets, groupings(&slicers), roles.time.is_some())?;
    let without_target = model.scan_batches(source, &mut |batch| {
        let groups = assign(&slicers, batch.frame, batch.rows)?;
        let numbers = (0..batch.rows.len()).map(|row| batch.row_number(row)).collect();
        evaluator.add_batch((model, rival), &batch, numbers, groups)
    })?;
    Ok(Evaluation { without_target, against_rival: rival.is_some(), ..evaluator.finish() })
}

impl Evaluator {
    pub fn add_batch(
        &mut self,
        (model, rival): (&Model, Option<&Model>),
        Batch { frame, rows, observed, predicted }: &Batch,
        numbers: Vec<usize>,
        groups: Vec<Vec<usize>>,
    ) -> Result<()> {
        let frame = frame.select(rows);
        self.found.outside += model.schema().outside(&frame)?.iter().flatten().count();
        let baseline = rival.map_or_else(|| model.baseline(), |rival| rival.predict(&frame))?;
        let mut observed = observed.clone();
        if let (Some(name), Some(found)) = (&model.schema().roles().group, &mut observed.groups) {
            *found = lasting_groups(frame.column(name)?, &numbers);
        }
        let (baseline, calibration) = (Some(&baseline), model.calibration());
        let forecast =
            Forecast { predicted, baseline, calibration, observed: &observed, numbers, groups };
        if model.summary().is_of_counts { self.add_cases(&forecast) } else { self.add(&forecast) }
    }

    /// Adds the rows of a table of counts as the cases that they stand for.
    fn add_cases(&mut self, all: &Forecast) -> Result<()> {
        let Some((rows, observed)) = all.observed.cases() else { return self.add(all) };
        let cases: f64 = (0..rows.len()).map(|row| observed.weight(row)).sum();
        self.count_cases(cases.round() as u64);
        let repeat = |values: &[usize]| rows.iter().map(|&row| values[row]).collect();
        let select = |of: &Distribution| of.select(if of.len() == 1 { &[0] } else { &rows });
        self.add(&Forecast {
            predicted: &all.predicted.select(&rows)?,
            baseline: all.baseline.map(select).transpose()?.as_ref(),
            calibration: all.calibration,
            observed: &observed,
            numbers: repeat(&all.numbers),
            groups: all.groups.iter().map(|groups| repeat(groups)).collect(),
        })
    }
}

/// Evaluates any distributions, beside those of a `rival` if there is one. There may be one
/// distribution for each row or one for all. `columns` holds those that [`Options::by`] names.
pub fn evaluate_distributions(
    predicted: &Distribution,
    rival: Option<&Distribution>,
    observed: &Observed,
    columns: Option<&Frame>,
    options: &Options,
) -> Result<Evaluation> {
    [predicted].into_iter().chain(rival).try_for_each(|of| check_pairing(of, observed))?;
    let (rows, observed_rows) = (observed.usable_rows(), observed.rows());
    if rows.is_empty() {
        return Err(Error::no_usable_rows());
    }
    options.check(observed.dims)?;
    let (slicers, groups) = match columns.filter(|columns| columns.rows() == observed_rows) {
        Some(columns) => {
            let slicers = slicers(&columns.select(&rows), options)?;
            let groups = assign(&slicers, columns, &rows)?;
            (slicers, groups)
        }
        None if options.by.is_empty() => Default::default(),
        None => return Err(Error::option("by", "needs a value for each row")),
    };
    let select =
        |of: &Distribution| of.select(if of.len() == observed_rows { &rows } else { &[0] });
    let names = Vec::from_iter((0..observed.dims).map(|target| target.to_string()));
    let mut evaluator = Evaluator::new(options, &names, groupings(&slicers), false)?;
    evaluator.add(&Forecast {
        predicted: &select(predicted)?,
        baseline: rival.map(select).transpose()?.as_ref(),
        calibration: &Calibration::default(),
        observed: &observed.select(&rows),
        numbers: rows.iter().map(|row| row + 1).collect(),
        groups,
    })?;
    let without_target = (0..observed_rows).filter(|&row| !observed.has_target(row)).count();
    Ok(Evaluation { without_target, against_rival: rival.is_some(), ..evaluator.finish() })
}

pub(crate) fn slicers(sample: &Frame, options: &Options) -> Result<Vec<Slicer>> {
    options.by.iter().map(|name| Slicer::learn(sample, name, options.slices)).collect()
}

pub(crate) fn groupings(slicers: &[Slicer]) -> Vec<Grouping> {
    slicers.iter().map(|slicer| (slicer.column.clone(), slicer.labels.clone())).collect()
}

pub(crate) fn assign(slicers: &[Slicer], frame: &Frame, rows: &[usize]) -> Result<Vec<Vec<usize>>> {
    slicers.iter().map(|slicer| slicer.assign(frame, rows)).collect()
}

/// Refuses outcomes that don't go with these distributions, or that can't be averaged.
pub(crate) fn check_pairing(predicted: &Distribution, observed: &Observed) -> Result<()> {
    let (rows, dims) = (observed.rows(), predicted.dims());
    let lengths = [
        ("weights", observed.weights.as_ref().map(Vec::len)),
        ("censoring flags", observed.censoring.as_ref().map(Vec::len)),
        ("times", observed.times.as_ref().map(Vec::len)),
        ("groups", observed.groups.as_ref().map(Vec::len)),
        ("distributions", Some(predicted.len()).filter(|&count| count != 1)),
    ];
    let mut lengths = lengths.into_iter().filter_map(|(name, length)| Some((name, length?)));
    let bad_weight = |&row: &usize| !(0.0..f64::INFINITY).contains(&observed.weight(row));
    let problem = if observed.dims != dims || observed.targets.len() != rows * dims {
        format!("the distributions have {dims} targets, and the outcomes {}", observed.dims)
    } else if let Some((name, length)) = lengths.find(|&(_, length)| length != rows) {
        format!("there are {length} {name} for {rows} outcomes")
    } else if let Some(row) = (0..rows).find(bad_weight) {
        format!("row {}: a weight must be finite and not negative", row + 1)
    } else if let Some(place) = observed.targets.iter().position(|y| y.is_infinite()) {
        format!("row {}: a target must be finite", place / dims + 1)
    } else {
        return Ok(());
    };
    Err(Error::BadTable(problem))
}
