//! `mixden fit`: from a table to a saved model.

use anyhow::Result;

use crate::fitting::training::Training;

#[derive(clap::Args)]
pub struct FitArgs {
    #[command(flatten)]
    training: Training,
}

impl FitArgs {
    pub fn run(self) -> Result<()> {
        self.training.run(None, |config, data, observer| {
            let (model, _) = mixden::fit(config, data, observer)?;
            Ok((model, String::new()))
        })
    }
}
