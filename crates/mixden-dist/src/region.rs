//! Highest-density regions.

use serde::{Deserialize, Serialize};

use crate::batch::{check_probabilities, cost};
use crate::components::{NON_NEGATIVE, check};
use crate::joint::Joint;
use crate::row::{Row, RowReader};
use crate::row_region::Extent;
use crate::table::Table;
use crate::{Censoring, Distribution, Draws, Error, Memory};

/// The most values of a grid that a region may hold, unless it holds them all.
pub const MAX_REGION_CELLS: usize = 1_000_000;

/// The values of one target whose pdf is at least a threshold.
///
/// Off a grid, a point mass has no length, so it belongs to every region and the continuous
/// part supplies the rest. On a grid, values join in order of probability, and ties together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Region {
    /// Closed, disjoint and in increasing order. A lone value is an interval with equal ends.
    pub intervals: Vec<[f64; 2]>,
    /// The lowest pdf within; infinite if nothing but point masses is needed.
    pub threshold: f64,
    /// The probability within. On a grid or with point masses it can exceed the coverage asked.
    pub probability: f64,
}

impl Distribution {
    /// The smallest region that holds probability `coverage`. Several peaks give several intervals.
    pub fn highest_density_region(&self, coverage: &[f64]) -> Result<Vec<Region>, Error> {
        check_probabilities("coverage", coverage)?;
        self.regions(("highest_density_region", "coverage"), coverage, |_, coverage| {
            Extent::Coverage(coverage)
        })
    }

    /// The region where the pdf is at least `threshold`.
    pub fn region_above(&self, threshold: &[f64]) -> Result<Vec<Region>, Error> {
        check_thresholds(threshold)?;
        self.regions(("region_above", "threshold"), threshold, |_, threshold| {
            Extent::Threshold(threshold)
        })
    }

    /// The threshold of the highest-density region that holds `coverage`. It is exact for one
    /// target; for several it is a quantile of the pdf at `draws`.
    pub fn density_threshold(&self, coverage: &[f64], draws: Draws) -> Result<Vec<f64>, Error> {
        draws.check(self.dims())?;
        if self.dims() == 1 {
            return Ok(self
                .highest_density_region(coverage)?
                .iter()
                .map(|region| region.threshold)
                .collect());
        }
        check_probabilities("coverage", coverage)?;
        self.each_ranking(("coverage", coverage, 1), draws, |_, heights, coverage| {
            match coverage[0] {
                0.0 => f64::INFINITY,
                // A new draw is above the k-th highest of n with probability k / (n + 1).
                share => heights
                    .get((share * (heights.len() + 1) as f64).ceil() as usize - 1)
                    .map_or(0.0, |ln| ln.exp()),
            }
        })
    }

    /// Whether `y` is in the region of `threshold`, for any number of targets.
    pub fn region_contains(&self, y: &[f64], threshold: &[f64]) -> Result<Vec<bool>, Error> {
        check_thresholds(threshold)?;
        let ln_pdf = self.logpdf(y)?;
        let results =
            if self.len() == 1 && ln_pdf.len() == 1 { threshold.len() } else { ln_pdf.len() };
        if threshold.len() != 1 && threshold.len() != results {
            return Err(Error::ArgumentLength {
                name: "threshold",
                found: threshold.len(),
                rows: results,
                width: 1,
            });
        }
        let is_mass = |index: usize| {
            self.space.grid.is_none() && self.space.point_masses.contains(&y[index % y.len()])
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
            return self.each_ranking(("y", y, self.dims()), draws, |joint, heights, y| {
                let own = joint.ln_density(y);
                heights.partition_point(|&height| height > own) as f64 / heights.len() as f64
            });
        }
        let regions = self.regions(("density_rank", "y"), y, |row, y| {
            match row.ln_likelihood(y, Censoring::None).exp() {
                _ if row.space.grid.is_none() && row.mass_at(y) > 0.0 => {
                    Extent::Threshold(f64::INFINITY)
                }
                0.0 => Extent::Threshold(0.0),
                pdf => Extent::Threshold(pdf.next_up()),
            }
        })?;
        let rank =
            |region: &Region| if region.threshold.is_finite() { region.probability } else { 0.0 };
        Ok(regions.iter().map(rank).collect())
    }

    fn regions(
        &self,
        (query, name): (&'static str, &'static str),
        values: &[f64],
        extent: impl Fn(&Row, f64) -> Extent + Sync,
    ) -> Result<Vec<Region>, Error> {
        self.require_one_target(query)?;
        let argument = self.argument(name, values, 1)?;
        // Each has a list of intervals besides, and is moved once.
        Memory::query(query).check::<[Region; 4]>(argument.len)?;
        let table = Table::new(&self.components);
        let regions = self.fill(
            (argument.len, 1),
            cost::INTEGRAL,
            || RowReader::new(self).with(table.as_ref()),
            |rows, index, out| {
                let (row, value) = argument.get(index);
                let row = rows.get(row);
                out[0] = row.region(extent(row, value[0]));
            },
        );
        let too_wide = |row| Error::WideRegion { row, limit: MAX_REGION_CELLS };
        regions
            .into_iter()
            .enumerate()
            .map(|(row, region)| region.ok_or_else(|| too_wide(row)))
            .collect()
    }

    /// One result for each argument, from the log-densities of its row's draws, highest first.
    fn each_ranking(
        &self,
        (name, values, width): (&'static str, &[f64], usize),
        draws: Draws,
        result: impl Fn(&mut Joint, &[f64], &[f64]) -> f64 + Sync,
    ) -> Result<Vec<f64>, Error> {
        let argument = self.argument(name, values, width)?;
        Ok(self.fill(
            (argument.len, 1),
            draws.count,
            || (None, Vec::new()),
            |(ranked, heights), index, out| {
                let (row, values) = argument.get(index);
                let mut joint = Joint::new(self, row);
                if ranked.replace(row) != Some(row) {
                    *heights = self
                        .draw(row, draws, row)
                        .chunks(self.dims())
                        .map(|y| joint.ln_density(y))
                        .collect();
                    heights.sort_by(|a, b| b.total_cmp(a));
                }
                out[0] = result(&mut joint, heights, values);
            },
        ))
    }
}

fn check_thresholds(thresholds: &[f64]) -> Result<(), Error> {
    // An infinite threshold is allowed: it leaves the point masses alone.
    let capped: Vec<f64> =
        thresholds.iter().map(|threshold| threshold.clamp(f64::NEG_INFINITY, f64::MAX)).collect();
    check("threshold", &capped, capped.len(), 1, NON_NEGATIVE)
}
