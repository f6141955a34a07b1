//! Evaluates a model on a table, or any distributions on their outcomes.

use mixden::dist::Draws;
use mixden::internal::log_likelihoods;
use mixden::{Calibration, Distribution, Error, Frame, Model, Result, Source};
use mixden_data::{Observed, Role};

use crate::check::pit::transform;
use crate::evaluation::scorecard::{Forecast, Rival, Scorecard};
use crate::evaluation::{options::Options, results::Evaluation};
use crate::in_memory;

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
    compare_on(model, (rival, None), source, options)
}

/// [`compare`], for a rival that may read its own inputs, which then have a row for each of the
/// table's.
#[doc(hidden)]
pub fn compare_on(
    model: &Model,
    (rival, inputs): (&Model, Option<&Frame>),
    source: &dyn Source,
    options: &Options,
) -> Result<Evaluation> {
    let [ours, theirs] = [model, rival].map(|model| &model.schema().roles().targets);
    if ours != theirs {
        let [ours, theirs] = [ours, theirs].map(|targets| targets.join("`, `"));
        return Err(Error::BadTable(format!("one model predicts `{ours}`, the other `{theirs}`")));
    }
    evaluate_beside(&model.with_roles_of(rival)?, Some((rival, inputs)), source, options)
}

fn evaluate_beside(
    model: &Model,
    rival: Option<Rival>,
    source: &dyn Source,
    options: &Options,
) -> Result<Evaluation> {
    let (roles, options) = (model.schema().roles(), &options.suited(model.space().is_of_counts()));
    let measured = options.measured(&roles.targets)?;
    options.check(measured.len())?;
    let mut slicers = Vec::new();
    if !options.by.is_empty() {
        let sample = in_memory::sample(model, source, SLICING_ROWS, options.random_state)?;
        slicers = options.slicers(&sample.frame, &roles.targets)?;
    }
    let mut scorecard = Scorecard::new(options, &measured, slicers, roles.time.is_some());
    let without_target = model.scan_batches(source, &mut |batch| {
        let numbers = (0..batch.rows.len()).map(|row| batch.row_number(row)).collect();
        scorecard.add_batch((model, rival), &batch, numbers)
    })?;
    Ok(Evaluation { without_target, against_rival: rival.is_some(), ..scorecard.finish()? })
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
    let options = &options.suited(predicted.space().is_of_counts());
    if options.linear.is_some() {
        return Err(Error::option("linear", "needs a model; take a distribution's own linear()"));
    }
    options.check(observed.dims)?;
    let columns = columns.filter(|it| it.rows() == observed_rows).map(|it| it.select(&rows));
    let slicers = match &columns {
        Some(columns) => options.slicers(columns, &[])?,
        None if options.by.is_empty() => Vec::new(),
        None => return Err(Error::option("by", "needs a value for each row")),
    };
    let select =
        |of: &Distribution| of.select(if of.len() == observed_rows { &rows } else { &[0] });
    let names = Vec::from_iter((0..observed.dims).map(|target| target.to_string()));
    let mut scorecard = Scorecard::new(options, &names, slicers, false);
    scorecard.add(&Forecast {
        predicted: &select(predicted)?,
        baseline: rival.map(select).transpose()?.as_ref(),
        calibration: &Calibration::default(),
        observed: &observed.select(&rows),
        numbers: rows.iter().map(|row| row + 1).collect(),
        columns: columns.as_ref(),
    })?;
    let without_target = (0..observed_rows).filter(|&row| !observed.has_target(row)).count();
    Ok(Evaluation { without_target, against_rival: rival.is_some(), ..scorecard.finish()? })
}

/// Each row's PIT: the cdf at its target, drawn evenly from any jump there, or from the part that
/// censoring leaves open, and given that the row was recorded. For several targets it is the density rank.
pub fn pit(predicted: &Distribution, observed: &Observed, seed: u64) -> Result<Vec<f64>> {
    check_pairing(predicted, observed)?;
    transform(predicted, observed, Draws { seed, ..Draws::default() })
}

/// Each row's log-likelihood: that of all it says of its targets, given that it was recorded.
pub fn row_log_likelihoods(predicted: &Distribution, observed: &Observed) -> Result<Vec<f64>> {
    check_pairing(predicted, observed)?;
    log_likelihoods(predicted, observed)
}

/// Refuses outcomes that don't go with these distributions, or that can't be averaged.
fn check_pairing(predicted: &Distribution, observed: &Observed) -> Result<()> {
    let (rows, dims) = (observed.rows(), predicted.dims());
    let lengths = [
        ("weights", observed.weights.as_ref().map(Vec::len)),
        ("frequencies", observed.frequencies.as_ref().map(Vec::len)),
        ("lower limits", observed.truncated_below.as_ref().map(Vec::len)),
        ("upper limits", observed.truncated_above.as_ref().map(Vec::len)),
        ("exposures", observed.exposures.as_ref().map(Vec::len)),
        ("offsets", observed.offsets.as_ref().map(Vec::len)),
        ("censoring flags", observed.censoring.as_ref().map(Vec::len)),
        ("times", observed.times.as_ref().map(Vec::len)),
        ("groups", observed.groups.as_ref().map(Vec::len)),
        ("distributions", Some(predicted.len()).filter(|&count| count != 1)),
    ];
    let mut lengths = lengths.into_iter().filter_map(|(name, length)| Some((name, length?)));
    let bad_weight = |&row: &usize| !(0.0..f64::INFINITY).contains(&observed.weight(row));
    let broken = |row: usize| Some((row, observed.observation(row).broken_rule()?));
    let mut limits =
        [Role::TruncatedBelow, Role::TruncatedAbove].into_iter().zip(predicted.space().truncation);
    let problem = if observed.dims != dims || observed.targets.len() != rows * dims {
        format!("the distributions have {dims} targets, and the outcomes {}", observed.dims)
    } else if let Some((name, length)) = lengths.find(|&(_, length)| length != rows) {
        format!("there are {length} {name} for {rows} outcomes")
    } else if let Some(row) = (0..rows).find(bad_weight) {
        format!("row {}: a weight must be finite and not negative", row + 1)
    } else if let Some(row) =
        (0..rows).find(|&row| !Observed::is_frequency(observed.frequency(row)))
    {
        format!("row {}: a frequency must be a whole number of cases", row + 1)
    } else if predicted.space().horizon.is_some() && observed.censoring.is_none() {
        "the distributions were fitted to censored rows, and without flags these outcomes would all \
         count as exact; give their flags, even if none is censored".into()
    } else if let Some(place) = observed.targets.iter().position(|y| y.is_infinite()) {
        format!("row {}: a target must be finite", place / dims + 1)
    } else if let Some((role, _)) =
        limits.find(|(role, side)| side.is_some() && observed.numbers(*role).is_none())
    {
        format!(
            "the distributions were fitted to truncated rows, and without limits these outcomes \
             would all count as untruncated; give `{}`, even if no row has a limit",
            role.name()
        )
    } else if dims > 1 && observed.truncated_rows().chain(observed.censored_rows()).next().is_some()
    {
        "censoring and truncation aren't supported with several targets".into()
    } else if let Some((row, (role, rule))) = observed.usable_rows().into_iter().find_map(broken) {
        format!("row {}, `{}`: {rule}", row + 1, role.name())
    } else {
        return Ok(());
    };
    Err(Error::BadTable(problem))
}
