//! Quantiles, exact at point masses and on grids.

use crate::mixture::{quantile_search::QuantileSearch, target_row::TargetRow};
use crate::query::batch::{Cost, check_probabilities, check_size};
use crate::space::grid::Grid;
use crate::{
    distribution::Distribution, error::Error, memory::Memory, tail::Tail, watch::checkpoint,
};

/// From this many levels on, a table of shared kernels repays its cost in each row.
const TABLE_LEVELS: usize = 8;
const LEVELS_BETWEEN_CHECKS: usize = 256;

impl Distribution {
    /// The smallest y with P(Y ≤ y) ≥ `q`. Levels 0 and 1 give the ends of the support.
    pub fn ppf(&self, q: &[f64]) -> Result<Vec<f64>, Error> {
        check_probabilities("q", q)?;
        self.each_value(("ppf", "q"), q, Cost::ROOT, |row, q| row.quantile(Tail::Lower, q))
    }

    /// The smallest y with P(Y > y) ≤ `q`: `ppf(1 − q)`, without the rounding of 1 − q.
    pub fn isf(&self, q: &[f64]) -> Result<Vec<f64>, Error> {
        check_probabilities("q", q)?;
        self.each_value(("isf", "q"), q, Cost::ROOT, |row, q| row.quantile(Tail::Upper, q))
    }

    /// The quantile at ½ of each target: rows × targets.
    pub fn median(&self) -> Result<Vec<f64>, Error> {
        self.each_target(|single| single.each_row(Cost::ROOT, |rows, row| rows.get(row).median()))
    }

    /// The ends of the central interval that holds `coverage`: results × 2.
    pub fn interval(&self, coverage: &[f64]) -> Result<Vec<f64>, Error> {
        self.require_one_target("interval")?;
        check_probabilities("coverage", coverage)?;
        self.argument("coverage", coverage, 1)?;
        let tails: Vec<f64> = coverage.iter().map(|coverage| 0.5 * (1.0 - coverage)).collect();
        let ends = self.ppf(&tails)?.into_iter().zip(self.isf(&tails)?);
        Ok(ends.flat_map(|(low, high)| [low, high.max(low)]).collect())
    }

    /// [`Self::ppf`] of every row at every level: rows × levels. The levels may come in any
    /// order, and a higher level never gives a lower quantile.
    pub fn quantiles(&self, levels: &[f64]) -> Result<Vec<f64>, Error> {
        self.require_one_target("quantiles")?;
        check_probabilities("levels", levels)?;
        check_size("quantiles", &[self.len(), levels.len()])?;
        Memory::query("quantiles").check::<f64>((self.len() + 2) * levels.len())?;
        let mut order: Vec<usize> = (0..levels.len()).collect();
        order.sort_by(|&a, &b| levels[a].total_cmp(&levels[b]));
        let evaluations = Cost::ROOT.evaluations * levels.len();
        let cost = Cost { evaluations, is_tabled: levels.len() >= TABLE_LEVELS };
        Ok(self.fill(self.len(), levels.len(), cost, |rows, row, out| {
            let row = rows.get(row);
            let mut solver = QuantileSearch::new(&row.mixture);
            let (mut level, mut quantile) = (f64::NAN, f64::NEG_INFINITY);
            for (done, &at) in (1..).zip(&order) {
                if done % LEVELS_BETWEEN_CHECKS == 0 {
                    checkpoint();
                }
                if levels[at] != level {
                    level = levels[at];
                    quantile = quantile.max(row.quantile_by(&mut solver, Tail::Lower, level));
                }
                out[at] = quantile;
            }
        }))
    }
}

impl TargetRow<'_> {
    pub fn median(&self) -> f64 {
        self.quantile(Tail::Lower, 0.5)
    }

    /// The smallest y at which the probability of `tail` has reached `level`.
    pub fn quantile(&self, tail: Tail, level: f64) -> f64 {
        self.quantile_by(&mut QuantileSearch::new(&self.mixture), tail, level)
    }

    fn quantile_by(&self, solver: &mut QuantileSearch, tail: Tail, level: f64) -> f64 {
        if level == 0.0 || level == 1.0 {
            return self.support_end(if level == 0.0 { tail } else { tail.opposite() });
        }
        // How far the cdf at y is past the level. Asking `probability` itself makes the
        // quantile of its answer at a jump land on that jump.
        let overshoot = |y: f64| tail.sign() * (level - self.probability(tail, y));
        // The probability that the components must supply on each side of the quantile.
        let (mut below, mut above) = tail.pick((level, 1.0 - level), (1.0 - level, level));
        let (mut floor, mut ceiling) = (f64::NEG_INFINITY, f64::INFINITY);
        for (mass, weight) in self.masses() {
            if ceiling.is_infinite() {
                let overshoot = overshoot(mass);
                if overshoot < 0.0 {
                    (floor, below) = (mass, below - weight);
                    continue;
                } else if overshoot < weight || self.mixture.parts.is_empty() {
                    return mass;
                }
                ceiling = mass;
            }
            above -= weight;
        }
        let z = if below <= above {
            solver.solve(Tail::Lower, below)
        } else {
            solver.solve(Tail::Upper, above)
        };
        let y = self.map().from_latent(z);
        let Some(grid) = self.space.grid else { return y.clamp(floor, ceiling) };
        // The cdf need be asked only when rounding could have put the root in the wrong cell.
        let cell = grid.nearest_cell(y);
        let margin = (z - self.space.latent_edge(grid, cell - 1.0))
            .min(self.space.latent_edge(grid, cell) - z);
        let is_clear = margin * solver.density() > 1e-6 && margin.is_finite();
        let value = if is_clear {
            grid.value(cell)
        } else {
            self.first_value(grid, y, |y| overshoot(y) >= 0.0)
        };
        value.clamp(floor, ceiling)
    }

    /// The first grid value to have `reached` the level, given the root `y` before rounding.
    fn first_value(&self, grid: Grid, y: f64, reached: impl Fn(f64) -> bool) -> f64 {
        let (first, last) = self.space.cell_range(grid);
        let cell = grid.nearest_cell(y).clamp(first, last);
        if cell > first && reached(grid.value(cell - 1.0)) {
            grid.value(cell - 1.0)
        } else if cell < last && !reached(grid.value(cell)) {
            grid.value(cell + 1.0)
        } else {
            grid.value(cell)
        }
    }

    /// The least and greatest values that the components can give, if they have any weight.
    pub fn continuous_support(&self) -> Option<[f64; 2]> {
        let ends = self.space.grid.map_or(self.map().support(), |grid| {
            let (first, last) = self.space.cell_range(grid);
            (grid.value(first), grid.value(last))
        });
        (!self.mixture.parts.is_empty()).then_some(ends.into())
    }

    fn support_end(&self, tail: Tail) -> f64 {
        let continuous = self.continuous_support().map(|[low, high]| tail.pick(low, high));
        let values = self.masses().map(|(mass, _)| mass).chain(continuous);
        values.fold(f64::NAN, tail.pick(f64::min as fn(_, _) -> _, f64::max))
    }
}
