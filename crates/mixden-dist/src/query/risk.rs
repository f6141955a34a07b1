//! Value at risk, expected shortfall, layers, totals and the continuous ranked probability score.

use std::f64::consts::FRAC_2_SQRT_PI;

use crate::family::Family;
use crate::integral::tail_integral::TailIntegrand;
use crate::mixture::target_row::TargetRow;
use crate::query::batch::{Cost, check_one_or_each, check_size};
use crate::query::sample::Draws;
use crate::watch::WorkStage;
use crate::{distribution::Distribution, error::Error, memory::Memory, tail::Tail};

/// With more components than this, the integral for the CRPS is cheaper than a sum over pairs.
const MAX_PAIRED: usize = 100;
/// One less this probability rounds to one.
const SURE: f64 = 1e-17;
/// The rows that one job sums. It is fixed, so that threads can't change the order of a sum.
const BLOCK_ROWS: usize = 16;
/// Every case is drawn, and more draws than this from one row would take hours.
const MOST_CASE_DRAWS: f64 = 1e11;
/// About this many partial sums are held at once.
const HELD_SUMS: usize = 1 << 20;

impl Distribution {
    /// The quantile that leaves probability `level`, at most ½, in `tail`. No sign is changed.
    pub fn value_at_risk(&self, level: &[f64], tail: Tail) -> Result<Vec<f64>, Error> {
        check_risk_levels(level)?;
        self.each_value(("value_at_risk", "level"), level, Cost::ROOT, |row, level| {
            row.quantile(tail, level)
        })
    }

    /// The mean of the quantile function over the share `level`, at most ½, of `tail`.
    pub fn expected_shortfall(&self, level: &[f64], tail: Tail) -> Result<Vec<f64>, Error> {
        check_risk_levels(level)?;
        self.each_value(("expected_shortfall", "level"), level, Cost::INTEGRAL, |row, level| {
            // Written as an excess over the quantile, it holds at point masses too.
            let quantile = row.quantile(tail, level);
            if quantile.is_infinite() {
                return quantile;
            }
            let shortfall = quantile + tail.sign() * row.mean_excess(quantile, tail) / level;
            shortfall.clamp(row.quantile(Tail::Lower, 0.0), row.quantile(Tail::Upper, 0.0))
        })
    }

    /// What a layer pays on average: E[min(max(Y − `lower`, 0), `upper` − `lower`)]. `lower` is
    /// finite, and `upper` is no less, and may be infinite.
    pub fn layer(&self, lower: &[f64], upper: &[f64]) -> Result<Vec<f64>, Error> {
        self.require_one_target("layer")?;
        let (lowers, uppers) =
            (self.argument("lower", lower, 1)?, self.argument("upper", upper, 1)?);
        let len = if lower.len() == 1 { uppers.len } else { lowers.len };
        check_one_or_each("upper", upper.len(), len)?;
        let ends = |index: usize| [lower[index % lower.len()], upper[index % upper.len()]];
        for (row, [lower, upper]) in (0..len).map(ends).enumerate() {
            if lower.is_infinite() {
                return Err(Error::Parameter { name: "lower", rule: "finite", row, value: lower });
            } else if upper < lower {
                let rule = "the layer's top, no less than lower";
                return Err(Error::Parameter { name: "upper", rule, row, value: upper });
            }
        }
        Ok(self.fill(len, 1, Cost::INTEGRAL, |rows, index, out| {
            out[0] = rows.get(index % self.len()).layer(ends(index))
        }))
    }

    /// Draws of the sum over the rows, taken as independent: draws × targets. They are the sums of
    /// [`Self::sample`]'s draws, but the memory taken doesn't grow with the rows.
    pub fn sample_total(&self, draws: usize, seed: u64, first_row: u64) -> Result<Vec<f64>, Error> {
        self.sample_total_of_cases(&[], Draws { count: draws, seed, first_row })
    }

    /// The same, where each row stands for its `frequency` of independent cases: one number for
    /// all the rows or for each, or none for a case a row.
    pub fn sample_total_of_cases(
        &self,
        frequency: &[f64],
        streams: Draws,
    ) -> Result<Vec<f64>, Error> {
        let (draws, frequency) =
            (streams.count, if frequency.is_empty() { &[1.0] } else { frequency });
        check_size("sample_total", &[draws, self.dims()])?;
        check_one_or_each("frequency", frequency.len(), self.len())?;
        for (row, &value) in frequency.iter().enumerate() {
            if !(value >= 0.0 && value.fract() == 0.0 && value * draws as f64 <= MOST_CASE_DRAWS) {
                let rule = "a whole number of cases, and at most 1e11 divided by the draws";
                return Err(Error::Parameter { name: "frequency", rule, row, value });
            }
        }
        let (width, threads) = (draws * self.dims(), rayon::current_num_threads());
        let blocks = self.len().div_ceil(BLOCK_ROWS);
        let band = (HELD_SUMS / width.max(1)).max(threads).min(blocks.max(1));
        Memory::query("sample_total").check::<f64>(width * (1 + band + threads.min(band)))?;
        let add = |sums: &mut [f64], terms: &[f64]| {
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term)
        };
        let most = frequency.iter().copied().fold(1.0, f64::max) as usize;
        let cost = Cost::of(BLOCK_ROWS * (1 + most * draws / self.components.count));
        let mut totals = vec![0.0; width];
        let stage = WorkStage::begin("sampling", blocks);
        for first in (0..blocks).step_by(band) {
            let sums = self.fill(band.min(blocks - first), width, cost, |_, block, sums| {
                for row in ((first + block) * BLOCK_ROWS..self.len()).take(BLOCK_ROWS) {
                    let cases = frequency[row % frequency.len()] as usize;
                    self.draw_cases(row, streams, cases, |drawn| add(sums, drawn));
                }
            });
            sums.chunks(width.max(1)).for_each(|sums| add(&mut totals, sums));
            stage.advance(band);
        }
        Ok(totals)
    }

    /// The continuous ranked probability score, ∫ (F(t) − 1{y ≤ t})² dt. Lower is better.
    pub fn crps(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.each_value(("crps", "y"), y, Cost::CURVE, |row, y| row.crps(y))
    }
}

fn check_risk_levels(levels: &[f64]) -> Result<(), Error> {
    let refused = levels.iter().find(|&&level| !(level > 0.0 && level <= 0.5));
    refused.map_or(Ok(()), |&value| Err(Error::RiskLevel { value }))
}

impl TargetRow<'_> {
    /// The mean distance by which Y passes `threshold` towards `tail`, counting 0 when it doesn't.
    fn mean_excess(&self, threshold: f64, tail: Tail) -> f64 {
        if !self.is_plain() {
            return self.tail_integral(threshold, tail, TailIntegrand::Powers(1))[0];
        }
        let (map, sign) = (self.map(), tail.sign());
        let (z, excess) = (map.to_latent(threshold), self.mixture.family.formulas().mean_excess);
        let parts =
            self.mixture.parts.iter().map(|part| {
                part.weight * part.scale * excess(sign * part.standardise(z), part.dof)
            });
        let masses =
            self.masses().map(|(mass, weight)| weight * (sign * (mass - threshold)).max(0.0));
        map.scale * parts.sum::<f64>() + masses.sum::<f64>()
    }

    fn layer(&self, [lower, upper]: [f64; 2]) -> f64 {
        // The stretch that is surely paid may be too long to measure in latent units.
        let is_sure = self.probability(Tail::Lower, lower) < SURE;
        let start =
            if is_sure { self.quantile(Tail::Lower, SURE).clamp(lower, upper) } else { lower };
        (start - lower) + self.unsure_layer(start, upper)
    }

    fn unsure_layer(&self, lower: f64, upper: f64) -> f64 {
        if self.is_plain() {
            let excess = |from: f64| {
                if from.is_finite() { self.mean_excess(from, Tail::Upper) } else { 0.0 }
            };
            // The closed forms serve unless their difference would cancel.
            let (whole, above) = (excess(lower), excess(upper));
            if above < 0.9 * whole {
                return whole - above;
            }
        }
        self.tail_integral_until([lower, upper], Tail::Upper, TailIntegrand::Powers(1))[0]
    }

    fn crps(&self, y: f64) -> f64 {
        let mixture = &self.mixture;
        if y.is_infinite() {
            f64::INFINITY
        } else if self.is_plain()
            && mixture.family == Family::Normal
            && mixture.parts.len() <= MAX_PAIRED
            && self.masses().next().is_none()
        {
            // E|Y − y| − ½ E|Y − Y′|, where differences of normals are normal.
            let pairs = mixture.parts.iter().enumerate().map(|(index, part)| {
                let with_earlier = mixture.normal_distance(part.loc, part.scale.powi(2), index);
                part.weight * (with_earlier + 0.5 * FRAC_2_SQRT_PI * part.weight * part.scale)
            });
            let miss = mixture.normal_distance(self.map().to_latent(y), 0.0, mixture.parts.len());
            self.map().scale * (miss - pairs.sum::<f64>())
        } else {
            // The side with more probability goes first, and sets the accuracy that the other needs.
            let first =
                if self.probability(Tail::Lower, y) > 0.5 { Tail::Lower } else { Tail::Upper };
            let add = |beside: f64, tail| {
                beside + self.tail_integral(y, tail, TailIntegrand::Square { beside })[0]
            };
            [first, first.opposite()].into_iter().fold(0.0, add)
        }
    }
}
