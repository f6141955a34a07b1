//! The report's charts of actual against expected counts, for each unit of exposure.

use mixden::{Frame, Model, Result};

use crate::explain::fan::{InputSlices, quantiles};
use crate::report::chart::{Chart, ChartAxis};
use crate::report::plots::CHANCE;

const SLICES: usize = 10;

/// Weighted sums over one row or several.
#[derive(Clone, Copy, Default)]
struct RateSums {
    exposure: f64,
    actual: f64,
    expected: f64,
    /// That of `actual` under the model, if the rows are independent.
    variance: f64,
}

impl RateSums {
    fn expected_rate(&self) -> f64 {
        self.expected / self.exposure
    }
}

/// The rows of a table, of which those that can't be scored count for nothing.
pub(crate) struct Rates<'a> {
    frame: &'a Frame,
    rows: Vec<RateSums>,
    title: String,
}

impl<'a> Rates<'a> {
    /// `None` unless the model has an exposure.
    pub fn of(model: &Model, frame: &'a Frame) -> Result<Option<Self>> {
        let roles = model.schema().roles();
        let Some(exposure) = &roles.exposure else { return Ok(None) };
        let mut rows = vec![RateSums::default(); frame.rows()];
        model.scan_batches(frame, &mut |batch| {
            let moments = batch.predicted.mean()?.into_iter().zip(batch.predicted.var()?);
            for (at, (mean, variance)) in moments.enumerate() {
                let (row, weight) = (batch.observed.observation(at), batch.observed.weight(at));
                rows[batch.row_number(at) - 1] = RateSums {
                    exposure: weight * row.exposure,
                    actual: weight * row.target[0],
                    expected: weight * mean,
                    variance: weight * row.weight * variance,
                };
            }
            Ok(())
        })?;
        Ok(Some(Self { frame, rows, title: format!("{} per {exposure}", roles.targets[0]) }))
    }

    fn sum(&self, rows: &[usize]) -> RateSums {
        let total = |of: fn(&RateSums) -> f64| rows.iter().map(|&row| of(&self.rows[row])).sum();
        RateSums {
            exposure: total(|it| it.exposure),
            actual: total(|it| it.actual),
            expected: total(|it| it.expected),
            variance: total(|it| it.variance),
        }
    }

    /// In tenths of the exposure, from the lowest predicted rates to the highest.
    pub fn by_prediction(&self) -> String {
        let mut order =
            Vec::from_iter((0..self.rows.len()).filter(|&row| self.rows[row].exposure > 0.0));
        order.sort_by(|&a, &b| {
            self.rows[a].expected_rate().total_cmp(&self.rows[b].expected_rate())
        });
        let (whole, mut before, mut tenths) =
            (self.sum(&order).exposure, 0.0, vec![vec![]; SLICES]);
        for row in order {
            tenths[((before / whole * SLICES as f64) as usize).min(SLICES - 1)].push(row);
            before += self.rows[row].exposure;
        }
        let names = Vec::from_iter((1..=SLICES).map(|tenth| tenth.to_string()));
        let slices = tenths.iter().zip(0..).map(|(rows, place)| (f64::from(place), self.sum(rows)));
        let chart = draw(ChartAxis::row_of_names(&names), slices.collect(), true);
        chart.figure(
            &format!("{} by predicted rate", self.title),
            "",
            "tenth of the exposure, by predicted rate",
        )
    }

    pub fn along(&self, input: &str) -> Result<String> {
        let InputSlices { name, is_date, values, groups } =
            InputSlices::of(self.frame, input, SLICES)?;
        let position = |place: usize, rows: &[usize]| {
            values.map_or(place as f64, |all| quantiles(rows.iter().map(|&row| all[row]), [0.5])[0])
        };
        let slices = groups
            .iter()
            .enumerate()
            .map(|(place, (_, rows))| (position(place, rows), self.sum(rows)));
        let slices = Vec::from_iter(slices);
        let [left, right] = quantiles(slices.iter().map(|slice| slice.0), [0.0, 1.0]);
        let x = match values {
            None => ChartAxis::row_of_names(&Vec::from_iter(groups.into_iter().map(|it| it.0))),
            Some(_) if is_date => ChartAxis::dates(left, right),
            Some(_) => ChartAxis::around(left, right),
        };
        Ok(draw(x, slices, values.is_some()).figure(
            &format!("{} by {name}", self.title),
            "",
            &name,
        ))
    }
}

/// The expected rate at each position, the range that chance allows, and the actual rate.
fn draw(x: ChartAxis, mut slices: Vec<(f64, RateSums)>, is_ordered: bool) -> Chart {
    slices.retain(|(_, sums)| sums.exposure > 0.0);
    let chance = Vec::from_iter(slices.iter().map(|&(x, sums)| {
        let (rate, error) = (sums.expected_rate(), CHANCE * sums.variance.sqrt() / sums.exposure);
        [x, (rate - error).max(0.0), rate + error]
    }));
    let actual = Vec::from_iter(slices.iter().map(|&(x, sums)| [x, sums.actual / sums.exposure]));
    let expected = slices.iter().map(|&(x, sums)| [x, sums.expected_rate()]);
    let [top] =
        quantiles(chance.iter().map(|it| it[2]).chain(actual.iter().map(|it| it[1])), [1.0]);
    let mut chart =
        Chart::new(x, ChartAxis::numbers(0.0, if top > 0.0 { 1.08 * top } else { 1.0 }));
    if is_ordered && slices.len() > 1 {
        chart.band("chance", &chance);
        chart.line("model", expected);
    } else {
        chart.boxes(
            "chance",
            chance.iter().map(|&[x, low, high]| [[x - 0.4, low], [x + 0.4, high]]),
        );
        chart.lines("model", expected.map(|[x, rate]| [[x - 0.4, rate], [x + 0.4, rate]]));
    }
    chart.dots("marks", actual);
    chart
}
