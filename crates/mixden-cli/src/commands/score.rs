//! `mixden score`: how well a model predicts a table's targets.

use std::path::PathBuf;

use anyhow::Result;
use mixden_data::files::Want;
use mixden_trust::{Shuffles, compare, evaluate, permutation_importance};

use crate::flags::measures::MeasureFlags;
use crate::flags::outcomes::OutcomeFlags;
use crate::input::{self, ModelAndTable};
use crate::output::{progress::StageBar, unfamiliar::UnfamiliarRows};

#[derive(clap::Args)]
pub struct ScoreArgs {
    /// Compare with this model, row by row, rather than with one that ignores the inputs
    #[arg(long, value_name = "MODEL")]
    against: Option<PathBuf>,
    /// Also measure each input's permutation importance, on a sample of the rows
    #[arg(long)]
    importance: bool,
    #[command(flatten)]
    files: ModelAndTable,
    #[command(flatten)]
    outcomes: OutcomeFlags,
    #[command(flatten)]
    measures: MeasureFlags,
}

impl ScoreArgs {
    pub fn run(self) -> Result<()> {
        let rival = self.against.as_deref().map(input::load).transpose()?;
        self.files.with(|model, table| {
            let shared = rival.as_ref().map(|rival| model.with_roles_of(rival)).transpose()?;
            let model = &self.outcomes.apply(shared.as_ref().unwrap_or(model), table)?;
            let rival =
                rival.map(|it| it.with_any_roles(&it.schema().roles().uncensored().untruncated()));
            let rival = rival.transpose()?;
            let mut others = rival.as_ref().map(input::wanted).unwrap_or_default();
            others.extend(self.measures.weight_columns().into_iter().map(|it| (it, Want::Number)));
            others.extend(self.measures.by.iter().map(|name| (&**name, Want::Any)));
            others.extend(input::time_and_group(model, table));
            let rows = input::inputs_and_targets(model, table, &others)?;
            let (unfamiliar, bar) = (UnfamiliarRows::new(model.schema()), StageBar::new("scoring"));
            let (mut followed, options) = (bar.following(&rows), self.measures.options());
            followed.unfamiliar = Some(&unfamiliar);
            let evaluation = match &rival {
                Some(rival) => compare(model, rival, &followed, &options),
                None => evaluate(model, &followed, &options),
            };
            let evaluation = evaluation.map_err(|error| table.locate(error))?;
            let importance =
                || bar.watching(|| permutation_importance(model, &rows, Shuffles::default()));
            let importance = self.importance.then(importance).transpose()?;
            drop(bar);
            unfamiliar.report();
            self.measures.print(&evaluation, importance.as_deref())
        })
    }
}
