//! Encoded inputs, and their shape.

use serde::{Deserialize, Serialize};

use crate::column::{pick, pick_rows};

/// The shape of an encoded row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputLayout {
    /// How many of the numeric slots, from the first, hold continuous values.
    pub continuous: usize,
    /// All numeric slots: the continuous ones, then gap flags, two-level columns and date cycles.
    pub numeric: usize,
    /// For each embedded column, its number of codes, counting the fallback code 0.
    pub levels: Vec<usize>,
}

/// Encoded inputs, as the network takes them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    /// The number of rows.
    pub rows: usize,
    /// Finite values, row by row, [`InputLayout::numeric`] a row.
    pub numeric: Vec<f32>,
    /// Codes, row by row, one for each of [`InputLayout::levels`].
    pub codes: Vec<u32>,
    /// Each row's exposure or offset, if the model has one. No network sees it.
    pub known: Option<Vec<f64>>,
}

impl Inputs {
    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        let width = |values: usize| values / self.rows.max(1);
        Self {
            rows: rows.len(),
            numeric: pick_rows(&self.numeric, width(self.numeric.len()), rows),
            codes: pick_rows(&self.codes, width(self.codes.len()), rows),
            known: self.known.as_ref().map(|values| pick(values, rows)),
        }
    }

    /// One row's numeric slots and codes.
    #[inline]
    pub fn row(&self, row: usize) -> (&[f32], &[u32]) {
        let [numbers, codes] = [self.numeric.len(), self.codes.len()].map(|all| all / self.rows);
        (&self.numeric[row * numbers..][..numbers], &self.codes[row * codes..][..codes])
    }

    /// Gives every row 0 in these numeric slots.
    pub fn hide(&mut self, slots: &[usize]) {
        let width = self.numeric.len() / self.rows.max(1);
        for row in self.numeric.chunks_exact_mut(width.max(1)) {
            slots.iter().for_each(|&slot| row[slot] = 0.0);
        }
    }

    /// Only these numeric slots.
    pub fn slots(&self, slots: &[usize]) -> Self {
        let rows = self.numeric.chunks((self.numeric.len() / self.rows.max(1)).max(1));
        let numeric = rows.flat_map(|row| slots.iter().map(|&slot| row[slot])).collect();
        Self { rows: self.rows, numeric, ..Self::default() }
    }

    /// These numeric slots followed by all that `others` has for the same rows.
    pub fn followed_by(self, others: Self) -> Self {
        let [own, other] = [&self, &others].map(|it| it.numeric.len() / self.rows.max(1));
        if own == 0 {
            return Self { known: self.known, ..others };
        }
        let mut numeric = Vec::with_capacity(self.rows * (own + other));
        for (row, values) in self.numeric.chunks(own).enumerate() {
            numeric.extend_from_slice(values);
            numeric.extend_from_slice(&others.numeric[row * other..][..other]);
        }
        Self { numeric, codes: others.codes, ..self }
    }
}

impl InputLayout {
    /// Whether these rows have this shape.
    pub fn admits(&self, inputs: &Inputs) -> bool {
        u32::try_from(inputs.rows).is_ok()
            && inputs.numeric.len() == inputs.rows * self.numeric
            && inputs.known.as_ref().is_none_or(|values| values.len() == inputs.rows)
            && inputs.codes.len() == inputs.rows * self.levels.len()
            && inputs
                .codes
                .iter()
                .zip(self.levels.iter().cycle())
                .all(|(&code, &levels)| (code as usize) < levels)
    }
}
