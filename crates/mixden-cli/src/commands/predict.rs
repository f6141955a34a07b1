//! `mixden predict`: a row of results for each row of a table.

use anyhow::Result;

use crate::columns::{queries::ResultFlags, sets::SetFlags};
use crate::flags::known::KnownFlags;
use crate::input::{self, ModelAndTable};
use crate::output::rows::{RowFlags, RowStream};

/// About this many results are held at once.
const CHUNK_RESULTS: usize = 1 << 20;

#[derive(clap::Args)]
pub struct PredictArgs {
    #[command(flatten)]
    output: RowFlags,
    #[command(flatten)]
    files: ModelAndTable,
    #[command(flatten)]
    known: KnownFlags,
    #[command(flatten)]
    results: ResultFlags,
    #[command(flatten)]
    sets: SetFlags,
}

impl PredictArgs {
    pub fn run(self) -> Result<()> {
        self.output.check(&self.files.paths())?;
        self.files.with(|model, table| {
            let model = &*self.known.apply(model, table)?;
            let sets = self.sets.for_model(model)?;
            let queries =
                self.results.for_model(model, &sets.predicted(), self.sets.replaces_defaults())?;
            queries.note_extrapolation(model);
            let names = [queries.names(&sets.targets), sets.names()].concat();
            let selection = input::inputs_and(model, table, &sets.wanted())?;
            let selection = selection.in_chunks_of(CHUNK_RESULTS / names.len());
            let rows =
                RowStream { stage: "predicting", names, schema: model.schema(), table, selection };
            self.output.write(rows, |mut chunk, emit| {
                let predicted = sets.predict(&chunk.frame)?;
                chunk.kept.extend(queries.columns(&predicted)?);
                chunk.kept.extend(sets.columns(&predicted, &chunk.frame)?);
                emit(&chunk.kept)
            })
        })
    }
}
