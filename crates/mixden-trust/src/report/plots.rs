//! The report's charts of calibration, inputs and training.

use mixden::{Curve, Tail};
use mixden_data::text::fine_percent;

use crate::check::{backtest::is_breach, pit::Pit};
use crate::explain::fan::{Fan, quantiles};
use crate::explain::importance::Importance;
use crate::random::RandomUse;
use crate::report::chart::{Chart, ChartAxis, ChartPoint};

/// The half-width, in standard errors, of the band that chance stays in 95% of the time.
pub(crate) const CHANCE: f64 = 1.96;
/// A fan shows no input further from the bulk than this many times the bulk's width.
const FAR: f64 = 2.0;
const MOST_BARS: usize = 15;
const BAR_PIXELS: usize = 22;
const NAME_LENGTH: usize = 18;

fn by_chance(share: f64, pit: &Pit) -> [f64; 2] {
    let error = CHANCE * (share * (1.0 - share) / pit.effective_rows).sqrt();
    [share - error, share + error]
}

pub(crate) fn pit_histogram(pit: &Pit, of: &str) -> String {
    let width = 1.0 / pit.histogram.len() as f64;
    let [low, high] = by_chance(width, pit);
    let top = pit.histogram.iter().fold(high, |top, &share| top.max(share));
    let mut chart = Chart::new(ChartAxis::numbers(0.0, 1.0), ChartAxis::shares(1.1 * top));
    chart.boxes("chance", [[[0.0, low], [1.0, high]]]);
    let bar = |(bin, &share): (usize, &f64)| {
        [[(bin as f64 + 0.07) * width, 0.0], [(bin as f64 + 0.93) * width, share]]
    };
    chart.boxes("bar", pit.histogram.iter().enumerate().map(bar));
    chart.line("ideal", [[0.0, width], [1.0, width]]);
    let (remark, label) = match pit.target {
        Some(_) => (
            "Flat is right; a U is too narrow, a hump too wide.",
            "predicted probability below the outcome",
        ),
        None => {
            ("Flat is right; rising is too narrow.", "predicted probability of likelier values")
        }
    };
    chart.figure(&format!("PIT histogram{of}"), remark, label)
}

pub(crate) fn coverage_curve(pit: &Pit, of: &str) -> String {
    let held = [&[0.0][..], &pit.curve, &[1.0]].concat();
    let levels = Vec::from_iter((0..held.len()).map(|step| step as f64 / (held.len() - 1) as f64));
    let mut chart = Chart::new(ChartAxis::shares(1.0), ChartAxis::shares(1.0));
    let chance = levels.iter().map(|&level| (level, by_chance(level, pit)));
    chart.band("chance", &Vec::from_iter(chance.map(|(level, [low, high])| [level, low, high])));
    chart.line("ideal", [[0.0, 0.0], [1.0, 1.0]]);
    chart.line("model", levels.iter().zip(held).map(|(&level, held)| [level, held]));
    let remark = "Outcomes held; below the diagonal is too narrow.";
    chart.figure(&format!("Coverage curve{of}"), remark, "coverage promised")
}

pub(crate) fn importance(inputs: &[Importance]) -> String {
    let shown = inputs.iter().filter(|input| input.loss.standard_error.is_finite()).take(MOST_BARS);
    let (mut names, mut losses): (Vec<_>, Vec<_>) =
        shown.map(|input| (input.name.clone(), input.loss)).unzip();
    if names.is_empty() {
        return String::new();
    }
    names.reverse();
    losses.reverse();
    let errors = losses.iter().zip(0..).map(|(loss, at)| {
        [-CHANCE, CHANCE].map(|side| [loss.value + side * loss.standard_error, f64::from(at)])
    });
    let [low, high] = quantiles(errors.clone().flatten().map(|[x, _]| x).chain([0.0]), [0.0, 1.0]);
    let mut chart =
        Chart::new(ChartAxis::numbers(low, high), ChartAxis::names(&names, NAME_LENGTH));
    chart.height = BAR_PIXELS * names.len().max(2);
    let bars = losses
        .iter()
        .zip(0..)
        .map(|(loss, at)| [[0.0, f64::from(at) - 0.35], [loss.value, f64::from(at) + 0.35]]);
    chart.boxes("bar", bars);
    chart.lines("error", errors);
    chart.figure("Importance", "With 95% error bars.", "log-likelihood lost by shuffling")
}

pub(crate) fn fan(fan: &Fan) -> String {
    if fan.positions.is_empty() {
        return String::new();
    }
    // A few wild rows must not squeeze the rest into a corner.
    let range = |axis: usize, cut: f64, also: &[f64]| {
        let usual = quantiles(fan.points.iter().map(|point| point[axis]), [cut, 1.0 - cut]);
        let usual = usual.into_iter().filter(|_| !fan.points.is_empty());
        quantiles(usual.chain(also.iter().copied()), [0.0, 1.0])
    };
    let ([left, right], [low, high]) =
        (range(0, 0.01, &fan.positions), range(1, 0.01, fan.quantiles.as_flattened()));
    // Nor must a code such as 99 for "not measured", which can be commoner than that.
    let [first, last] = quantiles(fan.positions.iter().copied(), [0.15, 0.85]);
    let reach = if last > first { FAR * (last - first) } else { f64::INFINITY };
    let (left, right) = (left.max(first - reach), right.min(last + reach));
    let x = match (fan.levels.is_empty(), fan.is_date) {
        (false, _) => ChartAxis::row_of_names(&fan.levels),
        (true, true) => ChartAxis::dates(left, right),
        (true, false) => ChartAxis::around(left, right),
    };
    let mut chart = Chart::new(x, ChartAxis::around(low, high));
    let jitter = if fan.levels.is_empty() { 0.0 } else { 0.6 };
    let points = fan.points.iter().enumerate();
    chart.dots(
        "dots",
        points.map(|(row, &[x, y])| [x + jitter * (RandomUse::Rows.uniform(1, row) - 0.5), y]),
    );
    let slices = Vec::from_iter(fan.positions.iter().copied().zip(&fan.quantiles));
    if fan.levels.is_empty() && slices.len() > 1 {
        for edge in [0, 1] {
            chart.band(
                "band",
                &Vec::from_iter(slices.iter().map(|&(x, q)| [x, q[edge], q[4 - edge]])),
            );
        }
        chart.line("model", slices.iter().map(|&(x, q)| [x, q[2]]));
    } else {
        for edge in [0, 1] {
            chart.boxes(
                "band",
                slices.iter().map(|&(x, q)| [[x - 0.4, q[edge]], [x + 0.4, q[4 - edge]]]),
            );
        }
        chart.lines("model", slices.iter().map(|&(x, q)| [[x - 0.4, q[2]], [x + 0.4, q[2]]]));
    }
    chart.figure(&format!("{} by {}", fan.target, fan.input), "", &fan.input)
}

/// Each period's time, outcome, and lower and upper value at risk.
pub(crate) fn breaches(periods: &[[f64; 4]], level: f64, (time, is_date): (&str, bool)) -> String {
    let [first, last] = quantiles(periods.iter().map(|period| period[0]), [0.0, 1.0]);
    let [low, high] = quantiles(periods.iter().flat_map(|period| period[1..].to_vec()), [0.0, 1.0]);
    let x = if is_date { ChartAxis::dates(first, last) } else { ChartAxis::numbers(first, last) };
    let mut chart = Chart::new(x, ChartAxis::around(low, high));
    chart.height += chart.height / 2;
    chart.band(
        "band",
        &Vec::from_iter(periods.iter().map(|&[time, _, low, high]| [time, low, high])),
    );
    let (beyond, within): (Vec<&[f64; 4]>, Vec<_>) =
        periods.iter().partition(|&&[_, y, low, high]| {
            is_breach(y, low, Tail::Lower) || is_breach(y, high, Tail::Upper)
        });
    for (class, periods) in [("dots", within), ("marks", beyond)] {
        chart.dots(class, periods.iter().map(|period| [period[0], period[1]]));
    }
    let remark = format!(
        "The last {} outcomes, between the lower and upper {} value at risk. Orange dots are breaches.",
        periods.len(),
        fine_percent(level)
    );
    chart.figure("Breaches", &remark, time)
}

pub(crate) fn learning_curves(curves: &[Curve]) -> String {
    let points = |epochs: &[f64], losses: &[f64]| -> Vec<ChartPoint> {
        epochs.iter().zip(losses).map(|(&epoch, &loss)| [epoch, loss]).collect()
    };
    let training =
        Vec::from_iter(curves.iter().map(|curve| points(&curve.epochs, &curve.training)));
    let held_out =
        Vec::from_iter(curves.iter().map(|curve| points(&curve.epochs, &curve.validation)));
    let all = || training.iter().chain(&held_out).flatten();
    // The first losses are far above the rest, and would flatten what matters.
    let [low, high] = quantiles(all().map(|point| point[1]), [0.0, 0.95]);
    let [last] = quantiles(all().map(|point| point[0]), [1.0]);
    let mut chart = Chart::new(ChartAxis::numbers(0.0, last), ChartAxis::around(low, high));
    chart.lines("thin", training);
    chart.lines("held", held_out);
    chart.figure("Learning curves", "Each member's NLL: training blue, validation orange.", "epoch")
}
