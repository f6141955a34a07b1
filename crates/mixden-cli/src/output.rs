//! Where results go: standard output, or a file that appears only once it is whole.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use mixden::{AtomicFile, Model, Schema};
use mixden_data::files::{Cells, Chunk, Format, Selection, Table, Writer};
use same_file::Handle;

use crate::interrupt::{self, Delay};
use crate::outside::Outside;
use crate::progress::Bar;
use crate::show;

/// Prints a text meant for people on standard output.
pub fn print(text: &str) -> Result<()> {
    let written = writeln!(io::stdout(), "{}", show::printable(text.trim_end()));
    Ok(written.map_err(|error| failure(None, error))?)
}

/// Prints a remark on standard error.
pub fn note(text: &str) {
    writeln!(io::stderr(), "note: {}", show::printable(text)).ok();
}

/// Refuses an output file that is one of the inputs, or that can't be written.
pub fn check_writable(out: &Path, inputs: &[&Path]) -> Result<()> {
    check_distinct(regular_file(out), inputs)?;
    let _delay = Delay::begin();
    drop(AtomicFile::create(out)?);
    Ok(())
}

/// Refuses an input that standard output is being appended to.
pub fn check_input(input: &Path) -> Result<()> {
    check_distinct(Handle::stdout().ok(), &[input])
}

/// Refuses a place where a model can't be saved.
pub fn check_model_path(out: &Path, inputs: &[&Path]) -> Result<()> {
    if out == Path::new("-") {
        bail!("a model can't be written to standard output; give `--out` a file");
    }
    check_writable(out, inputs)
}

/// Saves a model, holding off Ctrl-C meanwhile.
pub fn save(model: &Model, out: &Path) -> mixden::Result<()> {
    let _delay = Delay::begin();
    model.save(out)
}

/// Writes a file that appears only once it is whole.
pub fn write_file(out: &Path, text: &str) -> mixden::Result<()> {
    let _delay = Delay::begin();
    AtomicFile::save(out, text.as_bytes())
}

/// Whether both paths lead to one regular file.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    regular_file(first).is_some_and(|first| Some(first) == regular_file(second))
}

/// Opening a named pipe would wait for its other end, so only regular files are compared.
fn regular_file(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

fn check_distinct(out: Option<Handle>, inputs: &[&Path]) -> Result<()> {
    let is_file = |handle: &Handle| handle.as_file().metadata().is_ok_and(|found| found.is_file());
    let Some(out) = out.filter(is_file) else { return Ok(()) };
    for &input in inputs {
        let handle =
            if input == Path::new("-") { Handle::stdin().ok() } else { regular_file(input) };
        if handle.as_ref() == Some(&out) {
            bail!("the output is the same file as the input {}; write to another", input.display());
        }
    }
    Ok(())
}

fn failure(path: Option<&Path>, source: io::Error) -> mixden::Error {
    mixden::Error::Io { path: path.unwrap_or(Path::new("standard output")).into(), source }
}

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
pub struct Rows<'a> {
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
        rows: Rows,
        mut produce: impl FnMut(Chunk, Emit) -> mixden::Result<()>,
    ) -> Result<()> {
        let (outside, table) = (Outside::new(rows.schema), rows.table);
        self.deliver(rows, |chunk, emit| {
            outside.count(&chunk.frame)?;
            produce(chunk, emit)
        })?;
        outside.report();
        // pandas writes a row of gaps that way, and its user expects a result for it.
        if let Some(row) = table.row_after_skipped() {
            note(&format!(
                "rows of empty cells were skipped, the first before row {row}, so the output \
                 doesn't line up with the table; `--keep` can copy an identifier"
            ));
        }
        Ok(())
    }

    fn deliver(
        &self,
        rows: Rows,
        produce: impl FnMut(Chunk, Emit) -> mixden::Result<()>,
    ) -> Result<()> {
        let Some(path) = self.path() else {
            // A bar would tear through rows that are on their way to the same screen.
            let bar = if io::stdout().is_terminal() { Bar::hidden() } else { Bar::new(rows.stage) };
            return self.stream(io::stdout(), &bar, rows, produce).map(drop);
        };
        let _delay = Delay::begin();
        let (file, bar) = (AtomicFile::create(path)?, Bar::new(rows.stage));
        let draft = file.draft_path().to_owned();
        let file = interrupt::watching(&draft, || self.stream(file, &bar, rows, produce))?;
        Ok(file.commit()?)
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
        bar: &Bar,
        rows: Rows,
        mut produce: impl FnMut(Chunk, Emit) -> mixden::Result<()>,
    ) -> Result<W> {
        let kept = self
            .keep
            .iter()
            .map(|name| rows.table.position(name))
            .collect::<Result<Vec<_>, _>>()?;
        let names: Vec<_> = kept
            .iter()
            .map(|&position| rows.table.names()[position].clone())
            .chain(rows.names)
            .collect();
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            bail!("the output would have two columns named `{name}`");
        }
        let format = self.format()?;
        let failure = |source| failure(self.path(), source);
        let mut writer = Writer::new(out, format, names);
        rows.selection.keeping(&kept)?.visit(|chunk| {
            bar.set(chunk.fraction);
            produce(chunk, &mut |columns| writer.write(columns).map_err(failure))
                .map(ControlFlow::Continue)
        })?;
        Ok(writer.finish().map_err(failure)?)
    }
}
