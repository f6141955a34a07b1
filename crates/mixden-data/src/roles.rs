//! The parts that columns can play besides being plain inputs.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::limits;
use crate::names::find_name;

const IGNORED: &str = "ignored";

/// What a [`Role`] does, which settles how its column is read and whether a table may lack it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoleKind {
    /// Says how much a row counts.
    Weighting,
    /// Says which rows belong together.
    Clustering,
    /// Marks a target as only a limit.
    Flag,
    /// Makes the target one end of an interval.
    Interval,
    /// Says which targets would have been recorded.
    Truncation,
    /// Is a known part of the target's size, and so is needed at prediction too.
    Known,
}

impl RoleKind {
    /// For a kind that later tables must have if the fit did: what the fit had, and what it would
    /// mean to go without.
    pub fn if_absent(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Weighting | Self::Clustering => None,
            Self::Flag => Some(("censoring flags", "count as exact")),
            Self::Interval => Some(("intervals' ends", "count as exact")),
            Self::Truncation => Some(("truncation limits", "count as untruncated")),
            Self::Known => Some(("an exposure or offset", "be predicted at the wrong size")),
        }
    }
}

macro_rules! roles {
    ($($role:ident $field:ident $kind:ident $title:literal $help:literal;)*) => {
        /// The columns that aren't plain inputs, by name.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct Roles {
            /// What to predict.
            pub targets: Vec<String>,
            /// Columns to leave out.
            pub ignore: Vec<String>,
            /// Inputs to read as categories, whatever they hold.
            pub categorical: Vec<String>,
            $(#[doc = $help] pub $field: Option<String>,)*
        }

        /// A role that one column can have.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Role {
            $(#[doc = $help] $role,)*
        }

        impl Role {
            /// Every role, with `role` at position `role as usize`.
            pub const ALL: &[Self] = &[$(Self::$role),*];

            /// Its name as a field of [`Roles`].
            pub fn name(self) -> &'static str {
                [$(stringify!($field)),*][self as usize]
            }

            /// What it does.
            pub fn kind(self) -> RoleKind {
                [$(RoleKind::$kind),*][self as usize]
            }

            /// What a sentence calls its column.
            pub fn title(self) -> &'static str {
                [$($title),*][self as usize]
            }

            /// One sentence on its meaning.
            pub fn help(self) -> &'static str {
                [$($help),*][self as usize]
            }
        }

        impl Index<Role> for Roles {
            type Output = Option<String>;

            fn index(&self, role: Role) -> &Option<String> {
                match role { $(Role::$role => &self.$field,)* }
            }
        }

        impl IndexMut<Role> for Roles {
            fn index_mut(&mut self, role: Role) -> &mut Option<String> {
                match role { $(Role::$role => &mut self.$field,)* }
            }
        }
    };
}

roles! {
    Weight weight Weighting "the weight" "How much each row counts beside the others.";
    Frequency frequency Weighting "the frequency" "How many cases each row stands for.";
    Time time Clustering "the time" "Orders the rows, so that validation looks only forward.";
    Group group Clustering "the group" "Keeps rows with the same value in one fold.";
    RightCensored right_censored Flag "the right-censoring flag"
        "Is 1 where the true target lies above the recorded one.";
    LeftCensored left_censored Flag "the left-censoring flag"
        "Is 1 where the true target lies below the recorded one.";
    Event event Flag "the event flag"
        "Is 1 where the target was seen, and 0 where it is censored on the right.";
    IntervalEnd interval_end Interval "the interval's end"
        "The true target lies above the recorded one, and is at most this.";
    TruncatedBelow truncated_below Truncation "the lower truncation limit"
        "The row would not have been recorded with a target below this.";
    TruncatedAbove truncated_above Truncation "the upper truncation limit"
        "The row would not have been recorded with a target above this.";
    Exposure exposure Known "the exposure" "What the mean count is proportional to.";
    Offset offset Known "the offset" "A known part of the target, which is added to predictions.";
}

impl Role {
    /// The role that says the same the other way round.
    fn opposite(self) -> Option<Self> {
        match self {
            Self::RightCensored => Some(Self::Event),
            Self::Event => Some(Self::RightCensored),
            _ => None,
        }
    }
}

impl Roles {
    /// The column of each [`Role`] that has one.
    pub fn named(&self) -> impl Iterator<Item = (&str, Role)> {
        Role::ALL.iter().filter_map(|&role| Some((self[role].as_deref()?, role)))
    }

    /// Those without which a table's targets would be misread.
    pub fn required(&self) -> impl Iterator<Item = (&str, Role)> {
        self.named().filter(|(_, role)| role.kind().if_absent().is_some())
    }

    /// The exposure or the offset, which a prediction needs besides its inputs.
    pub fn known(&self) -> Option<(&str, Role)> {
        self.named().find(|(_, role)| role.kind() == RoleKind::Known)
    }

    /// Every column that isn't an input, with the name of its role.
    pub fn reserved(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let lists = [(&self.targets, "a target"), (&self.ignore, IGNORED)].into_iter();
        let lists = lists.flat_map(|(names, role)| names.iter().map(move |name| (&**name, role)));
        lists.chain(self.named().map(|(name, role)| (name, role.title())))
    }

    /// These roles, but for those that `is_dropped` picks.
    pub fn without(&self, is_dropped: impl Fn(Role) -> bool) -> Self {
        let mut roles = self.clone();
        Role::ALL.iter().filter(|&&role| is_dropped(role)).for_each(|&role| roles[role] = None);
        roles
    }

    /// These roles, for a table in which every target is exact.
    pub fn uncensored(&self) -> Self {
        self.without(|role| matches!(role.kind(), RoleKind::Flag | RoleKind::Interval))
    }

    /// These roles, for a table in which any target would have been recorded.
    pub fn untruncated(&self) -> Self {
        self.without(|role| role.kind() == RoleKind::Truncation)
    }

    /// These roles, with those that `other` requires where they have none.
    pub fn or_required_of(&self, other: &Self) -> Self {
        let mut roles = self.clone();
        for (name, role) in other.required() {
            if role.opposite().is_none_or(|opposite| self[opposite].is_none()) {
                roles[role].get_or_insert_with(|| name.into());
            }
        }
        roles
    }

    /// The same, and with `other`'s weight and frequency. A column that has a role here keeps only
    /// that.
    pub fn or_outcomes_of(&self, other: &Self) -> Self {
        let mut roles = self.or_required_of(other);
        for (name, role) in other.named().filter(|(_, role)| role.kind() == RoleKind::Weighting) {
            if self.reserved().all(|(taken, _)| taken != name) {
                roles[role].get_or_insert_with(|| name.into());
            }
        }
        roles
    }

    /// These roles, checked, with each name as the table spells it.
    pub(crate) fn resolve(&self, names: &[String]) -> Result<Self> {
        let mut roles = self.clone();
        let lists = [&mut roles.targets, &mut roles.ignore, &mut roles.categorical];
        for name in lists.into_iter().flatten() {
            *name = names[find_name(names, name)?].clone();
        }
        for (name, role) in self.named() {
            roles[role] = Some(names[find_name(names, name)?].clone());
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
            let allowed = [IGNORED, Role::Group.title()];
            if let Some(role) = taken.get(&**name).filter(|role| !allowed.contains(role)) {
                let problem = format!("can't be both {role} and a categorical input");
                return Err(Error::column(name, problem));
            }
        }
        if self.right_censored.is_some() && self.event.is_some() {
            let reason = "each is the opposite of the other, so give only one";
            return Err(Error::conflict("event", "right_censored", reason));
        }
        if self.exposure.is_some() && self.offset.is_some() {
            let reason = "for counts, multiply the exposure by the exponential of the offset";
            return Err(Error::conflict("exposure", "offset", reason));
        }
        match self.required().next().filter(|_| self.targets.len() > 1) {
            Some((_, role)) => {
                Err(Error::option(role.name(), "isn't supported with several targets"))
            }
            None => Ok(()),
        }
    }
}
