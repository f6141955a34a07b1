//! `mixden explain`: each input's Shapley value, for each row of a table.

use std::path::PathBuf;

use anyhow::Result;
use mixden_data::files::Cells;
use mixden_data::text::describe_silence;
use mixden_trust::{ExplainOptions, Explainer, Statistic};

use crate::columns::queries::split;
use crate::flags::known::KnownFlags;
use crate::input::{self, ModelAndTable};
use crate::output::rows::{RowFlags, RowStream};
use crate::output::terminal::note;

/// Few, so that the progress bar moves and a reader gets rows early.
const CHUNK_ROWS: usize = 8;

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// What to explain: mean, std, iqr, restricted_mean, median, or a quantile's level such as 0.9
    #[arg(long, value_name = "NAME|P", default_value_t = ExplainOptions::default().statistic)]
    statistic: Statistic,
    /// The target, if the model has several
    #[arg(long, value_name = "COL")]
    target: Option<String>,
    /// The rows to compare with [default: the table's own, or a typical training row if it has under 20]
    #[arg(long, value_name = "TABLE")]
    background: Option<PathBuf>,
    /// Cut a larger background down to this many rows
    #[arg(long, value_name = "N", default_value_t = ExplainOptions::default().max_background)]
    max_background: usize,
    /// About how many predictions to make for each row; more are more exact
    #[arg(long, value_name = "N", default_value_t = ExplainOptions::default().evaluations)]
    evaluations: usize,
    /// The seed of the background's rows and the inputs' orders
    #[arg(long, visible_alias = "seed", value_name = "N", default_value_t = 0)]
    random_state: u64,
    #[command(flatten)]
    output: RowFlags,
    #[command(flatten)]
    files: ModelAndTable,
    #[command(flatten)]
    known: KnownFlags,
}

impl ExplainArgs {
    pub fn run(self) -> Result<()> {
        self.output.check(&Vec::from_iter(
            self.files.paths().into_iter().chain(self.background.as_deref()),
        ))?;
        let Self { statistic: explained, max_background, evaluations, random_state, .. } = self;
        let target = self.target.clone();
        let options = &ExplainOptions {
            statistic: explained,
            target,
            max_background,
            evaluations,
            random_state,
        };
        self.files.with(|model, table| {
            let model = &*self.known.apply(model, table)?;
            let explainer = match &self.background {
                Some(path) => {
                    let background = self.files.another(model, path)?;
                    Explainer::new(model, &input::inputs(model, &background)?, options)?
                }
                None => Explainer::of_own_rows(model, &input::inputs(model, table)?, options)?,
            };
            if explainer.is_against_typical_row() {
                note("the table has few rows, so each is compared with one of the training medians and \
                      commonest levels; `--background TABLE` compares with real rows");
            }
            let inputs = explainer.names();
            let free = |mut name: String| {
                while inputs.contains(&name) {
                    name.push('_');
                }
                name
            };
            let names = [&[explained.to_string(), "base".into()].map(free), &inputs[..]].concat();
            let selection = input::inputs(model, table)?.in_chunks_of(CHUNK_ROWS);
            let rows = RowStream { stage: "explaining", names, schema: model.schema(), table, selection };
            let mut is_beyond = false;
            self.output.write(rows, |mut chunk, emit| {
                let found = explainer.explain(&chunk.frame)?;
                is_beyond |= found.is_beyond_horizon;
                let bases = vec![found.base; found.predictions.len()];
                chunk.kept.extend([found.predictions, bases].map(Cells::from));
                chunk.kept.extend(split(&found.values, inputs.len()));
                emit(&chunk.kept)
            })?;
            if let Some(place) = describe_silence(model.space()).filter(|_| is_beyond) {
                note(&format!("the data say nothing {place}, so `{explained}` is an extrapolation"));
            }
            Ok(())
        })
    }
}
