//! The flags that name the weights and the censoring of a table on which a model is judged.

use anyhow::{Result, bail};
use mixden::{Model, Roles};
use mixden_data::files::Table;

use crate::flags::roles::OutcomeColumns;
use crate::output::terminal;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Columns (as in the fit unless given)")]
pub struct OutcomeFlags {
    #[command(flatten)]
    columns: OutcomeColumns,
    /// State that no row is censored, but for those that the flags above mark
    #[arg(long)]
    uncensored: bool,
}

impl OutcomeFlags {
    /// The model, with the roles that this table's columns have. It must have the fit's flags.
    pub fn apply(&self, model: &Model, table: &Table) -> Result<Model> {
        let fitted = model.schema().roles();
        let mut given = self.columns.set_in(fitted.clone());
        let Roles { weight, frequency, right_censored, left_censored, event, .. } = &mut given;
        for name in [weight, frequency, right_censored, left_censored, event].into_iter().flatten()
        {
            *name = table.names()[table.position(name)?].clone();
        }
        let fitted = if self.uncensored { &fitted.uncensored() } else { fitted };
        let roles = given.or_outcomes_of(fitted);
        let is_absent = |name: &str| table.position(name).is_err();
        if let Some((name, role)) = roles.flags().find(|(name, _)| is_absent(name)) {
            bail!(
                "the fit had censoring flags in `{name}`, and without that column these rows would \
                 all count as exact; name another with `--{} COL`, or pass `--uncensored` if no \
                 row is censored",
                role.replace('_', "-")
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
