//! The factor on the components' scales that held-out rows like best.

use std::ops::Range;

use mixden_data::Result;
use mixden_data::empirical::spread::{Sorted, extremes};
use mixden_dist::{Censoring, Distribution, special::ln_sum_exp};

use crate::finish::{
    held_out::{Fold, HeldOut},
    peak::peak,
};
use crate::likelihood::head::HeadKind;
use crate::precise::dot;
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
/// A target is clearly too narrow if it gains so many standard errors from this further factor.
const CLEARLY: f64 = 3.0;
const NUDGE: f64 = 1.02;
/// Rows × targets that are tested for that.
const MOST_TESTED: usize = 32_000;

/// The factor for `all`, the whole model, and how much larger the folds' own is.
///
/// Where a direction is known almost exactly, as when one target is the total of others, the joint
/// likelihood gains from narrowing them all. A target that then is too narrow settles the factor.
pub(crate) fn settle(held_out: &HeldOut, all: &HeldOut) -> Result<(f64, f64)> {
    let held_out = held_out.thinned(MOST_ROWS);
    let dims = held_out.space.dims();
    let spread = likeliest(&held_out, all, None)?;
    let ratios = spread.ln_width_ratios(&held_out, all)?;
    let joint = spread.corrected(ratios.iter().sum::<f64>() / dims as f64);
    if dims == 1 || joint.0 >= 1.0 {
        return Ok(joint);
    }
    let (_, least) = spread.corrected(extremes(&ratios).0);
    let Some(target) = too_narrow(&held_out.thinned(MOST_TESTED / dims), joint.0 * least)? else {
        return Ok(joint);
    };
    let spread = likeliest(&held_out, all, Some(target))?;
    let own = spread.corrected(spread.ln_width_ratios(&held_out, all)?[target]);
    Ok(if own.0 > joint.0 { own } else { joint })
}

/// The factor that the folds like best.
struct FoldSpread {
    factor: f64,
    /// The share of a correction that is made.
    say: f64,
    /// The most by which it may exceed the whole model's.
    most_widening: f64,
}

/// By the likelihood of one `target`, or else of all.
fn likeliest(held_out: &HeldOut, all: &HeldOut, target: Option<usize>) -> Result<FoldSpread> {
    let at = |spread| match target {
        None => held_out.log_likelihoods(&Finishing { spread, ..Finishing::NONE }),
        Some(target) => marginal_likelihoods(held_out, spread, target..target + 1),
    };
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
    let factor = (say * ln_spread).exp();
    Ok(FoldSpread { factor, say, most_widening: if is_kmn { factor } else { RANGE[1] } })
}

impl FoldSpread {
    /// For each target, the log of the whole model's width over that of the folds.
    fn ln_width_ratios(&self, held_out: &HeldOut, all: &HeldOut) -> Result<Vec<f64>> {
        let own = held_out.thinned(DISAGREEMENT_ROWS);
        let whole = HeldOut {
            folds: vec![Fold {
                team: all.folds[0].team.clone(),
                rows: own.rows().collect(),
                ..own.folds[0].clone()
            }],
            ..own
        };
        let (whole, own) =
            (mean_ln_widths(&whole, self.factor)?, mean_ln_widths(&own, self.factor)?);
        Ok(whole.iter().zip(own).map(|(whole, own)| whole - own).collect())
    }

    /// A fold's members disagree with the rest. The whole model's errors are smaller than theirs by
    /// that variance, and its mixture is wider by as much (Krogh and Vedelsby 1995).
    fn corrected(&self, ln_width_ratio: f64) -> (f64, f64) {
        let disagreement = self.say * (2.0 * ln_width_ratio).exp_m1().max(0.0);
        let widening = (1.0 + 2.0 * disagreement).sqrt().min(self.most_widening);
        (self.factor / widening, widening)
    }
}

/// The target that most clearly wants more than this spread, if any does.
fn too_narrow(held_out: &HeldOut, spread: f64) -> Result<Option<usize>> {
    let (dims, weights) = (held_out.space.dims(), held_out.weights());
    let at = |spread| marginal_likelihoods(held_out, spread, 0..dims);
    let (before, after) = (at(spread)?, at(NUDGE * spread)?);
    let evidence = |target: usize| {
        let gain = |(row, weight): (usize, &f64)| {
            weight * (after[row * dims + target] - before[row * dims + target])
        };
        let gains =
            Vec::from_iter(weights.iter().enumerate().map(gain).filter(|it| it.is_finite()));
        (target, gains.iter().sum::<f64>() / dot(&gains, &gains).sqrt())
    };
    let narrow = (0..dims).map(evidence).filter(|&(_, errors)| errors > CLEARLY);
    Ok(narrow.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(target, _)| target))
}

/// Rows × `targets`: the log-likelihood of each alone.
fn marginal_likelihoods(rows: &HeldOut, spread: f64, targets: Range<usize>) -> Result<Vec<f64>> {
    rows.map(&Finishing { spread, ..Finishing::NONE }, |predicted, observed| {
        let alone = |target: usize| {
            let values =
                Vec::from_iter((0..observed.rows()).map(|row| observed.target(row)[target]));
            Ok(predicted.marginal(target)?.log_likelihood(&values, None)?)
        };
        Ok(by_row(&targets.clone().map(alone).collect::<Result<Vec<_>>>()?))
    })
}

/// For each target, the mean logarithm of the width of the latent mixture's central 80%.
fn mean_ln_widths(rows: &HeldOut, spread: f64) -> Result<Vec<f64>> {
    let dims = rows.space.dims();
    let widths = rows.map(&Finishing { spread, ..Finishing::NONE }, |predicted, _| {
        let mut components = predicted.components().clone();
        // A row that is all point masses has no weight left to normalise.
        components.weights.iter_mut().for_each(|weight| *weight += 1e-300);
        let latent = Distribution::new(components)?;
        let alone = |target: usize| {
            let ends = latent.marginal(target)?.quantiles(&[0.1, 0.9])?;
            Ok(ends.chunks(2).map(|ends| (ends[1] - ends[0]).ln()).collect())
        };
        Ok(by_row(&(0..dims).map(alone).collect::<Result<Vec<_>>>()?))
    })?;
    let sum = |target: usize| widths.iter().skip(target).step_by(dims).sum::<f64>();
    Ok((0..dims).map(|target| sum(target) / rows.count() as f64).collect())
}

fn by_row(columns: &[Vec<f64>]) -> Vec<f64> {
    (0..columns[0].len()).flat_map(|row| columns.iter().map(move |column| column[row])).collect()
}
