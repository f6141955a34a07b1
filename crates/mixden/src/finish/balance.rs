//! Makes the predicted means of amounts and counts sum to the outcomes, as a GLM's do.
//!
//! Two things can move the total: a shift of every location, and the shape of the long tail. Each
//! takes a part of the gap in proportion to how unsure the rows leave it.

use mixden_data::Result;
use mixden_dist::{TargetKind, crossing};

use crate::finish::held_out::HeldOut;
use crate::stack::finishing::{Finishing, FittedTail};

/// Rows on which the effect of a change is measured: fewer for a network with many components.
const TRIAL_ROWS: usize = 2_048;
const TRIAL_COMPONENTS: usize = 64 * TRIAL_ROWS;
const FEWEST_TRIAL_ROWS: usize = 256;
/// The predicted total is estimated from enough rows to have this relative error.
const PRECISION: f64 = 0.004;
const ROUNDS: usize = 4;
/// The step of the finite differences, in latent units and in shape.
const STEP: f64 = 0.02;
/// The shape moves by at most this many of its standard errors.
const MOST_ERRORS: f64 = 0.75;
/// A gap that would cost more nats a row than this to close comes from wild targets, and stays.
const MOST_COST: f64 = 0.01;

fn weighted_mean(values: impl IntoIterator<Item = f64>, weights: &[f64]) -> f64 {
    values.into_iter().zip(weights).map(|(value, weight)| value * weight).sum::<f64>()
        / weights.iter().sum::<f64>()
}

fn trial_rows(all: &HeldOut) -> usize {
    (TRIAL_COMPONENTS / all.folds[0].team.head().components()).clamp(FEWEST_TRIAL_ROWS, TRIAL_ROWS)
}

/// `all` is the whole model with its training rows. Only one target, with a bound to measure it
/// from and no censored or truncated row, has a total to match.
pub(crate) fn settle(all: &HeldOut, mut finishing: Finishing) -> Result<Finishing> {
    // A change is tried on a sample, which misjudges it where a few rows have most of the counts.
    let rounds =
        if all.space.first().grid.is_some() && all.count() > trial_rows(all) { ROUNDS } else { 1 };
    for _ in 0..rounds {
        let before = finishing;
        finishing = adjust(all, before)?;
        if finishing == before {
            break;
        }
    }
    Ok(finishing)
}

fn adjust(all: &HeldOut, finishing: Finishing) -> Result<Finishing> {
    let [TargetKind { map, .. }] = all.space.kinds[..] else { return Ok(finishing) };
    let half = all.space.first().grid.map_or(0.0, |grid| 0.5 * grid.step);
    let bound = map.lower.map(|lower| lower + half).or(map.upper.map(|upper| upper - half));
    let observed = &all.data.observed;
    let (Some(bound), None) =
        (bound, observed.censored_rows().chain(observed.truncated_rows()).next())
    else {
        return Ok(finishing);
    };
    let amounts = |rows: &HeldOut, finishing: &Finishing| {
        rows.means(finishing).map(|all| Vec::from_iter(all.iter().map(|mean| (mean - bound).abs())))
    };
    let trial = all.thinned(trial_rows(all));
    let (weights, means) = (trial.weights(), amounts(&trial, &finishing)?);
    let before = weighted_mean(means.iter().copied(), &weights);
    let variance = weighted_mean(
        means.iter().zip(&weights).map(|(mean, weight)| weight * (mean / before - 1.0).powi(2)),
        &weights,
    );
    let needed =
        2.0 * variance / PRECISION.powi(2) * trial.count() as f64 / weights.iter().sum::<f64>();
    let many = all.thinned(TRIAL_ROWS.max(needed.min(all.count() as f64) as usize));
    let predicted = if many.count() > trial.count() {
        weighted_mean(amounts(&many, &finishing)?, &many.weights())
    } else {
        before
    };

    let all_weights = all.weights();
    let outcomes = || all.rows().map(|row| (all.data.observed.targets[row as usize] - bound).abs());
    let (actual, count) =
        (weighted_mean(outcomes(), &all_weights), all_weights.iter().sum::<f64>());
    // A total is known no better than its largest term, which with a long tail is much.
    let slack = 0.5
        * outcomes().zip(&all_weights).map(|(y, weight)| y * weight).fold(0.0, f64::max)
        / count;
    let gap = (predicted.clamp(actual - slack, actual + slack) / predicted).ln();
    if gap.abs() < 0.5 * PRECISION || !gap.is_finite() {
        return Ok(finishing);
    }

    let moved = |shift: f64, heavier: f64| {
        let reshape = |mut tail: FittedTail| {
            tail.law.shape = (tail.law.shape + heavier).clamp(-0.6, FittedTail::HEAVIEST);
            tail
        };
        Finishing {
            shift: finishing.shift + shift,
            tails: finishing.tails.map(|tail| tail.map(reshape)),
            ..finishing
        }
    };
    let growth = |to: &Finishing| {
        Ok::<_, mixden_data::Error>((weighted_mean(amounts(&trial, to)?, &weights) / before).ln())
    };
    let likelihood = |to: &Finishing| trial.log_likelihoods(to);
    let usual = likelihood(&finishing)?;
    let slopes = likelihood(&moved(STEP, 0.0))?
        .into_iter()
        .zip(&usual)
        .map(|(new, old)| ((new - old) / STEP).powi(2));
    let shift_variance = 1.0 / (count * weighted_mean(slopes, &weights));
    let shape_variance =
        finishing.tails.iter().flatten().map(|tail| tail.shape_error.powi(2)).sum::<f64>();
    let (by_shift, by_shape) =
        (growth(&moved(STEP, 0.0))? / STEP, growth(&moved(0.0, -STEP))? / -STEP);
    let unit = gap / (by_shift.powi(2) * shift_variance + by_shape.powi(2) * shape_variance);
    let (shift, heavier) = (unit * by_shift * shift_variance, unit * by_shape * shape_variance);
    // A gap that the tail's own rows don't bear out is the body's, however sure that seems. But rare
    // counts lie wholly in the tail, where a shift has little hold on them.
    let room = MOST_ERRORS * shape_variance.sqrt();
    let (limit, farthest) = match all.space.first().grid {
        Some(_) => (f64::INFINITY, 4.0),
        None => (room, 3.0 * gap / (shift * by_shift)),
    };
    let along = |part: f64| moved(part * shift, (part * heavier).clamp(-limit, limit));
    let miss = |part: f64| growth(&along(part)).map_or(f64::NAN, |it| it / gap - 1.0);
    let far = if farthest.is_finite() { miss(farthest) } else { f64::NAN };
    if far.is_nan() {
        return Ok(finishing);
    }
    let tolerance = 0.5 * PRECISION / gap.abs();
    let balanced = along(if far > 0.0 {
        crossing(miss, [(0.0, -1.0), (farthest, far)], tolerance)
    } else {
        farthest
    });
    let cost = weighted_mean(
        likelihood(&balanced)?.iter().zip(&usual).map(|(new, old)| old - new),
        &weights,
    );
    Ok(if cost <= MOST_COST { balanced } else { moved(0.0, heavier.clamp(-room, room)) })
}
