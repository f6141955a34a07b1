//! The flags that name the weights and the censoring of a table on which a model is judged.

use anyhow::{Result, bail};
use mixden::{Model, Roles};
use mixden_data::files::Table;

use crate::output::terminal;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Columns (as in the fit unless given)")]
pub struct OutcomeFlags {
    /// How much each row counts beside the others
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// How many cases each row stands for
    #[arg(long, value_name = "COL")]
    frequency: Option<String>,
    /// Is 1 where the true target lies above the recorded one
    #[arg(long, value_name = "COL")]
    right_censored: Option<String>,
    /// Is 1 where the true target lies below the recorded one
    #[arg(long, value_name = "COL")]
    left_censored: Option<String>,
    /// Is 1 where the target was seen, and 0 where it is censored on the right
    #[arg(long, value_name = "COL")]
    event: Option<String>,
    /// State that no row is censored, but for those that the flags above mark
    #[arg(long)]
    uncensored: bool,
}

impl OutcomeFlags {
    /// The model, with the roles that this table's columns have. It must have the fit's flags.
    pub fn apply(&self, model: &Model, table: &Table) -> Result<Model> {
        let spelt = |name: &Option<String>| {
            name.as_ref()
                .map(|name| table.position(name).map(|at| table.names()[at].clone()))
                .transpose()
        };
        let fitted = model.schema().roles();
        let given = Roles {
            weight: spelt(&self.weight)?,
            frequency: spelt(&self.frequency)?,
            right_censored: spelt(&self.right_censored)?,
            left_censored: spelt(&self.left_censored)?,
            event: spelt(&self.event)?,
            ..fitted.clone()
        };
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
