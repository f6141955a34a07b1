//! The parts that columns can play besides being plain inputs.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::limits;
use crate::names::find_name;

const IGNORED: &str = "ignored";
const GROUP: &str = "the group";

/// The columns that aren't plain inputs, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roles {
    /// What to predict.
    pub targets: Vec<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Inputs to read as categories, whatever they hold.
    pub categorical: Vec<String>,
    /// How much each row counts.
    pub weight: Option<String>,
    /// Orders the rows, so that validation looks only forward.
    pub time: Option<String>,
    /// Keeps an entity's rows in one fold.
    pub group: Option<String>,
    /// Marks rows whose true target lies above the recorded one.
    pub right_censored: Option<String>,
    /// Marks rows whose true target lies below the recorded one.
    pub left_censored: Option<String>,
}

impl Roles {
    /// Every column that isn't an input, with the name of its role.
    pub fn reserved(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let roles = [
            (&self.targets[..], "a target"),
            (&self.ignore[..], IGNORED),
            (self.weight.as_slice(), "the weight"),
            (self.time.as_slice(), "the time"),
            (self.group.as_slice(), GROUP),
            (self.right_censored.as_slice(), "the right-censoring flag"),
            (self.left_censored.as_slice(), "the left-censoring flag"),
        ];
        roles.into_iter().flat_map(|(names, role)| names.iter().map(move |name| (&**name, role)))
    }

    /// These roles, checked, with each name as the table spells it.
    pub(crate) fn resolve(&self, names: &[String]) -> Result<Self> {
        let mut roles = self.clone();
        let lists = [&mut roles.targets, &mut roles.ignore, &mut roles.categorical];
        let single = [&mut roles.weight, &mut roles.time, &mut roles.group].into_iter();
        let single = single.chain([&mut roles.right_censored, &mut roles.left_censored]);
        for name in lists.into_iter().flatten().chain(single.flatten()) {
            *name = names[find_name(names, name)?].clone();
        }
        roles.check()?;
        Ok(roles)
    }

    /// Refuses roles that contradict each other.
    pub fn check(&self) -> Result<()> {
        if self.targets.is_empty() {
            return Err(Error::BadTable("no target was named; name the column to predict".into()));
        }
        limits::TARGETS.check(self.targets.len())?;
        let mut taken = HashMap::new();
        for (name, role) in self.reserved() {
            let problem = match taken.insert(name, role) {
                Some(first) if first != role => format!("can't be both {first} and {role}"),
                Some(first) if first != IGNORED => format!("is named twice as {first}"),
                _ => continue,
            };
            return Err(Error::column(name, problem));
        }
        for name in &self.categorical {
            if let Some(role) = taken.get(&**name).filter(|role| ![IGNORED, GROUP].contains(role)) {
                let problem = format!("can't be both {role} and a categorical input");
                return Err(Error::column(name, problem));
            }
        }
        let flags =
            [("right_censored", &self.right_censored), ("left_censored", &self.left_censored)];
        match flags.iter().find(|(_, column)| column.is_some() && self.targets.len() > 1) {
            Some((option, _)) => Err(Error::option(option, "isn't supported with several targets")),
            None => Ok(()),
        }
    }
}
