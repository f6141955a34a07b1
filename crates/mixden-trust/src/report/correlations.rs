//! The report's section on the predicted and the observed correlations of several targets.

use mixden::{Frame, Model, Result};

use crate::check::correlation::{Correlation, correlations};
use crate::explain::fan::quantiles;
use crate::in_memory;
use crate::report::chart::{Chart, ChartAxis};
use crate::report::html::{grid, section, table};
use crate::verdict::result_tables::ResultTable;

const MOST_ROWS: usize = 2_000;
/// The pairs in the table; with no more than these, there are no charts.
const LISTED_PAIRS: usize = 6;
/// The chart of all pairs names this many targets at most, and gives each so many pixels.
const NAMED_TARGETS: usize = 32;
const LINE_PIXELS: usize = 13;
const SHADES: u8 = 10;

pub(crate) fn correlation_section(model: &Model, frame: &Frame) -> Result<String> {
    let names = &model.schema().roles().targets;
    if names.len() == 1 {
        return Ok(String::new());
    }
    let mut pairs = correlations(model, &in_memory::sample(model, frame, MOST_ROWS, 0)?.frame)?;
    let surprise = |pair: &Correlation| (pair.observed - pair.predicted).abs() / pair.chance;
    pairs.sort_by(|a, b| surprise(b).total_cmp(&surprise(a)));
    let rows = pairs.iter().take(LISTED_PAIRS).map(|pair| {
        let ([later, earlier], shown) = (pair.targets, |value: f64| format!("{value:.3}"));
        let targets = format!("{} and {}", names[earlier], names[later]);
        [targets, shown(pair.predicted), shown(pair.observed), shown(pair.chance)]
    });
    let (title, charts) = match pairs.len() {
        ..=LISTED_PAIRS => ("Pairs".into(), Vec::new()),
        count => {
            let height = LINE_PIXELS * names.len().clamp(16, NAMED_TARGETS);
            let charts = vec![scatter(&pairs, height), matrix(&pairs, names, height)];
            (format!("The {LISTED_PAIRS} most surprising of {count} pairs"), charts)
        }
    };
    let listed =
        ResultTable::new(title, ["targets", "predicted", "observed", "standard error"], rows);
    let guide = "How the targets' errors move together, each in its row's predicted standard \
                 deviations. Among hundreds of pairs, chance alone puts some 3 standard errors apart.";
    Ok(section("Correlations", guide, &(grid(charts) + &table(&listed))))
}

fn scatter(pairs: &[Correlation], height: usize) -> String {
    let points = pairs.iter().map(|pair| [pair.predicted, pair.observed]);
    let [low, high] = quantiles(points.clone().flatten(), [0.0, 1.0]);
    let mut chart = Chart::new(ChartAxis::around(low, high), ChartAxis::around(low, high));
    chart.height = height;
    chart.line("ideal", [[low, low], [high, high]]);
    chart.dots("pairs", points);
    chart.figure(
        "Observed against predicted",
        "A dot for each pair; the diagonal is right.",
        "predicted correlation",
    )
}

fn matrix(pairs: &[Correlation], names: &[String], height: usize) -> String {
    let numbers = || ChartAxis::numbers(0.5, names.len() as f64 + 0.5);
    let labels = Vec::from_iter(names.iter().zip(1..).map(|(name, at)| format!("{at}: {name}")));
    // Named ticks count from 0.
    let (upward, first) = match names.len() {
        ..=NAMED_TARGETS => (ChartAxis::names(&labels, 14), 0.0),
        _ => (numbers(), 1.0),
    };
    let mut chart = Chart::new(numbers(), upward);
    chart.height = height;
    let cells = Vec::from_iter(pairs.iter().flat_map(
        |&Correlation { targets: [i, j], observed, predicted, .. }| {
            [([j, i], predicted), ([i, j], observed)]
        },
    ));
    for (shade, (class, sign)) in
        (1..=SHADES).flat_map(|shade| [("with", 1.0), ("against", -1.0)].map(|side| (shade, side)))
    {
        let own = cells
            .iter()
            .filter(|(_, value)| (sign * value * f64::from(SHADES)).round() == f64::from(shade));
        let corners = own
            .map(|&([x, y], _)| [-0.5, 0.5].map(|by| [x as f64 + 1.0 + by, y as f64 + first + by]));
        chart.boxes(&format!("{class} shade{shade}"), corners);
    }
    let remark = "Predicted above the diagonal, observed below; orange is negative.";
    chart.figure("Every pair", remark, "target")
}
