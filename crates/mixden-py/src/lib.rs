//! `mixden._mixden`: the private extension module under the Python package.
//!
//! It only converts. Arrays cross flat, and options and descriptions as JSON. Its types are
//! declared in `python/mixden/_mixden.pyi`.

mod distribution;
mod error;
mod fit;
mod model;
mod plan;
mod queries;
mod score;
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
fn write_file(path: PathBuf, text: &str) -> error::Result<()> {
    Ok(mixden::AtomicFile::save(path, text.as_bytes())?)
}

/// A column's name as the engine matches it.
#[pyfunction]
fn fold_name(name: &str) -> String {
    mixden::fold_name(name)
}

#[pymodule]
fn _mixden(module: &Bound<PyModule>) -> PyResult<()> {
    threads::remember_process();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("OPTIONS", serde_json::json!(mixden::Config::OPTIONS).to_string())?;
    module.add_class::<distribution::Distribution>()?;
    module.add_class::<model::Model>()?;
    module.add_class::<plan::Plan>()?;
    module.add_class::<table::Table>()?;
    module.add_function(wrap_pyfunction!(fit::fit, module)?)?;
    module.add_function(wrap_pyfunction!(fit::tune, module)?)?;
    module.add_function(wrap_pyfunction!(plan::train_shard, module)?)?;
    module.add_function(wrap_pyfunction!(queries::ask, module)?)?;
    module.add_function(wrap_pyfunction!(queries::divergences, module)?)?;
    module.add_function(wrap_pyfunction!(queries::modes, module)?)?;
    module.add_function(wrap_pyfunction!(queries::regions, module)?)?;
    module.add_function(wrap_pyfunction!(score::score, module)?)?;
    module.add_function(wrap_pyfunction!(sets::calibrated_regions, module)?)?;
    module.add_function(wrap_pyfunction!(sets::conformalize, module)?)?;
    module.add_function(wrap_pyfunction!(sets::inside, module)?)?;
    module.add_function(wrap_pyfunction!(sets::intervals, module)?)?;
    module.add_function(wrap_pyfunction!(sets::member_spread, module)?)?;
    module.add_function(wrap_pyfunction!(sets::outside, module)?)?;
    module.add_function(wrap_pyfunction!(sets::thresholds, module)?)?;
    module.add_function(wrap_pyfunction!(trust::evaluate, module)?)?;
    module.add_function(wrap_pyfunction!(trust::evaluate_distributions, module)?)?;
    module.add_function(wrap_pyfunction!(trust::importance, module)?)?;
    module.add_function(wrap_pyfunction!(trust::pit, module)?)?;
    module.add_function(wrap_pyfunction!(trust::report, module)?)?;
    module.add_function(wrap_pyfunction!(trust::walk_forward, module)?)?;
    module.add_function(wrap_pyfunction!(fold_name, module)?)?;
    module.add_function(wrap_pyfunction!(write_file, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
