//! The columns that `predict` can write: the name of each, and the query behind it.

use mixden::{Distribution, Tail, dist};
use mixden_data::files::Cells;

/// A summary of a distribution that takes no argument.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Stat {
    Mean,
    Std,
    #[value(alias = "variance")]
    Var,
    Median,
    Mode,
    Skewness,
    Kurtosis,
}

/// One or more columns of output about one target.
#[derive(Clone)]
pub enum Query {
    Stat(Stat),
    Quantiles(Vec<f64>),
    Cdf(f64),
    Sf(f64),
    Pdf(f64),
    ValueAtRisk(f64, Tail),
    ExpectedShortfall(f64, Tail),
    /// The probability of each of these, the model's point masses.
    Masses(Vec<f64>),
    RestrictedMean(f64),
}

impl Query {
    pub fn names(&self) -> Vec<String> {
        let each = |prefix: &str, values: &[f64]| {
            let values = Cells::from(values.to_vec());
            (0..values.rows()).map(|row| format!("{prefix}{}", values.text(row))).collect()
        };
        match self {
            Self::Stat(stat) => clap::ValueEnum::to_possible_value(stat)
                .iter()
                .map(|value| value.get_name().into())
                .collect(),
            Self::Quantiles(levels) => each("q", levels),
            Self::Cdf(y) => each("cdf", &[*y]),
            Self::Sf(y) => each("sf", &[*y]),
            Self::Pdf(y) => each("pdf", &[*y]),
            Self::ValueAtRisk(level, _) => each("var", &[*level]),
            Self::ExpectedShortfall(level, _) => each("es", &[*level]),
            Self::Masses(masses) => each("p", masses),
            Self::RestrictedMean(_) => vec!["restricted_mean".into()],
        }
    }

    /// The values of each column, for the distributions of one target.
    pub fn answer(&self, target: &Distribution) -> Result<Vec<Vec<f64>>, dist::Error> {
        let columns = |values: Vec<f64>, width: usize| {
            (0..width)
                .map(|column| values.iter().skip(column).step_by(width).copied().collect())
                .collect()
        };
        Ok(vec![match self {
            Self::Quantiles(levels) => return Ok(columns(target.quantiles(levels)?, levels.len())),
            Self::Masses(masses) => return Ok(columns(target.mass_probabilities()?, masses.len())),
            Self::Stat(Stat::Mean) => target.mean()?,
            Self::Stat(Stat::Std) => target.std()?,
            Self::Stat(Stat::Var) => target.var()?,
            Self::Stat(Stat::Median) => target.median()?,
            Self::Stat(Stat::Mode) => target.mode()?,
            Self::Stat(Stat::Skewness) => target.skewness()?,
            Self::Stat(Stat::Kurtosis) => target.kurtosis()?,
            Self::Cdf(y) => target.cdf(&[*y])?,
            Self::Sf(y) => target.sf(&[*y])?,
            Self::Pdf(y) => target.pdf(&[*y])?,
            Self::ValueAtRisk(level, tail) => target.value_at_risk(&[*level], *tail)?,
            Self::ExpectedShortfall(level, tail) => target.expected_shortfall(&[*level], *tail)?,
            Self::RestrictedMean(limit) => target.restricted_mean(&[*limit])?,
        }])
    }

    /// Whether the result depends on the whole upper tail.
    pub fn reads_upper_tail(&self) -> bool {
        match self {
            Self::Stat(stat) => !matches!(stat, Stat::Median | Stat::Mode),
            Self::ExpectedShortfall(_, tail) => *tail == Tail::Upper,
            _ => false,
        }
    }

    /// For each row, the value of the target up to which a column of `results` reads its
    /// distribution.
    pub fn reach(&self, target: &Distribution, results: &[f64]) -> Result<Vec<f64>, dist::Error> {
        let everywhere = |y| vec![y; results.len()];
        Ok(match self {
            _ if self.reads_upper_tail() => everywhere(f64::INFINITY),
            Self::Quantiles(_) | Self::ValueAtRisk(..) | Self::Stat(_) => results.to_vec(),
            Self::Cdf(y) | Self::Sf(y) | Self::Pdf(y) | Self::RestrictedMean(y) => everywhere(*y),
            Self::ExpectedShortfall(level, tail) => target.value_at_risk(&[*level], *tail)?,
            Self::Masses(_) => everywhere(f64::NEG_INFINITY),
        })
    }
}
