//! `mixden score`: how well a model predicts a table's targets.

use anyhow::Result;
use mixden::{Model, Score};
use mixden_table::Table;

use crate::input::{self, ModelAndTable};
use crate::outside::Outside;
use crate::progress::Bar;
use crate::{output, show};

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object; a score that isn't finite is the string "inf", "-inf" or "NaN"
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    files: ModelAndTable,
}

impl Args {
    pub fn run(self) -> Result<()> {
        self.files.with(|model, table| {
            let rows = input::inputs_and_targets(model, table)?;
            let outside = Outside::new(model.schema());
            let score = model.score(&outside.counting(&Bar::new("scoring").following(&rows)));
            let score = score.map_err(|error| table.locate(error))?;
            outside.report();
            note_absent_columns(model, table);
            output::print(&if self.json { json(&score)? } else { text(&score) })
        })
    }
}

fn note_absent_columns(model: &Model, table: &Table) {
    let roles = model.schema().roles();
    for (name, effect) in [
        (&roles.weight, "every row counts the same"),
        (&roles.right_censored, "no row counts as censored on the right"),
        (&roles.left_censored, "no row counts as censored on the left"),
    ] {
        if let Some(name) = name.as_ref().filter(|name| table.position(name).is_err()) {
            output::note(&format!("the table has no column `{name}`, so {effect}"));
        }
    }
}

fn json(score: &Score) -> Result<String> {
    let mut object = serde_json::to_value(score)?;
    // JSON has no infinity, and null would read as "not measured".
    for (name, value) in
        [("nll", Some(score.nll)), ("baseline_nll", Some(score.baseline_nll)), ("crps", score.crps)]
    {
        if let Some(value) = value.filter(|value| !value.is_finite()) {
            object[name] = value.to_string().into();
        }
    }
    Ok(object.to_string())
}

fn text(score: &Score) -> String {
    let line = |name: &str, value: String, remark: String| vec![name.to_owned(), value, remark];
    let left_out = match score.without_target {
        0 => String::new(),
        rows => format!("and {rows} left out, with no target"),
    };
    let baseline =
        format!("lower is better; a model that ignores the inputs has {:.4}", score.baseline_nll);
    let mut lines = vec![
        line("rows", score.rows.to_string(), left_out),
        line("NLL", format!("{:.4}", score.nll), baseline),
    ];
    lines.extend(score.crps.map(|crps| {
        line("CRPS", show::number(crps), "lower is better; in the target's units".into())
    }));
    if score.impossible > 0 {
        let rows: Vec<_> = score.impossible_rows.iter().map(usize::to_string).collect();
        let more = if rows.len() < score.impossible { ", …" } else { "" };
        let remark =
            format!("rows to which the model gives zero probability: {}{more}", rows.join(", "));
        lines.push(line("impossible", score.impossible.to_string(), remark));
    }
    show::table(&lines, 0)
}
