//! How a value came to be recorded: in part, or only because it lay within limits.

use serde::{Deserialize, Serialize};

use crate::space::{TargetSpace, kind::Censoring};

impl Censoring {
    /// The value and the censoring of a row that has the interval (`start`, `end`] besides any
    /// `flag`, or the rule that it breaks. An end that is infinite or NaN is open.
    pub fn of_interval(
        flag: Option<Self>,
        start: f64,
        end: f64,
    ) -> Result<(f64, Self), &'static str> {
        let own = flag.unwrap_or(Self::None);
        let (has_start, has_end) = (start > f64::NEG_INFINITY, end < f64::INFINITY);
        match (own, has_start, has_end) {
            (_, false, false) => Ok((f64::NAN, Self::None)),
            _ if end < start || end == f64::NEG_INFINITY => {
                Err("an interval's end can't lie below its start, which is the target")
            }
            _ if end == start => Ok((start, own)),
            (Self::None | Self::Left, false, _) => Ok((end, Self::Left)),
            // A blank could mean an exact value as well as an open end.
            (Self::None, ..) if flag.is_some() && end.is_nan() => Err(
                "a row that is flagged as uncensored needs an end (its own target, if that is exact)",
            ),
            (Self::None, _, false) => Ok((start, Self::Right)),
            (Self::None, ..) => Ok((start, Self::Until(end))),
            (_, _, false) => Ok((start, own)),
            _ => Err("a row that is flagged as censored can't have an interval's end too"),
        }
    }

    /// The value and the censoring that say just that `start` < Y ≤ `end`.
    pub fn between([start, end]: [f64; 2]) -> (f64, Self) {
        match (start, end) {
            (_, f64::INFINITY) => (start, Self::Right),
            (f64::NEG_INFINITY, _) => (end, Self::Left),
            _ => (start, Self::Until(end)),
        }
    }

    /// The ends of the range in which the true value lies.
    pub fn range(self, recorded: f64) -> [f64; 2] {
        match self {
            Self::None => [recorded; 2],
            Self::Right => [recorded, f64::INFINITY],
            Self::Left => [f64::NEG_INFINITY, recorded],
            Self::Until(end) => [recorded, end],
        }
    }
}

/// The limits past which a row would not have been recorded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Truncation {
    /// −∞ if there is none.
    pub below: f64,
    /// +∞ if there is none.
    pub above: f64,
}

impl Truncation {
    /// Any value would have been recorded.
    pub const NONE: Self = Self { below: f64::NEG_INFINITY, above: f64::INFINITY };

    /// NaN stands for no limit.
    pub fn new(below: f64, above: f64) -> Self {
        Self { below: below.max(f64::NEG_INFINITY), above: above.min(f64::INFINITY) }
    }
}

/// What a fit to truncated rows saw of one side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TruncatedSide {
    /// The outermost limit, past which the data say nothing; `None` if some row had no limit.
    pub outermost: Option<f64>,
    /// Whether a value on its row's limit would have gone unrecorded too. That matters only on a
    /// grid or at a point mass.
    pub is_strict: bool,
}

impl TargetSpace {
    /// The a and b for which a row is recorded only if a < Y ≤ b. Its own range of values is
    /// `range`, which a strict limit never shuts out.
    pub fn window(&self, Truncation { below, above }: Truncation, range: [f64; 2]) -> [f64; 2] {
        let [lower, upper] = self.truncation.map(|side| side.is_some_and(|it| it.is_strict));
        let short = self.value_before(above);
        let needs_limit = if range[0] == range[1] { range[0] == above } else { range[0] >= short };
        [
            if lower && range[1] > below { below } else { self.value_before(below) },
            if upper && !needs_limit { short } else { above },
        ]
    }

    /// A value v for which Y ≤ v says the same as Y < `y`.
    pub fn value_before(&self, y: f64) -> f64 {
        match self.first().grid {
            Some(grid) => grid.cell(y).map_or(y, |cell| grid.value(cell - 1.0)),
            None if self.first().jumps_at(y) => y.next_down(),
            None => y,
        }
    }

    /// The least and the greatest value of which the training rows say anything, if censoring or
    /// truncation kept them silent on some.
    pub fn known_range(&self) -> Option<[f64; 2]> {
        let [least, most] = self.truncation.map(|side| side?.outermost);
        let most = most.into_iter().chain(self.horizon).reduce(f64::min);
        least.or(most)?;
        Some([least.unwrap_or(f64::NEG_INFINITY), most.unwrap_or(f64::INFINITY)])
    }
}
