//! Inputs that arrive as text, and may hold numbers, dates, codes or words.

use serde::{Deserialize, Serialize};

use super::categorical::LevelTally;
use super::date::Date;
use super::input::Encoding;
use super::left_out::{self, LeftOut};
use super::numeric::{Numeric, NumericTally, Scaling};
use crate::cells::date::ORDERS;
use crate::cells::evidence::{Evidence, Want};
use crate::cells::kind::{Kind, Spelling};
use crate::cells::number::{DecimalMark, MARKS};
use crate::cells::view::ColumnView;
use crate::error::{Error, Result};

const READINGS: [Kind; 4] =
    [Kind::Number(MARKS[0]), Kind::Number(MARKS[1]), Kind::date(ORDERS[0]), Kind::date(ORDERS[1])];

/// What a scan has seen of a column of text, in each way that it might be read.
#[derive(Serialize, Deserialize)]
pub(super) struct TextTally {
    evidence: Evidence,
    levels: LevelTally,
    /// For each of [`READINGS`], its values, or the first cell that it couldn't read.
    readings: [Result<NumericTally, Stray>; 4],
}

/// A cell's row, from 1, and why one of the readings fails on it.
#[derive(Serialize, Deserialize)]
struct Stray(usize, String);

impl TextTally {
    pub fn new() -> Self {
        let readings = READINGS.map(|_| Ok(NumericTally::new()));
        Self { evidence: Evidence::default(), levels: LevelTally::default(), readings }
    }

    pub fn add(&mut self, cells: ColumnView, rows: &[u32]) -> Result<()> {
        self.levels.add(cells.column, rows);
        // A word in a row that is left out has still made the whole column text.
        if self.evidence.kind() != Want::Text || !self.evidence.is_settled(Spelling::default()) {
            cells.show(&mut self.evidence, false);
        }
        for (kind, reading) in READINGS.into_iter().zip(&mut self.readings) {
            let Ok(tally) = reading else { continue };
            match cells.read_as(kind) {
                Ok(values) => tally.add(&values, rows),
                Err(Error::BadCell { row, problem, .. }) => *reading = Err(Stray(row, problem)),
                Err(other) => return Err(other),
            }
        }
        Ok(())
    }

    /// The encoding, or the reason for leaving the column out.
    pub fn finish(self, name: &str, scaling: Scaling) -> Result<Result<Encoding, LeftOut>> {
        let are_amounts = self.holds_amounts();
        let Self { evidence, levels, readings: [point, comma, day_first, month_first] } = self;
        let stray = |Stray(row, problem)| {
            let advice = "correct it, leave it empty, or name the column as `categorical`";
            Error::cell(row - 1, name, format!("{problem}; {advice}"))
        };
        // An input that is 1,234 throughout makes the same model whichever mark that is.
        let usual = Spelling { mark: Some(DecimalMark::Point), ..Spelling::default() };
        match evidence.verdict(name, Spelling::default(), usual, false)? {
            Kind::Date(order, _) => {
                let tally = if order == Some(ORDERS[1]) { month_first } else { day_first };
                let date = Date::learn(tally.map_err(stray)?);
                return Ok(date.map(|date| Encoding::Date(Date { order, ..date })));
            }
            Kind::Number(mark) => {
                let tally = if mark == MARKS[0] { point } else { comma }.map_err(stray)?;
                if are_amounts {
                    let spelt = |(it, _)| Encoding::Numeric(Numeric { mark: Some(mark), ..it });
                    return Ok(tally.finish(scaling).map(spelt));
                }
            }
            Kind::Boolean | Kind::Text => {}
        }
        let unread = left_out::unread(&evidence);
        Ok(match (unread, levels.mostly_repeat()) {
            (Some(reason), false) if left_out::unit(&evidence).is_some() => Err(reason),
            (unread, _) => levels.finish().map(Encoding::Categorical).map_err(|reason| {
                unread.filter(|_| left_out::is_for_rarity(&reason)).unwrap_or(reason)
            }),
        })
    }

    /// Whether numbers that were kept as text are amounts. Plain digits that repeat are codes.
    fn holds_amounts(&self) -> bool {
        let Evidence { looks, numbers, .. } = &self.evidence;
        let is_serial = !looks.differ_in_length && self.levels.are_unique();
        match (looks.are_formatted, self.levels.mostly_repeat()) {
            (true, _) => true,
            _ if numbers.cells == 0 => false,
            (_, true) => looks.have_fractions && numbers.are_many() && !looks.collide,
            (_, false) => looks.have_fractions || !is_serial,
        }
    }
}
