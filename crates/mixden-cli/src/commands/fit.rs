//! `mixden fit`: from a table to a saved model.

use anyhow::Result;

use crate::training::Training;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    training: Training,
}

impl Args {
    pub fn run(self) -> Result<()> {
        self.training.run(None, |config, data, observer| {
            let (model, _) = mixden::fit(config, data, observer)?;
            Ok((model, String::new()))
        })
    }
}
