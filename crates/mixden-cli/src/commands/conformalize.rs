//! `mixden conformalize`: calibrates a saved model's intervals and regions.

use std::path::PathBuf;

use anyhow::Result;

use crate::input::{self, ModelAndTable};
use crate::output::{files, terminal};

#[derive(clap::Args)]
pub struct ConformalizeArgs {
    /// Where to save the calibrated model
    #[arg(long, short, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    files: ModelAndTable,
}

impl ConformalizeArgs {
    pub fn run(self) -> Result<()> {
        files::check_model_path(&self.out, &self.files.paths())?;
        self.files.with(|model, table| {
            let model = input::conformalize(model, table)?;
            files::save(&model, &self.out)?;
            let (rows, out) = (model.calibration().rows(), self.out.display());
            terminal::print(&format!("Calibrated on {rows} rows and saved to {out}"))
        })
    }
}
