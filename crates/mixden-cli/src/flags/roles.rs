//! The flags that give columns their roles, and how each column is then read.

use std::collections::BTreeSet;

use mixden::Roles;
use mixden_data::files::{Selection, Table, Want};

/// The name that the reader gives to an index that pandas or R saved.
const UNNAMED_INDEX: &str = "Unnamed: 0";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Columns (all others are inputs)")]
pub struct RoleFlags {
    /// The column to predict; repeat it for a joint distribution
    #[arg(long, short, value_name = "COL", required = true)]
    pub target: Vec<String>,
    /// Leave a column out; may be repeated
    #[arg(long, value_name = "COL")]
    pub ignore: Vec<String>,
    /// Read a column of numeric codes as categories; may be repeated
    #[arg(long, value_name = "COL")]
    categorical: Vec<String>,
    /// Orders the rows, so that validation looks only forward
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// Keeps rows with the same value in one fold
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    #[command(flatten)]
    outcomes: OutcomeColumns,
}

/// The roles that a table to be scored can have too.
#[derive(Clone, Default, clap::Args)]
pub struct OutcomeColumns {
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
}

impl OutcomeColumns {
    /// `roles`, with these in place of its own.
    pub fn set_in(&self, roles: Roles) -> Roles {
        let Self { weight, frequency, right_censored, left_censored, event } = self.clone();
        Roles { weight, frequency, right_censored, left_censored, event, ..roles }
    }
}

impl RoleFlags {
    pub fn roles(&self) -> Roles {
        self.outcomes.set_in(Roles {
            targets: self.target.clone(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            time: self.time.clone(),
            group: self.group.clone(),
            ..Roles::default()
        })
    }

    /// Every column of the table, those that are ignored being blank.
    pub fn select<'a>(&self, table: &'a Table) -> mixden::Result<Selection<'a>> {
        let names = table.names();
        let mut wants: Vec<_> =
            names.iter().map(|name| (name != UNNAMED_INDEX).then_some(Want::Any)).collect();
        let assignments = [
            (self.time.as_slice(), Some(Want::Any)),
            (&self.target, Some(Want::Number)),
            (self.outcomes.weight.as_slice(), Some(Want::Number)),
            (self.outcomes.frequency.as_slice(), Some(Want::Number)),
            (&self.categorical, Some(Want::Text)),
            (self.group.as_slice(), Some(Want::Text)),
            (self.outcomes.right_censored.as_slice(), Some(Want::Text)),
            (self.outcomes.left_censored.as_slice(), Some(Want::Text)),
            (self.outcomes.event.as_slice(), Some(Want::Text)),
            (&self.ignore, None),
        ];
        for (assigned, want) in assignments {
            for name in assigned {
                let spelt = &names[table.position(name)?];
                let repeats = names.iter().zip(&mut wants).filter(|(name, _)| *name == spelt);
                repeats.for_each(|(_, slot)| *slot = want);
            }
        }
        let read = Vec::from_iter((0..).zip(&wants).filter_map(|(at, &want)| Some((at, want?))));
        let unread = names.iter().zip(&wants).filter(|(_, want)| want.is_none());
        let blanks = BTreeSet::from_iter(unread.map(|(name, _)| name.clone()));
        Ok(table.select(&read)?.with_blanks(Vec::from_iter(blanks)))
    }
}
