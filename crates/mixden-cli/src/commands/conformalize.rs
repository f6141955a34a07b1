//! `mixden conformalize`: calibrates a saved model's intervals and regions.

use std::path::PathBuf;

use anyhow::Result;
use mixden::Model;
use mixden_data::files::Table;

use crate::input::{self, ModelAndTable};
use crate::output;
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    /// Where to save the calibrated model
    #[arg(long, short, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    files: ModelAndTable,
}

impl Args {
    pub fn run(self) -> Result<()> {
        output::check_model_path(&self.out, &self.files.paths())?;
        self.files.with(|model, table| {
            let model = conformalize(model, table)?;
            output::save(&model, &self.out)?;
            let (rows, out) = (model.calibration().rows(), self.out.display());
            output::print(&format!("Calibrated on {rows} rows and saved to {out}"))
        })
    }
}

/// The model, calibrated on a table.
pub fn conformalize(model: &Model, table: &Table) -> mixden::Result<Model> {
    let rows = input::inputs_and_targets(model, table, &[])?;
    input::note_absent_columns(model, table);
    model.conformalize(&Bar::new("calibrating").following(&rows)).map_err(|e| table.locate(e))
}
