//! The highest-density region of one row on a grid.
//!
//! Between the density's turns, the cells' probabilities only rise or only fall. So a region takes
//! some cells from the high end of each such slope, and a search by halves finds how many.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::mixture::target_row::TargetRow;
use crate::space::grid::Grid;

/// Probabilities that differ by less than this share are tied.
const ROUNDING: f64 = 1e-12;

/// Neighbouring cells, numbered from the likeliest. Those from `taken` to `end` are undecided.
#[derive(Clone, Copy)]
struct CellSlope {
    top: f64,
    direction: f64,
    taken: f64,
    end: f64,
}

impl CellSlope {
    fn cell(&self, number: f64) -> f64 {
        self.top + self.direction * number
    }

    /// An undecided cell to ask about: the middle one, unless that is far beyond all those taken.
    fn probe(&self) -> Option<f64> {
        let number = (self.taken + (0.5 * (self.end - self.taken)).min(self.taken)).floor();
        // Past 2⁵³, cells can't be told apart.
        let is_distinct = self.cell(number + 1.0) != self.cell(number) && number + 1.0 > number;
        (number < self.end && is_distinct).then_some(number)
    }
}

/// The first and last cells of a region's runs, and the probability of them all.
pub(super) type CellRuns = (Vec<[f64; 2]>, f64);

pub(super) struct GridProfile<'a> {
    row: &'a TargetRow<'a>,
    grid: Grid,
    /// In the order of their cells.
    slopes: Vec<CellSlope>,
    known: RefCell<HashMap<u64, f64>>,
}

impl<'a> GridProfile<'a> {
    pub fn new(row: &'a TargetRow, grid: Grid) -> Self {
        let (space, mixture) = (row.space, &row.mixture);
        let (first, last) = space.cell_range(grid);
        let mut values = Vec::from_iter(row.masses().map(|(mass, _)| mass));
        if !mixture.parts.is_empty() {
            // Only a bound can make the density rise outside the components' centres.
            let (low, high) = mixture.range(|part| part.loc);
            let start = if first.is_finite() { space.latent_edge(grid, first) } else { low };
            let end = if last.is_finite() { space.latent_edge(grid, last - 1.0) } else { high };
            let turns = row.turning_points(start, end).into_iter().map(|(z, _)| z);
            values.extend(turns.chain([start, end]).map(|z| row.map().from_latent(z)));
        }
        let marks = values.into_iter().map(|y| grid.nearest_cell(y)).chain([first, last]);
        let mut marks = Vec::from_iter(marks.filter(|cell| cell.is_finite()));
        marks.sort_by(f64::total_cmp);
        marks.dedup();

        let mut profile = Self { row, grid, slopes: Vec::new(), known: RefCell::default() };
        let slope = |top, direction, end| CellSlope { top, direction, taken: 0.0, end };
        let mut slopes =
            Vec::from_iter(marks.first().map(|it| slope(it - 1.0, -1.0, f64::INFINITY)));
        for (at, &mark) in marks.iter().enumerate() {
            let next = marks.get(at + 1).copied().unwrap_or(f64::INFINITY);
            let (low, high, cells) = (mark + 1.0, next - 1.0, next - mark - 1.0);
            let rises = high.is_finite() && cells > 1.0 && profile.at(low) < profile.at(high);
            slopes.push(slope(mark, 1.0, 1.0));
            slopes.push(if rises { slope(high, -1.0, cells) } else { slope(low, 1.0, cells) });
        }
        profile.slopes = slopes;
        profile
    }

    /// The probability of a cell.
    fn at(&self, cell: f64) -> f64 {
        let probability = || self.row.ln_cell(self.grid, cell).exp();
        *self.known.borrow_mut().entry(cell.to_bits()).or_insert_with(probability)
    }

    /// The slopes, with each undecided cell taken if its probability is at least `threshold`.
    fn down_to(&self, slopes: &[CellSlope], threshold: f64) -> Vec<CellSlope> {
        let settle = |&(mut slope): &CellSlope| {
            while let Some(number) = slope.probe() {
                let probability = self.at(slope.cell(number));
                if probability >= threshold && probability > 0.0 {
                    slope.taken = number + 1.0;
                } else {
                    slope.end = number;
                }
            }
            slope
        };
        slopes.iter().map(settle).collect()
    }

    fn runs(&self, slopes: &[CellSlope]) -> CellRuns {
        let mut runs = Vec::<[f64; 2]>::new();
        for slope in slopes.iter().filter(|slope| slope.taken > 0.0) {
            let foot = slope.cell(slope.taken - 1.0);
            let (low, high) = (slope.top.min(foot), slope.top.max(foot));
            match runs.last_mut() {
                Some(run) if low <= run[1] + 1.0 => run[1] = high,
                _ => runs.push([low, high]),
            }
        }
        let held = runs.iter().map(|&[low, high]| match low == high {
            true => self.at(low),
            false => self.row.ln_cells(self.grid, low, high).exp(),
        });
        let held = held.fold(0.0, |sum, held| sum + held).min(1.0);
        (runs, held)
    }

    /// The cells whose probability is at least `threshold`.
    pub fn above(&self, threshold: f64) -> CellRuns {
        self.runs(&self.down_to(&self.slopes, threshold))
    }

    /// The likeliest cells that hold `coverage`, with any that tie, and the least of their
    /// probabilities.
    pub fn holding(&self, coverage: f64) -> (CellRuns, f64) {
        let (mut slopes, mut threshold) = (self.slopes.clone(), f64::INFINITY);
        // Each round settles one cell's probability as high enough or too low, and with it others.
        while let Some((at, number)) = self.likeliest_probe(&slopes).filter(|_| coverage > 0.0) {
            let probability = self.at(slopes[at].cell(number));
            if probability == 0.0 {
                slopes[at].end = number;
                continue;
            }
            let mut trial = slopes.clone();
            trial[at].taken = number + 1.0;
            let trial = self.down_to(&trial, probability);
            if self.runs(&trial).1 >= coverage * (1.0 - ROUNDING) {
                threshold = probability;
                slopes.iter_mut().zip(&trial).for_each(|(slope, trial)| slope.end = trial.taken);
                slopes[at].end = number;
            } else {
                slopes.iter_mut().zip(&trial).for_each(|(slope, trial)| slope.taken = trial.taken);
            }
        }
        // Rounding may leave the sum of all the cells short of a coverage next to 1.
        let least = if threshold.is_infinite() && coverage > 0.0 { 0.0 } else { threshold };
        let taken = self.down_to(&self.slopes, least * (1.0 - ROUNDING));
        let feet =
            taken.iter().filter(|it| it.taken > 0.0).map(|it| self.at(it.cell(it.taken - 1.0)));
        (self.runs(&taken), feet.fold(f64::INFINITY, f64::min))
    }

    /// The slope whose next cell to ask about is the likeliest, and that cell's number.
    fn likeliest_probe(&self, slopes: &[CellSlope]) -> Option<(usize, f64)> {
        let probes = slopes.iter().enumerate().filter_map(|(at, it)| Some((at, it.probe()?)));
        let height = |&(at, number): &(usize, f64)| self.at(slopes[at].cell(number));
        probes.max_by(|a, b| height(a).total_cmp(&height(b)))
    }
}
