//! A weighted sum of a model's targets, such as a portfolio.

use std::collections::BTreeMap;
use std::str::FromStr;

use mixden::{Error, Frame, Result};
use mixden_data::find_name;
use serde::Deserialize;

const OPTION: &str = "linear";

/// One target's weight.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum SumWeight {
    /// The same in every row.
    Fixed(f64),
    /// The name of the column that has each row's.
    Column(String),
}

/// The weights of a sum. As text they are `0.5,0.5`, or `a=1,b=-1`, or `a=held_a`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "`linear` as a list of weights, or a map from targets to weights")]
pub enum WeightedSum {
    /// One for each target.
    InOrder(Vec<SumWeight>),
    /// Targets that aren't named have none.
    ByName(BTreeMap<String, SumWeight>),
}

impl FromStr for WeightedSum {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let weight = |text: &str| {
            text.trim()
                .parse()
                .map_or_else(|_| SumWeight::Column(text.trim().into()), SumWeight::Fixed)
        };
        if !text.contains('=') {
            return Ok(Self::InOrder(text.split(',').map(weight).collect()));
        }
        let mut named = BTreeMap::new();
        for term in text.split(',') {
            let (name, value) =
                term.rsplit_once('=').ok_or("name every weight's target, or none")?;
            if named.insert(name.trim().into(), weight(value)).is_some() {
                return Err(format!("`{}` has two weights", name.trim()));
            }
        }
        Ok(Self::ByName(named))
    }
}

impl WeightedSum {
    /// The columns that hold weights.
    pub fn columns(&self) -> Vec<&str> {
        let weights = match self {
            Self::InOrder(weights) => Vec::from_iter(weights),
            Self::ByName(weights) => weights.values().collect(),
        };
        let names = weights.into_iter().filter_map(|weight| match weight {
            SumWeight::Column(name) => Some(&**name),
            SumWeight::Fixed(_) => None,
        });
        names.collect()
    }

    /// The weight of each of `targets`.
    pub fn of_targets(&self, targets: &[String]) -> Result<Vec<&SumWeight>> {
        let refuse = |problem: String| Err(Error::option(OPTION, problem));
        let listed = || targets.join("`, `");
        let weights = match self {
            Self::InOrder(weights) if weights.len() == targets.len() => weights.iter().collect(),
            Self::InOrder(weights) => {
                return refuse(format!(
                    "needs a weight for each of `{}`, and has {}",
                    listed(),
                    weights.len()
                ));
            }
            Self::ByName(named) => {
                let mut weights = vec![None; targets.len()];
                for (name, weight) in named {
                    let Ok(target) = find_name(targets, name) else {
                        return refuse(format!("names `{name}`, which isn't among `{}`", listed()));
                    };
                    if weights[target].replace(weight).is_some() {
                        return refuse(format!("has two weights for `{}`", targets[target]));
                    }
                }
                Vec::from_iter(weights.into_iter().map(|it| it.unwrap_or(&SumWeight::Fixed(0.0))))
            }
        };
        if weights.iter().any(|it| matches!(it, SumWeight::Fixed(value) if !value.is_finite())) {
            return refuse("needs finite weights".into());
        }
        Ok(weights)
    }

    /// The weights of a table's rows: rows × targets. `number` gives a row's place, counted from 1.
    pub fn of_rows(
        &self,
        targets: &[String],
        frame: &Frame,
        number: impl Fn(usize) -> usize,
    ) -> Result<Vec<f64>> {
        let column = |weight: &SumWeight| match weight {
            SumWeight::Fixed(value) => Ok(vec![*value; frame.rows()]),
            SumWeight::Column(name) => {
                let values = frame.times(name)?;
                let Some(row) = values.iter().position(|it| !it.is_finite()) else {
                    return Ok(values);
                };
                let problem = "a weight of the sum must be a finite number".into();
                Err(Error::BadCell { row: number(row), column: name.clone(), problem })
            }
        };
        let columns =
            self.of_targets(targets)?.into_iter().map(column).collect::<Result<Vec<_>>>()?;
        Ok((0..frame.rows()).flat_map(|row| columns.iter().map(move |cells| cells[row])).collect())
    }
}
