//! The factor on the components' scales that held-out rows like best.

use mixden_data::{Result, empirical::spread::Sorted};
use mixden_dist::{Censoring, Distribution, special::ln_sum_exp};

use crate::finish::{
    held_out::{Fold, HeldOut},
    peak::peak,
};
use crate::likelihood::head::HeadKind;
use crate::stack::finishing::Finishing;

/// Enough to know the factor within 1%.
const MOST_ROWS: usize = 4_000;
const DISAGREEMENT_ROWS: usize = 400;
const RANGE: [f64; 2] = [0.5, 3.0];
/// A row's likelihood is mixed with this share of that under the widest factor. Outliers then have
/// little say here; they are for the tails to explain.
const OUTLYING: f64 = 0.02;
/// A row that is this much less likely than the usual one, however wide the mixture, has no say.
const WILD_NATS: f64 = 10.0;
/// How far the factor's logarithm is expected to lie from 0, which matters only with few rows.
const PRIOR_DEVIATION: f64 = 0.15;

/// The factor for `all`, the whole model, and how much larger the folds' own is.
pub(crate) fn settle(held_out: &HeldOut, all: &HeldOut) -> Result<(f64, f64)> {
    let held_out = held_out.thinned(MOST_ROWS);
    let at = |spread| held_out.log_likelihoods(&Finishing { spread, ..Finishing::NONE });
    // A censored row says where its target lies rather than how widely, so only the exact
    // rows' share of the correction is made.
    let is_exact =
        |row: &u32| held_out.data.observed.censoring_of(*row as usize) == Censoring::None;
    let say = held_out.rows().filter(is_exact).count() as f64 / held_out.count() as f64;
    let (weights, usual) = (held_out.weights(), at(1.0)?);
    let lowest = Sorted::of(usual.iter().copied()).quantile(0.5) - WILD_NATS;
    let floors = Vec::from_iter(at(RANGE[1])?.into_iter().map(|floor| floor.max(lowest)));
    // A KMN's rows choose among its scales. Tied values would narrow them all, the tails' too.
    let is_kmn = matches!(all.folds[0].team.head().mixture, HeadKind::Kmn(_));
    let least = if is_kmn { 1.0 } else { RANGE[0] };
    let (ln_spread, _) = peak([least, RANGE[1]].map(f64::ln), 0.01, |ln_spread| {
        let values = at(ln_spread.exp()).unwrap_or_default();
        let rows = values.iter().zip(&floors).zip(&weights).zip(&usual);
        let terms =
            rows.filter(|(_, usual)| usual.is_finite()).map(|(((&value, floor), weight), _)| {
                weight * ln_sum_exp([value, floor + OUTLYING.ln()])
            });
        terms.sum::<f64>() - 0.5 * (ln_spread / PRIOR_DEVIATION).powi(2)
    });
    // A fold's members disagree with the rest. The whole model's errors are smaller than theirs by
    // that variance, and its mixture is wider by as much (Krogh and Vedelsby 1995).
    let (spread, own) = ((say * ln_spread).exp(), held_out.thinned(DISAGREEMENT_ROWS));
    let whole = HeldOut {
        folds: vec![Fold {
            team: all.folds[0].team.clone(),
            rows: own.rows().collect(),
            ..own.folds[0].clone()
        }],
        ..own
    };
    let ln_ratio = mean_ln_width(&whole, spread)? - mean_ln_width(&own, spread)?;
    let disagreement = say * (2.0 * ln_ratio).exp_m1().max(0.0);
    let widening = (1.0 + 2.0 * disagreement).sqrt().min(if is_kmn { spread } else { RANGE[1] });
    Ok((spread / widening, widening))
}

/// The mean logarithm of the width of the latent mixture's central 80%, over rows and targets.
fn mean_ln_width(rows: &HeldOut, spread: f64) -> Result<f64> {
    let widths = rows.map(&Finishing { spread, ..Finishing::NONE }, |predicted, _| {
        let mut components = predicted.components().clone();
        // A row that is all point masses has no weight left to normalise.
        components.weights.iter_mut().for_each(|weight| *weight += 1e-300);
        let (latent, mut widths) = (Distribution::new(components)?, Vec::new());
        for target in 0..latent.dims() {
            let ends = latent.marginal(target)?.quantiles(&[0.1, 0.9])?;
            widths.extend(ends.chunks(2).map(|ends| (ends[1] - ends[0]).ln()));
        }
        Ok(widths)
    })?;
    Ok(widths.iter().sum::<f64>() / widths.len() as f64)
}
