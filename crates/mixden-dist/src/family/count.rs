//! The negative binomial distribution, and the Poisson as its limit.
//!
//! Counts need not be whole here. Between whole numbers every formula is smooth, so a long sum
//! over counts can be sampled, as on any grid.

use std::f64::consts::LN_2;

use rand::RngExt;
use rand_distr::{Gamma, Poisson};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::numeric::quadrature::{ORDERS, mean_of_smooth};
use crate::numeric::special::{LN_SQRT_2PI, hypergeometric, ln_one_minus_exp, stirling_remainder};
use crate::tail::Tail;

/// At this size every formula is the Poisson's, to rounding error.
const POISSON_SIZE: f64 = 1e100;
/// Near the mean, a continued fraction grows longer with the lesser of the count and the size.
/// From here on an integral is quicker, unless the count is so many nats out.
const INTEGRATED_FROM: f64 = 5_000.0;
const INTEGRATED_NATS: f64 = 50.0;
/// That integral runs until its integrand has fallen by this many nats.
const FALL: f64 = 36.0;

/// The law of one count, whose variance is mean + mean² / size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CountLaw {
    mean: f64,
    size: f64,
}

impl CountLaw {
    /// The least and the greatest mean.
    pub const MEANS: [f64; 2] = [0.0, 1e50];
    /// The least and the greatest size of a negative binomial.
    pub const SIZES: [f64; 2] = [1e-12, f64::MAX];

    /// An infinite `size` gives the Poisson.
    pub fn new(mean: f64, size: f64) -> Self {
        Self { mean, size: size.min(POISSON_SIZE) }
    }

    /// The variance over the mean.
    fn dispersion(self) -> f64 {
        1.0 + self.mean / self.size
    }

    /// The first four moments about the mean.
    pub(crate) fn moments(self) -> [f64; ORDERS] {
        let (variance, excess) = (self.mean * self.dispersion(), self.mean / self.size);
        let fourth_cumulant = variance * (1.0 + 6.0 * excess * (1.0 + excess));
        [0.0, variance, variance * (1.0 + 2.0 * excess), fourth_cumulant + 3.0 * variance.powi(2)]
    }

    /// By how many nats a positive `count` is likelier at a mean equal to itself. `gap` is the count
    /// less the mean, which the caller may know better than their difference does.
    fn half_deviance(self, count: f64, gap: f64) -> f64 {
        let (pull, widened) =
            (gap / self.dispersion(), (1.0 + count / self.size) / self.dispersion());
        count * ln_shortfall(-pull / count, self.mean / count * widened)
            + self.size * ln_shortfall(pull / self.size, widened)
    }

    /// The Poisson or negative binomial deviance of `count`, which need not be whole.
    pub fn deviance(self, count: f64) -> f64 {
        2.0 * if count == 0.0 {
            -self.ln_pmf(0.0)
        } else {
            self.half_deviance(count, count - self.mean)
        }
    }

    /// ln P(Y = count), in the saddle-point form, where no large terms cancel.
    pub fn ln_pmf(self, count: f64) -> f64 {
        if count == 0.0 {
            return -self.size * (self.mean / self.size).ln_1p();
        } else if count < 0.0 {
            return f64::NEG_INFINITY;
        }
        let mut ln_peak = -LN_SQRT_2PI - 0.5 * count.ln() - stirling_remainder(count);
        if self.size < POISSON_SIZE {
            ln_peak += stirling_remainder(count + self.size)
                - stirling_remainder(self.size)
                - 0.5 * (count / self.size).ln_1p();
        }
        ln_peak - self.half_deviance(count, count - self.mean)
    }

    /// P(Y = count + 1) / P(Y = count).
    pub(crate) fn ratio(self, count: f64) -> f64 {
        self.mean * (1.0 + count / self.size) / ((count + 1.0) * self.dispersion())
    }

    /// P(Y < count) and P(Y = count), by [`Self::ratio`] from 0 up. They vanish where P(Y = 0) does.
    pub(crate) fn counted_up(self, count: u32) -> [f64; 2] {
        let step = |[below, at]: [f64; 2], from: u32| [below + at, at * self.ratio(from.into())];
        (0..count).fold([0.0, self.ln_pmf(0.0).exp()], step)
    }

    /// That ratio less 1, accurate near the mode.
    pub(crate) fn rise(self, count: f64) -> f64 {
        (self.mean - (count + 1.0) - self.mean / self.size) / ((count + 1.0) * self.dispersion())
    }

    /// Y < `cut` is the lower tail, and Y ≥ `cut` the upper. Returns the one that lies away from the
    /// bulk, and its log-probability.
    pub(crate) fn outer_tail(self, cut: f64) -> (Tail, f64) {
        let Self { mean, size } = self;
        if cut <= 0.0 || cut == f64::INFINITY {
            return (if cut <= 0.0 { Tail::Lower } else { Tail::Upper }, f64::NEG_INFINITY);
        } else if cut == 1.0 {
            let ln_zero = self.ln_pmf(0.0);
            let is_rare = ln_zero > -LN_2;
            return if is_rare {
                (Tail::Upper, ln_one_minus_exp(ln_zero))
            } else {
                (Tail::Lower, ln_zero)
            };
        }
        let side = if cut + 1.0 > mean + mean / size { Tail::Upper } else { Tail::Lower };
        let ln_cut = self.ln_pmf(cut);
        // The tails are incomplete beta functions. After Pfaff's transformation their argument is
        // the odds, which unlike a probability near 1 keep their digits.
        let factor = match side {
            _ if ln_cut == f64::NEG_INFINITY => 1.0,
            _ if cut.min(size) > INTEGRATED_FROM
                && self.half_deviance(cut, cut - mean) < INTEGRATED_NATS =>
            {
                self.integrated_tail(side, cut)
            }
            Tail::Upper => self.dispersion() * hypergeometric(1.0 - size, cut, -mean / size),
            Tail::Lower => {
                cut / mean * self.dispersion() * hypergeometric(1.0 - cut, size, -size / mean)
            }
        };
        (side, (ln_cut + factor.ln()).min(0.0))
    }

    /// A tail over P(Y = cut). The upper one grows with ln mean at the rate cut · P(Y = cut), so
    /// this integrates that rate over the means that leave less in the tail.
    fn integrated_tail(self, side: Tail, cut: f64) -> f64 {
        let (gap, dispersion) = (cut - self.mean, self.dispersion());
        let slope = side.sign() * gap / dispersion;
        let curvature = self.mean * (1.0 + cut / self.size) / dispersion.powi(2);
        let length = 2.0 * FALL / (slope + (slope * slope + 2.0 * FALL * curvature).sqrt());
        let start = self.half_deviance(cut, gap);
        let rate = |part: f64| {
            let change = self.mean * (-side.sign() * length * part).exp_m1();
            let moved = Self { mean: self.mean + change, ..self };
            (start - moved.half_deviance(cut, gap - change)).exp()
        };
        cut * length * mean_of_smooth(rate)
    }

    /// The probability of either tail at `cut`.
    pub(crate) fn tail(self, tail: Tail, cut: f64) -> f64 {
        let (side, ln_held) = self.outer_tail(cut);
        if side == tail { ln_held.exp() } else { -ln_held.exp_m1() }
    }

    /// ln P(first ≤ Y < end). Either may be infinite.
    pub fn ln_between(self, first: f64, end: f64) -> f64 {
        let first = first.max(0.0);
        if end <= first {
            return f64::NEG_INFINITY;
        } else if end - first < 1.5 {
            return self.ln_pmf(first);
        }
        let less = |whole: f64, part: f64| match whole {
            f64::NEG_INFINITY => whole,
            _ => whole + ln_one_minus_exp((part - whole).min(0.0)),
        };
        match (self.outer_tail(first), self.outer_tail(end)) {
            ((Tail::Upper, from), (Tail::Upper, past)) => less(from, past),
            ((Tail::Lower, before), (Tail::Lower, through)) => less(through, before),
            ((Tail::Lower, before), (Tail::Upper, past)) => less(less(0.0, before), past),
            // Only zero's own rule for the outer tail can give this order.
            ((Tail::Upper, from), (Tail::Lower, through)) => less(through, less(0.0, from)),
        }
    }

    pub(crate) fn draw(self, rng: &mut Xoshiro256PlusPlus) -> f64 {
        let mixing =
            Gamma::new(self.size, self.size.recip()).ok().filter(|_| self.size < POISSON_SIZE);
        let mean = self.mean * mixing.map_or(1.0, |gamma| rng.sample(gamma));
        // It refuses a mean of 0, and one so large that the spread is under a billionth of it.
        Poisson::new(mean).map_or(mean, |poisson| rng.sample(poisson))
    }
}

/// u − ln(1 + u), given both u and 1 + u.
fn ln_shortfall(u: f64, one_more: f64) -> f64 {
    if u.abs() > 0.1 {
        return u - one_more.ln();
    }
    // ln(1 + u) = 2 atanh w.
    let w = u / (2.0 + u);
    let series =
        [13.0, 11.0, 9.0, 7.0, 5.0, 3.0].iter().fold(0.0, |sum, n| (sum + 2.0 / n) * w * w);
    w * (u - series)
}
