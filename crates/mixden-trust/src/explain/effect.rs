//! One input's average effect on a prediction: its partial dependence.

use mixden::{Column, ColumnKind, Error, Frame, Model, Result, Source};
use mixden_data::cells::date::DAY;
use mixden_data::empirical::spread::Sorted;
use mixden_data::find_name;
use serde::Serialize;

use crate::explain::background::{Background, EncodedColumn, ExplainOptions, commonest_levels};
use crate::explain::fan::quantiles;

const MOST_POSITIONS: usize = 50;
const MOST_LEVELS: usize = 15;
/// The share of the values at each end that lies outside their core.
const FRINGE: f64 = 0.01;

/// A statistic of real rows, had they all one value of an input, for each of some values.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Effect {
    /// The input.
    pub input: String,
    /// Its kind. A date's positions are seconds since 1970.
    pub kind: ColumnKind,
    /// The target.
    pub target: String,
    /// The statistic's name.
    pub statistic: String,
    /// The commonest levels of a categorical input, whose positions are 0, 1, …
    pub levels: Vec<String>,
    /// The input's values.
    pub positions: Vec<f64>,
    /// At each, the mean of the rows' statistics.
    pub means: Vec<f64>,
    /// At each, the 10% and 90% quantiles of the rows' statistics.
    pub bands: Vec<[f64; 2]>,
    /// The deciles of the input in the table, which show where the rows are.
    pub deciles: Vec<f64>,
}

/// The least and greatest of the finite values, but for any that lie farther outside the central
/// 98% than that is wide. Those would squeeze the rest of an axis into a corner.
pub fn usual_range(values: &[f64]) -> Option<[f64; 2]> {
    let sorted = Sorted::of(values.iter().copied().filter(|value| value.is_finite())).0;
    let fringe = ((FRINGE * sorted.len() as f64).ceil() as usize).min(sorted.len() / 8);
    let (low, high) = (*sorted.get(fringe)?, sorted[sorted.len() - 1 - fringe]);
    let reach = if high > low { high - low } else { f64::INFINITY };
    let is_usual = |value: &&f64| (low - reach..=high + reach).contains(*value);
    Some([*sorted.iter().find(is_usual)?, *sorted.iter().rfind(is_usual)?])
}

/// The effect of `input` on the rows of a table, which needs no targets.
pub fn effect(
    model: &Model,
    source: &dyn Source,
    input: &str,
    options: &ExplainOptions,
) -> Result<Effect> {
    let (schema, gauge) = (model.schema(), options.gauge(model)?);
    let names = Vec::from_iter(schema.inputs().iter().map(|it| it.name.clone()));
    let (input, rows) =
        (&schema.inputs()[find_name(&names, input)?], options.candidates(model, source)?);
    let levels = Vec::from_iter(commonest_levels(input).into_iter().take(MOST_LEVELS));
    let (positions, deciles) = match input.kind() {
        ColumnKind::Categorical => ((0..levels.len()).map(|at| at as f64).collect(), Vec::new()),
        _ => {
            let values = rows.times(&input.name)?;
            let none = || Error::column(&input.name, "has no finite value in these rows");
            let levels: [f64; 9] = std::array::from_fn(|step| (step + 1) as f64 / 10.0);
            (
                positions(&values, input.kind()).ok_or_else(none)?,
                quantiles(values.into_iter(), levels).into(),
            )
        }
    };
    let swept = match input.kind() {
        ColumnKind::Numeric => Column::Numeric(positions.clone()),
        ColumnKind::Date => Column::Date(positions.clone()),
        ColumnKind::Categorical => Column::text(levels.iter().copied().map(Some)),
    };
    let copies = rows.select(&vec![0; positions.len()]);
    let mut columns = copies.columns().to_vec();
    columns[copies.position(&input.name)?] = swept;
    let swept = schema.encode(&Frame::new(copies.names().iter().zip(columns))?)?;

    let mut inputs = Background::pick(&gauge, &rows, options.max_background)?.inputs;
    let (mut means, mut bands) = (Vec::new(), Vec::new());
    for position in 0..positions.len() {
        for row in 0..inputs.rows {
            EncodedColumn::Input(input.slots()).copy((&swept, position), (&mut inputs, row));
        }
        let (values, _) = gauge.read(&inputs)?;
        means.push(values.iter().sum::<f64>() / values.len() as f64);
        bands.push(quantiles(values.into_iter(), [0.1, 0.9]));
    }
    Ok(Effect {
        input: input.name.clone(),
        kind: input.kind(),
        target: schema.roles().targets[gauge.target].clone(),
        statistic: options.statistic.to_string(),
        levels: levels.into_iter().map(String::from).collect(),
        positions,
        means,
        bands,
        deciles,
    })
}

/// The distinct values in the usual range or, if those are many, even steps across it. Long steps
/// in time are whole days or weeks, or they would land all over those cycles and draw a zigzag.
fn positions(values: &[f64], kind: ColumnKind) -> Option<Vec<f64>> {
    let [least, most] = usual_range(values)?;
    let mut distinct =
        Sorted::of(values.iter().copied().filter(|it| (least..=most).contains(it))).0;
    distinct.dedup();
    if distinct.len() <= MOST_POSITIONS {
        return Some(distinct);
    }
    let even = (most - least) / (MOST_POSITIONS - 1) as f64;
    let cycle =
        [7.0 * DAY, DAY].into_iter().find(|cycle| kind == ColumnKind::Date && 4.0 * even > *cycle);
    let step = cycle.map_or(even, |cycle| cycle * (even / cycle).ceil());
    let steps = ((most - least) / step + 1e-9) as usize;
    Some((0..=steps).map(|at| least + step * at as f64).collect())
}
