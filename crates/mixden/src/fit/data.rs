//! What a fit is given.

use mixden_data::{Roles, Source};

/// A training table and the part that each of its columns plays.
#[derive(Clone)]
pub struct Data<'a> {
    /// The training rows.
    pub source: &'a dyn Source,
    /// The columns that aren't plain inputs.
    pub roles: Roles,
    /// Rows to validate on, in place of rows held out from `source`.
    pub validation: Option<&'a dyn Source>,
}

impl<'a> Data<'a> {
    /// Predicts `targets` from every other column.
    pub fn new(source: &'a dyn Source, targets: &[&str]) -> Self {
        let targets = targets.iter().map(|&name| name.into()).collect();
        Self { source, roles: Roles { targets, ..Roles::default() }, validation: None }
    }
}
