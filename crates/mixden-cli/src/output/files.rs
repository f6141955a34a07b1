//! Output files, which never overwrite an input and appear only once they are whole.

use std::path::Path;

use anyhow::{Context, Result, bail};
use mixden::Model;
use mixden_data::AtomicFile;
use same_file::Handle;

use crate::output::interrupt::Delay;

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

/// Copies a file. The copy appears only once it is whole.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let bytes = std::fs::read(from).with_context(|| format!("can't read {}", from.display()))?;
    let _delay = Delay::begin();
    Ok(AtomicFile::save(to, &bytes)?)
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
