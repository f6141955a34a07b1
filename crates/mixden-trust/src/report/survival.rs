//! The report's section on times to an event.

use mixden::Model;
use mixden_data::text::{counted, statistic};

use crate::evaluation::results::Evaluation;
use crate::report::chart::{Chart, ChartAxis};
use crate::report::html::{grid, section, table};

/// The groups of rows, by their predicted risk, that each have a chart.
pub(crate) const RISK_GROUPS: usize = 3;

pub(crate) fn survival(model: &Model, evaluation: &Evaluation) -> String {
    let curves = &evaluation.survival_curves;
    let times = || curves.iter().flat_map(|curve| curve.times.iter().copied());
    let Some((first, last)) = times().reduce(f64::min).zip(times().reduce(f64::max)) else {
        return String::new();
    };
    let charts = curves.iter().enumerate().map(|(group, curve)| {
        let mut chart = Chart::new(ChartAxis::numbers(first, last), ChartAxis::shares(1.0));
        let step = |(at, &time): (usize, &f64)| {
            [[time, curve.observed[at.saturating_sub(1)]], [time, curve.observed[at]]]
        };
        chart.line("seen", curve.times.iter().enumerate().flat_map(step));
        chart.line("model", curve.times.iter().zip(&curve.predicted).map(|(&x, &y)| [x, y]));
        let title = match group {
            _ if curves.len() == 1 => "All rows",
            0 => "Highest predicted risk",
            _ if group + 1 == curves.len() => "Lowest predicted risk",
            _ => "Middling risk",
        };
        chart.figure(title, &counted(curve.rows, "row"), &model.schema().roles().targets[0])
    });
    let mut guide = "The blue line is the predicted share of rows above each value. The orange steps \
                     are Kaplan and Meier's estimate from the outcomes, or Turnbull's for intervals."
        .to_owned();
    if evaluation.truncated > 0 {
        let first = statistic(first);
        guide += &format!(" Both allow for delayed entry, and are given survival to {first}.");
    }
    section("Survival", &guide, &(grid(charts) + &table(&evaluation.survival_table())))
}
