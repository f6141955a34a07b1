//! The one number of a prediction that is explained.

use std::fmt;
use std::str::FromStr;

use mixden::dist::{Query, QueryInput};
use mixden::{Distribution, Error, Model, Result};
use mixden_data::Inputs;
use mixden_data::text::exactly;
use serde::Deserialize;

const QUARTILES: [f64; 2] = [0.25, 0.75];

/// A summary of one target's distribution. As text it is `mean`, `std` or `spread`, `iqr`,
/// `restricted_mean`, `median`, or a level such as `q0.9` or `0.9`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Statistic {
    /// The mean.
    #[default]
    Mean,
    /// The standard deviation.
    Std,
    /// The distance between the quartiles, which is finite however heavy the tails are.
    Iqr,
    /// The mean up to the longest follow-up of censored training rows.
    RestrictedMean,
    /// The quantile at a level strictly between 0 and 1.
    Quantile(f64),
}

impl FromStr for Statistic {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match (text, text.strip_prefix('q').unwrap_or(text).parse()) {
            ("mean", _) => Self::Mean,
            ("std" | "spread", _) => Self::Std,
            ("iqr", _) => Self::Iqr,
            ("restricted_mean", _) => Self::RestrictedMean,
            ("median", _) => Self::Quantile(0.5),
            (_, Ok(level)) if 0.0 < level && level < 1.0 => Self::Quantile(level),
            _ => {
                let known =
                    "mean, std, iqr, restricted_mean, median, or a quantile's level such as 0.9";
                return Err(Error::option("statistic", format!("can't be `{text}`; give {known}")));
            }
        })
    }
}

impl TryFrom<String> for Statistic {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// The name that `predict` gives its column.
impl fmt::Display for Statistic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Mean => out.write_str("mean"),
            Self::Std => out.write_str("std"),
            Self::Iqr => out.write_str("iqr"),
            Self::RestrictedMean => out.write_str("restricted_mean"),
            Self::Quantile(level) => write!(out, "q{}", exactly(level)),
        }
    }
}

/// A statistic of one of a model's targets, as a function of encoded rows.
pub(crate) struct Gauge<'a> {
    pub model: &'a Model,
    pub target: usize,
    statistic: Statistic,
    query: Query,
    arguments: Vec<f64>,
}

impl<'a> Gauge<'a> {
    /// Several targets need the name of one.
    pub fn new(model: &'a Model, statistic: Statistic, target: Option<&str>) -> Result<Self> {
        let targets = &model.schema().roles().targets;
        let target = match target {
            Some(name) => mixden_data::find_name(targets, name).ok(),
            None => (targets.len() == 1).then_some(0),
        };
        let choice = || format!("must name one of `{}`", targets.join("`, `"));
        let target = target.ok_or_else(|| Error::option("target", choice()))?;
        let (query, arguments) = match (statistic, model.space().horizon) {
            (Statistic::Mean, _) => (Query::Mean, vec![]),
            (Statistic::Std, _) => (Query::Std, vec![]),
            (Statistic::Iqr, _) => (Query::Quantiles, QUARTILES.into()),
            (Statistic::Quantile(level), _) => (Query::Quantiles, vec![level]),
            (Statistic::RestrictedMean, Some(horizon)) => (Query::RestrictedMean, vec![horizon]),
            (Statistic::RestrictedMean, None) => {
                let problem = "can be `restricted_mean` only for a model of right-censored rows";
                return Err(Error::option("statistic", problem));
            }
        };
        Ok(Self { model, target, statistic, query, arguments })
    }

    /// Each row's statistic, and whether any reads its distribution past the model's horizon.
    pub fn read(&self, inputs: &Inputs) -> Result<(Vec<f64>, bool)> {
        let (mut values, mut is_beyond) = (Vec::with_capacity(inputs.rows), false);
        for rows in Vec::from_iter(0..inputs.rows).chunks(self.model.chunk_rows()) {
            let predicted = self.of_target(self.model.predict_encoded(&inputs.select(rows))?)?;
            let input = QueryInput { values: &self.arguments, ..QueryInput::default() };
            let answer = self.query.answer(&predicted, input)?;
            let flags = self.query.beyond_horizon(&predicted, input, &answer)?;
            is_beyond |= flags.is_some_and(|flags| flags.contains(&true));
            match self.statistic {
                Statistic::Iqr => values.extend(answer.chunks(2).map(|ends| ends[1] - ends[0])),
                _ => values.extend(answer),
            }
        }
        if values.iter().any(|value| !value.is_finite()) {
            let problem = format!(
                "is `{}`, which is infinite under this model's heavy tail; take `iqr` or a quantile",
                self.statistic
            );
            return Err(Error::option("statistic", problem));
        }
        Ok((values, is_beyond))
    }

    fn of_target(&self, predicted: Distribution) -> Result<Distribution> {
        Ok(if predicted.dims() > 1 { predicted.marginal(self.target)? } else { predicted })
    }
}
