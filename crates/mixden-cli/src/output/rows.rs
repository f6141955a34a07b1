//! Streams rows of results to standard output or a file.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use mixden::Schema;
use mixden_data::AtomicFile;
use mixden_data::files::{Cells, Chunk, Format, Selection, Table, Writer};

use crate::output::interrupt::{self, Delay};
use crate::output::terminal::failure;
use crate::output::{files::check_writable, progress::StageBar, unfamiliar::UnfamiliarRows};

/// The flags of a command that writes rows.
#[derive(clap::Args)]
pub struct RowFlags {
    /// Copy a column of the table to the output; may be repeated
    #[arg(long, value_name = "COL")]
    keep: Vec<String>,
    /// Write to a file (.csv, .tsv, either with .gz, or .parquet) rather than standard output
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

/// A stream of rows from a table to the output.
pub struct RowStream<'a> {
    /// What the progress bar says.
    pub stage: &'static str,
    /// The names of the columns that follow the kept ones.
    pub names: Vec<String>,
    pub schema: &'a Schema,
    pub table: &'a Table,
    pub selection: Selection<'a>,
}

/// Takes the columns of some output rows, the kept ones first.
pub type Emit<'a> = &'a mut dyn FnMut(&[Cells]) -> mixden::Result<()>;

impl RowFlags {
    /// Refuses a bad output before any work is done.
    pub fn check(&self, inputs: &[&Path]) -> Result<()> {
        self.format()?;
        self.path().map_or(Ok(()), |out| check_writable(out, inputs))
    }

    /// Writes the rows that `produce` emits for each chunk.
    pub fn write(
        &self,
        rows: RowStream,
        mut produce: impl FnMut(Chunk, Emit) -> mixden::Result<()>,
    ) -> Result<()> {
        self.write_to_the_end(rows, |chunk, emit| {
            chunk.map_or(Ok(()), |chunk| produce(chunk, emit))
        })
    }

    /// The same, with a last call for `None`, after all the chunks.
    pub fn write_to_the_end(
        &self,
        rows: RowStream,
        produce: impl FnMut(Option<Chunk>, Emit) -> mixden::Result<()>,
    ) -> Result<()> {
        let unfamiliar = UnfamiliarRows::new(rows.schema);
        if let Some(path) = self.path() {
            let _delay = Delay::begin();
            let (file, bar) = (AtomicFile::create(path)?, StageBar::new(rows.stage));
            let draft = file.draft_path().to_owned();
            let stream = || self.stream(file, (&bar, &unfamiliar), rows, produce);
            interrupt::watching(&draft, stream)?.commit()?;
        } else {
            // A bar would tear through rows that are on their way to the same screen.
            let is_shown = io::stdout().is_terminal();
            let bar = if is_shown { StageBar::hidden() } else { StageBar::new(rows.stage) };
            self.stream(io::stdout(), (&bar, &unfamiliar), rows, produce)?;
        }
        unfamiliar.report();
        Ok(())
    }

    fn path(&self) -> Option<&Path> {
        self.out.as_deref().filter(|&path| path != Path::new("-"))
    }

    fn format(&self) -> Result<Format> {
        self.path().map_or(Ok(Format::CSV), |path| {
            Format::of(path).ok_or_else(|| {
                anyhow!(
                    "{}: this format can't be written; write .csv, which a spreadsheet opens, .tsv or .parquet",
                    path.display()
                )
            })
        })
    }

    fn stream<W: Write + Send>(
        &self,
        out: W,
        (bar, unfamiliar): (&StageBar, &UnfamiliarRows),
        rows: RowStream,
        mut produce: impl FnMut(Option<Chunk>, Emit) -> mixden::Result<()>,
    ) -> Result<W> {
        let kept = self.keep.iter().map(|name| rows.table.position(name));
        let kept = kept.collect::<Result<Vec<_>, _>>()?;
        let kept_names = kept.iter().map(|&position| rows.table.names()[position].clone());
        let names = Vec::from_iter(kept_names.chain(rows.names));
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            bail!("the output would have two columns named `{name}`");
        }
        let format = self.format()?;
        let failure = |source| failure(self.path(), source);
        let mut writer = Writer::new(out, format, names);
        rows.selection.keeping(&kept)?.visit(|chunk| {
            bar.set(chunk.fraction);
            unfamiliar.count(&chunk.frame)?;
            produce(Some(chunk), &mut |columns| writer.write(columns).map_err(failure))
                .map(ControlFlow::Continue)
        })?;
        produce(None, &mut |columns| writer.write(columns).map_err(failure))?;
        Ok(writer.finish().map_err(failure)?)
    }
}
