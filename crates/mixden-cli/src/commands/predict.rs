//! `mixden predict`: a row of results for each row of a table.

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use mixden::{Distribution, Model, Tail};
use mixden_data::files::Cells;

use crate::input::{self, ModelAndTable};
use crate::output::{self, RowFlags, Rows};
use crate::queries::{Query, Stat};
use crate::sets::SetFlags;
use crate::show;

const DEFAULT_LEVELS: [f64; 3] = [0.05, 0.5, 0.95];
/// About this many results are held at once.
const CHUNK_RESULTS: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: RowFlags,
    #[command(flatten)]
    files: ModelAndTable,
    #[command(flatten)]
    results: ResultFlags,
    #[command(flatten)]
    sets: SetFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Results (by default mean, std, q0.05, q0.5 and q0.95)")]
struct ResultFlags {
    /// Summaries of each distribution
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    stats: Vec<Stat>,
    /// Quantiles at these levels, as columns such as q0.05
    #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = probability)]
    quantiles: Vec<f64>,
    /// The probability of a target at or below Y
    #[arg(long, value_name = "Y,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = value)]
    cdf: Vec<f64>,
    /// The probability of a target above Y
    #[arg(long, value_name = "Y,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = value)]
    sf: Vec<f64>,
    /// The density at Y; for a count or a point mass, its probability
    #[arg(long, value_name = "Y,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = value)]
    pdf: Vec<f64>,
    /// Value at risk: the quantile that cuts off a tail of probability ALPHA, at most 0.5
    #[arg(long, value_name = "ALPHA,...", value_delimiter = ',', value_parser = probability)]
    var: Vec<f64>,
    /// Expected shortfall: the mean over a tail of probability ALPHA, at most 0.5
    #[arg(long, value_name = "ALPHA,...", value_delimiter = ',', value_parser = probability)]
    es: Vec<f64>,
    /// The tail of --var and --es
    #[arg(long, default_value = "lower", value_parser = tail())]
    tail: Tail,
    /// The probability of each of the model's point masses, as columns such as p0
    #[arg(long)]
    masses: bool,
    /// The mean of the target capped at Y [default: the longest follow-up of a censored model]
    #[arg(long, value_name = "Y", allow_negative_numbers = true, value_parser = value)]
    restricted_mean: Option<Option<f64>>,
}

fn value(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|value: &f64| !value.is_nan()).ok_or("expected a number")
}

pub fn probability(text: &str) -> Result<f64, &'static str> {
    let level = value(text).ok().filter(|level| (0.0..=1.0).contains(level));
    level.ok_or("expected a probability from 0 to 1, such as 0.05 for 5%")
}

pub fn tail() -> impl TypedValueParser<Value = Tail> {
    PossibleValuesParser::new(["lower", "upper"])
        .map(|name| if name == "upper" { Tail::Upper } else { Tail::Lower })
}

impl ResultFlags {
    /// `has_sets` says that other columns were asked for, so that no default is needed.
    fn queries(&self, model: &Model, has_sets: bool) -> Result<Vec<Query>> {
        let space = model.space();
        let masses =
            (!space.point_masses.is_empty()).then(|| Query::Masses(space.point_masses.clone()));
        let mut queries: Vec<_> = self.stats.iter().map(|&stat| Query::Stat(stat)).collect();
        if let Some(limit) = self.restricted_mean {
            let Some(limit) = limit.or(space.horizon) else {
                bail!(
                    "`--restricted-mean` needs a value, since the model wasn't fitted to right-censored data"
                );
            };
            queries.push(Query::RestrictedMean(limit));
        }
        queries
            .extend((!self.quantiles.is_empty()).then(|| Query::Quantiles(self.quantiles.clone())));
        queries.extend(self.cdf.iter().map(|&y| Query::Cdf(y)));
        queries.extend(self.sf.iter().map(|&y| Query::Sf(y)));
        queries.extend(self.pdf.iter().map(|&y| Query::Pdf(y)));
        queries.extend(self.var.iter().map(|&level| Query::ValueAtRisk(level, self.tail)));
        queries.extend(self.es.iter().map(|&level| Query::ExpectedShortfall(level, self.tail)));
        if self.masses && masses.is_none() {
            bail!(
                "`--masses`: the model has no point masses; `--pdf` gives the probability of a count"
            );
        }
        let is_default = queries.is_empty() && !self.masses && !has_sets;
        if is_default {
            // The data say nothing past the horizon, so they don't determine a mean.
            queries = match space.horizon {
                Some(horizon) => vec![Query::RestrictedMean(horizon)],
                None => vec![Query::Stat(Stat::Mean), Query::Stat(Stat::Std)],
            };
            queries.push(Query::Quantiles(DEFAULT_LEVELS.into()));
        }
        queries.extend(masses.filter(|_| is_default || self.masses));
        Ok(queries)
    }
}

impl Args {
    pub fn run(self) -> Result<()> {
        self.output.check(&self.files.paths())?;
        self.files.with(|model, table| {
            let queries = self.results.queries(model, self.sets.replaces_defaults())?;
            let sets = self.sets.for_model(model)?;
            note_extrapolation(model, &queries);
            let names = [names(model, &sets.targets, &queries), sets.names()].concat();
            let selection = input::inputs_and(model, table, &sets.wanted())?;
            let selection = selection.in_chunks_of(CHUNK_RESULTS / names.len());
            let rows =
                Rows { stage: "predicting", names, schema: model.schema(), table, selection };
            self.output.write(rows, |mut chunk, emit| {
                let predicted = sets.predict(&chunk.frame)?;
                chunk.kept.extend(results(&predicted, &queries)?);
                chunk.kept.extend(sets.columns(&predicted, &chunk.frame)?);
                emit(&chunk.kept)
            })
        })
    }
}

fn names(model: &Model, targets: &[&str], queries: &[Query]) -> Vec<String> {
    let plain = || queries.iter().flat_map(Query::names);
    let mut names: Vec<_> = match targets {
        [_] => plain().collect(),
        targets => targets
            .iter()
            .flat_map(|target| plain().map(move |name| format!("{target}_{name}")))
            .collect(),
    };
    let horizon = model.space().horizon.filter(|_| !queries.is_empty());
    names.extend(horizon.map(|_| "beyond_horizon".into()));
    names
}

fn results(predicted: &Distribution, queries: &[Query]) -> mixden::Result<Vec<Cells>> {
    let mut columns = Vec::new();
    let horizon = predicted.space().horizon.filter(|_| !queries.is_empty());
    let mut beyond = vec![false; predicted.len()];
    for target in 0..predicted.dims() {
        let marginal = (predicted.dims() > 1).then(|| predicted.marginal(target)).transpose()?;
        let marginal = marginal.as_ref().unwrap_or(predicted);
        for query in queries {
            for column in query.answer(marginal)? {
                if let Some(horizon) = horizon {
                    let reach = query.reach(marginal, &column)?;
                    beyond
                        .iter_mut()
                        .zip(reach)
                        .for_each(|(beyond, reach)| *beyond |= reach > horizon);
                }
                columns.push(column.into());
            }
        }
    }
    columns.extend(horizon.map(|_| Cells::Booleans(beyond.into_iter().map(Some).collect())));
    Ok(columns)
}

fn note_extrapolation(model: &Model, queries: &[Query]) {
    let unbounded: Vec<_> =
        queries.iter().filter(|query| query.reads_upper_tail()).flat_map(Query::names).collect();
    if let Some(horizon) = model.space().horizon.filter(|_| !unbounded.is_empty()) {
        output::note(&format!(
            "the data say nothing past the longest follow-up, {}, so these are extrapolations: {}; \
             `--restricted-mean` is not",
            show::number(horizon),
            unbounded.join(", "),
        ));
    }
}
