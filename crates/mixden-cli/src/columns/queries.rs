//! The columns of `predict` that are one number from one target's distribution.

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use mixden::dist::{Query, QueryInput};
use mixden::{Distribution, Model, Tail};
use mixden_data::files::Cells;
use mixden_data::text::{describe_silence, statistic};

use crate::flags::values::{layer, probability, tail, value};
use crate::output::terminal::note;

/// The quantiles that are shown unless others are asked for.
pub const DEFAULT_LEVELS: [f64; 3] = [0.05, 0.5, 0.95];

#[derive(clap::Args)]
#[command(next_help_heading = "Results (by default mean, std, q0.05, q0.5 and q0.95)")]
pub struct ResultFlags {
    /// Summaries of each distribution
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = stat())]
    stats: Vec<Query>,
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
    /// The hazard at Y; for a count or a point mass, the probability of Y given at least Y
    #[arg(long, value_name = "Y,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = value)]
    hazard: Vec<f64>,
    /// Minus the logarithm of the probability of a target above Y
    #[arg(long, value_name = "Y,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = value)]
    cumulative_hazard: Vec<f64>,
    /// The mean of the part of the target that lies between LOW and HIGH, which may be inf
    #[arg(long, value_name = "LOW:HIGH,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = layer)]
    layer: Vec<[f64; 2]>,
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

fn stat() -> impl TypedValueParser<Value = Query> {
    use Query::*;
    let stats = [Mean, Std, Var, Median, Mode, Skewness, Kurtosis, Entropy];
    let aliases = |stat| (stat == Var).then_some("variance");
    PossibleValuesParser::new(stats.map(|it| PossibleValue::new(it.name()).aliases(aliases(it))))
        .map(move |name| stats.into_iter().find(|stat| stat.name() == name).unwrap_or(Var))
}

/// A query, its values, and the names of its columns for one target.
type Asked = (Query, Vec<f64>, Vec<String>);

/// Those flags, checked against a model.
pub struct QueryColumns {
    /// For each target.
    asked: Vec<Vec<Asked>>,
    tail: Tail,
    /// Whether a last column flags the rows that are read where the data say nothing.
    flags_horizon: bool,
}

impl ResultFlags {
    /// `targets` are those to predict. `has_sets` says that other columns were asked for, so
    /// that no default is needed.
    pub fn for_model(
        &self,
        model: &Model,
        targets: &[usize],
        has_sets: bool,
    ) -> Result<QueryColumns> {
        let horizon = model.space().horizon;
        let plain = |query: Query, values| (query, values, vec![query.name().to_owned()]);
        let numbered = |query, prefix: &str, values: &[f64]| {
            let cells = Cells::from(values.to_vec());
            let names = (0..values.len()).map(|at| format!("{prefix}{}", cells.text(at)));
            (!values.is_empty()).then(|| (query, values.to_vec(), names.collect()))
        };
        let mut asked = Vec::from_iter(self.stats.iter().map(|&stat| plain(stat, vec![])));
        if let Some(limit) = self.restricted_mean {
            let limit = limit.or(horizon).context(
                "`--restricted-mean` needs a value, since the model wasn't fitted to right-censored data",
            )?;
            asked.push(plain(Query::RestrictedMean, vec![limit]));
        }
        asked.extend(numbered(Query::Quantiles, "q", &self.quantiles));
        for (query, prefix, values) in [
            (Query::Cdf, "cdf", &self.cdf),
            (Query::Sf, "sf", &self.sf),
            (Query::Pdf, "pdf", &self.pdf),
            (Query::Hazard, "hazard", &self.hazard),
            (Query::CumulativeHazard, "cumulative_hazard", &self.cumulative_hazard),
            (Query::ValueAtRisk, "var", &self.var),
            (Query::ExpectedShortfall, "es", &self.es),
        ] {
            asked.extend(values.chunks(1).filter_map(|value| numbered(query, prefix, value)));
        }
        for ends in &self.layer {
            let cells = Cells::from(ends.to_vec());
            asked.push((
                Query::Layer,
                ends.to_vec(),
                vec![format!("layer{}_{}", cells.text(0), cells.text(1))],
            ));
        }
        ensure!(
            !(self.masses && model.space().masses() == 0),
            "`--masses`: the model has no point masses; `--pdf` gives the probability of a count"
        );
        let is_default = asked.is_empty() && !self.masses && !has_sets;
        if is_default {
            // The data say nothing past the horizon, so they don't determine a mean.
            asked = match horizon {
                Some(horizon) => vec![plain(Query::RestrictedMean, vec![horizon])],
                None => vec![plain(Query::Mean, vec![]), plain(Query::Std, vec![])],
            };
            asked.extend(numbered(Query::Quantiles, "q", &DEFAULT_LEVELS));
        }
        let of_target = |&target: &usize| {
            let masses =
                numbered(Query::MassProbabilities, "p", &model.space().kinds[target].point_masses);
            asked.iter().cloned().chain(masses.filter(|_| is_default || self.masses)).collect()
        };
        let asked: Vec<Vec<Asked>> = targets.iter().map(of_target).collect();
        let flags_horizon = model.space().known_range().is_some() && !asked[0].is_empty();
        Ok(QueryColumns { asked, tail: self.tail, flags_horizon })
    }
}

impl QueryColumns {
    pub fn names(&self, targets: &[&str]) -> Vec<String> {
        let mut names = Vec::new();
        for (target, asked) in targets.iter().zip(&self.asked) {
            let plain = asked.iter().flat_map(|(.., names)| names);
            names.extend(plain.map(|name| prefix(targets, target) + name));
        }
        names.extend(self.flags_horizon.then(|| "beyond_horizon".into()));
        names
    }

    /// The columns of [`Self::names`].
    pub fn columns(&self, predicted: &Distribution) -> mixden::Result<Vec<Cells>> {
        let (mut columns, mut beyond) = (Vec::new(), vec![false; predicted.len()]);
        for (target, asked) in self.asked.iter().enumerate() {
            let marginal =
                (predicted.dims() > 1).then(|| predicted.marginal(target)).transpose()?;
            let marginal = marginal.as_ref().unwrap_or(predicted);
            for (query, values, names) in asked {
                let (values, thresholds) =
                    values.split_at(if *query == Query::Layer { 1 } else { values.len() });
                let input =
                    QueryInput { values, thresholds, tail: self.tail, ..QueryInput::default() };
                let answer = query.answer(marginal, input)?;
                let flags = query.beyond_horizon(marginal, input, &answer)?.unwrap_or_default();
                for (beyond, flags) in beyond.iter_mut().zip(flags.chunks(names.len())) {
                    *beyond |= flags.contains(&true);
                }
                columns.extend(split(&answer, names.len()));
            }
        }
        let beyond = || Cells::Booleans(beyond.into_iter().map(Some).collect());
        columns.extend(self.flags_horizon.then(beyond));
        Ok(columns)
    }

    pub fn note_extrapolation(&self, model: &Model) {
        let unbounded =
            self.asked[0].iter().filter(|(query, ..)| query.reads_upper_tail(self.tail));
        let names = Vec::from_iter(unbounded.map(|(.., names)| names.concat())).join(", ");
        if let Some(horizon) = model.space().horizon.filter(|_| !names.is_empty()).map(statistic) {
            note(&format!(
                "the data say nothing past the longest follow-up, {horizon}, so these are \
                 extrapolations: {names}; `--restricted-mean` is not"
            ));
        }
        let is_cut = model.space().truncation.iter().flatten().any(|side| side.outermost.is_some());
        if let Some(place) = describe_silence(model.space()).filter(|_| is_cut) {
            note(&format!(
                "the data say nothing {place}; every result rests on a guess of the probability there"
            ));
        }
    }
}

/// The names as they are for one target, and otherwise once for each, behind its name.
pub fn for_each_target(targets: &[&str], names: &[String]) -> Vec<String> {
    let own = |target| names.iter().map(move |name| prefix(targets, target) + name);
    targets.iter().copied().flat_map(own).collect()
}

fn prefix(targets: &[&str], target: &str) -> String {
    if targets.len() == 1 { String::new() } else { format!("{target}_") }
}

/// The columns of rows that are `width` values long.
pub fn split(rows: &[f64], width: usize) -> impl Iterator<Item = Cells> {
    (0..width).map(move |at| Vec::from_iter(rows.iter().skip(at).step_by(width).copied()).into())
}
