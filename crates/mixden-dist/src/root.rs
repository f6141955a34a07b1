//! Root finding: Halley's method for a mixture's cdf, and the Illinois method for anything else.

use crate::mixture::{Evaluation, Mixture};
use crate::special::rough_normal_quantile;
use crate::{Family, Tail};

/// Enough for bisection alone to cross the whole range of `f64` twice.
const MAX_STEPS: usize = 5000;

/// Finds quantiles of one mixture, starting each search where the last ended if that is near.
pub(crate) struct Solver<'a> {
    mixture: &'a Mixture,
    /// The mean and standard deviation of a normal that resembles the mixture.
    centre: f64,
    spread: f64,
    /// After a step this short, the next would be lost in rounding.
    final_step: f64,
    last: Option<(f64, Evaluation)>,
}

impl<'a> Solver<'a> {
    pub fn new(mixture: &'a Mixture) -> Self {
        let parts = mixture.parts.iter();
        let centre = parts.clone().map(|part| part.weight * part.loc).sum::<f64>() / mixture.total;
        let squares =
            parts.map(|part| part.weight * ((part.loc - centre).powi(2) + part.scale.powi(2)));
        let narrowest = mixture.range(|part| part.scale).0;
        let spread = (squares.sum::<f64>() / mixture.total).sqrt().max(narrowest).min(1e300);
        // The error after a step is about its cube, or its square at a Laplace density's corner.
        let final_step = narrowest * if mixture.family == Family::Laplace { 1e-8 } else { 1e-5 };
        Self { mixture, centre, spread, final_step, last: None }
    }

    /// The latent density near the last root found by search, or else zero.
    pub fn density(&self) -> f64 {
        self.last.map_or(0.0, |(_, at)| at.density)
    }

    /// The z beyond which `tail` holds `level`. Most accurate when that is the smaller side.
    pub fn solve(&mut self, tail: Tail, level: f64) -> f64 {
        let (mixture, sign) = (self.mixture, tail.sign());
        let last = self.last.take();
        if level <= 0.0 || level >= mixture.total {
            return sign * if level <= 0.0 { f64::INFINITY } else { f64::NEG_INFINITY };
        }
        let ln_share = || (level / mixture.total).ln();
        if let [part] = mixture.parts[..] {
            return part.loc
                - sign * part.scale * mixture.family.quantile_from_ln(ln_share(), part.dof);
        }
        let is_near = |(_, at): &(f64, Evaluation)| at.surplus(tail, level).abs() < 0.55 * level;
        let (mut z, mut at) = last.filter(is_near).unwrap_or_else(|| {
            let z = self.centre - sign * self.spread * rough_normal_quantile(ln_share());
            (z, mixture.evaluate_for_root(z))
        });
        let mut bracket = Bracket::new(self.spread);
        for _ in 0..MAX_STEPS {
            let surplus = at.surplus(tail, level);
            let step = halley_step(&at, tail, level);
            bracket.narrow(z, sign * surplus > 0.0);
            let is_noise = surplus.abs() <= 1e-14 * at.spill.abs();
            if step.abs() <= self.final_step || is_noise {
                self.last = Some((z, at));
                return if step.abs() <= self.final_step { z + step } else { z };
            }
            let Some(next) = bracket.next(z, step) else { break };
            (z, at) = (next, mixture.evaluate_for_root(next));
        }
        if bracket.low.is_infinite() { bracket.low } else { bracket.high }
    }
}

/// Halley's step. Far from the root it is taken on the log of the tail, which is almost a parabola.
fn halley_step(at: &Evaluation, tail: Tail, level: f64) -> f64 {
    let (sign, surplus, inverse_density) =
        (tail.sign(), at.surplus(tail, level), at.density.recip());
    let mut newton = sign * surplus * inverse_density;
    let mut curvature = at.slope * inverse_density;
    if surplus.abs() > 0.05 * level {
        let held = at.tail(tail);
        newton = sign * (held / level).ln() * held * inverse_density;
        curvature += sign * at.density / held;
    }
    // A NaN curvature, from scales near the ends of the range of f64, leaves Newton's step.
    let correction = 1.0 + 0.5 * newton * curvature;
    if correction.is_nan() { newton } else { newton / correction.clamp(0.5, 2.0) }
}

/// What is known of the root's place; open at first on both sides.
struct Bracket {
    low: f64,
    high: f64,
    /// The longest step allowed towards an open side.
    reach: f64,
    /// The lengths of the last two steps, older first.
    steps: [f64; 2],
}

impl Bracket {
    fn new(reach: f64) -> Self {
        Self { low: f64::NEG_INFINITY, high: f64::INFINITY, reach, steps: [f64::INFINITY; 2] }
    }

    fn narrow(&mut self, z: f64, root_is_above: bool) {
        if root_is_above { self.low = z } else { self.high = z }
    }

    /// The next point to try, given the step proposed from `z`; `None` once no number is left.
    fn next(&mut self, z: f64, step: f64) -> Option<f64> {
        let is_inside = |x: f64| self.low < x && x < self.high;
        let is_usable = is_inside(z + step);
        let next = if self.low.is_finite() && self.high.is_finite() {
            let is_converging = step.abs() <= 0.5 * self.steps[0];
            if is_usable && is_converging { z + step } else { self.low.midpoint(self.high) }
        } else if is_usable && step.abs() <= self.reach {
            z + step
        } else {
            let length = self.reach.max(4.0 * f64::EPSILON * z.abs());
            self.reach = 3.0 * length;
            (if self.low.is_finite() { z + length } else { z - length }).clamp(f64::MIN, f64::MAX)
        };
        self.steps = [self.steps[1], (next - z).abs()];
        is_inside(next).then_some(next)
    }
}

/// Where `f` is within `tolerance` of zero, between two (point, value) pairs of opposite sign.
pub(crate) fn crossing(
    f: impl Fn(f64) -> f64,
    [mut old, mut new]: [(f64, f64); 2],
    tolerance: f64,
) -> f64 {
    for step in 1..MAX_STEPS {
        let (low, high) = (old.0.min(new.0), old.0.max(new.0));
        let secant = new.0 - new.1 * ((new.0 - old.0) / (new.1 - old.1));
        // Now and then halve the bracket, in a measure that crosses orders of magnitude quickly.
        let tries = [secant, low.asinh().midpoint(high.asinh()).sinh(), low.midpoint(high)];
        let next =
            tries.into_iter().skip(usize::from(step % 5 == 0)).find(|&x| low < x && x < high);
        let Some(x) = next.filter(|_| new.1.abs() > tolerance) else { break };
        let value = f(x);
        old = if (value < 0.0) == (new.1 < 0.0) { (old.0, 0.5 * old.1) } else { new };
        new = (x, value);
    }
    new.0
}
