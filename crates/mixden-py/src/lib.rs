//! `mixden._mixden`: the private extension module under the Python package.
//!
//! It only converts. Arrays cross flat, and options and descriptions as JSON. Its types are
//! declared in `python/mixden/_mixden.pyi`.

mod cells;
mod distribution;
mod error;
mod explain;
mod fit;
mod model;
mod plan;
mod queries;
mod sets;
mod table;
mod threads;
mod trust;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the `mixden` command, and returns its exit code.
#[pyfunction]
fn run_command(py: Python, args: Vec<OsString>) -> u8 {
    let code = py.detach(|| mixden_cli::run(args));
    // Python's exit doesn't flush Rust's buffer.
    std::io::stdout().flush().ok();
    code
}

/// Writes a file that appears only once it is whole.
#[pyfunction]
fn write_file(path: PathBuf, text: &str) -> error::OrRaised<()> {
    Ok(mixden_data::AtomicFile::save(path, text.as_bytes())?)
}

/// A column's name as the engine matches it.
#[pyfunction]
fn fold_name(name: &str) -> String {
    mixden_data::fold_name(name)
}

/// For a role that later rows must have: what the fit had, and what it would mean to go without.
#[pyfunction]
fn if_absent(role: &str) -> Option<(&'static str, &'static str)> {
    mixden::Role::ALL.iter().find(|it| it.name() == role)?.kind().if_absent()
}

/// A number as the engine writes it for people.
#[pyfunction]
fn number(value: f64) -> String {
    mixden_data::text::number(value)
}

/// A level as the command writes it in a column's name.
#[pyfunction]
fn spell(level: f64) -> String {
    mixden_data::files::Cells::from(vec![level]).text(0)
}

/// The middle one of some values, gaps aside.
#[pyfunction]
fn median(values: distribution::NumpyIn) -> f64 {
    mixden_data::empirical::spread::Sorted::of(values.as_array().iter().copied()).quantile(0.5)
}

#[pymodule]
mod _mixden {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        cells::{PyArrowTable, bytes_level, iso_seconds, plain_seconds, seconds},
        distribution::PyDistribution,
        explain::{effect, explain, usual_range},
        fit::{fit, tune},
        fold_name, if_absent, median,
        model::PyModel,
        number,
        plan::{PyPlan, begin_tallies, plan, serve, tally},
        queries::{PyQuery, divergences, modes, regions},
        run_command,
        sets::{calibrated_regions, conformalize, inside, intervals, thresholds},
        spell,
        table::PyTable,
        trust::{evaluate, evaluate_distributions, log_likelihoods, pit, walk_forward},
        trust::{importance, member_spread, outside, report},
        write_file,
    };

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        crate::threads::remember_process();
        let class = module.py().get_type::<PyQuery>();
        for &query in mixden::dist::Query::ALL {
            class.setattr(query.name().to_uppercase(), PyQuery(query))?;
        }
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("OPTIONS", serde_json::json!(mixden::Config::OPTIONS).to_string())
    }
}
