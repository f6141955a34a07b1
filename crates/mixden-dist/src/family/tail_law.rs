//! Generalised Pareto tails, which take over from a mixture with no step in the density.
//!
//! A tail is given by its Mills ratio m = S/f, which is piecewise linear in the distance past the
//! join. A piece of slope k is a generalised Pareto of shape k, and its density falls if k > −1.

use serde::{Deserialize, Serialize};

use crate::numeric::quadrature::ORDERS;
use crate::numeric::raw_moments::{cell_slopes, moved};

/// The shortest bridge from the mixture's Mills ratio to the law's, as a share of the law's scale.
const BRIDGE: f64 = 0.5;
/// The Mills ratio falls no faster than this, so the density keeps falling.
const STEEPEST: f64 = 0.9;
/// A falling Mills ratio stops at this share of the law's scale, so no value is impossible.
const FLOOR: f64 = 0.25;
/// Far past any data the shape is unknown, and under an exponential end one gross outlier would
/// cost hundreds of nats. So no tail ends lighter than this, which still has four moments.
const FAR_SHAPE: f64 = 0.15;
/// A lighter law gives way to that where its own −ln S reaches this, if not at the floor.
const LINE_HAZARD: f64 = 7.0;

/// One tail of every row of a distribution. After a short bridge, its Mills ratio S/f at distance t past the
/// row's join is `scale`·unit + `shape`·t; [`TailStart`] has the join and the unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TailLaw {
    /// The share of the continuous part that the tail replaces: above 0, and at most 0.25.
    pub probability: f64,
    /// The generalised Pareto scale, in each row's unit.
    pub scale: f64,
    /// From −0.8 to below 1. Above 0 the tail is a power law; see also [`Self::far_shape`].
    pub shape: f64,
}

/// Where one row's tail begins, in the target's units.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TailStart {
    /// Where the mixture ends. It is infinite, and so never passed, in a row that takes no tail.
    pub join: f64,
    /// The share of the continuous part past the join: the probability asked for, halved as often
    /// as it takes to pass a valley or a rise in the density.
    pub probability: f64,
    /// The distance from the mixture's median to the join.
    pub unit: f64,
    /// The mixture's Mills ratio at the join.
    pub mills: f64,
}

impl TailLaw {
    /// The tail of one row.
    #[inline]
    pub fn at(&self, start: TailStart) -> TailCurve {
        let (scale, shape) = (self.scale * start.unit, self.shape);
        let floor = FLOOR * scale;
        let needed =
            ((start.mills - scale) / (STEEPEST + shape)).min((start.mills - floor) / STEEPEST);
        let length = needed.max(BRIDGE * scale);
        let mills = (scale + shape * length).max(floor);
        let bridge =
            ParetoPiece { length, mills: start.mills, slope: (mills - start.mills) / length };
        let end = match shape {
            FAR_SHAPE.. => f64::INFINITY,
            _ => scale * exp_integral(shape, LINE_HAZARD).min((1.0 - FLOOR) / (-shape).max(1e-100)),
        };
        let line = ParetoPiece { length: (end - length).max(0.0), mills, slope: shape };
        let mills = mills + shape * line.length;
        TailCurve([
            bridge,
            line,
            ParetoPiece { length: f64::INFINITY, mills, slope: self.far_shape() },
        ])
    }

    /// The shape that the tail ends in. It has the moments of orders below its inverse.
    pub fn far_shape(&self) -> f64 {
        self.shape.max(FAR_SHAPE)
    }

    /// The first rule that the law breaks.
    pub fn broken_rule(&self) -> Option<&'static str> {
        if !(self.probability > 0.0 && self.probability <= 0.25) {
            Some("its probability must be above 0 and at most 0.25")
        } else if !(1e-6..=1e6).contains(&self.scale) {
            Some("its scale must be between 1e-6 and 1e6")
        } else if !(-0.8..1.0).contains(&self.shape) {
            Some("its shape must be at least -0.8 and below 1")
        } else {
            None
        }
    }
}

/// A stretch over which the Mills ratio is linear.
#[derive(Clone, Copy, Debug)]
struct ParetoPiece {
    length: f64,
    /// At its start.
    mills: f64,
    slope: f64,
}

/// ∫ exp(rate·x) dx from 0 to `end`, which may be infinite.
fn exp_integral(rate: f64, end: f64) -> f64 {
    if rate.abs() < 1e-100 { end } else { (rate * end).exp_m1() / rate }
}

impl ParetoPiece {
    /// −ln S at distance `t`.
    fn hazard(&self, t: f64) -> f64 {
        let (steps, slope) = (t / self.mills, self.slope);
        match slope * steps {
            _ if slope.abs() < 1e-100 || t == f64::INFINITY => steps,
            f64::INFINITY => (t.ln() + (slope / self.mills).ln()) / slope,
            growth => growth.ln_1p() / slope,
        }
    }

    /// S at the end, and ∫ S d(tᵖ) over the piece for p from 1 to `orders`.
    fn powers(&self, orders: usize) -> (f64, [f64; ORDERS]) {
        let Self { length, mills, slope } = *self;
        let (hazard, mut powers) = (self.hazard(length), [0.0; ORDERS]);
        let left = (-hazard).exp();
        if slope > 0.125 && length.is_finite() {
            // The recurrence below divides by 1 − p·slope, so expand t = (m − mills)/slope instead.
            let mut differences = [0.0; ORDERS];
            for (j, difference) in differences[..orders].iter_mut().enumerate() {
                *difference = exp_integral((j + 1) as f64 * slope - 1.0, hazard);
            }
            for (j, power) in powers[..orders].iter_mut().enumerate() {
                *power = (j + 1) as f64 * mills * (mills / slope).powi(j as i32) * differences[0];
                (1..ORDERS).for_each(|i| differences[i - 1] = differences[i] - differences[i - 1]);
            }
            return (left, powers);
        }
        let (mut edge, mut lower) =
            (if left > 0.0 { left * (mills + slope * length) } else { 0.0 }, 1.0);
        for (j, power) in powers[..orders].iter_mut().enumerate() {
            let p = (j + 1) as f64;
            *power = p * (mills * lower - edge) / (1.0 - p * slope).max(0.0);
            (edge, lower) = (if left > 0.0 { edge * length } else { 0.0 }, *power);
        }
        (left, powers)
    }

    /// How many whole cells from the start are wide enough apart from the tail's own scale for
    /// [`Self::rounding`] to hold to 1e-13.
    fn smooth_cells(&self, step: f64) -> f64 {
        let spare = self.mills - step * (1.6 + 9.0 * self.slope.abs());
        let length =
            if self.slope < 0.0 { self.length.min(-spare / self.slope) } else { self.length };
        if spare > 0.0 { (length / step).floor() } else { 0.0 }
    }

    /// By how much a sum of S d(offset + t)ᵖ over the cells from here on exceeds the integral, by
    /// the Euler–Maclaurin formula for midpoints.
    fn rounding(&self, offset: f64, step: f64) -> [f64; ORDERS] {
        /// ζ(−n, ½) for odd n: what the nth Taylor coefficient adds.
        const ZETAS: [f64; 6] = [
            1. / 24.,
            -7. / 960.,
            31. / 8064.,
            -127. / 30720.,
            511. / 67584.,
            -1_414_477. / 67_092_480.,
        ];
        let (mut term, mut sums, rate) = (step, [0.0; ORDERS], step / self.mills);
        for n in 0..2 * ZETAS.len() {
            for j in (1 - n % 2..ORDERS).step_by(2) {
                sums[j] += term * ZETAS.get((n + j) / 2).unwrap_or(&0.0);
            }
            term *= -rate * (1.0 + n as f64 * self.slope) / (n + 1) as f64;
        }
        let [a, b, c, d] = std::array::from_fn(|j| sums[j] * step.powi(j as i32));
        let [_, second, third, fourth] = cell_slopes(offset, step);
        [
            a,
            a * second + 2.0 * b,
            a * third + 3.0 * (b * second + c),
            a * fourth + 4.0 * (b * third + d) + 6.0 * c * second,
        ]
    }
}

/// The distribution of the distance t ≥ 0 past one row's join, given that the join is passed.
#[derive(Clone, Copy, Debug)]
pub struct TailCurve([ParetoPiece; 3]);

impl TailCurve {
    /// ln P(T > t).
    pub fn ln_sf(&self, t: f64) -> f64 {
        self.beyond(t).0
    }

    /// The log-density at `t`.
    pub fn ln_pdf(&self, t: f64) -> f64 {
        let (ln_sf, rest) = self.beyond(t);
        ln_sf - rest.mills().ln()
    }

    /// `E[T]`.
    pub fn mean_excess(&self) -> f64 {
        self.moments(0.0, 1)[0]
    }

    /// ln P(T > t), and the distribution of T − t given that.
    pub(crate) fn beyond(&self, mut t: f64) -> (f64, Self) {
        let (Self([mut piece, mut next, last]), mut ln_sf) = (*self, 0.0);
        while t >= piece.length && piece.length.is_finite() {
            (ln_sf, t) = (ln_sf - piece.hazard(piece.length), t - piece.length);
            (piece, next) = (next, last);
        }
        ln_sf -= piece.hazard(t);
        if t.is_finite() {
            (piece.length, piece.mills) = (piece.length - t, piece.mills + piece.slope * t);
        }
        (ln_sf, Self([piece, next, last]))
    }

    /// The Mills ratio at 0.
    pub(crate) fn mills(&self) -> f64 {
        self.0[0].mills
    }

    /// −d ln density / dt at 0.
    pub(crate) fn decay(&self) -> f64 {
        (1.0 + self.0[0].slope) / self.0[0].mills
    }

    /// Each piece, and the distance at which it starts.
    fn pieces(&self) -> impl Iterator<Item = (f64, ParetoPiece)> {
        let [bridge, line, _] = self.0;
        let starts = [0.0, bridge.length, bridge.length + line.length];
        starts.into_iter().zip(self.0).take_while(|(start, _)| start.is_finite())
    }

    /// The distance and the Mills ratio at each corner of the density, the join first.
    pub(crate) fn corners(&self) -> impl Iterator<Item = (f64, f64)> {
        self.pieces().map(|(start, piece)| (start, piece.mills))
    }

    /// The t at which −ln P(T > t) is `hazard`.
    pub(crate) fn distance(&self, mut hazard: f64) -> f64 {
        for (start, piece) in self.pieces() {
            let whole = piece.hazard(piece.length);
            if hazard < whole {
                return start + piece.mills * exp_integral(piece.slope, hazard);
            }
            hazard -= whole;
        }
        f64::INFINITY
    }

    /// E[(offset + T)ᵖ] − offsetᵖ for p from 1 to `orders`, and `offset` ≥ 0.
    pub(crate) fn moments(&self, offset: f64, orders: usize) -> [f64; ORDERS] {
        let (mut sums, mut held) = ([0.0; ORDERS], 1.0);
        for (start, piece) in self.pieces() {
            let (left, own) = piece.powers(orders);
            sums.iter_mut()
                .zip(moved(own, offset + start))
                .for_each(|(sum, own)| *sum += held * own);
            held *= left;
            if held == 0.0 {
                break;
            }
        }
        sums
    }

    /// [`Self::moments`] with T rounded to a multiple of `step`. They must be finite.
    pub(crate) fn rounded_moments(
        &self,
        mut offset: f64,
        step: f64,
        orders: usize,
    ) -> [f64; ORDERS] {
        let (mut sums, mut held, mut rest) = ([0.0; ORDERS], 1.0, *self);
        let mut add = |weight: f64, terms: [f64; ORDERS]| {
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
            sums
        };
        loop {
            let (piece, cells) = (rest.0[0], rest.0[0].smooth_cells(step));
            let length = cells.max(1.0) * step;
            let (ln_left, next) = rest.beyond(length);
            let left = held * ln_left.exp();
            let sums = if cells < 1.0 {
                let height = held * rest.ln_sf(0.5 * step).exp();
                add(height * step, cell_slopes(offset + 0.5 * step, step))
            } else {
                if left > 0.0 {
                    let end = ParetoPiece { mills: piece.mills + piece.slope * length, ..piece };
                    add(-left, end.rounding(offset + length, step));
                }
                let [a, b, c, d] = moved(ParetoPiece { length, ..piece }.powers(orders).1, offset);
                add(held, [a, b, c + 0.25 * step * step * a, d + 0.5 * step * step * b]);
                add(held, piece.rounding(offset, step))
            };
            (held, offset, rest) = (left, offset + length, next);
            let reach = offset + rest.mills();
            if !(0..orders).any(|p| held * reach.powi(p as i32 + 1) > 1e-17 * sums[p]) {
                return sums;
            }
        }
    }

    /// The tail whose survival function is the square of this one's.
    pub(crate) fn squared(&self) -> Self {
        Self(self.0.map(|it| ParetoPiece { mills: 0.5 * it.mills, slope: 0.5 * it.slope, ..it }))
    }
}
