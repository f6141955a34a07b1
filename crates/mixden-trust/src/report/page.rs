//! One self-contained HTML page on how far a model can be believed.

use mixden::{Column, Frame, Model, Result, Source, Tail};
use mixden_data::text::describe_silence;

use crate::check::backtest::Backtest;
use crate::evaluation::{held_out::evaluate, options::Options, results::Evaluation};
use crate::explain::fan::{FAN_ROWS, RowDraws};
use crate::explain::importance::{self, Importance, Shuffles};
use crate::in_memory::{self, NumberedRows, time_order};
use crate::report::correlations::correlation_section;
use crate::report::html::{self, element, folded, grid, section, side_by_side, table};
use crate::report::rates::Rates;
use crate::report::survival::{RISK_GROUPS, survival};
use crate::report::{example_rows::examples, plots};
use crate::verdict::findings::{Finding, Grade};
use crate::verdict::result_tables::ResultTable;

/// The inputs, from the most important, whose slices are searched for faults.
const SLICED_INPUTS: usize = 12;
/// The charts of each kind that stand for inputs or targets.
const MOST_FANS: usize = 6;
const MOST_RATES: usize = 8;
const PITS_OF_MANY: usize = 3;
/// The targets that the title names.
const MOST_NAMED: usize = 6;
/// Importance takes about this many predictions of a row, or of this many cells if that is fewer.
const SHUFFLED_ROWS: usize = 200_000;
const SHUFFLED_CELLS: usize = 20_000_000;
const LEAST_SHUFFLED_ROWS: usize = 100;
/// The inputs that are shuffled one by one.
const RANKED_INPUTS: usize = 32;
/// The latest periods, which the chart of breaches shows.
const CHARTED_PERIODS: usize = 2000;
/// With fewer periods, a 1% tail would have too few breaches to judge.
const MANY_PERIODS: usize = 1000;

/// The report on a model and rows that it wasn't fitted to. The rows are held in memory.
pub fn report(model: &Model, source: &dyn Source) -> Result<String> {
    let frame = in_memory::all(source)?;
    let sample = in_memory::sample(model, &frame, FAN_ROWS, 0)?;
    let importances = importances(model, &frame)?;
    let by = importances.iter().take(SLICED_INPUTS).map(|input| input.name.clone()).collect();
    let is_censored = model.schema().observed(&frame)?.censored_rows().next().is_some();
    let risk_groups = if is_censored { RISK_GROUPS } else { 0 };
    let mut evaluation =
        evaluate(model, &frame, &Options { by, risk_groups, ..Options::default() })?;
    let mut breaches = String::new();
    if let Some(time) = &model.schema().roles().time
        && frame.position(time).is_ok()
        && (model.space().dims(), evaluation.censored + evaluation.truncated, evaluation.cases)
            == (1, 0, None)
    {
        (evaluation.backtests, breaches) = backtests(model, &frame, time)?;
    }
    let sections = [
        opening(model, &evaluation),
        scores(&evaluation),
        survival(model, &evaluation),
        calibration(&evaluation),
        correlation_section(model, &frame)?,
        totals_and_tails(&evaluation),
        actual_against_expected(model, &frame, &importances, &evaluation)?,
        section(
            "Tail risk over time",
            "A p-value near 0 rejects the model: Kupiec's test counts the breaches, the test of \
             independence looks for clusters, and the shortfall and depth tests weigh how far they go.",
            &(breaches + &table(&evaluation.backtest_table())),
        ),
        example_rows(model, &sample)?,
        inputs(model, &sample, &importances, &evaluation)?,
        settings(model),
    ];
    let title = match &model.schema().roles().targets[..] {
        all @ [first, .., last] if all.len() > MOST_NAMED => {
            format!("Predictions of {} targets, from {first} to {last}", all.len())
        }
        all => format!("Predictions of {}", all.join(", ")),
    };
    Ok(html::page(&title, &sections.concat()))
}

fn importances(model: &Model, frame: &Frame) -> Result<Vec<Importance>> {
    let (usual, inputs) = (Shuffles::default(), model.schema().inputs().len().max(1));
    let trials = importance::trials(inputs, RANKED_INPUTS, usual.n_repeats);
    let max_rows = (SHUFFLED_ROWS.min(SHUFFLED_CELLS / inputs) / trials)
        .clamp(LEAST_SHUFFLED_ROWS, usual.max_rows);
    importance::importances(model, frame, Shuffles { max_rows, ..usual }, RANKED_INPUTS)
}

/// The backtests of both tails, and their chart.
fn backtests(model: &Model, frame: &Frame, time: &str) -> Result<(Vec<Backtest>, String)> {
    let observed = model.schema().observed(frame)?;
    let (mut order, _) = time_order(frame, time)?;
    order.retain(|&row| observed.observation(row).is_usable());
    let (sorted, level) =
        (frame.select(&order), if order.len() >= MANY_PERIODS { 0.01 } else { 0.05 });
    let mut tests = Vec::new();
    for tail in [Tail::Lower, Tail::Upper] {
        tests.extend(
            evaluate(model, &sorted, &Options { var: vec![level], tail, ..Options::none() })?
                .backtests,
        );
    }
    let latest = frame.select(&order[order.len().saturating_sub(CHARTED_PERIODS)..]);
    let (times, mut periods) = (latest.times(time)?, Vec::new());
    model.scan_batches(&latest, &mut |batch| {
        let [low, high] =
            [Tail::Lower, Tail::Upper].map(|tail| batch.predicted.value_at_risk(&[level], tail));
        let (low, high, y) = (low?, high?, &batch.observed.targets);
        periods.extend((0..y.len()).map(|at| [times[batch.rows[at]], y[at], low[at], high[at]]));
        Ok(())
    })?;
    let is_date = !matches!(frame.column(time)?, Column::Numeric(_));
    Ok((tests, plots::breaches(&periods, level, (time, is_date))))
}

fn opening(model: &Model, evaluation: &Evaluation) -> String {
    let caution = match evaluation.rows == model.summary().rows {
        true => {
            "That is as many as the model was fitted to: if they are the same rows, this page flatters it."
        }
        false => "This page holds only if the model wasn't fitted to them.",
    };
    let card = |Finding { question, grade, answer, details }| {
        let class = match grade {
            Grade::Good => "good",
            Grade::Fair => "fair",
            Grade::Poor => "poor",
        };
        let details: String = details.iter().map(|line: &String| element("p", line)).collect();
        let (question, answer) = (element("h3", question), element("strong", answer));
        format!("<div class=\"finding {class}\">{question}{answer}{details}</div>")
    };
    let rows = element("p", &format!("{}. {caution}", evaluation.describe_rows()));
    rows + &grid(evaluation.verdict().into_iter().map(card))
}

fn scores(evaluation: &Evaluation) -> String {
    let refusals: String =
        evaluation.describe_refusals().iter().map(|line| element("p", line)).collect();
    let guide = "The gain is the model's lead over a mixture that ignores the inputs, row by row. \
                 A small p says that it isn't chance.";
    section("Scores", guide, &(table(&evaluation.scores_table()) + &refusals))
}

fn calibration(evaluation: &Evaluation) -> String {
    let (condensed, mut pits) =
        (evaluation.condensed(), Vec::from_iter(evaluation.pit.iter().rev()));
    if condensed.is_some() {
        // All the targets together, and then the worst.
        pits[1..].sort_by(|a, b| b.distance.total_cmp(&a.distance));
        pits.truncate(PITS_OF_MANY);
    }
    let charts = pits.into_iter().flat_map(|pit| {
        let name = evaluation.name_of(pit.target.as_ref());
        let of = if name.is_empty() { name } else { format!(" of {name}") };
        [plots::pit_histogram(pit, &of), plots::coverage_curve(pit, &of)]
    });
    let guide = "A calibrated model's probabilities come true as often as it says. Grey bands show \
                 what chance alone would do.";
    let tables = |of: &Evaluation| side_by_side(&[of.coverage_table(), of.pit_table()]);
    let tables = match &condensed {
        Some((each, rest)) => {
            tables(rest) + &table(each) + &folded("Each target in full", &tables(evaluation))
        }
        None => tables(evaluation),
    };
    section("Calibration", guide, &(grid(charts) + &tables))
}

fn totals_and_tails(evaluation: &Evaluation) -> String {
    let guide = "The predicted means should sum to the outcomes, and each far tail should hold its \
                 share of them. An outcome's depth in a tail grows as the probability beyond it \
                 shrinks. A p-value near 0 rejects the model.";
    let tables = [evaluation.balance_table(), evaluation.far_tail_table()];
    let tables = side_by_side(&tables);
    let is_long = evaluation.condensed().is_some();
    section(
        "Totals and far tails",
        guide,
        &if is_long { folded("Each target in full", &tables) } else { tables },
    )
}

fn actual_against_expected(
    model: &Model,
    frame: &Frame,
    importances: &[Importance],
    evaluation: &Evaluation,
) -> Result<String> {
    // Rows that have no total, such as censored ones, have no rate either.
    let rates = (!evaluation.balance.is_empty()).then(|| Rates::of(model, frame)).transpose()?;
    let Some(rates) = rates.flatten() else { return Ok(String::new()) };
    let along = importances.iter().take(MOST_RATES).map(|input| rates.along(&input.name));
    let charts =
        [Ok(rates.by_prediction())].into_iter().chain(along).collect::<Result<Vec<_>>>()?;
    let guide = "Counts for each unit of exposure. The line is what the model expects, and the dots are \
                 what happened. Chance alone keeps 19 dots in 20 within the grey.";
    Ok(section("Actual against expected", guide, &grid(charts)))
}

fn example_rows(model: &Model, sample: &NumberedRows) -> Result<String> {
    let guide = match model.space().dims() {
        2 => {
            "The lines enclose the likeliest 50% and 90% of each prediction. The dot is what happened."
        }
        _ => {
            "Each prediction, with its likeliest 90% shaded. The orange line is what happened, and \
              the dashed curve ignores the inputs."
        }
    };
    let silent = describe_silence(model.space())
        .map(|place| format!(" The data say nothing {place}, so shapes there are a guess (grey)."));
    let guide = guide.to_owned() + &silent.unwrap_or_default();
    Ok(section("Example rows", &guide, &grid(examples(model, sample)?)))
}

fn inputs(
    model: &Model,
    sample: &NumberedRows,
    importances: &[Importance],
    evaluation: &Evaluation,
) -> Result<String> {
    if importances.is_empty() {
        return Ok(String::new());
    }
    let (drawn, dims) = (RowDraws::new(model, &sample.frame)?, model.space().dims());
    let pairs = importances.iter().flat_map(|input| (0..dims).map(move |target| (input, target)));
    // A fan would show the exposures more than the input; the rates stand for it.
    let has_fans = model.schema().roles().exposure.is_none();
    let fans = pairs
        .take(if has_fans { MOST_FANS } else { 0 })
        .map(|(input, target)| Ok(plots::fan(&drawn.fan(&input.name, target)?)));
    let fans = grid(fans.collect::<Result<Vec<_>>>()?);
    let slices: String = evaluation.slice_tables().iter().map(table).collect();
    let guide = "Along the most important inputs, the line is the median of the predictions for the \
                 rows there, and the bands hold 50% and 90% of them. Dots are uncensored outcomes.";
    let truncated =
        " They are also truncated, and the predictions aren't, so the two need not match.";
    let guide = &(guide.to_owned() + if evaluation.truncated > 0 { truncated } else { "" });
    let body = [
        fans,
        plots::importance(importances),
        folded("Scores, coverage and totals by slice", &slices),
    ];
    Ok(section(
        "Inputs",
        if has_fans { guide } else { "How much the model leans on each." },
        &body.concat(),
    ))
}

fn settings(model: &Model) -> String {
    let options = model.config().to_map();
    let rows =
        options.iter().map(|(name, value)| [name.clone(), value.to_string().replace('"', "")]);
    let options = table(&ResultTable::new("Options", ["option", "value"], rows));
    let body = [
        plots::learning_curves(model.curves()),
        element("pre", &model.to_string()),
        folded("Every option", &options),
    ];
    section("The model", "What the fit found and chose.", &body.concat())
}
