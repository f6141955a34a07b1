//! Proper scoring rules. Lower is better for all of them.

use std::fmt;
use std::ops::Neg;
use std::str::FromStr;

use mixden::dist::{CountLaw, Draws, TargetKind, TargetSpace};
use mixden::internal::log_likelihoods;
use mixden::{Distribution, Error, Result};
use mixden_data::Observed;
use serde::{Deserialize, Serialize};

/// Draws for ∫ p² of one distribution that serves all rows, whose error doesn't average out.
const SHARED_DRAWS: usize = 20_000;

/// A way to score a predicted distribution against what happened. Lower is better.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Rule {
    /// `nll`: the negative log-likelihood, the only score that takes censored rows.
    Nll,
    /// `crps`: the continuous ranked probability score of one target.
    Crps,
    /// `pinball0.05`: the loss of the quantile at this level.
    Pinball(f64),
    /// `interval0.9`: the width of this central interval, plus 2 / (1 − coverage) times any miss.
    Interval(f64),
    /// `cde_loss`: ∫ p² − 2 p(y).
    CdeLoss,
    /// `energy`: E‖Y − y‖ − ½ E‖Y − Y′‖, which extends the CRPS to several targets.
    Energy,
    /// `poisson_deviance`: 2 (y ln(y / m) − y + m), where m is the predicted mean. It judges that alone.
    PoissonDeviance,
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Nll => write!(out, "nll"),
            Self::Crps => write!(out, "crps"),
            Self::Pinball(level) => write!(out, "pinball{level}"),
            Self::Interval(coverage) => write!(out, "interval{coverage}"),
            Self::CdeLoss => write!(out, "cde_loss"),
            Self::Energy => write!(out, "energy"),
            Self::PoissonDeviance => write!(out, "poisson_deviance"),
        }
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let level = |prefix| name.strip_prefix(prefix)?.parse().ok().filter(|&p| is_level(p));
        let plain = [Self::Nll, Self::Crps, Self::CdeLoss, Self::Energy, Self::PoissonDeviance];
        let found = plain.into_iter().find(|rule| rule.to_string() == name);
        let found = found.or(level("pinball").map(Self::Pinball));
        found.or(level("interval").map(Self::Interval)).ok_or_else(|| {
            let problem = format!(
                "`{name}` isn't one of nll, crps, cde_loss, energy, poisson_deviance, or pinball or \
                 interval followed by a level between 0 and 1, as in pinball0.05"
            );
            Error::option("scores", problem)
        })
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

impl TryFrom<String> for Rule {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

pub(crate) fn is_level(level: f64) -> bool {
    level > 0.0 && level < 1.0
}

impl Rule {
    /// The scores that suit this many targets. The CDE loss isn't among them, since with many
    /// components it takes longer than all the others together.
    pub fn defaults(dims: usize) -> Vec<Self> {
        use Rule::*;
        match dims {
            1 => vec![Nll, Crps, Pinball(0.05), Pinball(0.5), Pinball(0.95), Interval(0.9)],
            _ => vec![Nll, Energy],
        }
    }

    /// Whether two models' scores are on one scale. A probability and a density are not.
    pub(crate) fn compares(self, first: &TargetSpace, second: &TargetSpace) -> bool {
        let is_same = |(first, second): (&TargetKind, &TargetKind)| match (first.grid, second.grid)
        {
            (Some(a), Some(b)) => a.step == b.step && a.cell(b.origin).is_some(),
            (None, None) => first.point_masses == second.point_masses,
            _ => false,
        };
        let is_same_kind = first.kinds.iter().zip(&second.kinds).all(is_same);
        is_same_kind || !matches!(self, Self::Nll | Self::CdeLoss)
    }

    /// Each row's score. `predicted` has a distribution for each row, or one for all.
    pub(crate) fn rows(
        self,
        predicted: &Distribution,
        observed: &Observed,
        draws: Draws,
    ) -> Result<Vec<f64>> {
        let y = &observed.targets;
        Ok(match self {
            Self::Nll => log_likelihoods(predicted, observed)?.into_iter().map(Neg::neg).collect(),
            Self::Crps => predicted.crps(y)?,
            Self::Energy => predicted.energy_score(y, draws)?,
            Self::PoissonDeviance => {
                let loss = |(&y, &mean): (&f64, &f64)| match y >= 0.0 && mean >= 0.0 {
                    true if mean == f64::INFINITY => mean,
                    true => CountLaw::new(mean, f64::INFINITY).deviance(y),
                    false => f64::NAN,
                };
                y.iter().zip(predicted.mean()?.iter().cycle()).map(loss).collect()
            }
            Self::Pinball(level) => {
                let loss = |(y, q): (&f64, &f64)| (level * (y - q)).max((1.0 - level) * (q - y));
                y.iter().zip(predicted.ppf(&[level])?.iter().cycle()).map(loss).collect()
            }
            Self::Interval(coverage) => {
                let loss = |(y, ends): (&f64, &[f64])| {
                    let miss = (ends[0] - y).max(y - ends[1]).max(0.0);
                    ends[1] - ends[0] + 2.0 / (1.0 - coverage) * miss
                };
                y.iter().zip(predicted.interval(&[coverage])?.chunks(2).cycle()).map(loss).collect()
            }
            Self::CdeLoss => {
                let is_shared = predicted.len() < observed.rows();
                let draws = if is_shared { Draws { count: SHARED_DRAWS, ..draws } } else { draws };
                let squares = predicted.squared_pdf_integral(draws)?;
                let pairs = predicted.pdf(y)?.into_iter().zip(squares.iter().cycle());
                pairs.map(|(pdf, square)| square - 2.0 * pdf).collect()
            }
        })
    }
}
