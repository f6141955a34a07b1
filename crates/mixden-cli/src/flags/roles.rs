//! The flags that give columns their roles, and how each column is then read.

use std::collections::BTreeSet;

use clap::{Arg, ArgMatches, Command};
use mixden::{Role, RoleKind, Roles};
use mixden_data::files::{Selection, Table, Want};

use crate::flags::options::long;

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
    #[command(flatten)]
    others: RoleColumns<true>,
}

/// A flag for each [`Role`]. Only a table to be fitted takes a time and a group.
#[derive(Clone, Default)]
pub struct RoleColumns<const IS_FITTED: bool>(Vec<(Role, String)>);

impl<const IS_FITTED: bool> RoleColumns<IS_FITTED> {
    fn offered() -> impl Iterator<Item = Role> {
        Role::ALL.iter().copied().filter(|role| IS_FITTED || role.kind() != RoleKind::Clustering)
    }

    /// `roles`, with these in place of its own, spelt as in `table`.
    pub fn set_in(&self, roles: &Roles, table: &Table) -> mixden::Result<Roles> {
        let mut roles = roles.without(|role| Self::offered().any(|offered| offered == role));
        for (role, name) in &self.0 {
            roles[*role] = Some(table.names()[table.position(name)?].clone());
        }
        Ok(roles)
    }
}

impl<const IS_FITTED: bool> clap::Args for RoleColumns<IS_FITTED> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::offered().map(|role| {
            let flag = Arg::new(role.name()).long(long(role.name())).value_name("COL");
            flag.help(role.help().trim_end_matches('.'))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const IS_FITTED: bool> clap::FromArgMatches for RoleColumns<IS_FITTED> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |role: Role| Some((role, matches.get_one::<String>(role.name())?.clone()));
        Ok(Self(Self::offered().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| self.0.extend(given.0))
    }
}

/// How the column of a role is read.
pub fn want(role: Role) -> Want {
    match role {
        Role::Time => Want::Any,
        _ if matches!(role.kind(), RoleKind::Clustering | RoleKind::Flag) => Want::Text,
        _ => Want::Number,
    }
}

impl RoleFlags {
    pub fn roles(&self) -> Roles {
        let mut roles = Roles {
            targets: self.target.clone(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            ..Roles::default()
        };
        self.others.0.iter().for_each(|(role, name)| roles[*role] = Some(name.clone()));
        roles
    }

    /// Every column of the table, those that are ignored being blank.
    pub fn select<'a>(&self, table: &'a Table) -> mixden::Result<Selection<'a>> {
        let names = table.names();
        let mut wants: Vec<_> =
            names.iter().map(|name| (name != UNNAMED_INDEX).then_some(Want::Any)).collect();
        let others = self.others.0.iter().map(|(role, name)| (name, Some(want(*role))));
        let assignments = (self.target.iter().map(|name| (name, Some(Want::Number))))
            .chain(self.categorical.iter().map(|name| (name, Some(Want::Text))))
            .chain(others)
            .chain(self.ignore.iter().map(|name| (name, None)));
        for (name, want) in assignments {
            let spelt = &names[table.position(name)?];
            let repeats = names.iter().zip(&mut wants).filter(|(name, _)| *name == spelt);
            repeats.for_each(|(_, slot)| *slot = want);
        }
        let read = Vec::from_iter((0..).zip(&wants).filter_map(|(at, &want)| Some((at, want?))));
        let unread = names.iter().zip(&wants).filter(|(_, want)| want.is_none());
        let blanks = BTreeSet::from_iter(unread.map(|(name, _)| name.clone()));
        Ok(table.select(&read)?.with_blanks(Vec::from_iter(blanks)))
    }
}
