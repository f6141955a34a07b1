//! Opens tables, and picks the columns that a saved model needs from them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mixden::{Model, Roles};
use mixden_data::ColumnKind;
use mixden_data::files::{DateOrder, DecimalMark, HashRows, ReadOptions, Selection, Table, Want};

use crate::flags::roles::want;
use crate::output::{files, terminal};

/// The help of every argument that names a table.
pub const TABLE_HELP: &str = "A CSV, Parquet, Feather, JSON lines or Excel file, or a folder of Parquet; - reads standard input";

/// Flags that settle what a file leaves open.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading tables (found from the file unless given)")]
pub struct ReadFlags {
    /// The character between cells, or `tab`
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark
    #[arg(long, value_name = "point|comma")]
    decimal: Option<DecimalMark>,
    /// Whether 01/02/2024 has the day or the month first
    #[arg(long, value_name = "dmy|mdy")]
    date_order: Option<DateOrder>,
    /// The text encoding, such as windows-1252 [default: UTF-8, or as a byte-order mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The sheet of a workbook [default: the first that isn't hidden]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The names of the columns, for a table with no header
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    names: Option<Vec<String>>,
    /// What whole rows that begin with # are
    #[arg(long, value_name = "comments|data")]
    hash_rows: Option<HashRows>,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character, or `tab`"),
    }
}

impl ReadFlags {
    /// `expected` are names that tell the header from a title above it.
    pub fn open(&self, path: &Path, expected: &[String]) -> Result<Table> {
        files::check_input(path)?;
        Ok(Table::open(path, &self.options(), expected)?)
    }

    /// Opens a table for a model, whose training settles what the cells and the flags leave open.
    fn open_for(&self, model: &Model, path: &Path) -> Result<Table> {
        files::check_input(path)?;
        let (inputs, mut options) = (model.schema().inputs(), self.options());
        options.trained =
            inputs.iter().map(|input| (input.name.clone(), input.spelling())).collect();
        if inputs.iter().flat_map(|input| input.levels()).any(|level| level.starts_with('#')) {
            options.hash_rows.get_or_insert(HashRows::Data);
        }
        let names = inputs.iter().map(|input| &input.name).chain(&model.schema().roles().targets);
        let table = Table::open(path, &options, &Vec::from_iter(names.cloned()))?;
        table.notes().for_each(|note| terminal::note(&note));
        Ok(table)
    }

    fn options(&self) -> ReadOptions {
        ReadOptions {
            delimiter: self.delimiter,
            encoding: self.encoding.clone(),
            decimal: self.decimal,
            date_order: self.date_order,
            sheet: self.sheet.clone(),
            names: self.names.clone(),
            hash_rows: self.hash_rows,
            trained: Vec::new(),
        }
    }
}

/// The arguments of a command that applies a saved model to a table.
#[derive(clap::Args)]
pub struct ModelAndTable {
    /// A model saved by `fit` or `tune`
    model: PathBuf,
    #[arg(help = TABLE_HELP)]
    table: PathBuf,
    /// Threads; all cores if unset or -1, all but one if -2
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    n_jobs: Option<i64>,
    #[command(flatten)]
    reading: ReadFlags,
}

impl ModelAndTable {
    /// The files that are read.
    pub fn paths(&self) -> [&Path; 2] {
        [&self.model, &self.table]
    }

    /// Opens a second table for the model, with the same flags.
    pub fn another(&self, model: &Model, path: &Path) -> Result<Table> {
        self.reading.open_for(model, path)
    }

    /// Opens both, and runs `work` on the threads that were asked for.
    pub fn with(&self, work: impl FnOnce(&Model, &Table) -> Result<()> + Send) -> Result<()> {
        mixden::internal::thread_pool(self.n_jobs)?.install(|| {
            let model = load(&self.model)?;
            work(&model, &self.reading.open_for(&model, &self.table)?)
        })
    }
}

/// Loads a model. Errors name the file.
pub fn load(path: &Path) -> Result<Model> {
    files::check_input(path)?;
    Model::load(path).map_err(|error| match error {
        mixden::Error::Io { .. } => error.into(),
        _ => anyhow::anyhow!("{}: {error}", path.display()),
    })
}

/// A column that is needed, and how to read it.
pub type Wanted<'a> = (&'a str, Want);

/// The model's inputs, each as the kind that it was in training, and any exposure or offset.
pub fn wanted(model: &Model) -> Vec<Wanted<'_>> {
    let inputs = model.schema().inputs().iter().map(|input| {
        let want = match input.kind() {
            ColumnKind::Numeric => Want::Number,
            ColumnKind::Categorical => Want::Text,
            ColumnKind::Date => Want::Date,
        };
        (&*input.name, want)
    });
    inputs.chain(model.schema().roles().known().map(|(name, _)| (name, Want::Number))).collect()
}

/// The model's time and group columns, if the table has them.
pub fn time_and_group<'a>(model: &'a Model, table: &Table) -> Vec<Wanted<'a>> {
    let Roles { time, group, .. } = model.schema().roles();
    let named = [(time, Want::Any), (group, Want::Text)].into_iter();
    let named = named.filter_map(|(name, want)| Some((name.as_deref()?, want)));
    named.filter(|(name, _)| table.position(name).is_ok()).collect()
}

/// The model's inputs.
pub fn inputs<'a>(model: &Model, table: &'a Table) -> mixden::Result<Selection<'a>> {
    inputs_and(model, table, &[])
}

/// The model's inputs, targets and required roles, its weights and frequencies if the table has
/// them, and some `others`.
pub fn inputs_and_targets<'a>(
    model: &Model,
    table: &'a Table,
    others: &[Wanted],
) -> mixden::Result<Selection<'a>> {
    let roles = model.schema().roles();
    let weights = roles.weight.iter().chain(&roles.frequency);
    let numbers = roles.targets.iter().chain(weights.filter(|name| table.position(name).is_ok()));
    let numbers = numbers.map(|name| (&**name, Want::Number));
    let columns =
        Vec::from_iter(numbers.chain(roles.required().map(|(name, role)| (name, want(role)))));
    inputs_and(model, table, &[&columns, others].concat())
}

/// The model's inputs, and some `others`. A column that is named twice is read the first way.
pub fn inputs_and<'a>(
    model: &Model,
    table: &'a Table,
    others: &[Wanted],
) -> mixden::Result<Selection<'a>> {
    let named = wanted(model).into_iter().chain(others.iter().copied());
    let columns = named.map(|(name, want)| Ok((table.position(name)?, want)));
    let mut columns = columns.collect::<mixden::Result<Vec<_>>>()?;
    // If `r` and `R` both lead to one column, the schema says which of them is missing.
    columns.sort_by_key(|&(position, _)| position);
    columns.dedup_by_key(|&mut (position, _)| position);
    Ok(table.select(&columns)?.in_chunks_of(model.chunk_rows()))
}
