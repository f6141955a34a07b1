//! How the guide reads an encoded row: unsquashed for the linear term, and warped for the kernels.

use mixden_data::schema::{Encoding, Numeric};
use mixden_data::{InputLayout, Inputs, Scaling, Schema};
use mixden_kernel::Matrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// A column's commonest levels have an indicator each, up to this many.
const MOST_LEVELS: usize = 48;
/// Past this many, columns share the kernels' axes, with random signs.
pub(crate) const MOST_AXES: usize = 128;
/// The share of the rows, and of the distinct values, at each end that lies outside a column's core.
const FRINGE: f32 = 0.01;
/// A value this many widths of the core outside it is wild.
const WILD_WIDTHS: f32 = 2.0;
/// Among fewer distinct values, none is wild.
const LEAST_DISTINCT: usize = 8;

/// The bounds past which a value is wild, given a sample.
fn fences(mut values: Vec<f32>) -> [f32; 2] {
    values.sort_unstable_by(f32::total_cmp);
    let core = |sorted: &[f32]| {
        let fringe = (FRINGE * sorted.len() as f32).ceil() as usize;
        (sorted[fringe], sorted[sorted.len() - 1 - fringe])
    };
    let mut distinct = values.clone();
    distinct.dedup();
    if distinct.len() < LEAST_DISTINCT {
        return [f32::MIN, f32::MAX];
    }
    // Neither a value that many rows have nor the few nonzero ones of a sparse column are wild.
    let (by_rows, by_values) = (core(&values), core(&distinct));
    let (low, high) = (by_rows.0.min(by_values.0), by_rows.1.max(by_values.1));
    [low - WILD_WIDTHS * (high - low), high + WILD_WIDTHS * (high - low)]
}

/// For each continuous slot, whether its encoding squashes it.
pub(crate) fn squashed_slots(schema: &Schema) -> Vec<bool> {
    let continuous = schema.inputs().iter().filter(|input| input.slots().continuous.is_some());
    let is_squashed = |encoding: &Encoding| {
        !matches!(
            encoding,
            Encoding::Numeric(Numeric { scaling: Scaling::None | Scaling::ZScore, .. })
        )
    };
    continuous.map(|input| is_squashed(&input.encoding)).collect()
}

/// The range, mean and standard deviation of some training values, wild ones aside.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub least: f32,
    pub most: f32,
    pub center: f32,
    pub scale: f32,
}

impl Extent {
    pub fn of(sample: Vec<f32>, all: impl Iterator<Item = f32>) -> Self {
        let [low, high] = fences(sample.clone());
        let origin = sample.into_iter().find(|value| (low..=high).contains(value)).unwrap_or(0.0);
        let (mut least, mut most, mut sums) = (origin, origin, [0.0; 3]);
        for value in all.filter(|value| (low..=high).contains(value)) {
            let offset = f64::from(value) - f64::from(origin);
            (least, most) = (least.min(value), most.max(value));
            sums = [sums[0] + 1.0, sums[1] + offset, sums[2] + offset * offset];
        }
        let [mean, square] = [sums[1], sums[2]].map(|sum| sum / sums[0].max(1.0));
        let scale = (square - mean * mean).max(0.0).sqrt() as f32;
        let scale = if scale > 1e-20 { scale } else { 1.0 };
        Self { least, most, center: origin + mean as f32, scale }
    }

    /// `value`, but no further outside the range than `widths` times its width.
    pub(super) fn limit(self, value: f32, widths: f32) -> f32 {
        let room = widths * (self.most - self.least);
        value.max(self.least - room).min(self.most + room)
    }

    pub(super) fn standardise(self, value: f32) -> f32 {
        (value - self.center) / self.scale
    }
}

/// The guide's columns: the numeric slots, then an indicator for each kept level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Columns {
    /// For each continuous slot.
    pub squashed: Vec<bool>,
    /// For each continuous slot, unsquashed.
    pub extents: Vec<Extent>,
    pub numeric: usize,
    /// For each embedded column, the codes that have an indicator, in rising order.
    pub codes: Vec<Vec<u32>>,
}

impl Columns {
    pub(super) fn learn(
        inputs: &Inputs,
        layout: &InputLayout,
        squashed: &[bool],
        rows: &[u32],
        sample: &[u32],
    ) -> Self {
        let common = |(column, &levels): (usize, &usize)| {
            let mut counts = vec![0usize; levels];
            for &row in rows {
                counts[inputs.codes[row as usize * layout.levels.len() + column] as usize] += 1;
            }
            let mut codes =
                Vec::from_iter((0..levels as u32).filter(|&code| counts[code as usize] > 0));
            codes.sort_by_key(|&code| std::cmp::Reverse(counts[code as usize]));
            codes.truncate(MOST_LEVELS);
            codes.sort_unstable();
            codes
        };
        let codes = layout.levels.par_iter().enumerate().map(common).collect();
        let bare =
            Self { squashed: squashed.to_vec(), extents: vec![], numeric: layout.numeric, codes };
        let extent = |slot| {
            let value = |&row: &u32| bare.unsquashed(inputs, row, slot);
            Extent::of(sample.iter().map(value).collect(), rows.iter().map(value))
        };
        Self { extents: (0..layout.continuous).into_par_iter().map(extent).collect(), ..bare }
    }

    pub fn width(&self) -> usize {
        self.numeric + self.codes.iter().map(Vec::len).sum::<usize>()
    }

    pub fn axes(&self) -> usize {
        self.width().min(MOST_AXES)
    }

    pub(super) fn unsquashed(&self, inputs: &Inputs, row: u32, slot: usize) -> f32 {
        let value = inputs.numeric[row as usize * self.numeric + slot];
        if self.squashed[slot] { Scaling::unsquash(value) } else { value }
    }

    /// Whether a continuous input lies outside its extent.
    pub(super) fn is_outside(&self, inputs: &Inputs, row: u32) -> bool {
        self.extents.iter().enumerate().any(|(slot, extent)| {
            !(extent.least..=extent.most).contains(&self.unsquashed(inputs, row, slot))
        })
    }

    /// Visits the row's columns as they are encoded, but for indicators that are 0.
    fn visit(&self, inputs: &Inputs, row: u32, mut visit: impl FnMut(usize, f32)) {
        let numeric = &inputs.numeric[row as usize * self.numeric..][..self.numeric];
        numeric.iter().enumerate().for_each(|(column, &value)| visit(column, value));
        let mut first = self.numeric;
        for (codes, code) in self.codes.iter().zip(&inputs.codes[row as usize * self.codes.len()..])
        {
            if let Ok(place) = codes.binary_search(code) {
                visit(first + place, 1.0);
            }
            first += codes.len();
        }
    }

    /// What the linear term sees, held within the extents, in a matrix of `height` rows.
    pub(super) fn linear(&self, inputs: &Inputs, rows: &[u32], height: usize) -> Matrix {
        let mut matrix = Matrix::zeros(height, self.width());
        for (out, &row) in matrix.rows_mut().zip(rows) {
            self.visit(inputs, row, |column, value| {
                out[column] = self.extents.get(column).map_or(value, |extent| {
                    extent.standardise(extent.limit(self.unsquashed(inputs, row, column), 0.0))
                });
            });
        }
        matrix
    }

    /// The rows on the kernels' axes, before these are warped.
    pub(super) fn on_axes(&self, inputs: &Inputs, rows: &[u32], height: usize) -> Matrix {
        let mut matrix = Matrix::zeros(height, self.axes());
        for (out, &row) in matrix.rows_mut().zip(rows) {
            self.visit(inputs, row, |column, value| {
                let value = match self.extents.get(column) {
                    Some(extent) if !self.squashed[column] => {
                        extent.standardise(extent.limit(value, 0.0))
                    }
                    _ => value,
                };
                let is_flipped =
                    column >= MOST_AXES && mixden_dist::split_seed(0, column as u64) & 1 == 1;
                out[column % MOST_AXES] += if is_flipped { -value } else { value };
            });
        }
        matrix
    }
}

/// A rising, piecewise linear map of one axis, which is level outside its knots.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Warp {
    /// At least two, and strictly rising.
    pub knots: Vec<f32>,
    pub heights: Vec<f32>,
}

impl Warp {
    /// The piece that holds `value` or is nearest to it, and the share of the piece below it.
    pub(super) fn locate(knots: &[f32], value: f32) -> (usize, f32) {
        let piece = knots[1..knots.len() - 1].iter().filter(|&&knot| knot <= value).count();
        (piece, ((value - knots[piece]) / (knots[piece + 1] - knots[piece])).clamp(0.0, 1.0))
    }

    pub(super) fn at(&self, value: f32) -> f32 {
        let (piece, share) = Self::locate(&self.knots, value);
        self.heights[piece] + share * (self.heights[piece + 1] - self.heights[piece])
    }
}
