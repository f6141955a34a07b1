//! `mixden inspect`: what a saved model is.

use std::path::PathBuf;

use anyhow::Result;

use crate::flags::options::as_flags;
use crate::input;
use crate::output::terminal;

#[derive(clap::Args)]
pub struct InspectArgs {
    /// A model saved by `fit` or `tune`
    model: PathBuf,
    /// Print only the options, as the recipe filled them in
    #[arg(long)]
    options: bool,
}

impl InspectArgs {
    pub fn run(self) -> Result<()> {
        let model = input::load(&self.model)?;
        terminal::print(&if self.options { as_flags(model.config()) } else { model.to_string() })
    }
}
