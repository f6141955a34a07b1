//! The flags that name the roles of a table on which a model is judged.

use anyhow::{Result, bail};
use mixden::{Model, RoleKind};
use mixden_data::files::Table;

use crate::flags::{options::long, roles::RoleColumns};
use crate::output::terminal;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Columns (as in the fit unless given)")]
pub struct OutcomeFlags {
    #[command(flatten)]
    columns: RoleColumns<false>,
    /// State that no row is censored, but for those that the flags above mark
    #[arg(long)]
    uncensored: bool,
    /// State that no row is truncated, but by the limits that the flags above give
    #[arg(long)]
    untruncated: bool,
}

impl OutcomeFlags {
    /// The model, with the roles that this table's columns have. It must have those that the fit requires.
    pub fn apply(&self, model: &Model, table: &Table) -> Result<Model> {
        let fitted = model.schema().roles();
        let given = self.columns.set_in(fitted, table)?;
        let fitted = if self.uncensored { &fitted.uncensored() } else { fitted };
        let fitted = if self.untruncated { &fitted.untruncated() } else { fitted };
        let roles = given.or_outcomes_of(fitted);
        let is_absent = |name: &str| table.position(name).is_err();
        for (name, role) in roles.named().filter(|(name, _)| is_absent(name)) {
            let Some((what, effect)) = role.kind().if_absent() else { continue };
            let otherwise = match role.kind() {
                RoleKind::Truncation => ", or pass `--untruncated` if no row is truncated",
                RoleKind::Known => "",
                _ => ", or pass `--uncensored` if no row is censored",
            };
            bail!(
                "the fit had {what} in `{name}`, and without that column these rows would all \
                 {effect}; name another with `--{} COL`{otherwise}",
                long(role.name())
            );
        }
        for (name, effect) in [
            (&roles.weight, "every row counts the same"),
            (&roles.frequency, "each row is one case"),
        ] {
            if let Some(name) = name.as_ref().filter(|name| is_absent(name)) {
                terminal::note(&format!("the table has no column `{name}`, so {effect}"));
            }
        }
        Ok(model.with_any_roles(&roles)?)
    }
}
