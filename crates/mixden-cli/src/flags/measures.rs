//! What `score` and `walk-forward` share: the flags that say what to measure, and the output.

use anyhow::Result;
use mixden::Tail;
use mixden_trust::{Estimate, Evaluation, Importance, Options, ResultTable, Rule, WeightedSum};
use serde_json::{Value, json};

use crate::flags::values::{probability, tail};
use crate::output::terminal;

#[derive(clap::Args)]
#[command(next_help_heading = "What to measure")]
pub struct MeasureFlags {
    /// Print one JSON object; a score that isn't finite is the string "inf", "-inf" or "NaN"
    #[arg(long)]
    json: bool,
    /// Any of nll, crps, pinball0.05, interval0.9 (at any level), energy, poisson_deviance, and cde_loss,
    /// which is slow and so left out by default
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    scores: Option<Vec<Rule>>,
    /// Measure a weighted sum of the targets: 0.5,0.5 or a=1,b=-1. A weight may be a column's name
    #[arg(long, visible_alias = "weights", value_name = "WEIGHT,...", allow_hyphen_values = true)]
    linear: Option<WeightedSum>,
    /// The levels at which to measure coverage and width [default: 0.5,0.9,0.99]
    #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = probability)]
    coverage: Option<Vec<f64>>,
    /// The times of the Brier score [default: the events' quartiles, if rows can be censored]
    #[arg(long, value_name = "T,...", value_delimiter = ',', allow_hyphen_values = true)]
    brier: Option<Vec<f64>>,
    /// Break the results down by a column's levels, or by slices of its range; may be repeated
    #[arg(long, value_name = "COL")]
    pub by: Vec<String>,
    /// The slices of a numeric column
    #[arg(long, value_name = "N", default_value_t = Options::default().slices)]
    slices: usize,
    /// Backtest value at risk and expected shortfall in a tail of probability ALPHA
    #[arg(long, value_name = "ALPHA,...", value_delimiter = ',', value_parser = probability)]
    pub var: Vec<f64>,
    /// The tail of --var
    #[arg(long, default_value = "lower", value_parser = tail())]
    tail: Tail,
    /// Allow for correlation with this many neighbouring rows [default: 10 with a time column]
    #[arg(long, value_name = "N")]
    lags: Option<usize>,
}

impl MeasureFlags {
    /// The columns that hold the weights of a sum.
    pub fn weight_columns(&self) -> Vec<&str> {
        self.linear.iter().flat_map(WeightedSum::columns).collect()
    }

    pub fn options(&self) -> Options {
        let defaults = Options::default();
        Options {
            scores: self.scores.clone(),
            linear: self.linear.clone(),
            coverage: self.coverage.clone().unwrap_or(defaults.coverage),
            brier: self.brier.clone(),
            by: self.by.clone(),
            slices: self.slices,
            var: self.var.clone(),
            tail: self.tail,
            lags: self.lags,
            ..defaults
        }
    }

    pub fn print(&self, evaluation: &Evaluation, importance: Option<&[Importance]>) -> Result<()> {
        if !self.json {
            let table = importance.map(|inputs| ResultTable::of_importance(inputs).to_string());
            return terminal::print(&format!("{evaluation}\n{}", table.unwrap_or_default()));
        }
        let (mut object, value) = (json!(evaluation), |of: Estimate| json!(of)["value"].clone());
        for score in &evaluation.scores {
            object[score.name.to_string()] = value(score.model);
            object[format!("baseline_{}", score.name)] = score.baseline.map_or(Value::Null, value);
        }
        object["verdict"] = json!(evaluation.verdict());
        if let Some(importance) = importance {
            object["importance"] = json!(importance);
        }
        terminal::print(&object.to_string())
    }
}
