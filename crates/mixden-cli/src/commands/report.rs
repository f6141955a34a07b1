//! `mixden report`: an HTML page on how far a model can be believed.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::flags::outcomes::OutcomeFlags;
use crate::input::{self, ModelAndTable};
use crate::output::{files, progress::StageBar, terminal};

#[derive(clap::Args)]
pub struct ReportArgs {
    /// Where to write the page; - is standard output
    #[arg(long, short, value_name = "FILE.html", default_value = "report.html")]
    out: PathBuf,
    #[command(flatten)]
    files: ModelAndTable,
    #[command(flatten)]
    outcomes: OutcomeFlags,
}

impl ReportArgs {
    pub fn run(self) -> Result<()> {
        let is_file = self.out != Path::new("-");
        if is_file {
            files::check_writable(&self.out, &self.files.paths())?;
        }
        self.files.with(|model, table| {
            let model = &self.outcomes.apply(model, table)?;
            let rows =
                input::inputs_and_targets(model, table, &input::time_and_group(model, table))?;
            let page = StageBar::new("reporting").watching(|| mixden_trust::report(model, &rows));
            let page = page.map_err(|error| table.locate(error))?;
            if !is_file {
                return terminal::print(&page);
            }
            files::write_file(&self.out, &page)?;
            terminal::print(&format!("Saved the report to {}", self.out.display()))
        })
    }
}
