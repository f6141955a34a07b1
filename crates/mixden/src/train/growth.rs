//! Wider networks and longer training for a very large table, while held-out rows show a gain.

use crate::options::config::Settings;
use crate::train::curve::Curve;

/// Each rung takes this many times the work of the one before.
const STRIDE: f64 = 4.0;
/// A rung with less than this multiple of the usual work isn't worth a second training.
const LEAST_WORK: f64 = 2.0;
/// The width grows as this power of the work, and the number of steps takes the rest.
const WIDTH_POWER: f64 = 0.37;
/// The products are quickest at multiples of this width.
const WIDTH_STEP: usize = 32;
/// Muon's cost grows with the cube of the width.
const WIDEST: usize = 256;
/// A network is still learning if the last two thirds of its training gained this many nats.
const CLEAR_GAIN: f64 = 0.01;

/// A larger size of network.
pub(crate) struct Rung {
    pub settings: Settings,
    /// As a multiple of the usual.
    pub work: f64,
}

/// The sizes to try, from the smallest. The last takes all the work that the recipe allows.
pub(crate) fn rungs(usual: &Settings) -> Vec<Rung> {
    let works = std::iter::successors(Some(usual.tactics.growth), |work| Some(work / STRIDE));
    let rung = |work: f64| {
        let wider = |&size: &usize| {
            let steps = size as f64 * work.powf(WIDTH_POWER) / WIDTH_STEP as f64;
            (WIDTH_STEP * steps.round() as usize).min(WIDEST)
        };
        let hidden_sizes = Vec::from_iter(usual.hidden_sizes.iter().map(wider));
        let cost = |sizes: &[usize]| sizes.iter().map(|size| size * size).sum::<usize>() as f64;
        let longer = work * cost(&usual.hidden_sizes) / cost(&hidden_sizes);
        let n_training_epochs = (usual.n_training_epochs as f64 * longer).round() as usize;
        let settings = Settings { hidden_sizes, n_training_epochs, ..usual.clone() };
        Rung { settings, work }
    };
    let mut rungs = Vec::from_iter(works.take_while(|&work| work >= LEAST_WORK).map(rung));
    rungs.reverse();
    rungs
}

/// The members' mean of their lowest held-out loss in this first `share` of their checkpoints.
fn lowest(curves: &[&Curve], share: f64) -> f64 {
    let lowest = |curve: &&Curve| {
        let seen = (share * curve.validation.len() as f64).ceil() as usize;
        curve.validation[..seen].iter().copied().fold(f64::INFINITY, f64::min)
    };
    curves.iter().map(lowest).sum::<f64>() / curves.len() as f64
}

pub(crate) fn final_loss(curves: &[&Curve]) -> f64 {
    lowest(curves, 1.0)
}

/// False without held-out rows.
pub(crate) fn is_still_learning(curves: &[&Curve]) -> bool {
    lowest(curves, 1.0 / 3.0) - final_loss(curves) > CLEAR_GAIN
}
