//! `mixden conformalize`: calibrates a saved model's intervals and regions.

use std::path::PathBuf;

use anyhow::Result;

use crate::fitting::calibrating::conformalize;
use crate::flags::outcomes::OutcomeFlags;
use crate::input::ModelAndTable;
use crate::output::{files, terminal};

#[derive(clap::Args)]
pub struct ConformalizeArgs {
    /// Where to save the calibrated model
    #[arg(long, short, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    files: ModelAndTable,
    #[command(flatten)]
    outcomes: OutcomeFlags,
}

impl ConformalizeArgs {
    pub fn run(self) -> Result<()> {
        files::check_model_path(&self.out, &self.files.paths())?;
        self.files.with(|model, table| {
            let model = conformalize(model, table, &self.outcomes)?;
            files::save(&model, &self.out)?;
            let (rows, out) = (model.calibration().rows(), self.out.display());
            terminal::print(&format!("Calibrated on {rows} rows and saved to {out}"))
        })
    }
}
