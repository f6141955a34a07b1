//! Highest-density regions.

use crate::mixture::{joint_row::JointRow, parameters::NON_NEGATIVE, target_row::TargetRow};
use crate::query::batch::{Cost, RowArguments, check_one_or_each, check_probabilities};
use crate::query::peaks::level_set::{Region, RegionExtent};
use crate::query::sample::Draws;
use crate::space::kind::Censoring;
use crate::{distribution::Distribution, error::Error, memory::Memory};

impl Distribution {
    /// The smallest region that holds probability `coverage`. Several peaks give several intervals.
    pub fn highest_density_region(&self, coverage: &[f64]) -> Result<Vec<Region>, Error> {
        check_probabilities("coverage", coverage)?;
        let extent = |_: &TargetRow, coverage| RegionExtent::Coverage(coverage);
        self.regions(("highest_density_region", "coverage"), coverage, extent)
    }

    /// The region where the pdf is at least `threshold`.
    pub fn region_above(&self, threshold: &[f64]) -> Result<Vec<Region>, Error> {
        check_thresholds(threshold)?;
        self.regions(("region_above", "threshold"), threshold, |_, at| RegionExtent::Threshold(at))
    }

    /// The threshold of the highest-density region that holds `coverage`. It is exact for one
    /// target; for several it is a quantile of the pdf at `draws`.
    pub fn density_threshold(&self, coverage: &[f64], draws: Draws) -> Result<Vec<f64>, Error> {
        draws.check(self.dims())?;
        if self.dims() == 1 {
            let regions = self.highest_density_region(coverage)?;
            return Ok(regions.iter().map(|region| region.threshold).collect());
        }
        check_probabilities("coverage", coverage)?;
        let coverage = self.argument("coverage", coverage, 1)?;
        Ok(self.each_ranking(coverage, draws, |_, heights, coverage| {
            // A new draw is above the k-th highest of n with probability k / (n + 1).
            match (coverage[0] * (heights.len() + 1) as f64).ceil() as usize {
                0 => f64::INFINITY,
                k => heights.get(k - 1).map_or(0.0, |ln| ln.exp()),
            }
        }))
    }

    /// Whether `y` is in the region of `threshold`, for any number of targets.
    pub fn region_contains(&self, y: &[f64], threshold: &[f64]) -> Result<Vec<bool>, Error> {
        check_thresholds(threshold)?;
        let ln_pdf = self.logpdf(y)?;
        let results =
            if self.len() == 1 && ln_pdf.len() == 1 { threshold.len() } else { ln_pdf.len() };
        check_one_or_each("threshold", threshold.len(), results)?;
        let is_mass = |index: usize| {
            let kind = self.space.first();
            self.dims() == 1 && kind.grid.is_none() && kind.jumps_at(y[index % y.len()])
        };
        let contains = |index: usize| {
            let ln_pdf = ln_pdf[index % ln_pdf.len()];
            ln_pdf > f64::NEG_INFINITY
                && (is_mass(index) || ln_pdf.exp() >= threshold[index % threshold.len()])
        };
        Ok((0..results).map(contains).collect())
    }

    /// The probability of the values that join the regions before `y` does: `y` is in those of any
    /// higher coverage. It is the score with which to conformalise regions, and is exact for one
    /// target and estimated from `draws` for several.
    pub fn density_rank(&self, y: &[f64], draws: Draws) -> Result<Vec<f64>, Error> {
        draws.check(self.dims())?;
        if self.dims() > 1 {
            return Ok(self.drawn_ranks(y, draws)?.into_iter().map(|[rank, _]| rank).collect());
        }
        let regions = self.regions(("density_rank", "y"), y, |row, y| {
            RegionExtent::Threshold(match row.ln_likelihood(y, Censoring::None).exp() {
                _ if row.space.grid.is_none() && row.mass_at(y) > 0.0 => f64::INFINITY,
                0.0 => 0.0,
                pdf => pdf.next_up(),
            })
        })?;
        let rank =
            |region: &Region| if region.threshold.is_finite() { region.probability } else { 0.0 };
        Ok(regions.iter().map(rank).collect())
    }

    /// The share of `draws` at which the pdf is higher than at `y`, and the share at which it is at
    /// least as high. They differ where values have probabilities of their own. Several targets only.
    pub fn drawn_ranks(&self, y: &[f64], draws: Draws) -> Result<Vec<[f64; 2]>, Error> {
        draws.check(self.dims())?;
        if self.dims() == 1 {
            return Err(Error::Shape { name: "the list of targets", expected: 2, found: 1 });
        }
        Ok(self.each_ranking(self.points(y)?, draws, |joint, heights, y| {
            let own = joint.ln_density(y);
            let ends =
                [heights.partition_point(|&it| it > own), heights.partition_point(|&it| it >= own)];
            ends.map(|count| count as f64 / heights.len() as f64)
        }))
    }

    fn regions(
        &self,
        names: (&'static str, &'static str),
        values: &[f64],
        extent: impl Fn(&TargetRow, f64) -> RegionExtent + Sync,
    ) -> Result<Vec<Region>, Error> {
        // Each has a list of intervals besides, and is moved once.
        Memory::query(names.0).check::<[Region; 4]>(self.len().max(values.len()))?;
        self.each_value(names, values, Cost::CURVE, |row, at| row.region(extent(row, at)))
    }

    /// One result for each argument, from the log-densities of its row's draws, highest first.
    fn each_ranking<T: Clone + Default + Send>(
        &self,
        pairs: RowArguments,
        draws: Draws,
        result: impl Fn(&mut JointRow, &[f64], &[f64]) -> T + Sync,
    ) -> Vec<T> {
        let ranked = |row: usize| {
            let mut heights = self.drawn_ln_densities(row, draws);
            heights.sort_unstable_by(|a, b| b.total_cmp(a));
            heights
        };
        let only = (self.len() == 1).then(|| ranked(0));
        self.each_pair(pairs, Cost::of(draws.count), |rows, (row, values)| match &only {
            Some(heights) => result(rows.joint(row), heights, values),
            None => result(rows.joint(row), &ranked(row), values),
        })
    }
}

fn check_thresholds(thresholds: &[f64]) -> Result<(), Error> {
    // An infinite threshold is allowed: it leaves the point masses alone.
    let capped = thresholds.iter().map(|threshold| threshold.clamp(f64::NEG_INFINITY, f64::MAX));
    NON_NEGATIVE.check_each("threshold", capped, 1)
}
