//! How much less held-out rows tell when those of a group or a period share their errors.

use std::collections::BTreeMap;

use mixden_data::Result;

use crate::finish::held_out::HeldOut;
use crate::stack::finishing::Finishing;

const MOST_ROWS: usize = 4_000;
/// The step of the finite difference, in latent units.
const STEP: f64 = 0.01;

/// The nats a row by which each number that these rows settle flatters them more than it would
/// independent rows: the design effect (Kish 1965) less 1, over their count.
///
/// A row's error is the slope of its log-likelihood in a shift, which every kind of target has.
pub(crate) fn flattery(held_out: &HeldOut, clusters: &[u32]) -> Result<f64> {
    let held_out = held_out.thinned(MOST_ROWS);
    let at = |shift| held_out.log_likelihoods(&Finishing { shift, ..Finishing::NONE });
    let slopes = at(STEP)?.into_iter().zip(at(-STEP)?).map(|(above, below)| above - below);
    let (weights, mut sums, mut squares) = (held_out.weights(), BTreeMap::<u32, f64>::new(), 0.0);
    for ((row, slope), weight) in held_out.rows().zip(slopes).zip(&weights) {
        if let Some(&cluster) = clusters.get(row as usize).filter(|_| slope.is_finite()) {
            *sums.entry(cluster).or_default() += weight * slope;
            squares += (weight * slope).powi(2);
        }
    }
    let effect = sums.values().map(|sum| sum * sum).sum::<f64>() / squares;
    Ok(((effect - 1.0) / weights.iter().sum::<f64>()).max(0.0).min(1.0 / sums.len() as f64))
}
