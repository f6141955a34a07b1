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
    /// How much each row counts beside the others. Only the ratios matter.
    pub weight: Option<String>,
    /// How many cases each row stands for.
    pub frequency: Option<String>,
    /// Orders the rows, so that validation looks only forward.
    pub time: Option<String>,
    /// Keeps an entity's rows in one fold.
    pub group: Option<String>,
    /// Marks rows whose true target lies above the recorded one.
    pub right_censored: Option<String>,
    /// Marks rows whose true target lies below the recorded one.
    pub left_censored: Option<String>,
    /// The opposite of `right_censored`: marks rows whose target was seen.
    pub event: Option<String>,
}

impl Roles {
    /// Every column that isn't an input, with the name of its role.
    pub fn reserved(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let roles = [
            (&self.targets[..], "a target"),
            (&self.ignore[..], IGNORED),
            (self.weight.as_slice(), "the weight"),
            (self.frequency.as_slice(), "the frequency"),
            (self.time.as_slice(), "the time"),
            (self.group.as_slice(), GROUP),
            (self.right_censored.as_slice(), "the right-censoring flag"),
            (self.left_censored.as_slice(), "the left-censoring flag"),
            (self.event.as_slice(), "the event flag"),
        ];
        roles.into_iter().flat_map(|(names, role)| names.iter().map(move |name| (&**name, role)))
    }

    /// The columns of censoring flags, each with the name of its role as an option.
    pub fn flags(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let flags = [
            (&self.right_censored, "right_censored"),
            (&self.left_censored, "left_censored"),
            (&self.event, "event"),
        ];
        flags.into_iter().filter_map(|(name, role)| Some((name.as_deref()?, role)))
    }

    /// These roles, for a table in which no row is censored.
    pub fn uncensored(&self) -> Self {
        Self { right_censored: None, left_censored: None, event: None, ..self.clone() }
    }

    /// These roles, with `other`'s flags for each side that has none here.
    pub fn or_flags_of(&self, other: &Self) -> Self {
        let right =
            if self.right_censored.is_some() || self.event.is_some() { self } else { other };
        Self {
            right_censored: right.right_censored.clone(),
            event: right.event.clone(),
            left_censored: self.left_censored.clone().or(other.left_censored.clone()),
            ..self.clone()
        }
    }

    /// These roles, with `other`'s flags, weight and frequency where they have none. A column
    /// that has a role here keeps only that.
    pub fn or_outcomes_of(&self, other: &Self) -> Self {
        let is_free = |name: &String| self.reserved().all(|(taken, _)| taken != name);
        let either = |own: &Option<String>, theirs: &Option<String>| {
            own.clone().or(theirs.clone().filter(is_free))
        };
        Self {
            weight: either(&self.weight, &other.weight),
            frequency: either(&self.frequency, &other.frequency),
            ..self.or_flags_of(other)
        }
    }

    /// These roles, checked, with each name as the table spells it.
    pub(crate) fn resolve(&self, names: &[String]) -> Result<Self> {
        let mut roles = self.clone();
        let lists = [&mut roles.targets, &mut roles.ignore, &mut roles.categorical];
        let single = [&mut roles.weight, &mut roles.frequency, &mut roles.time, &mut roles.group];
        let single = single.into_iter().chain([
            &mut roles.right_censored,
            &mut roles.left_censored,
            &mut roles.event,
        ]);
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
        if self.right_censored.is_some() && self.event.is_some() {
            let reason = "each is the opposite of the other, so give only one";
            return Err(Error::conflict("event", "right_censored", reason));
        }
        match self.flags().next().filter(|_| self.targets.len() > 1) {
            Some((_, option)) => Err(Error::option(option, "isn't supported with several targets")),
            None => Ok(()),
        }
    }
}
