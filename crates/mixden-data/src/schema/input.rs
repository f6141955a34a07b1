//! One input column: what was learnt about it, and where it lies in an encoded row.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::categorical::Categorical;
use super::date::Date;
use super::numeric::Numeric;
use crate::cells::date::{FIRST_YEAR, year_of};
use crate::cells::kind::Spelling;
use crate::cells::level::GAP;
use crate::text::{counted, number, show_date};

/// The kind of values that an input takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnKind {
    /// Numbers.
    Numeric,
    /// Levels.
    Categorical,
    /// Dates or timestamps.
    Date,
}

/// What was learnt about an input of each [`ColumnKind`].
#[allow(missing_docs)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Encoding {
    Numeric(Numeric),
    Categorical(Categorical),
    Date(Date),
}

/// Where one input lies in a row of [`Inputs`](crate::Inputs).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slots {
    /// The numeric slot of its value or trend.
    pub continuous: Option<usize>,
    /// Its other numeric slots: a sign for two levels, or flags for gaps and infinities and then date cycles.
    pub other: Range<usize>,
    /// Its place among the codes.
    pub code: Option<usize>,
}

/// A column that the model reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// The name, as the training table spelt it.
    pub name: String,
    /// How its cells become numbers.
    pub encoding: Encoding,
    slots: Slots,
}

impl Input {
    /// An input with no slots yet: a schema assigns them.
    pub fn new(name: String, encoding: Encoding) -> Self {
        Self { name, encoding, slots: Slots::default() }
    }

    pub(super) fn assign_slots(inputs: &mut [Self]) {
        let is_continuous = |input: &Self| input.numeric().is_some_and(Numeric::varies);
        let mut next_other = inputs.iter().filter(|input| is_continuous(input)).count();
        let (mut continuous, mut codes) = (0.., 0..);
        for input in inputs {
            let (others, embedded) = match &input.encoding {
                Encoding::Numeric(numeric) => (numeric.flags(), false),
                Encoding::Categorical(levels) => (usize::from(!levels.embedded), levels.embedded),
                Encoding::Date(date) => (date.trend.flags() + 2 * date.cycles.len(), false),
            };
            input.slots = Slots {
                continuous: is_continuous(input).then(|| continuous.next()).flatten(),
                other: next_other..next_other + others,
                code: embedded.then(|| codes.next()).flatten(),
            };
            next_other += others;
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        match &self.encoding {
            Encoding::Numeric(numeric) => numeric.is_valid(),
            Encoding::Categorical(levels) => levels.is_valid(),
            Encoding::Date(date) => date.trend.is_valid() && date.cycles.len() <= 3,
        }
    }

    pub(super) fn numeric(&self) -> Option<&Numeric> {
        match &self.encoding {
            Encoding::Numeric(numeric) | Encoding::Date(Date { trend: numeric, .. }) => {
                Some(numeric)
            }
            Encoding::Categorical(_) => None,
        }
    }

    /// The kind of values that it takes.
    pub fn kind(&self) -> ColumnKind {
        match self.encoding {
            Encoding::Numeric(_) => ColumnKind::Numeric,
            Encoding::Categorical(_) => ColumnKind::Categorical,
            Encoding::Date(_) => ColumnKind::Date,
        }
    }

    /// What training showed of how to read its cells when they are text.
    pub fn spelling(&self) -> Spelling {
        match &self.encoding {
            Encoding::Numeric(numeric) => Spelling { mark: numeric.mark, ..Spelling::default() },
            Encoding::Date(Date { trend, order, .. }) => {
                let first_year = match year_of(trend.least) + 1 < FIRST_YEAR {
                    true => year_of(trend.least.midpoint(trend.most)) - 50,
                    false => FIRST_YEAR,
                };
                Spelling { mark: None, order: *order, first_year: Some(first_year) }
            }
            Encoding::Categorical(_) => Spelling::default(),
        }
    }

    /// Where it lies in an encoded row.
    pub fn slots(&self) -> &Slots {
        &self.slots
    }

    /// The least and greatest finite training values of a numeric or date input.
    pub fn range(&self) -> Option<(f64, f64)> {
        self.numeric().map(|numeric| (numeric.least, numeric.most))
    }

    /// The training median of a numeric or date input.
    pub fn median(&self) -> Option<f64> {
        self.numeric().map(|numeric| numeric.median)
    }

    /// The levels that have a code of their own, in the order of their codes from 1.
    /// The empty level stands for a gap.
    pub fn levels(&self) -> &[String] {
        match &self.encoding {
            Encoding::Categorical(categorical) => &categorical.levels,
            _ => &[],
        }
    }

    /// What was learnt, in a few words, such as "numbers from 0.2 to 5.01, with gaps".
    pub fn describe(&self) -> String {
        let mut text = match &self.encoding {
            Encoding::Numeric(Numeric { least, most, .. }) => {
                format!("numbers from {} to {}", number(*least), number(*most))
            }
            Encoding::Date(Date { trend, cycles, .. }) => {
                let (first, last) = (show_date(trend.least), show_date(trend.most));
                let cycles = String::from_iter(cycles.iter().map(|cycle| format!(", {cycle:?}")));
                format!("dates from {first} to {last} (trend{})", cycles.to_lowercase())
            }
            Encoding::Categorical(Categorical { levels, counts, rows, .. }) => {
                let named = counted(levels.iter().filter(|level| *level != GAP).count(), "level");
                match counts.iter().fold(*rows, |rows, count| rows.saturating_sub(*count)) {
                    0 => named,
                    1 => format!("{named} and 1 row of a rarer one"),
                    rare => format!("{named} and {rare} rows of rarer ones"),
                }
            }
        };
        if self.numeric().is_some_and(|numeric| numeric.has_gaps)
            || self.levels().first().is_some_and(|level| level == GAP)
        {
            text.push_str(", with gaps");
        }
        if self.numeric().is_some_and(|it| it.has_infinity || it.has_minus_infinity) {
            text.push_str(", with infinities");
        }
        text
    }
}
