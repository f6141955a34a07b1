//! The flags that name the exposure or the offset of rows that are to be predicted.

use std::borrow::Cow;

use anyhow::{Result, bail};
use mixden::{Model, Role};
use mixden_data::files::Table;

#[derive(clap::Args)]
#[command(next_help_heading = "Columns (as in the fit unless given)")]
pub struct KnownFlags {
    #[arg(long, value_name = "COL", help = Role::Exposure.help().trim_end_matches('.'))]
    exposure: Option<String>,
    #[arg(long, value_name = "COL", help = Role::Offset.help().trim_end_matches('.'))]
    offset: Option<String>,
}

impl KnownFlags {
    /// The model, reading its exposure or offset from the column that this table has it in.
    pub fn apply<'a>(&self, model: &'a Model, table: &Table) -> Result<Cow<'a, Model>> {
        let mut roles = model.schema().roles().clone();
        for (role, name) in [(Role::Exposure, &self.exposure), (Role::Offset, &self.offset)] {
            if let Some(name) = name {
                roles[role] = Some(table.names()[table.position(name)?].clone());
            }
        }
        if roles != *model.schema().roles() {
            return Ok(Cow::Owned(model.with_any_roles(&roles)?));
        }
        if let Some((name, role)) = roles.known().filter(|(name, _)| table.position(name).is_err())
        {
            bail!(
                "every prediction needs {}, which the fit had in `{name}`; add that column, or \
                 name another with `--{} COL`",
                role.title(),
                role.name()
            );
        }
        Ok(Cow::Borrowed(model))
    }
}
