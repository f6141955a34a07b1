//! Split-conformal intervals and regions.
//!
//! An interval's score is the smaller tail probability of the observed value (Chernozhukov,
//! Wüthrich and Zhu 2021), and a region's is its density rank (Izbicki, Shimizu and Stern 2022).
//! Both only move the level at which the model is asked, so the sets keep their shape and bounds.

use mixden_data::{Error, Observed, Result, Schema, Source};
use mixden_dist::{Distribution, Draws, Region};

/// Sets grow by this share, so that rounding can't shut out a count that ties with the threshold.
const SLACK: f64 = 1e-11;
/// Keeps the draws behind calibration ranks apart from those behind later thresholds.
const CALIBRATION_SEED: u64 = 0xca11b;
const WHOLE_LINE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// The scores of rows that a model never saw, which turn its predictions into sets with a
/// guaranteed coverage. The default has no rows, and gives the model's own sets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calibration {
    /// Each target's tail probabilities, then the density ranks; each in increasing order.
    pub(crate) scores: Vec<Vec<f64>>,
}

impl Calibration {
    /// Calibrates on a distribution for each row and the row-major targets that came true.
    pub fn new(predicted: &Distribution, y: &[f64]) -> Result<Self> {
        let mut calibration = Self::default();
        calibration.extend(predicted, y)?;
        calibration.sorted()
    }

    /// Refuses a table on which no model with this schema could be calibrated, before one is fitted.
    pub fn check_table(schema: &Schema, source: &dyn Source) -> Result<()> {
        let mut usable = 0;
        source.scan(&mut |frame| {
            let observed = schema.observed(frame)?;
            let rows = observed.usable_rows();
            usable += schema.encode_rows(frame, &rows)?.rows;
            check_whole(&observed.select(&rows), |index| frame.first_row() + rows[index] + 1)
        })?;
        if usable == 0 { Err(Error::no_usable_rows()) } else { Ok(()) }
    }

    pub(super) fn extend(&mut self, predicted: &Distribution, y: &[f64]) -> Result<()> {
        let dims = predicted.dims();
        let draws =
            Draws { seed: CALIBRATION_SEED, first_row: self.rows() as u64, ..Draws::default() };
        self.scores.resize(dims + 1, Vec::new());
        self.scores[dims].extend(predicted.density_rank(y, draws)?);
        for target in 0..dims {
            let y: Vec<f64> = y.iter().skip(target).step_by(dims).copied().collect();
            self.scores[target].extend(smaller_tails(&predicted.marginal(target)?, &y)?);
        }
        Ok(())
    }

    pub(super) fn sorted(mut self) -> Result<Self> {
        self.scores.iter_mut().for_each(|scores| scores.sort_by(f64::total_cmp));
        if self.rows() == 0 { Err(Error::no_usable_rows()) } else { Ok(self) }
    }

    pub(crate) fn is_valid(&self) -> bool {
        let is_probability = |score: &f64| (0.0..=1.0).contains(score);
        self.scores.iter().all(|scores| scores.iter().all(is_probability) && scores.is_sorted())
    }

    /// The number of calibration rows; 0 if the model isn't calibrated.
    pub fn rows(&self) -> usize {
        self.scores.first().map_or(0, Vec::len)
    }

    /// Whether there are too few calibration rows for any bounded set to promise `coverage`.
    pub fn is_too_small(&self, coverage: f64) -> bool {
        self.rows() > 0 && self.needed(coverage) > self.rows()
    }

    /// How many calibration rows a set must hold: ⌈(n + 1) × coverage⌉.
    fn needed(&self, coverage: f64) -> usize {
        // A product that is whole but for rounding must not be rounded up.
        ((self.rows() + 1) as f64 * coverage * (1.0 - 4.0 * f64::EPSILON)).ceil() as usize
    }

    fn check(&self, predicted: &Distribution, coverage: f64) -> Result<()> {
        if !(coverage > 0.0 && coverage <= 1.0) {
            let problem = format!("must be above 0 and at most 1, such as 0.9, not {coverage}");
            return Err(Error::option("coverage", problem));
        }
        if self.rows() > 0 && self.scores.len() != predicted.dims() + 1 {
            return Err(Error::BadTable("the calibration is for other targets".into()));
        }
        Ok(())
    }

    /// For each row and target, the ends of an interval that holds it with probability `coverage`.
    /// With too few calibration rows it is the whole line.
    pub fn interval(&self, predicted: &Distribution, coverage: f64) -> Result<Vec<[f64; 2]>> {
        self.check(predicted, coverage)?;
        let dims = predicted.dims();
        let mut intervals = vec![WHOLE_LINE; predicted.len() * dims];
        for target in 0..dims {
            let level = match self.scores.get(target) {
                None => 0.5 * (1.0 - coverage),
                Some(_) if self.is_too_small(coverage) => continue,
                // Values that the model rules out have to be covered too.
                Some(tails) if tails[self.rows() - self.needed(coverage)] == 0.0 => continue,
                Some(tails) => tails[self.rows() - self.needed(coverage)].min(0.5) * (1.0 - SLACK),
            };
            let marginal = (dims > 1).then(|| predicted.marginal(target)).transpose()?;
            let marginal = marginal.as_ref().unwrap_or(predicted);
            let ends = marginal.ppf(&[level])?.into_iter().zip(marginal.isf(&[level])?);
            for (row, (low, high)) in ends.enumerate() {
                intervals[row * dims + target] = [low, high.max(low)];
            }
        }
        Ok(intervals)
    }

    /// The probability that the model must give a region for it to have this coverage; `None` if
    /// only the whole space will do.
    pub fn region_level(&self, predicted: &Distribution, coverage: f64) -> Result<Option<f64>> {
        self.check(predicted, coverage)?;
        let Some(ranks) = self.scores.last() else { return Ok(Some(coverage)) };
        let rank = ranks.get(self.needed(coverage) - 1);
        Ok(rank.map(|rank| rank + SLACK).filter(|&level| level < 1.0))
    }

    /// Each row's highest-density region of one target.
    pub fn region(&self, predicted: &Distribution, coverage: f64) -> Result<Vec<Region>> {
        match self.region_level(predicted, coverage)? {
            None if predicted.dims() == 1 => {
                let whole =
                    Region { intervals: vec![WHOLE_LINE], threshold: 0.0, probability: 1.0 };
                Ok(vec![whole; predicted.len()])
            }
            level => Ok(predicted.highest_density_region(&[level.unwrap_or(1.0)])?),
        }
    }

    /// The density that bounds each row's region, for any number of targets. With several it is
    /// estimated from draws, which `first_row`, the batch's place in its table, fixes.
    pub fn threshold(
        &self,
        predicted: &Distribution,
        coverage: f64,
        first_row: usize,
    ) -> Result<Vec<f64>> {
        let draws = Draws { first_row: first_row as u64, ..Draws::default() };
        match self.region_level(predicted, coverage)? {
            Some(level) => Ok(predicted.density_threshold(&[level], draws)?),
            None => Ok(vec![0.0; predicted.len()]),
        }
    }

    /// Whether each row's region, that of [`Self::threshold`], holds its row of `y`.
    pub fn contains(
        &self,
        predicted: &Distribution,
        y: &[f64],
        coverage: f64,
        first_row: usize,
    ) -> Result<Vec<bool>> {
        let is_whole = self.region_level(predicted, coverage)?.is_none();
        let thresholds = self.threshold(predicted, coverage, first_row)?;
        let inside = predicted.region_contains(y, &thresholds)?;
        Ok(inside.into_iter().map(|inside| inside || is_whole).collect())
    }
}

/// Refuses censored and truncated rows, each of which has a `number` in its table.
pub(super) fn check_whole(rows: &Observed, number: impl Fn(usize) -> usize) -> Result<()> {
    let censored = rows.censored_rows().map(|row| (row, "censored", "exact targets"));
    let truncated = rows.truncated_rows().map(|row| (row, "truncated", "rows like any new one"));
    censored.chain(truncated).next().map_or(Ok(()), |(row, state, need)| {
        let row = number(row);
        Err(Error::BadTable(format!(
            "row {row} is {state}, and conformal calibration needs {need}"
        )))
    })
}

/// min(P(Y ≤ y), P(Y ≥ y)), accurate far into either tail.
fn smaller_tails(predicted: &Distribution, y: &[f64]) -> Result<Vec<f64>> {
    let (below, above, at) = (predicted.cdf(y)?, predicted.sf(y)?, predicted.pdf(y)?);
    let space = predicted.space();
    let tail = |row: usize| {
        let is_jump = space.first().jumps_at(y[row % y.len()]);
        below[row].min(above[row] + if is_jump { at[row] } else { 0.0 }).min(1.0)
    };
    Ok((0..below.len()).map(tail).collect())
}
