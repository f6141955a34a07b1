//! The joint cdf of several targets, by Genz and Bretz's separation of variables.

use std::f64::consts::PI;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::family::Family;
use crate::mixture::component::Component;
use crate::numeric::linear::dot;
use crate::numeric::special::{ln_sum_exp, softplus};
use crate::space::kind::off_masses;
use crate::{distribution::Distribution, tail::Tail};

/// The absolute error that the lattice rule aims at, for the whole mixture.
const LATTICE_TOLERANCE: f64 = 1e-5;
/// The relative error that it aims at, which is the stricter aim in the tails.
const LATTICE_RELATIVE_TOLERANCE: f64 = 1e-3;
const LATTICE_SHIFTS: usize = 12;
const LATTICE_MAX_POINTS: usize = 1 << 14;
/// Standard errors in the stated error: about 99% confidence with twelve shifts.
const CONFIDENCE_FACTOR: f64 = 3.1;

/// The probability that every target lies in its tail.
#[derive(Clone, Copy, Default)]
pub(crate) struct Orthant {
    pub ln_probability: f64,
    /// An estimate of the absolute error of the probability.
    pub error: f64,
}

impl Orthant {
    pub fn exact(ln_probability: f64) -> Self {
        Self { ln_probability, error: 0.0 }
    }
}

/// One target's part in a component's orthant.
#[derive(Clone, Copy)]
struct AxisLimit {
    axis: usize,
    /// The standardised latent value that it must lie below.
    limit: f64,
    /// The chance that a point mass puts it in the tail anyway, given that none keeps it out.
    excused: f64,
}

impl AxisLimit {
    /// The log-probability of the tail, from that of lying below the limit.
    fn ln_share(self, ln_below: f64) -> f64 {
        match self.excused {
            0.0 => ln_below,
            excused => (excused + (1.0 - excused) * ln_below.exp()).ln(),
        }
    }
}

impl Distribution {
    pub(crate) fn orthant(&self, row: usize, tail: Tail, y: &[f64]) -> Orthant {
        let splits = self.space.kinds.iter().zip(y).map(|(kind, &y)| kind.split(y));
        let splits = Vec::from_iter(splits.zip(self.space.mass_places()));
        let (family, mut error) = (self.components.family, 0.0_f64);
        // A fixed seed makes the result a function of its arguments alone.
        let mut shifts = Xoshiro256PlusPlus::seed_from_u64(0);
        let ln_probability = ln_sum_exp(self.row_with_chances(row).map(|(part, chances)| {
            let (mut limits, mut ln_factor) = (Vec::new(), part.weight.ln());
            for (axis, ((z, count), masses)) in splits.iter().enumerate() {
                let (below, above) = chances[masses.clone()].split_at(*count);
                let inside: f64 = tail.pick(below, above).iter().sum();
                let allowed = inside + off_masses(&chances[masses.clone()]);
                // By symmetry, the upper orthant is the lower one at the mirrored limits.
                let limit = tail.sign() * (part.loc[axis] - z) / part.scale(axis);
                let excused = if inside > 0.0 { inside / allowed } else { 0.0 };
                ln_factor += allowed.ln();
                limits.push(AxisLimit { axis, limit, excused });
            }
            let ln_alone = |it: &AxisLimit| it.ln_share(family.ln_cdf(it.limit, part.dof));
            let is_open = |it: &&AxisLimit| it.limit.is_finite() && it.excused < 1.0;
            let is_linked = |it: &AxisLimit| {
                let mut others =
                    limits.iter().filter(is_open).filter(|other| other.axis != it.axis);
                !self.components.has_independent_axes()
                    && is_open(&it)
                    && others.any(|other| {
                        family.formulas().has_dof || part.scale_product(it.axis, other.axis) != 0.0
                    })
            };
            let (mut linked, alone): (Vec<_>, Vec<_>) = limits.iter().copied().partition(is_linked);
            ln_factor += alone.iter().map(ln_alone).sum::<f64>();
            let product: f64 = linked.iter().map(ln_alone).sum();
            if linked.is_empty() || ln_factor + product == f64::NEG_INFINITY {
                return ln_factor + product;
            }
            // Taking the tightest limit first flattens the integrand.
            linked
                .sort_by(|a, b| a.excused.total_cmp(&b.excused).then(a.limit.total_cmp(&b.limit)));
            let own = match linked[..] {
                [first, second] => pair(family, &part, [first, second]),
                // The errors of components are independent, so they add in squares.
                _ => OrthantIntegrand::new(family, &part, linked)
                    .lattice(part.weight.sqrt(), &mut shifts),
            };
            error = error.hypot(ln_factor.exp() * own.error);
            ln_factor + own.ln_probability
        }));
        Orthant { ln_probability: ln_probability.min(0.0), error }
    }
}

/// The orthant of two targets: each is either excused or not, which keeps the integrand smooth.
fn pair(family: Family, part: &Component, limits: [AxisLimit; 2]) -> Orthant {
    let strict = limits.map(|it| AxisLimit { excused: 0.0, ..it });
    let both = OrthantIntegrand::new(family, part, strict.into()).tanh_sinh();
    let [a, b] = limits.map(|it| it.excused);
    let [ln_first, ln_second] = limits.map(|it| family.ln_cdf(it.limit, part.dof));
    let ln_probability = ln_sum_exp([
        ((1.0 - a) * (1.0 - b)).ln() + both.ln_probability,
        ((1.0 - a) * b).ln() + ln_first,
        (a * (1.0 - b)).ln() + ln_second,
        (a * b).ln(),
    ]);
    Orthant { ln_probability, ..both }
}

/// One component's orthant probability, as an integral over the unit cube.
struct OrthantIntegrand {
    family: Family,
    dof: f64,
    limits: Vec<AxisLimit>,
    /// The rows of the Cholesky factor of the reordered correlation matrix.
    factor: Vec<Vec<f64>>,
    drawn: Vec<f64>,
}

impl OrthantIntegrand {
    fn new(family: Family, part: &Component, limits: Vec<AxisLimit>) -> Self {
        let factor = part.correlation_factor(limits.iter().map(|it| it.axis));
        Self { family, dof: part.dof, limits, factor, drawn: Vec::new() }
    }

    /// The log of the integrand, at the point whose coordinates have these logs.
    fn ln_at(&mut self, ln_coordinate: impl Fn(usize) -> f64) -> f64 {
        /// Keeps the squares of very heavy-tailed draws finite.
        const FARTHEST: f64 = 1e100;
        let mut ln_product = 0.0;
        self.drawn.clear();
        for (i, (limit, row)) in self.limits.iter().zip(&self.factor).enumerate() {
            let (scale, dof) = self.family.conditional(self.dof, i, dot(&self.drawn, &self.drawn));
            let ln_below =
                self.family.ln_cdf((limit.limit - dot(row, &self.drawn)) / (row[i] * scale), dof);
            let ln_share = limit.ln_share(ln_below);
            ln_product += ln_share;
            if i + 1 < self.limits.len() {
                let mut ln_level = ln_coordinate(i) + ln_share;
                // Past the limit only the excused share of the density counts.
                if ln_level > ln_below {
                    let below = ln_below.exp();
                    ln_level = (below + (ln_level.exp() - below) / limit.excused).min(1.0).ln();
                }
                let draw = self.family.quantile_from_ln(ln_level, dof);
                self.drawn.push((scale * draw).clamp(-FARTHEST, FARTHEST));
            }
        }
        ln_product
    }

    /// Two targets leave a single integral, which the tanh-sinh rule takes to full accuracy. The
    /// adaptive Gauss rule, on the same transformed integrand, takes 1.4 times as long.
    fn tanh_sinh(mut self) -> Orthant {
        const REACH: f64 = 3.25;
        let mut ln_term = |t: f64| {
            let (ln_w, ln_rest) = (-softplus(-PI * t.sinh()), -softplus(PI * t.sinh()));
            (PI * t.cosh()).ln() + ln_w + ln_rest + self.ln_at(|_| ln_w)
        };
        let mut steps = 12;
        let at = |n: i32, steps: i32| REACH * f64::from(n) / f64::from(steps);
        let mut ln_sum = ln_sum_exp((-steps..=steps).map(|n| ln_term(at(n, steps))));
        loop {
            steps *= 2;
            let ln_new = ln_sum_exp((1 - steps..steps).step_by(2).map(|n| ln_term(at(n, steps))));
            let change = (0.5 * (ln_new - ln_sum)).tanh().abs();
            ln_sum = ln_sum_exp([ln_sum, ln_new]);
            if change.is_nan() || change < 1e-10 || steps > 10_000 {
                let ln_probability = ln_sum + at(1, steps).ln();
                return Orthant { ln_probability, error: change.max(0.0) * ln_probability.exp() };
            }
        }
    }

    /// Richtmyer's lattice under random shifts, doubled until the shifts agree; a Gauss rule would
    /// need 24 times the points for each further target. The error counts only by its `importance`.
    fn lattice(mut self, importance: f64, rng: &mut Xoshiro256PlusPlus) -> Orthant {
        let is_prime = |n: &u32| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
        let primes = (2..).filter(is_prime).take(self.limits.len() - 1);
        let generator: Vec<f64> = primes.map(|prime| f64::from(prime).sqrt().fract()).collect();
        let shifts: [Vec<f64>; LATTICE_SHIFTS] =
            std::array::from_fn(|_| generator.iter().map(|_| rng.random()).collect());
        let mut ln_sums = [f64::NEG_INFINITY; LATTICE_SHIFTS];
        let mut points = 0..32;
        loop {
            for (ln_sum, shift) in ln_sums.iter_mut().zip(&shifts) {
                let terms = points.clone().map(|n| {
                    // Folding the cube makes the integrand periodic, which lattices need.
                    self.ln_at(|i| {
                        (2.0 * (n as f64 * generator[i] + shift[i]).fract() - 1.0).abs().ln()
                    })
                });
                *ln_sum = ln_sum_exp(terms.chain([*ln_sum]));
            }
            let count = LATTICE_SHIFTS as f64;
            let ln_mean = ln_sum_exp(ln_sums) - count.ln();
            let squares: f64 =
                ln_sums.iter().map(|ln_sum| (ln_sum - ln_mean).exp_m1().powi(2)).sum();
            let relative = CONFIDENCE_FACTOR * (squares / (count * (count - 1.0))).sqrt().max(0.0);
            let ln_probability = ln_mean - (points.end as f64).ln();
            let error = relative * ln_probability.exp();
            let is_close = importance * error <= LATTICE_TOLERANCE
                && importance * relative <= LATTICE_RELATIVE_TOLERANCE;
            if is_close || points.end >= LATTICE_MAX_POINTS {
                return Orthant { ln_probability, error };
            }
            points = points.end..2 * points.end;
        }
    }
}
