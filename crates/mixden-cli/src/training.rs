//! What `fit` and `tune` share: their flags, and the way from a table to a saved model.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail};
use mixden::{Config, Data, Model, Observer, Roles, Source};
use mixden_table::{Selection, Table, Want};

use crate::examples::examples;
use crate::input::{ReadFlags, TABLE_HELP};
use crate::interrupt::Delay;
use crate::options::{OptionFlags, read_toml};
use crate::output;
use crate::progress::{Bar, READING};

/// The name that the reader gives to an index that pandas or R saved.
const UNNAMED_INDEX: &str = "Unnamed: 0";

#[derive(clap::Args)]
pub struct Training {
    #[arg(help = TABLE_HELP)]
    table: PathBuf,
    /// Where to save the model
    #[arg(long, short, value_name = "MODEL", default_value = "model.mixden")]
    out: PathBuf,
    /// Options in a TOML file, such as `n_centers = 8`; flags overrule it
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    /// Validate on this table rather than on rows held out from the training table
    #[arg(long, value_name = "TABLE")]
    validation: Option<PathBuf>,
    #[command(flatten)]
    roles: RoleFlags,
    #[command(flatten)]
    options: OptionFlags,
    #[command(flatten)]
    reading: ReadFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Columns (all others are inputs)")]
struct RoleFlags {
    /// The column to predict; repeat it for a joint distribution
    #[arg(long, short, value_name = "COL", required = true)]
    target: Vec<String>,
    /// Leave a column out; may be repeated
    #[arg(long, value_name = "COL")]
    ignore: Vec<String>,
    /// Read a column of numeric codes as categories; may be repeated
    #[arg(long, value_name = "COL")]
    categorical: Vec<String>,
    /// How much each row counts
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// Orders the rows, so that validation looks only forward
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// Keeps rows with the same value in one fold
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// Is 1 where the true target lies above the recorded one
    #[arg(long, value_name = "COL")]
    right_censored: Option<String>,
    /// Is 1 where the true target lies below the recorded one
    #[arg(long, value_name = "COL")]
    left_censored: Option<String>,
}

impl RoleFlags {
    fn roles(&self) -> Roles {
        Roles {
            targets: self.target.clone(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            weight: self.weight.clone(),
            time: self.time.clone(),
            group: self.group.clone(),
            right_censored: self.right_censored.clone(),
            left_censored: self.left_censored.clone(),
        }
    }

    /// Every column of the table, those that are ignored being blank.
    fn select<'a>(&self, table: &'a Table) -> mixden::Result<Selection<'a>> {
        let names = table.names();
        let mut wants: Vec<_> =
            names.iter().map(|name| (name != UNNAMED_INDEX).then_some(Want::Any)).collect();
        let assignments = [
            (self.time.as_slice(), Some(Want::Any)),
            (&self.target, Some(Want::Number)),
            (self.weight.as_slice(), Some(Want::Number)),
            (&self.categorical, Some(Want::Text)),
            (self.group.as_slice(), Some(Want::Text)),
            (self.right_censored.as_slice(), Some(Want::Text)),
            (self.left_censored.as_slice(), Some(Want::Text)),
            (&self.ignore, None),
        ];
        for (assigned, want) in assignments {
            for name in assigned {
                let spelt = &names[table.position(name)?];
                let repeats = names.iter().zip(&mut wants).filter(|(name, _)| *name == spelt);
                repeats.for_each(|(_, slot)| *slot = want);
            }
        }
        let read: Vec<_> = wants
            .iter()
            .enumerate()
            .filter_map(|(position, &want)| Some((position, want?)))
            .collect();
        let mut blanks: Vec<_> = names
            .iter()
            .zip(&wants)
            .filter(|(_, want)| want.is_none())
            .map(|(name, _)| name.clone())
            .collect();
        blanks.sort();
        blanks.dedup();
        Ok(table.select(&read)?.with_blanks(blanks))
    }
}

impl Training {
    /// Reads the tables, has `train` make a model and a text to print first, and saves the model.
    ///
    /// `also_read` is a further input that the model must not overwrite.
    pub fn run(
        &self,
        also_read: Option<&Path>,
        train: impl FnOnce(&Config, &Data, &mut dyn Observer) -> mixden::Result<(Model, String)> + Send,
    ) -> Result<()> {
        let started = Instant::now();
        let config = self.config()?;
        let inputs =
            [Some(&*self.table), self.validation.as_deref(), self.config.as_deref(), also_read];
        if self.out == Path::new("-") {
            bail!("a model can't be written to standard output; give `--out` a file");
        }
        output::check_writable(&self.out, &inputs.into_iter().flatten().collect::<Vec<_>>())?;
        mixden::thread_pool(config.n_jobs)?.install(|| {
            let open = |path: &Path| self.reading.open(path, &self.roles.target);
            let (table, validation) =
                (open(&self.table)?, self.validation.as_deref().map(open).transpose()?);
            let bar = Bar::new(READING);
            let rows = self.roles.select(&table)?;
            let validation =
                validation.as_ref().map(|table| select_like(&rows, table)).transpose()?;
            let validation = validation.as_ref().map(|rows| rows as &dyn Source);
            let data =
                Data { source: &bar.following(&rows), roles: self.roles.roles(), validation };
            let (model, preface) =
                train(&config, &data, &mut &bar).map_err(|error| table.locate(error))?;
            drop(bar);
            self.save(&model)?;
            let (summary, examples) = (model.to_string(), examples(&model, &rows)?);
            let (seconds, out) = (started.elapsed().as_secs_f64(), self.out.display());
            output::print(&format!(
                "{preface}{}\n{examples}\nFitted in {seconds:.1} s and saved to {out}",
                summary.trim_end()
            ))
        })
    }

    fn config(&self) -> Result<Config> {
        let from_file =
            self.config.as_ref().map(|path| read_toml(path, Config::from_map)).transpose()?;
        Ok(self.options.0.or(&from_file.unwrap_or_default()))
    }

    fn save(&self, model: &Model) -> mixden::Result<()> {
        let _delay = Delay::begin();
        model.save(&self.out)
    }
}

/// Those of the training columns that a table has, read as the same kinds.
fn select_like<'a>(training: &Selection, table: &'a Table) -> mixden::Result<Selection<'a>> {
    let present =
        training.kinds().filter_map(|(name, want)| Some((table.position(name).ok()?, want)));
    let columns: std::collections::BTreeMap<_, _> = present.collect();
    table.select(&Vec::from_iter(columns))
}
