//! What the commands that fit share: their flags, and the way from a table to a saved model.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail};
use mixden::{Calibration, Config, Data, Model, Observer, Schema, Source};
use mixden_data::Scaling;
use mixden_data::files::{Selection, Table};

use crate::fitting::calibrating::conformalize;
use crate::fitting::preview::preview;
use crate::flags::options::{OptionFlags, read_toml};
use crate::flags::outcomes::OutcomeFlags;
use crate::flags::roles::RoleFlags;
use crate::input::{ReadFlags, TABLE_HELP};
use crate::output::progress::{READING, StageBar};
use crate::output::{files, terminal};

const DEFAULT_OUT: &str = "model.mixden";
const BACKUP: &str = "model.mixden.bak";

#[derive(clap::Args)]
pub struct Training {
    /// Where to save the model [default: model.mixden, keeping any earlier one as model.mixden.bak]
    #[arg(long, short, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// Validate on this table rather than on rows held out from the training table
    #[arg(long, value_name = "TABLE")]
    validation: Option<PathBuf>,
    /// Calibrate intervals and regions on this table, of rows that the fit doesn't see
    #[arg(long, value_name = "TABLE")]
    calibrate: Option<PathBuf>,
    #[command(flatten)]
    learning: Learning,
}

/// A table, and how to learn from it.
#[derive(clap::Args)]
pub struct Learning {
    #[arg(help = TABLE_HELP)]
    table: PathBuf,
    /// Options in a TOML file, such as `n_centers = 8`; flags overrule it
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    #[command(flatten)]
    roles: RoleFlags,
    #[command(flatten)]
    options: OptionFlags,
    #[command(flatten)]
    reading: ReadFlags,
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
        let learning = &self.learning;
        let config = learning.config()?;
        let seen = Vec::from_iter([&learning.table].into_iter().chain(&self.validation));
        let inputs = seen.iter().copied().chain(&learning.config).chain(&self.calibrate);
        let inputs = Vec::from_iter(inputs.map(PathBuf::as_path).chain(also_read));
        let out = self.out.as_deref().unwrap_or(Path::new(DEFAULT_OUT));
        files::check_model_path(out, &inputs)?;
        let replaces_unasked = || self.out.is_none() && out.is_file();
        if replaces_unasked() {
            files::check_writable(Path::new(BACKUP), &inputs)?;
        }
        if let Some(path) = &self.calibrate
            && seen.iter().any(|other| files::is_same_file(path, other))
        {
            bail!("`--calibrate` needs rows that the fit doesn't see, so give it another table");
        }
        if self.validation.as_ref().is_some_and(|path| files::is_same_file(path, &learning.table)) {
            bail!(
                "`--validation` needs rows that the fit isn't trained on, so give it another table"
            );
        }
        mixden::internal::thread_pool(config.n_jobs)?.install(|| {
            let open = |path: &Option<PathBuf>| path.as_ref().map(|p| learning.open(p)).transpose();
            let table = learning.open(&learning.table)?;
            let (validation, calibration) = (open(&self.validation)?, open(&self.calibrate)?);
            let bar = StageBar::new(READING);
            let rows = learning.roles.select(&table)?;
            let validation =
                validation.as_ref().map(|table| select_like(&rows, table)).transpose()?;
            let validation = validation.as_ref().map(|rows| rows as &dyn Source);
            let data =
                Data { source: &bar.following(&rows), roles: learning.roles.roles(), validation };
            if let Some(calibration) = &calibration {
                let schema = Schema::learn(&rows, &data.roles, Scaling::ZScore);
                let schema = schema.map_err(|error| table.locate(error))?;
                Calibration::check_table(&schema, &select_like(&rows, calibration)?)
                    .map_err(|error| calibration.locate(error))?;
            }
            let (mut model, preface) =
                train(&config, &data, &mut &bar).map_err(|error| table.locate(error))?;
            drop(bar);
            if let Some(table) = &calibration {
                model = conformalize(&model, table, &OutcomeFlags::default())?;
            }
            let mut kept = String::new();
            if replaces_unasked() {
                files::copy(out, Path::new(BACKUP))?;
                kept = format!("; the earlier model is kept as {BACKUP}");
            }
            files::save(&model, out)?;
            let (summary, examples) = (model.to_string(), preview(&model, &rows)?);
            let notes = String::from_iter(table.notes().map(|note| format!("{note}\n\n")));
            let (seconds, out) = (started.elapsed().as_secs_f64(), out.display());
            terminal::print(&format!(
                "{notes}{preface}{}\n{examples}\nFitted in {seconds:.1} s and saved to {out}{kept}",
                summary.trim_end()
            ))
        })
    }
}

impl Learning {
    /// Reads the table, and hands it to `work`. The columns in `also` are read even if ignored.
    pub fn run<T: Send>(
        &self,
        also: &[String],
        work: impl FnOnce(&Config, &Data, &mut dyn Observer) -> mixden::Result<T> + Send,
    ) -> Result<T> {
        let config = self.config()?;
        mixden::internal::thread_pool(config.n_jobs)?.install(|| {
            let (table, bar) = (self.open(&self.table)?, StageBar::new(READING));
            let mut read = self.roles.clone();
            read.ignore.retain(|name| mixden_data::find_name(also, name).is_err());
            let (rows, roles) = (read.select(&table)?, self.roles.roles());
            let data = Data { source: &bar.following(&rows), roles, validation: None };
            Ok(work(&config, &data, &mut &bar).map_err(|error| table.locate(error))?)
        })
    }

    fn config(&self) -> Result<Config> {
        let from_file =
            self.config.as_ref().map(|path| read_toml(path, Config::from_map)).transpose()?;
        Ok(self.options.0.or(&from_file.unwrap_or_default()))
    }

    /// Opens a table, which must have the targets.
    fn open(&self, path: &Path) -> Result<Table> {
        let table = self.reading.open(path, &self.roles.target)?;
        self.roles.target.iter().try_for_each(|name| table.position(name).map(drop))?;
        Ok(table)
    }
}

/// Those of the training columns that a table has, read as the same kinds.
fn select_like<'a>(training: &Selection, table: &'a Table) -> mixden::Result<Selection<'a>> {
    let present =
        training.kinds().filter_map(|(name, want)| Some((table.position(name).ok()?, want)));
    let columns: std::collections::BTreeMap<_, _> = present.collect();
    table.select(&Vec::from_iter(columns))
}
