//! What one row says of its target, and the rules that it must keep.

use mixden_dist::{Censoring, Truncation};

use crate::roles::Role;
use crate::text::number;

/// The largest size of a target or a weight; sums of their squares must not overflow.
pub(crate) const LARGEST: f64 = 1e100;

/// All that one row says of its targets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation<'a> {
    /// The recorded values.
    pub target: &'a [f64],
    /// How they relate to the true ones.
    pub censoring: Censoring,
    /// The limits past which the row would not be here.
    pub truncation: Truncation,
    /// 1 without that role.
    pub exposure: f64,
    /// 0 without that role.
    pub offset: f64,
    /// The weight of each of its cases.
    pub weight: f64,
    /// How many cases it stands for.
    pub frequency: f64,
}

impl<'a> Observation<'a> {
    /// `value` gives the row's number for each role that it has.
    #[inline]
    pub(crate) fn new(
        target: &'a [f64],
        censoring: Censoring,
        value: impl Fn(Role) -> Option<f64>,
    ) -> Self {
        let of = |role| value(role).unwrap_or(Self::usual(role));
        Self {
            target,
            censoring,
            truncation: Truncation::new(of(Role::TruncatedBelow), of(Role::TruncatedAbove)),
            exposure: of(Role::Exposure),
            offset: of(Role::Offset),
            weight: of(Role::Weight),
            frequency: of(Role::Frequency),
        }
    }

    /// The number with which a role changes nothing.
    pub(crate) fn usual(role: Role) -> f64 {
        match role {
            Role::TruncatedBelow => Truncation::NONE.below,
            Role::TruncatedAbove => Truncation::NONE.above,
            Role::Offset => 0.0,
            _ => 1.0,
        }
    }

    /// Whether it has its targets, and some weight and exposure.
    pub fn is_usable(&self) -> bool {
        !self.target.iter().any(|value| value.is_nan())
            && self.weight * self.frequency > 0.0
            && self.exposure > 0.0
    }

    /// The first role whose number can't go with this target, and the rule that it breaks.
    pub fn broken_rule(&self) -> Option<(Role, String)> {
        let (y, Truncation { below, above }) = (self.target[0], self.truncation);
        let (is_too_low, is_too_high) = match self.censoring {
            Censoring::Until(end) => (end < below, y >= above),
            Censoring::Right => (y < below, y >= above),
            _ => (y < below, y > above),
        };
        let outside = |side: &str| {
            format!(
                "the row was recorded, so its limit must lie {side} its target of {}",
                number(y)
            )
        };
        Some(if let Some(rule) = broken_known_rule(Role::Exposure, self.exposure) {
            (Role::Exposure, rule.into())
        } else if self.exposure == 0.0 && (y != 0.0 || self.censoring != Censoring::None) {
            (Role::Exposure, "a row whose count isn't 0 needs some exposure".into())
        } else if let Some(rule) = broken_known_rule(Role::Offset, self.offset) {
            (Role::Offset, rule.into())
        } else if is_too_low {
            (Role::TruncatedBelow, outside("at or below"))
        } else if is_too_high {
            (Role::TruncatedAbove, outside(if y == above { "above" } else { "at or above" }))
        } else if below == above {
            (Role::TruncatedAbove, "the upper limit must lie above the lower".into())
        } else {
            return None;
        })
    }
}

/// The rule that an exposure or an offset breaks by itself.
pub(crate) fn broken_known_rule(role: Role, value: f64) -> Option<&'static str> {
    let (least, rule) = match role {
        Role::Exposure => (0.0, "an exposure must be a number from 0 to 1e100"),
        _ => (-LARGEST, "an offset must be finite and within ±1e100"),
    };
    (!(least..=LARGEST).contains(&value)).then_some(rule)
}
