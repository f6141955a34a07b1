//! Everything that can go wrong, each with a message that says what to change.

use std::path::PathBuf;

/// How many names an error lists.
const NAMES_SHOWN: usize = 30;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with its cause and its place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    #[error("unknown option `{name}`; the options are {known}")]
    UnknownOption { name: String, known: String },

    #[error("option `{name}`: {problem}")]
    BadOption { name: String, problem: String },

    #[error("options `{first}` and `{second}` don't go together: {reason}")]
    Conflict { first: String, second: String, reason: String },

    #[error("no column named `{name}`; the columns are {available}")]
    MissingColumn { name: String, available: String },

    #[error("column `{column}`: {problem}")]
    BadColumn { column: String, problem: String },

    /// `row` counts from 1 below the header.
    #[error("row {row}, column `{column}`: {problem}")]
    BadCell { row: usize, column: String, problem: String },

    #[error("{0}")]
    BadTable(String),

    #[error("in the validation table: {0}")]
    InValidationTable(Box<Error>),

    #[error("{what} is {found}, above the limit of {limit}; {advice}")]
    Limit { what: String, found: usize, limit: usize, advice: &'static str },

    #[error("training diverged; lower `learning_rate`, or leave `data_normalization` on")]
    Diverged,

    #[error("cancelled")]
    Cancelled,

    #[error("not a usable model file: {0}")]
    BadModelFile(String),

    #[error(
        "the model file has format {found}, but this release reads up to {supported}; upgrade mixden"
    )]
    NewerModelFile { found: u64, supported: u64 },

    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: std::io::Error },

    #[error("could not start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),

    #[error(transparent)]
    Distribution(#[from] mixden_dist::Error),

    /// A failure inside a [`Source`](crate::Source), such as a malformed file.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Says that the fault is in the validation table, unless the error names its source.
    pub fn in_validation_table(self) -> Self {
        match self {
            Self::Cancelled | Self::Source(_) => self,
            _ => Self::InValidationTable(Box::new(self)),
        }
    }

    /// Adds a file's name to an error about its rows or columns. Others pass unchanged.
    #[cfg(feature = "files")]
    pub(crate) fn in_file(self, label: &str) -> Self {
        use Error::{BadCell, BadColumn, BadTable, MissingColumn};
        match self {
            BadCell { .. } | BadColumn { .. } | BadTable(_) | MissingColumn { .. } => {
                Self::Source(format!("{label}: {self}").into())
            }
            _ => self,
        }
    }

    /// The error for a table with nothing to fit or score.
    pub fn no_usable_rows() -> Self {
        Self::BadTable("no row has both a target and some weight".into())
    }

    /// The error for a table in partitions that didn't give the same rows twice.
    pub fn changed_table() -> Self {
        let problem = "the table gave other rows, or another order, when it was computed again; \
                       write it to files, and fit on those";
        Self::BadTable(problem.into())
    }

    /// The error for an option with a bad value.
    pub fn option(name: &str, problem: impl Into<String>) -> Self {
        Self::BadOption { name: name.into(), problem: problem.into() }
    }

    /// The error for two options that exclude each other.
    pub fn conflict(first: &str, second: &str, reason: impl Into<String>) -> Self {
        Self::Conflict { first: first.into(), second: second.into(), reason: reason.into() }
    }

    pub(crate) fn missing_column(names: &[String], name: &str) -> Self {
        let shown: Vec<_> = names.iter().take(NAMES_SHOWN).map(|n| format!("`{n}`")).collect();
        let available = match names.len() {
            0 => "none".into(),
            1..=NAMES_SHOWN => shown.join(", "),
            count => format!("{} and {} more", shown.join(", "), count - NAMES_SHOWN),
        };
        Self::MissingColumn { name: name.into(), available }
    }

    /// The error for a whole column.
    pub fn column(name: &str, problem: impl Into<String>) -> Self {
        Self::BadColumn { column: name.into(), problem: problem.into() }
    }

    /// The error for one cell; `position` counts the table's rows from 0.
    pub fn cell(position: usize, name: &str, problem: impl Into<String>) -> Self {
        Self::BadCell { row: position + 1, column: name.into(), problem: problem.into() }
    }
}
