//! The rows that an explanation compares with, and rows that mix the inputs of two others.

use mixden::{Column, Error, Frame, Input, Model, Result, Role, Source};
use mixden_data::schema::Encoding;
use mixden_data::{Inputs, Slots};
use serde::Deserialize;

use crate::explain::statistic::{Gauge, Statistic};
use crate::in_memory;

/// A background is picked from a random sample of this many times its rows.
const CANDIDATES: usize = 20;

/// What is explained, and the effort spent on it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExplainOptions {
    /// The number to explain.
    pub statistic: Statistic,
    /// The name of its target, if the model has several.
    pub target: Option<String>,
    /// A larger background is cut down to this many rows.
    pub max_background: usize,
    /// About how many predictions to make for each row. Every background row gets at least two for
    /// each input.
    pub evaluations: usize,
    /// Fixes the background's rows and the orders of the inputs.
    pub random_state: u64,
}

impl Default for ExplainOptions {
    fn default() -> Self {
        Self {
            statistic: Statistic::Mean,
            target: None,
            max_background: 100,
            evaluations: 3200,
            random_state: 0,
        }
    }
}

impl ExplainOptions {
    pub(crate) fn gauge<'a>(&self, model: &'a Model) -> Result<Gauge<'a>> {
        for (name, value, most) in [
            ("max_background", self.max_background, 100_000),
            ("evaluations", self.evaluations, 1_000_000),
        ] {
            if !(1..=most).contains(&value) {
                return Err(Error::option(name, format!("must be from 1 to {most}")));
            }
        }
        Gauge::new(model, self.statistic, self.target.as_deref())
    }

    /// The rows of a table from which a background is picked.
    pub(crate) fn candidates(&self, model: &Model, source: &dyn Source) -> Result<Frame> {
        // A bad cell is found here, while its row still has the table's number.
        let mut rows = 0;
        source.scan(&mut |frame| model.schema().encode(frame).map(|inputs| rows += inputs.rows))?;
        if rows == 0 {
            return Err(Error::BadTable("there are no rows to compare with".into()));
        }
        let (all, most) =
            (|frame: &Frame| Ok((0..frame.rows()).collect()), CANDIDATES * self.max_background);
        Ok(in_memory::sample_of(source, all, most, self.random_state)?.frame)
    }
}

/// Encoded rows, and the statistic of each.
pub(crate) struct Background {
    pub inputs: Inputs,
    pub values: Vec<f64>,
}

impl Background {
    /// Up to `most` rows, one from each equal slice of the statistic's order. Their mean is far
    /// nearer to the whole table's than that of a random sample.
    pub fn pick(gauge: &Gauge, candidates: &Frame, most: usize) -> Result<Self> {
        let inputs = gauge.model.schema().encode(candidates)?;
        let (values, mut order) = (gauge.read(&inputs)?.0, Vec::from_iter(0..inputs.rows));
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let (all, count) = (order.len(), most.min(order.len()));
        let typical = |slice: usize| {
            let rows = &order[slice * all / count..(slice + 1) * all / count];
            let mean = rows.iter().map(|&row| values[row]).sum::<f64>() / rows.len() as f64;
            let miss = |row: usize| (values[row] - mean).abs();
            rows.iter().copied().min_by(|&a, &b| miss(a).total_cmp(&miss(b)))
        };
        let rows = Vec::from_iter((0..count).filter_map(typical));
        Ok(Self {
            inputs: inputs.select(&rows),
            values: rows.iter().map(|&row| values[row]).collect(),
        })
    }
}

/// A categorical input's levels, from the commonest in training.
pub(crate) fn commonest_levels(input: &Input) -> Vec<&str> {
    let Encoding::Categorical(encoding) = &input.encoding else { return Vec::new() };
    let mut levels = Vec::from_iter(encoding.levels.iter().zip(&encoding.counts));
    levels.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    levels.into_iter().map(|(level, _)| &**level).collect()
}

/// One row of the training medians and commonest levels, with an exposure of 1 or an offset of 0.
pub(crate) fn typical_row(model: &Model) -> Result<Frame> {
    let inputs = model.schema().inputs().iter().map(|input| {
        let column = match &input.encoding {
            Encoding::Numeric(numeric) => Column::Numeric(vec![numeric.median]),
            Encoding::Date(date) => Column::Date(vec![date.trend.median]),
            Encoding::Categorical(_) => Column::text([commonest_levels(input).first().copied()]),
        };
        (&*input.name, column)
    });
    let known = model.schema().roles().known();
    let known = known.map(|(name, role)| (name, vec![f64::from(role == Role::Exposure)].into()));
    // A frame with no columns would have no rows.
    Frame::new(inputs.chain(known).chain([("", vec![f64::NAN].into())]))
}

/// One of the table's columns, in an encoded row.
#[derive(Clone, Copy)]
pub(crate) enum EncodedColumn<'a> {
    Input(&'a Slots),
    /// The exposure or the offset.
    Known,
}

impl EncodedColumn<'_> {
    /// Gives a row the value that a row of other inputs has, and says whether that changed it.
    pub fn copy(self, (from, donor): (&Inputs, usize), (to, row): (&mut Inputs, usize)) -> bool {
        fn put<T: Copy + PartialEq>(value: T, place: &mut T) -> bool {
            std::mem::replace(place, value) != value
        }
        let Self::Input(slots) = self else {
            let both = from.known.as_ref().zip(to.known.as_mut());
            return both.is_some_and(|(from, to)| put(from[donor], &mut to[row]));
        };
        let (width, code_width) = (from.numeric.len() / from.rows, from.codes.len() / from.rows);
        let mut has_changed = false;
        for slot in slots.continuous.into_iter().chain(slots.other.clone()) {
            has_changed |=
                put(from.numeric[donor * width + slot], &mut to.numeric[row * width + slot]);
        }
        if let Some(slot) = slots.code {
            has_changed |=
                put(from.codes[donor * code_width + slot], &mut to.codes[row * code_width + slot]);
        }
        has_changed
    }
}
