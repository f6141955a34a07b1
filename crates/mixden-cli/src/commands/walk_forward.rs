//! `mixden walk-forward`: refits as time advances, and scores each period's forecasts.

use anyhow::Result;
use mixden_trust::{Walk, walk_forward};

use crate::fitting::training::Learning;
use crate::flags::measures::MeasureFlags;

#[derive(clap::Args)]
#[command(mut_arg("time", |time| time.required(true)))]
pub struct WalkForwardArgs {
    /// The periods, each forecast by a model fitted to all earlier rows
    #[arg(long, value_name = "N", default_value_t = Walk::default().folds)]
    folds: usize,
    /// The share of the rows, from the earliest, that are only trained on
    #[arg(long, value_name = "SHARE", default_value_t = Walk::default().initial)]
    initial: f64,
    #[command(flatten)]
    learning: Learning,
    #[command(flatten)]
    measures: MeasureFlags,
}

impl WalkForwardArgs {
    pub fn run(self) -> Result<()> {
        let (walk, options) =
            (Walk { folds: self.folds, initial: self.initial }, self.measures.options());
        let weights = self.measures.weight_columns().into_iter().map(String::from);
        let also = Vec::from_iter(weights.chain(options.by.clone()));
        let evaluation = self.learning.run(&also, |config, data, observer| {
            walk_forward(config, data, (walk, &options), observer)
        })?;
        self.measures.print(&evaluation, None)
    }
}
