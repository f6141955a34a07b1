//! Text for people, on standard output and standard error.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use mixden_trust::plain_text::printable;

/// Prints a text meant for people on standard output.
pub fn print(text: &str) -> Result<()> {
    let written = writeln!(io::stdout(), "{}", printable(text.trim_end()));
    Ok(written.map_err(|error| failure(None, error))?)
}

/// Prints a remark on standard error.
pub fn note(text: &str) {
    writeln!(io::stderr(), "note: {}", printable(text)).ok();
}

/// A failure to write to a file, or to standard output.
pub fn failure(path: Option<&Path>, source: io::Error) -> mixden::Error {
    mixden::Error::Io { path: path.unwrap_or(Path::new("standard output")).into(), source }
}
