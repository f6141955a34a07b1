//! Seeded samples.

use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::mixture::component::{Component, Part};
use crate::numeric::seed::mix_seed;
use crate::query::batch::{Cost, check_size};
use crate::watch::{WorkStage, checkpoint};
use crate::{distribution::Distribution, error::Error, memory::Memory};

const DRAWS_BETWEEN_CHECKS: usize = 4096;

/// The draws behind a quantity of several targets that has to be estimated.
///
/// Each row has its own stream, as in [`Distribution::sample`], so errors average out over rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draws {
    /// How many for each row; at least 2.
    pub count: usize,
    /// Fixes the draws.
    pub seed: u64,
    /// The number of the batch's first row, when it is a chunk of a larger table.
    pub first_row: u64,
}

impl Default for Draws {
    fn default() -> Self {
        Self { count: 1000, seed: 0, first_row: 0 }
    }
}

impl Draws {
    pub(crate) fn check(self, dims: usize) -> Result<(), Error> {
        if self.count < 2 {
            return Err(Error::TooFewDraws { count: self.count });
        }
        let what = "drawing from a row";
        check_size(what, &[self.count, dims])?;
        // One target needs no draws. Otherwise each thread holds a row's, and ranks their heights.
        let threads = if dims == 1 { 0 } else { rayon::current_num_threads() };
        Memory::query(what).check::<f64>(self.count * (dims + 3) * threads)
    }

    fn stream(self, index: usize) -> Xoshiro256PlusPlus {
        // Hashing the seed keeps (seed, row + 1) apart from (seed + 1, row).
        let row = self.first_row.wrapping_add(index as u64);
        Xoshiro256PlusPlus::seed_from_u64(mix_seed(self.seed).wrapping_add(row))
    }
}

impl Distribution {
    /// Independent draws: draws × rows × targets, at most [`MAX_VALUES`](crate::MAX_VALUES) in all.
    ///
    /// Row i has a stream of its own, fixed by `seed` and `first_row + i`, so neither chunks
    /// nor threads change a draw, and asking for more draws only adds to the earlier ones.
    pub fn sample(&self, draws: usize, seed: u64, first_row: u64) -> Result<Vec<f64>, Error> {
        /// The draws held row by row at one time, before they are moved into place.
        const BUFFER: usize = 1 << 20;
        let (rows, dims) = (self.len(), self.dims());
        check_size("sample", &[draws, rows, dims])?;
        if draws == 0 || rows == 0 {
            return Ok(Vec::new());
        }
        let streams = Draws { count: draws, seed, first_row };
        let (width, cost) = (draws * dims, Cost::of(1 + draws / self.components.count));
        let band = BUFFER.div_ceil(width).min(rows);
        Memory::query("sample").check::<f64>((rows + band) * width)?;
        let mut out = vec![0.0; rows * width];
        let stage = WorkStage::begin("sampling", rows);
        for start in (0..rows).step_by(band) {
            let drawn = self.fill(band.min(rows - start), width, cost, |_, offset, out| {
                self.sample_row(start + offset, &mut streams.stream(start + offset), out);
            });
            for (draw, out) in out.chunks_mut(rows * dims).enumerate() {
                for (out, row) in out[start * dims..].chunks_mut(dims).zip(drawn.chunks(width)) {
                    out.copy_from_slice(&row[draw * dims..][..dims]);
                }
            }
            stage.advance(band);
        }
        Ok(out)
    }

    /// Draws × targets from one row, on the stream of result `index`.
    pub(crate) fn draw(&self, row: usize, draws: Draws, index: usize) -> Vec<f64> {
        let mut out = vec![0.0; draws.count * self.dims()];
        self.sample_row(row, &mut draws.stream(index), &mut out);
        out
    }

    /// Hands over draws × targets for each of a row's `cases`. The first are [`Self::draw`]'s.
    pub(crate) fn draw_cases(
        &self,
        row: usize,
        draws: Draws,
        cases: usize,
        mut take: impl FnMut(&[f64]),
    ) {
        let (width, mut stream) = (draws.count * self.dims(), draws.stream(row));
        let at_once = DRAWS_BETWEEN_CHECKS.div_ceil(draws.count.max(1));
        for done in (0..cases).step_by(at_once) {
            checkpoint();
            let mut drawn = vec![0.0; at_once.min(cases - done) * width];
            self.sample_row(row, &mut stream, &mut drawn);
            drawn.chunks(width.max(1)).for_each(&mut take);
        }
    }

    /// The log-density at each of a row's draws.
    pub(crate) fn drawn_ln_densities(&self, row: usize, draws: Draws) -> Vec<f64> {
        self.joint_row(row).ln_densities(&self.draw(row, draws, row))
    }

    fn sample_row(&self, row: usize, rng: &mut Xoshiro256PlusPlus, out: &mut [f64]) {
        let parts: Vec<Component> = self.components.row(row).collect();
        let (beside, chances) = match self.dims() {
            1 => (self.row_mass_weights(row), Vec::new()),
            _ => (&[][..], self.row_with_chances(row).map(|(_, own)| own).collect()),
        };
        let weights = parts.iter().map(|part| &part.weight).chain(beside);
        let ends = Vec::from_iter(weights.scan(0.0, |sum, weight| {
            *sum += weight;
            Some(*sum)
        }));
        let (total, tails) = (ends[ends.len() - 1], Vec::from_iter(self.row_tails(row)));
        let draw = self.components.family.formulas().draw;
        for (done, y) in (1..).zip(out.chunks_mut(self.dims())) {
            if done % DRAWS_BETWEEN_CHECKS == 0 {
                checkpoint();
            }
            let pick = (rng.random::<f64>() * total).min(total.next_down());
            let chosen = ends.partition_point(|&end| end <= pick);
            let Some(part) = parts.get(chosen) else {
                y[0] = self.space.first().point_masses[chosen - parts.len()];
                continue;
            };
            if self.components.family.is_count() {
                y[0] = Part::along(0, part).count_law().draw(rng);
                continue;
            }
            draw(rng, y, part.dof);
            part.colour(y);
            if let Some(joined) = tails.iter().find(|joined| joined.is_passed(y[0])) {
                y[0] = joined.quantile(rng.sample(Exp1));
            }
            let mut chances = chances.get(chosen).copied().unwrap_or_default();
            for (y, kind) in y.iter_mut().zip(&self.space.kinds) {
                *y = kind.nearest(kind.map.from_latent(*y));
                let own = chances.split_off(..kind.point_masses.len()).unwrap_or_default();
                let mut pick = if own.is_empty() { 0.0 } else { rng.random::<f64>() };
                let mass = own.iter().position(|chance| {
                    pick -= chance;
                    pick < 0.0
                });
                *y = mass.map_or(*y, |mass| kind.point_masses[mass]);
            }
        }
    }
}
