//! `mixden score`: how well a model predicts a table's targets.

use std::path::PathBuf;

use anyhow::Result;
use mixden_data::files::Want;
use mixden_trust::{Shuffles, compare, evaluate, permutation_importance};

use crate::input::{self, ModelAndTable};
use crate::measures::MeasureFlags;
use crate::outside::Outside;
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    /// Compare with this model, row by row, rather than with one that ignores the inputs
    #[arg(long, value_name = "MODEL")]
    against: Option<PathBuf>,
    /// Also measure each input's permutation importance, on a sample of the rows
    #[arg(long)]
    importance: bool,
    #[command(flatten)]
    files: ModelAndTable,
    #[command(flatten)]
    measures: MeasureFlags,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let rival = self.against.as_deref().map(input::load).transpose()?;
        self.files.with(|model, table| {
            let shared = rival.as_ref().map(|rival| model.with_roles_of(rival)).transpose()?;
            let model = shared.as_ref().unwrap_or(model);
            let mut others = rival.as_ref().map(input::wanted).unwrap_or_default();
            others.extend(self.measures.by.iter().map(|name| (&**name, Want::Any)));
            others.extend(input::time_and_group(model, table));
            let rows = input::inputs_and_targets(model, table, &others)?;
            let (outside, bar) = (Outside::new(model.schema()), Bar::new("scoring"));
            let (followed, options) = (bar.following(&rows), self.measures.options());
            let evaluation = match &rival {
                Some(rival) => compare(model, rival, &outside.counting(&followed), &options),
                None => evaluate(model, &outside.counting(&followed), &options),
            };
            let evaluation = evaluation.map_err(|error| table.locate(error))?;
            let importance = || permutation_importance(model, &followed, Shuffles::default());
            let importance = self.importance.then(importance).transpose()?;
            drop(bar);
            outside.report();
            input::note_absent_columns(model, table);
            self.measures.print(&evaluation, importance.as_deref())
        })
    }
}
