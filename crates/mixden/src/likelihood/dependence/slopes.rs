//! A ridge regression of several targets on the numeric inputs, whose residuals give a frame.
//!
//! The targets' own correlation can be nothing like that of their errors, and a network is slow to
//! get a mean so exact that the narrow directions of the errors show.

use mixden_data::Scaling;
use mixden_data::empirical::spread::Sorted;

use crate::likelihood::dependence::estimate::standardise;
use crate::precise::{Lower, dot};

/// With more terms than this, the regression would cost as much as the network.
const MOST_TERMS: usize = 256;
/// A row whose squared size is past this many times the usual one counts for less.
const USUAL_SIZES: f64 = 9.0;
/// A fit that leaves less of the rows' freedom than this has errors too small to give a frame.
const LEAST_FREEDOM: f64 = 0.5;
/// The penalties that are tried are the number of rows times these powers of 4.
const PENALTY_POWERS: std::ops::RangeInclusive<i32> = -9..=3;
/// The line goes no farther than this many scales of an input, so that a wild one can't steer it.
const FARTHEST_INPUT: f32 = 5.0;

/// A network's numeric inputs, of which the first `continuous` are squashed.
#[derive(Clone, Copy)]
pub(crate) struct SlopedInputs<'a> {
    pub numeric: &'a [f32],
    pub inputs: usize,
    pub continuous: usize,
    /// The inputs, and then any squares.
    pub width: usize,
}

impl SlopedInputs<'_> {
    /// How many terms there are: the inputs, and the continuous ones' squares if there is room.
    pub fn terms(inputs: usize, continuous: usize) -> usize {
        [inputs + continuous, inputs].into_iter().find(|&terms| terms <= MOST_TERMS).unwrap_or(0)
    }

    /// An input as it was before squashing bent it, or the square of one.
    pub fn get(&self, row: u32, slot: usize) -> f32 {
        if slot >= self.inputs {
            return self.get(row, slot - self.inputs).powi(2);
        }
        let value = self.numeric[row as usize * self.inputs + slot];
        let value = if slot < self.continuous { Scaling::unsquash(value) } else { value };
        value.clamp(-FARTHEST_INPUT, FARTHEST_INPUT)
    }
}

/// Takes the regression off `points`, the targets of `rows`, and returns its slopes: for each
/// term, one for each target. Cross-validation chooses the penalty, and whether squares count.
pub(crate) fn regress(
    points: &mut [f64],
    weights: &[f64],
    inputs: SlopedInputs,
    rows: &[u32],
) -> Vec<Vec<f64>> {
    let (dims, width) = (points.len() / rows.len(), inputs.width);
    let input = |at: usize, slot: usize| f64::from(inputs.get(rows[at], slot));
    let mut standard = points.to_vec();
    let units = Vec::from_iter((0..dims).map(|axis| standardise(&mut standard, dims, axis)));
    let sizes = Vec::from_iter(standard.chunks(dims).map(|point| dot(point, point)));
    let limit = USUAL_SIZES * Sorted::of(sizes.iter().copied()).quantile(0.5).max(dims as f64);
    let weights =
        Vec::from_iter(weights.iter().zip(sizes).map(|(own, size)| own * (limit / size).min(1.0)));
    let total: f64 = weights.iter().sum();
    let centered = |value: &dyn Fn(usize) -> f64| {
        let mean = (0..rows.len()).map(|at| weights[at] * value(at)).sum::<f64>() / total;
        Vec::from_iter((0..rows.len()).map(|at| (value(at) - mean) * (weights[at] / total).sqrt()))
    };
    let columns = Vec::from_iter((0..width).map(|slot| centered(&|at| input(at, slot))));
    let axes = Vec::from_iter((0..dims).map(|axis| centered(&|at| standard[at * dims + axis])));
    let gram = Lower::gram(&columns);
    let products = axes.iter().map(|axis| Vec::from_iter(columns.iter().map(|it| dot(it, axis))));
    let products = Vec::from_iter(products);

    let attempt = |(power, used): (i32, usize)| {
        let penalty = 4f64.powi(power);
        let factor = Lower(gram.0[..used].to_vec()).factor(penalty, penalty);
        let mut slopes = products.clone();
        for slopes in &mut slopes {
            factor.solve(&mut slopes[..used]);
            slopes[used..].fill(0.0);
        }
        let of_slot = |slot: usize| {
            let mut unit = Vec::from_iter((0..used).map(|other| f64::from(other == slot)));
            factor.forward(&mut unit);
            1.0 - penalty * dot(&unit, &unit)
        };
        let parameters = 2.0 + (0..used).map(of_slot).sum::<f64>();
        let fits = slopes.iter().zip(&products);
        let explained = fits.map(|(own, products)| dot(own, products) + penalty * dot(own, own));
        // Generalised cross-validation (Golub, Heath and Wahba 1979).
        let errors = axes.iter().zip(explained).map(|(axis, it)| (dot(axis, axis) - it).max(1e-12));
        let freedom = 1.0 - parameters / rows.len() as f64;
        let freedom = if freedom < LEAST_FREEDOM { 0.0 } else { freedom };
        (errors.map(|error| (error / (freedom * freedom)).ln()).sum::<f64>(), slopes)
    };
    let choices = PENALTY_POWERS.rev().flat_map(|power| [(power, inputs.inputs), (power, width)]);
    let best = choices.map(attempt).min_by(|a, b| a.0.total_cmp(&b.0));
    let by_target = best.expect("there are penalties").1;
    let of_input =
        |slot: usize| by_target.iter().zip(&units).map(|(it, unit)| it[slot] * unit).collect();
    let slopes: Vec<Vec<f64>> = (0..width).map(of_input).collect();
    for (at, point) in points.chunks_exact_mut(dims).enumerate() {
        for (slot, slopes) in slopes.iter().enumerate() {
            point
                .iter_mut()
                .zip(slopes)
                .for_each(|(value, slope)| *value -= slope * input(at, slot));
        }
    }
    slopes
}
