//! Truncated rows, as two sets of plain ones.
//!
//! A truncated row's likelihood is that of its outcome over that of its window: the values with
//! which it would have been recorded. A window is an interval like any other, so whatever can score
//! intervals can score truncated rows.

use mixden_dist::{Censoring, TargetSpace, Truncation};

use super::observed::Observed;

/// Truncated rows of one target.
pub struct Windowed {
    /// What each row says, cut to its window (Turnbull 1976).
    pub outcomes: Observed,
    /// Each row, had it said only that it was recorded.
    pub windows: Observed,
}

impl Observed {
    /// The rows that have a finite truncation limit.
    pub fn truncated_rows(&self) -> impl Iterator<Item = usize> {
        let rows = 0..if self.is_truncated() { self.rows() } else { 0 };
        rows.filter(|&row| self.observation(row).truncation != Truncation::NONE)
    }

    /// The ends of the range in which a row's one target lies.
    pub fn range(&self, row: usize) -> [f64; 2] {
        self.censoring_of(row).range(self.targets[row])
    }

    /// The a and b for which a row is here only because a < Y ≤ b.
    pub fn window(&self, space: &TargetSpace, row: usize) -> [f64; 2] {
        space.window(self.observation(row).truncation, self.range(row))
    }

    /// `None` unless some row is truncated.
    pub fn windowed(&self, space: &TargetSpace) -> Option<Windowed> {
        self.truncated_rows().next()?;
        let outcome = |row| match self.censoring_of(row) {
            Censoring::None => (self.targets[row], Censoring::None),
            _ => {
                let ([start, end], [least, most]) = (self.range(row), self.window(space, row));
                Censoring::between([start.max(least), end.min(most)])
            }
        };
        Some(Windowed {
            outcomes: self.saying(outcome),
            windows: self.saying(|row| Censoring::between(self.window(space, row))),
        })
    }

    /// These rows, untruncated, had each recorded something else of its one target.
    pub fn saying(&self, record: impl Fn(usize) -> (f64, Censoring)) -> Self {
        let (targets, censoring) = (0..self.rows()).map(record).unzip();
        Self {
            targets,
            censoring: Some(censoring),
            truncated_below: None,
            truncated_above: None,
            ..self.clone()
        }
    }
}
