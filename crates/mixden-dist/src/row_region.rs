//! The highest-density region of one row.

use std::collections::{BTreeSet, BinaryHeap};

use crate::profile::Profile;
use crate::row::Row;
use crate::{Grid, MAX_REGION_CELLS, Region};

/// Probabilities that differ by less than this share are tied.
const ROUNDING: f64 = 1e-12;

/// What settles a region's size.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    Coverage(f64),
    Threshold(f64),
}

impl Row<'_> {
    /// `None` past [`MAX_REGION_CELLS`].
    pub fn region(&self, extent: Extent) -> Option<Region> {
        let mut region = match (extent, self.space.grid) {
            (Extent::Coverage(1.0) | Extent::Threshold(0.0), _) => {
                let intervals = Vec::from_iter(self.continuous_support());
                Region { intervals, threshold: 0.0, probability: 1.0 }
            }
            (_, Some(grid)) => return self.grid_region(grid, extent),
            (_, None) => self.continuous_region(extent),
        };
        for (mass, _) in self.masses() {
            if !region.intervals.iter().any(|&[low, high]| low <= mass && mass <= high) {
                region.intervals.push([mass, mass]);
            }
        }
        region.intervals.sort_by(|a, b| a[0].total_cmp(&b[0]));
        Some(region)
    }

    fn continuous_region(&self, extent: Extent) -> Region {
        let (profile, masses) =
            (Profile::new(self), self.masses().fold(0.0, |sum, (_, weight)| sum + weight));
        let (ln_height, threshold) = match extent {
            Extent::Threshold(threshold) => (threshold.ln(), threshold),
            Extent::Coverage(coverage) => {
                let ln_height = profile.ln_height_holding(coverage - masses);
                (ln_height, ln_height.exp())
            }
        };
        let above = profile.above(ln_height);
        Region {
            intervals: above
                .iter()
                .map(|(ends, _)| ends.map(|z| self.map().from_latent(z)))
                .collect(),
            threshold,
            probability: above.iter().fold(masses, |sum, (_, held)| sum + held).min(1.0),
        }
    }

    /// Grows the region from every peak, always by the likeliest cell that touches it.
    fn grid_region(&self, grid: Grid, extent: Extent) -> Option<Region> {
        // The bits of numbers that are not negative sort as the numbers do.
        let entry = |cell: i64| (self.ln_cell(grid, cell as f64).exp().to_bits(), cell);
        let mut seen: BTreeSet<i64> =
            self.modes().iter().map(|mode| grid.nearest_cell(mode.value) as i64).collect();
        let mut frontier: BinaryHeap<_> = seen.iter().copied().map(entry).collect();
        let (mut cells, mut held, mut lowest) = (Vec::new(), 0.0, f64::INFINITY);
        while let Some((bits, cell)) = frontier.pop() {
            let probability = f64::from_bits(bits);
            let is_wanted = match extent {
                Extent::Threshold(threshold) => probability >= threshold,
                Extent::Coverage(coverage) => {
                    held < coverage * (1.0 - ROUNDING) || probability >= lowest * (1.0 - ROUNDING)
                }
            };
            if !is_wanted || probability == 0.0 {
                break;
            } else if cells.len() == MAX_REGION_CELLS {
                return None;
            }
            cells.push(cell);
            (held, lowest) = (held + probability, lowest.min(probability));
            let neighbours = [cell.checked_sub(1)?, cell.checked_add(1)?];
            frontier.extend(neighbours.into_iter().filter(|&cell| seen.insert(cell)).map(entry));
        }
        cells.sort_unstable();
        let runs = cells.chunk_by(|a, b| a + 1 == *b);
        Some(Region {
            intervals: runs
                .map(|run| [run[0], run[run.len() - 1]].map(|cell| grid.value(cell as f64)))
                .collect(),
            threshold: if let Extent::Threshold(threshold) = extent { threshold } else { lowest },
            probability: held.min(1.0),
        })
    }
}
