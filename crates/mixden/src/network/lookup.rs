//! Learnt vectors for the values of a numeric input whose effect jumps from one value to the next.
//!
//! A score, a tariff class or a rounded price can mean more than its size, which no smooth function
//! of it would find. Between two listed values the vectors are blended, so the network stays
//! continuous in the input.

use std::collections::HashMap;

use mixden_data::Inputs;
use mixden_data::empirical::sample::evenly;
use serde::{Deserialize, Serialize};

/// The length of each value's vector.
pub(crate) const LOOKUP_WIDTH: usize = 8;
/// Rows from which the evidence is taken.
const TESTED_ROWS: usize = 250_000;
/// An input with more distinct values than this is a measurement.
const MOST_VALUES: usize = 512;
/// Periodic features can already tell fewer values than this apart.
const FEWEST_VALUES: usize = 20;
/// A value is listed if this many rows have it.
const FEWEST_ROWS: usize = 30;
/// The squared jumps must be this many times what chance gives, in the mean.
const ROUGHNESS: f64 = 3.0;
/// No value counts for more than this many times, so that one bend or one code doesn't decide.
const MOST_SAY: f64 = 16.0;

/// One numeric input with a vector for each of its common values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lookup {
    /// Its place among the numeric inputs.
    pub slot: usize,
    /// At least two, encoded and increasing.
    pub values: Vec<f32>,
}

/// Each row's target, and its weight in a least-squares fit.
#[derive(Clone, Copy)]
pub(crate) struct Responses<'a> {
    pub values: &'a [f32],
    pub weights: Option<&'a [f32]>,
}

/// The sums of w, w·y, w·y², w², w²·y and w²·y² over the rows that share a value.
#[derive(Clone, Copy, Default)]
struct ValueSums {
    rows: usize,
    sums: [[f64; 3]; 2],
}

impl ValueSums {
    fn mean(&self) -> f64 {
        self.sums[0][1] / self.sums[0][0]
    }

    /// The squared distances from the mean, times the weights or their squares.
    fn scatter(&self, power: usize) -> f64 {
        let ([weight, first, second], mean) = (self.sums[power - 1], self.mean());
        second - mean * (2.0 * first - mean * weight)
    }
}

impl Lookup {
    /// One for each of the first `continuous` inputs along which the mean response is clearly rough.
    pub fn find(
        inputs: &Inputs,
        continuous: usize,
        responses: Responses,
        rows: &[u32],
    ) -> Vec<Self> {
        let (width, rows) = (inputs.numeric.len() / inputs.rows.max(1), evenly(rows, TESTED_ROWS));
        let of_slot = |slot: usize| {
            let mut all = HashMap::<u32, ValueSums>::new();
            for row in rows.iter().map(|&row| row as usize) {
                let own =
                    all.entry((inputs.numeric[row * width + slot] + 0.0).to_bits()).or_default();
                let weight = responses.weights.map_or(1.0, |weights| f64::from(weights[row]));
                let y = f64::from(responses.values[row]);
                own.rows += 1;
                for (sums, weight) in own.sums.iter_mut().zip([weight, weight * weight]) {
                    *sums = [sums[0] + weight, sums[1] + weight * y, sums[2] + weight * y * y];
                }
                if all.len() > MOST_VALUES {
                    return None;
                }
            }
            let common = all.into_iter().filter(|(_, sums)| sums.rows >= FEWEST_ROWS);
            let mut common =
                Vec::from_iter(common.map(|(bits, sums)| (f32::from_bits(bits), sums)));
            common.sort_by(|a, b| a.0.total_cmp(&b.0));
            (common.len() >= FEWEST_VALUES && roughness(&common) > ROUGHNESS)
                .then(|| Self { slot, values: common.iter().map(|it| it.0).collect() })
        };
        (0..continuous).filter_map(of_slot).collect()
    }

    /// The listed value at or below `value`, and the share of the way from there to the next.
    #[inline]
    pub fn locate(&self, value: f32) -> (usize, f32) {
        let values = &self.values;
        let below =
            values.partition_point(|&listed| listed <= value).clamp(1, values.len() - 1) - 1;
        (below, ((value - values[below]) / (values[below + 1] - values[below])).clamp(0.0, 1.0))
    }

    pub fn is_sound(&self, continuous: usize) -> bool {
        self.slot < continuous
            && self.values.len() >= 2
            && self.values.iter().all(|value| value.abs() < 1e30)
            && self.values.is_sorted_by(|a, b| a < b)
    }
}

/// The mean square of each value's distance from the line between its neighbours, in standard
/// errors. It is about 1 along a smooth curve.
fn roughness(values: &[(f32, ValueSums)]) -> f64 {
    let total = |of: fn(&ValueSums) -> f64| values.iter().map(|it| of(&it.1)).sum::<f64>();
    let pooled = total(|it| it.scatter(1)) / total(|it| it.rows as f64);
    // A value's own rows can hide their variance, as when none of them has a claim.
    let variance = |it: &ValueSums| (it.scatter(2) / it.sums[0][0]).max(pooled) / it.sums[0][0];
    let jumps = values.windows(3).map(|three| {
        let share = f64::from((three[1].0 - three[0].0) / (three[2].0 - three[0].0));
        let terms = || three.iter().zip([share - 1.0, 1.0, -share]);
        let jump: f64 = terms().map(|(it, factor)| factor * it.1.mean()).sum();
        let chance: f64 = terms().map(|(it, factor)| factor * factor * variance(&it.1)).sum();
        if chance > 0.0 { (jump * jump / chance).min(MOST_SAY) } else { 0.0 }
    });
    jumps.sum::<f64>() / (values.len() - 2) as f64
}
