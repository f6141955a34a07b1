//! `mixden sample`: random draws of the targets, a row for each draw.

use anyhow::Result;
use mixden::Model;
use mixden::dist::Draws;
use mixden_data::files::{Cells, Chunk, Want};
use mixden_data::text::describe_silence;

use crate::columns::queries::split;
use crate::flags::known::KnownFlags;
use crate::input::{self, ModelAndTable};
use crate::output::rows::{Emit, RowFlags, RowStream};
use crate::output::terminal::note;

/// The most draws for one row.
const MOST_DRAWS: i64 = 10_000_000;
/// About this many draws are held at once, unless one row alone has more.
const BLOCK_DRAWS: usize = 1 << 17;
/// Totals hold no draws, so their chunks are only as small as keeps the progress bar moving.
const TOTAL_DRAWS: usize = 1 << 27;

#[derive(clap::Args)]
pub struct SampleArgs {
    /// Draws for each row
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=MOST_DRAWS))]
    draws: u32,
    /// Write draws of the sum over the rows, or over their cases, taken as independent
    #[arg(long, conflicts_with = "keep")]
    total: bool,
    /// The seed of the draws
    #[arg(long, visible_alias = "seed", value_name = "N", default_value_t = 0)]
    random_state: u64,
    #[command(flatten)]
    output: RowFlags,
    #[command(flatten)]
    files: ModelAndTable,
    #[command(flatten)]
    known: KnownFlags,
}

impl SampleArgs {
    pub fn run(self) -> Result<()> {
        self.output.check(&self.files.paths())?;
        self.files.with(|model, table| {
            let model = &*self.known.apply(model, table)?;
            let targets = &model.schema().roles().targets;
            let unique =
                |name: String| if targets.contains(&name) { name + "_number" } else { name };
            if self.total {
                let names = [&[unique("draw".into())], &targets[..]].concat();
                let frequency = model.schema().roles().frequency.as_deref();
                let frequency = frequency.filter(|name| table.position(name).is_ok());
                let selection = input::inputs_and(
                    model,
                    table,
                    frequency.map(|name| (name, Want::Number)).as_slice(),
                )?
                .in_chunks_of(TOTAL_DRAWS / self.draws as usize);
                return self.write_totals(
                    model,
                    frequency,
                    RowStream {
                        stage: "sampling",
                        names,
                        schema: model.schema(),
                        table,
                        selection,
                    },
                );
            }
            let mut names = [&["row".into(), "draw".into()].map(unique), &targets[..]].concat();
            names.extend(model.space().known_range().map(|_| "beyond_horizon".into()));
            let selection =
                input::inputs(model, table)?.in_chunks_of(BLOCK_DRAWS / self.draws as usize);
            let rows =
                RowStream { stage: "sampling", names, schema: model.schema(), table, selection };
            self.output.write(rows, |chunk, emit| self.draw(model, chunk, emit))
        })
    }

    fn write_totals(&self, model: &Model, frequency: Option<&str>, rows: RowStream) -> Result<()> {
        if let Some(place) = describe_silence(model.space()) {
            note(&format!("the data say nothing {place}, so the totals are extrapolations"));
        }
        let (draws, dims) = (self.draws as usize, model.space().dims());
        let mut totals = Vec::new();
        self.output.write_to_the_end(rows, |chunk, emit| {
            let Some(Chunk { frame, .. }) = chunk else {
                let numbers = Cells::Integers((1..=draws as i64).map(Some).collect());
                return emit(&Vec::from_iter([numbers].into_iter().chain(split(&totals, dims))));
            };
            let cases = frequency.map_or(Ok(Vec::new()), |name| frame.frequencies(name))?;
            let streams = Draws {
                count: draws,
                seed: self.random_state,
                first_row: frame.first_row() as u64,
            };
            let sums = model.predict(&frame)?.sample_total_of_cases(&cases, streams)?;
            totals.resize(sums.len(), 0.0);
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
            Ok(())
        })
    }

    fn draw(&self, model: &Model, chunk: Chunk, emit: Emit) -> mixden::Result<()> {
        let (rows, first_row, draws) =
            (chunk.frame.rows(), chunk.frame.first_row(), self.draws as usize);
        let predicted = model.predict(&chunk.frame)?;
        let values = predicted.sample(draws, self.random_state, first_row as u64)?;
        let dims = predicted.dims();
        // Even a table with no rows has one block, which carries the header.
        for start in (0..(rows * draws).max(1)).step_by(BLOCK_DRAWS) {
            let lines = start..(rows * draws).min(start + BLOCK_DRAWS);
            let (row, draw): (Vec<_>, Vec<_>) =
                lines.map(|line| (line / draws, line % draws)).unzip();
            let counted = |from: usize, offsets: &[usize]| {
                Cells::Integers(offsets.iter().map(|offset| Some((from + offset) as i64)).collect())
            };
            let mut columns: Vec<_> = chunk.kept.iter().map(|kept| kept.select(&row)).collect();
            columns.extend([counted(first_row + 1, &row), counted(1, &draw)]);
            let values = &values;
            let drawn = |target: usize| {
                row.iter()
                    .zip(&draw)
                    .map(move |(row, draw)| values[(draw * rows + row) * dims + target])
            };
            columns
                .extend((0..dims).map(|target| Cells::Numbers(drawn(target).map(Some).collect())));
            columns.extend(model.space().known_range().map(|[least, most]| {
                Cells::Booleans(drawn(0).map(|value| Some(value < least || value > most)).collect())
            }));
            emit(&columns)?;
        }
        Ok(())
    }
}
