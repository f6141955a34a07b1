//! The report's pictures of single rows' predictions.

use mixden::dist::{Censoring, Draws};
use mixden::{Distribution, Model, Result};
use mixden_data::text::{fine_percent, statistic};

use crate::explain::fan::quantiles;
use crate::in_memory::NumberedRows;
use crate::report::chart::{Chart, ChartAxis, ChartPoint};

const POINTS: usize = 240;
/// A grid with no more values than this in view is drawn as bars.
const MOST_BARS: f64 = 80.0;
/// The points along each side of a contour plot.
const MESH: usize = 70;
/// The places, among the rows sorted by their predicted median, of the ordinary examples.
const PLACES: [f64; 5] = [0.05, 0.3, 0.5, 0.7, 0.95];
const SHADED: f64 = 0.9;

/// Five rows from low to high predictions, and the one whose outcome was least expected.
pub(crate) fn examples(model: &Model, sample: &NumberedRows) -> Result<Vec<String>> {
    let schema = model.schema();
    let (inputs, observed) = (schema.encode(&sample.frame)?, schema.observed(&sample.frame)?);
    let mut medians = Vec::new();
    model.scan_batches(&sample.frame, &mut |batch| {
        // Rare counts all have the median 0.
        let first = batch.predicted.marginal(0)?;
        medians.extend(if model.space().is_of_counts() { first.mean() } else { first.median() }?);
        Ok(())
    })?;
    let likelihoods = model.log_likelihoods(&inputs, &observed)?;
    let mut order = Vec::from_iter(0..inputs.rows);
    order.sort_by(|&a, &b| medians[a].total_cmp(&medians[b]));
    let worst = order.iter().copied().min_by(|&a, &b| likelihoods[a].total_cmp(&likelihoods[b]));
    let mut rows = Vec::from_iter(PLACES.map(|place| order[(place * order.len() as f64) as usize]));
    rows.dedup();
    rows.retain(|&row| Some(row) != worst);

    let names = &schema.roles().targets;
    let example = |row: usize| {
        let predicted = model.predict_encoded(&inputs.select(&[row]))?;
        let note = if Some(row) == worst { ", a surprise" } else { "" };
        let title = format!("Row {}{note}", sample.numbers[row]);
        match *observed.target(row) {
            // Level lines would miss what lies on a point mass or a grid.
            [a, b] if !predicted.space().is_mixed() => contours(&predicted, [a, b], &title, names),
            ref y => {
                let outcome = (y[0], observed.censoring_of(row));
                let baseline = model.baseline_for(&observed.outcomes(&[row]))?.marginal(0)?;
                density(&predicted.marginal(0)?, &baseline, outcome, (&title, &names[0]))
            }
        }
    };
    rows.into_iter().chain(worst).map(example).collect()
}

/// A range that shows the bulk of one target's distribution, and the outcome.
fn view(predicted: &Distribution, y: f64) -> Result<[f64; 2]> {
    let [low, high] = quantiles(predicted.ppf(&[0.005, 0.99])?.into_iter().chain([y]), [0.0, 1.0]);
    let margin =
        (0.08 * (high - low)).max(predicted.space().first().grid.map_or(0.0, |grid| grid.step));
    let margin = if margin > 0.0 { margin } else { 1.0 };
    Ok([low - margin, high + margin])
}

fn midpoints([low, high]: [f64; 2], count: usize) -> Vec<f64> {
    (0..count).map(|k| low + (high - low) * (k as f64 + 0.5) / count as f64).collect()
}

fn density(
    predicted: &Distribution,
    baseline: &Distribution,
    (y, censoring): (f64, Censoring),
    (title, name): (&str, &str),
) -> Result<String> {
    let (space, [low, high]) = (predicted.space(), view(predicted, y)?);
    let mut ys = midpoints([low, high], POINTS);
    if let Some(grid) = space.first().grid {
        ys.iter_mut().for_each(|y| *y = grid.round(*y));
        ys.dedup();
    } else {
        // A point mass has a probability, which has no place on a curve of densities.
        ys.retain(|y| !space.first().point_masses.contains(y));
    }
    let curve = |of: &Distribution| -> Result<Vec<ChartPoint>> {
        Ok(ys.iter().zip(of.pdf(&ys)?).map(|(&y, pdf)| [y, pdf]).collect())
    };
    let (points, threshold) =
        (curve(predicted)?, predicted.density_threshold(&[SHADED], Draws::default())?[0]);
    let [peak] = quantiles(points.iter().map(|point| point[1]), [1.0]);
    let mut chart = Chart::new(
        ChartAxis::numbers(low, high),
        ChartAxis::numbers(0.0, if peak > 0.0 { 1.08 * peak } else { 1.0 }),
    );
    for (start, end) in space.known_range().iter().flat_map(|it| [(low, it[0]), (it[1], high)]) {
        if start < end {
            chart.boxes("chance", [[[start.max(low), 0.0], [end.min(high), f64::INFINITY]]]);
        }
    }
    if let Some(grid) = space.first().grid.filter(|grid| (high - low) / grid.step <= MOST_BARS) {
        for (class, is_shaded) in [("bar", true), ("band", false)] {
            let bars = points.iter().filter(|point| (point[1] >= threshold) == is_shaded);
            chart.boxes(
                class,
                bars.map(|&[y, p]| [[y - 0.4 * grid.step, 0.0], [y + 0.4 * grid.step, p]]),
            );
        }
    } else {
        for run in points.split(|point| point[1] < threshold).filter(|run| !run.is_empty()) {
            chart.band("band", &Vec::from_iter(run.iter().map(|&[y, pdf]| [y, 0.0, pdf])));
        }
        chart.line("model", points);
    }
    chart.line("ideal", curve(baseline)?);
    chart.upright("seen", y);
    let outcome = match censoring {
        Censoring::None => statistic(y),
        Censoring::Right => format!("above {}", statistic(y)),
        Censoring::Left => format!("at most {}", statistic(y)),
        Censoring::Until(end) => format!("from {} to {}", statistic(y), statistic(end)),
    };
    let masses = space.first().point_masses.iter().zip(predicted.mass_probabilities()?);
    let masses: String =
        masses.map(|(&at, p)| format!("; P({}) = {}", statistic(at), fine_percent(p))).collect();
    Ok(chart.figure(title, &format!("Observed: {outcome}{masses}"), name))
}

fn contours(
    predicted: &Distribution,
    y: ChartPoint,
    title: &str,
    names: &[String],
) -> Result<String> {
    let [across, up] = [view(&predicted.marginal(0)?, y[0])?, view(&predicted.marginal(1)?, y[1])?];
    let (xs, ys) = (midpoints(across, MESH), midpoints(up, MESH));
    let mesh = Vec::from_iter(ys.iter().flat_map(|&y| xs.iter().map(move |&x| [x, y])));
    let heights = predicted.pdf(mesh.as_flattened())?;
    let thresholds = predicted.density_threshold(&[SHADED, 0.5], Draws::default())?;
    let mut chart =
        Chart::new(ChartAxis::numbers(across[0], across[1]), ChartAxis::numbers(up[0], up[1]));
    for (class, threshold) in ["thin", "model"].into_iter().zip(thresholds) {
        chart.lines(class, contour(&mesh, &heights, threshold));
    }
    chart.dots("marks", [y]);
    Ok(chart.figure(title, &format!("{} against {}", names[1], names[0]), &names[0]))
}

/// The pieces of a level line. Each cell is cut into two triangles, which leaves no ambiguous case.
fn contour(mesh: &[ChartPoint], heights: &[f64], level: f64) -> Vec<Vec<ChartPoint>> {
    let corners = (0..MESH * (MESH - 1)).filter(|at| at % MESH < MESH - 1);
    let triangles =
        corners.flat_map(|at| [[at, at + 1, at + MESH + 1], [at, at + MESH, at + MESH + 1]]);
    let crossing = |(from, to): (usize, usize)| {
        let share = (level - heights[from]) / (heights[to] - heights[from]);
        let point =
            [0, 1].map(|axis| mesh[from][axis] + share * (mesh[to][axis] - mesh[from][axis]));
        ((heights[from] < level) != (heights[to] < level)).then_some(point)
    };
    let pieces = triangles
        .map(|[a, b, c]| Vec::from_iter([(a, b), (b, c), (c, a)].into_iter().filter_map(crossing)));
    pieces.filter(|piece| !piece.is_empty()).collect()
}
