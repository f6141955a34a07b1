//! Generalised Pareto tails, fitted to the rows that pass their own predicted quantiles.
//!
//! A mixture's far tail is that of its widest component, which few rows have any say in. So past
//! a join it gives way to one law for all rows. The join starts well in, and moves out as far as
//! held-out rows show that the mixture knows better, as when there is a distant second mode.

use mixden_data::{Observed, Result};
use mixden_dist::special::ln_one_minus_exp;
use mixden_dist::{Censoring, Tail, TailLaw, TailStart, TargetSpace};

use crate::finish::{held_out::HeldOut, peak::peak};
use crate::stack::finishing::{Finishing, FittedTail};

/// Joins leave this probability, or that halved some times.
const INNERMOST: f64 = 0.16;
/// The first join tried has about this many times √rows past it, which balances bias and noise.
const ROWS_PER_ROOT: f64 = 4.0;
/// Each further join leaves this share of the last one's probability, until so few rows pass it.
const STEP: f64 = 0.25;
const FEWEST_ROWS: f64 = 4.0;
/// A join farther out has fewer rows behind it, so it must gain this many nats in all.
const CLEAR_GAIN: f64 = 3.0;
/// Training rows count if they reach the tail at least this share as often as they should.
const UNLEARNT: f64 = 0.85;
const SHAPES: [f64; 2] = [-0.6, FittedTail::HEAVIEST];
/// Shapes near this are preferred, by a prior with long tails that hardly moves a clearly other one.
const USUAL_SHAPE: f64 = 0.1;
const NEAR_SHAPE: f64 = 0.2;
/// How far the scale's logarithm is expected to lie from an exponential's.
const SCALE_DEVIATION: f64 = 0.7;
/// A row is wild if the heaviest tail would put any so far out less often than this.
const WILD_CHANCE: f64 = 0.01;
/// Rows that stand for all those that stay short of a tail on a grid.
const SHORT_ROWS: usize = 256;

/// How far past its join a row lies.
#[derive(Clone, Copy)]
enum Excess {
    /// It says nothing of the tail's shape.
    None,
    At(f64),
    Between(f64, f64),
    /// It lies in the tail up to this distance, or short of it with these odds against the tail.
    Across {
        far: f64,
        odds: f64,
    },
}

struct TailRow {
    start: TailStart,
    excess: Excess,
    /// On a grid, the distance to the first cell that lies wholly in the tail.
    threshold: f64,
    /// How far past the join it had to lie to be recorded.
    entry: f64,
    /// Whether the tail has any part in its likelihood.
    is_touched: bool,
}

impl TailRow {
    /// `past_inner` is the predicted probability past the inner end of a row that is an interval.
    fn new(
        space: &TargetSpace,
        side: Tail,
        (start, past_inner): (TailStart, f64),
        observed: &Observed,
        row: usize,
    ) -> Self {
        let (y, censoring) = (observed.targets[row], observed.censoring_of(row));
        let (sign, outward) =
            if side == Tail::Upper { (1.0, Censoring::Right) } else { (-1.0, Censoring::Left) };
        let (distance, half) =
            (sign * (y - start.join), space.first().grid.map_or(0.0, |grid| 0.5 * grid.step));
        // The inner and the outer end of (a, b], as distances past the join.
        let ends = |range: [f64; 2]| {
            let edge = |end: f64| match space.first().grid {
                Some(grid) if grid.cell(end).is_none() => grid.round(end - half) + half,
                _ => end + half,
            };
            let [a, b] = range.map(|end| sign * (edge(end) - start.join));
            [a.min(b), a.max(b)]
        };
        let [entry, exit] = ends(observed.window(space, row));
        // Rows that would have been lost far out are left out, whatever their outcome.
        if exit.is_finite() {
            return Self { start, excess: Excess::None, threshold: 0.0, entry, is_touched: false };
        }
        let first_cell = if half > 0.0 { (distance - half).rem_euclid(2.0 * half) } else { 0.0 };
        let [near, far] = ends(observed.range(row));
        let is_interval = matches!(censoring, Censoring::Until(_));
        let excess = match censoring {
            _ if is_interval && near > 0.0 => Excess::Between(near.max(entry), far),
            _ if is_interval && far > 0.0 && entry > 0.0 => Excess::Between(entry, far),
            _ if is_interval && far > 0.0 => {
                Excess::Across { far, odds: (past_inner / start.probability - 1.0).max(0.0) }
            }
            _ if is_interval => Excess::None,
            _ if distance <= half || space.first().point_masses.contains(&y) => Excess::None,
            Censoring::None if half == 0.0 => Excess::At(distance),
            Censoring::None => Excess::Between(distance - half, distance + half),
            // Right censoring leaves out the recorded cell, and left censoring takes it in.
            _ if censoring == outward => Excess::Between(distance + sign * half, f64::INFINITY),
            _ => Excess::None,
        };
        // A truncated row counts only given that it reached a whole cell of the tail.
        let (threshold, entry) = match (is_interval, entry.is_finite()) {
            (true, _) => (0.0, entry),
            (false, true) => (0.0, entry.max(first_cell)),
            (false, false) => (first_cell, entry),
        };
        let is_touched = if is_interval { far > 0.0 } else { distance > -half };
        Self { start, excess, threshold, entry, is_touched }
    }

    fn is_past(&self) -> bool {
        !matches!(self.excess, Excess::None)
    }
}

fn locate(
    rows: &HeldOut,
    finishing: &Finishing,
    side: Tail,
    probability: f64,
) -> Result<Vec<TailRow>> {
    rows.map(finishing, |predicted, observed| {
        let starts = predicted.tail_starts(side, probability)?.into_iter().enumerate();
        let is_interval = |censoring: &Censoring| matches!(censoring, Censoring::Until(_));
        let ends =
            |end: usize| Vec::from_iter((0..observed.rows()).map(|row| observed.range(row)[end]));
        let past_inner = match (observed.censoring.iter().flatten().any(is_interval), side) {
            (false, _) => vec![0.0; observed.rows()],
            (true, Tail::Upper) => predicted.sf(&ends(0))?,
            (true, Tail::Lower) => predicted.cdf(&ends(1))?,
        };
        Ok(starts
            .map(|(row, start)| {
                TailRow::new(rows.space, side, (start, past_inner[row]), observed, row)
            })
            .collect())
    })
}

/// Takes away the say of targets such as 9999 for a gap, one of which would set the shape alone.
fn ignore_wild(rows: &mut [TailRow], probability: f64) {
    let heaviest = TailLaw { probability, scale: 1.0, shape: FittedTail::HEAVIEST };
    let least = (WILD_CHANCE / rows.iter().filter(|row| row.is_past()).count() as f64).ln();
    for row in rows {
        if let Excess::At(distance) | Excess::Between(distance, _) = row.excess
            && heaviest.at(row.start).ln_sf(distance) < least
        {
            (row.excess, row.is_touched) = (Excess::None, false);
        }
    }
}

/// The likeliest law, under weak priors that decide only when few rows are in the tail; `None`
/// if hardly any is seen there, as when follow-up ends before the tail begins.
fn fit(rows: &[TailRow], weights: &[f64], probability: f64) -> Option<FittedTail> {
    let weighted = || rows.iter().zip(weights.iter().copied());
    let past = Vec::from_iter(weighted().filter(|(row, _)| row.is_past()));
    let is_seen = |row: &TailRow| {
        !matches!(row.excess, Excess::Between(_, f64::INFINITY) | Excess::Across { .. })
    };
    let seen =
        Vec::from_iter(past.iter().filter(|(row, _)| is_seen(row)).map(|(_, weight)| *weight));
    let count: f64 = seen.iter().sum();
    if count < FEWEST_ROWS {
        return None;
    }
    let stride = rows.len().div_ceil(SHORT_ROWS).max(1);
    let short = Vec::from_iter(weighted().step_by(stride).filter(|(row, _)| row.threshold > 0.0));
    // An exponential tail that began at the median would have this scale.
    let usual_scale = 1.0 / (0.5 / probability).ln();
    let posterior = |ln_factor: f64, shape: f64| {
        let law = TailLaw { probability, scale: usual_scale * ln_factor.exp(), shape };
        let terms = past.iter().map(|(row, weight)| {
            let tail = law.at(row.start);
            let own = match row.excess {
                Excess::At(distance) => tail.ln_pdf(distance),
                Excess::Between(near, far) => {
                    tail.ln_sf(near) + ln_one_minus_exp(tail.ln_sf(far) - tail.ln_sf(near))
                }
                Excess::Across { far, odds } => (odds - tail.ln_sf(far).exp_m1()).ln(),
                Excess::None => 0.0,
            };
            let is_given = row.entry > 0.0 && own.is_finite();
            weight * if is_given { own - tail.ln_sf(row.entry) } else { own }
        });
        // On a grid the law also says how many rows reach a whole cell of the tail.
        let expected = short.iter().map(|(row, weight)| {
            weight * row.start.probability * law.at(row.start).ln_sf(row.threshold).exp()
        });
        let prior = -0.5 * (ln_factor / SCALE_DEVIATION).powi(2)
            - 0.75 * ((shape - USUAL_SHAPE) / NEAR_SHAPE).powi(2).ln_1p();
        terms.sum::<f64>() - stride as f64 * expected.sum::<f64>() + prior
    };
    let best_scale = |shape| peak([-4.0, 3.0], 0.01, |ln_factor| posterior(ln_factor, shape));
    let (shape, _) = peak(SHAPES, 0.005, |shape| best_scale(shape).1);
    let scale = usual_scale * best_scale(shape).0.exp();
    // Doubt about an exponential's scale makes a Pareto of it, whose shape is that doubt's variance.
    let shape = (shape + 2.0 / (count + 2.0)).min(SHAPES[1]);
    Some(FittedTail {
        law: TailLaw { probability, scale, shape },
        shape_error: (1.0 + shape) / count.sqrt(),
        rows: seen.len(),
    })
}

/// One tail, or `None` to keep the mixture's. `seen` has the rows that every member trained on.
pub(crate) fn settle(
    held_out: &HeldOut,
    seen: &HeldOut,
    finishing: &Finishing,
    side: Tail,
) -> Result<Option<FittedTail>> {
    let mut evidence = held_out.clone();
    let root = ((held_out.count() + seen.count()) as f64).sqrt();
    let first = INNERMOST / (INNERMOST * root / ROWS_PER_ROOT).log2().round().max(0.0).exp2();
    let mut located = locate(held_out, finishing, side, first)?;
    // Training rows are evidence too, unless members have learnt their extremes by heart.
    let others = locate(seen, finishing, side, first)?;
    let share = |rows: &[TailRow]| {
        rows.iter().filter(|row| row.is_touched).count() as f64 / rows.len() as f64
    };
    if share(&others) >= UNLEARNT * first.min(share(&located)) {
        evidence.folds.extend_from_slice(&seen.folds);
        located.extend(others);
    }
    ignore_wild(&mut located, first);
    let marks = || located.iter().map(|row| row.is_touched);
    // The held-out rows come first in the evidence.
    let (judges, outer) = (held_out.only(marks()), evidence.only(marks()));
    let weights = evidence.weights();
    let outer_weights =
        Vec::from_iter(weights.iter().zip(marks()).filter(|it| it.1).map(|it| *it.0));
    let judged = |tail: Option<FittedTail>| -> Result<f64> {
        let tails = if side == Tail::Lower { [tail, None] } else { [None, tail] };
        let values = judges.log_likelihoods(&Finishing { tails, ..*finishing })?;
        Ok(values.iter().zip(&outer_weights).map(|(value, weight)| value * weight).sum())
    };
    let mut best = fit(&located, &weights, first);
    if best.is_none() {
        return Ok(None);
    }
    let mut best_score = judged(best)?;
    let mut probability = first;
    loop {
        probability *= STEP;
        let tail = fit(&locate(&outer, finishing, side, probability)?, &outer_weights, probability);
        let score = judged(tail)?;
        if score > best_score + CLEAR_GAIN {
            (best, best_score) = (tail, score);
        }
        if tail.is_none() || probability < 1.0 / root.powi(2) {
            return Ok(best);
        }
    }
}
