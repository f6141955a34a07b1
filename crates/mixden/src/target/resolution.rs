//! Finds the grid to which a target is rounded.

use mixden_data::text::number;
use mixden_data::{Error, Result};
use mixden_dist::Grid;

use crate::options::choices::AutoOr;
use crate::target::values::TargetValues;

/// A grid is coarse if three quarters of the values lie within this many steps of the median.
const COARSE_STEPS: f64 = 20.0;
/// Counts are coarse whatever their tail, if this share of those above 0 are small.
const SMALL_COUNT_SHARE: f64 = 0.25;
const LARGEST_SMALL_COUNT: f64 = 10.0;
/// Small whole numbers are counts even if they never repeat, where this share of the rows are 0.
const RARE_ZERO_SHARE: f64 = 0.9;
/// Rows for each distinct value, the commonest aside, that show a spacing not to be an accident.
const LEAST_ROWS_PER_VALUE: f64 = 1.5;
/// Gaps below this share of the spread are rounding error, as between 0.1 + 0.2 and 0.3.
const NOISE: f64 = 1e-6;
/// The closest two values may be up to this many steps apart.
const MOST_STEPS_IN_LEAST_GAP: u32 = 4;
/// Past this many steps from the origin, neighbouring cells can't be told apart.
const MOST_CELLS: f64 = 1e13;

/// The grid, if any, and why. `masses` are the point masses, if they were given.
pub(super) fn choose(
    values: &TargetValues,
    resolution: &AutoOr<f64>,
    masses: Option<&[f64]>,
) -> Result<(Option<Grid>, String)> {
    // Of two masses that are both within the tolerance of one cell, only one is on the grid.
    let stray_mass = |grid: Grid| {
        let mut last = None;
        masses?
            .iter()
            .copied()
            .find(|&mass| grid.cell(mass).is_none_or(|cell| last.replace(cell) == Some(cell)))
    };
    let step = match *resolution {
        AutoOr::Given(0.0) => return Ok((None, "continuous, as asked".into())),
        AutoOr::Given(step) => step,
        _ => {
            return Ok(match infer(values) {
                None => (None, "continuous, since the values lie on no coarse grid".into()),
                Some(grid) if stray_mass(grid).is_some() => {
                    (None, "continuous, since a point mass lies off the values' grid".into())
                }
                Some(grid) if values.narrowest < (1.0 - NOISE) * grid.step => {
                    (None, "continuous, since an interval is finer than the values' grid".into())
                }
                Some(grid) => {
                    let why = "since every value lies on that grid, and it is coarse against \
                               their spread";
                    (Some(grid), format!("{}, {why}", describe(grid)))
                }
            });
        }
    };
    if !resolves(values, step) {
        let problem = format!("{step:e} is too fine for targets of this size; use 0");
        return Err(Error::option("resolution", problem));
    }
    // If no origin suits every row, the check of the rows names the first that is off the grid.
    let grid = with_step(values, step).unwrap_or(Grid { origin: 0.0, step });
    match stray_mass(grid) {
        Some(mass) => {
            let reason = format!("{mass} is not on the grid of {}", describe(grid));
            Err(Error::conflict("point_masses", "resolution", reason))
        }
        None => Ok((Some(grid), format!("{}, as asked", describe(grid)))),
    }
}

/// The grid that holds every value, if it is coarse and the values repeat.
fn infer(values: &TargetValues) -> Option<Grid> {
    let (bulk, (least, most)) = values.bulk.zip(values.range())?;
    let commonest = values.distinct().map(|(_, count)| count).max()?;
    let (other_rows, other_values) =
        (values.sorted.len() - commonest, values.distinct().count() - 1);
    if (other_rows as f64) < LEAST_ROWS_PER_VALUE * other_values as f64 {
        // A rare event's few counts can't repeat, nor show a step.
        let is_small = |y: f64| y.fract() == 0.0 && (0.0..=LARGEST_SMALL_COUNT).contains(&y);
        let is_rare = values.share(values.count(0.0, 0.0)) >= RARE_ZERO_SHARE;
        let are_counts = is_rare && values.distinct().all(|(y, _)| is_small(y));
        return are_counts.then_some(Grid { origin: 0.0, step: 1.0 });
    }
    let gaps = values.sorted.windows(2).map(|pair| pair[1] - pair[0]);
    let gap = gaps.filter(|&gap| gap > NOISE * bulk.reach).min_by(f64::total_cmp)?;
    let steps = (1..=MOST_STEPS_IN_LEAST_GAP).flat_map(|parts| {
        // A step is usually a short decimal; a third is better measured over the whole range.
        let step = gap / f64::from(parts);
        [shorten(step, 3), (most - least) / ((most - least) / step).round()]
    });
    let grid = steps.filter(|&s| resolves(values, s)).find_map(|step| with_step(values, step))?;
    let small = values.count(1.0, LARGEST_SMALL_COUNT) as f64;
    let small_counts = is_count(grid)
        && least >= 0.0
        && small >= SMALL_COUNT_SHARE * values.count(1.0, most) as f64;
    (small_counts || bulk.reach <= COARSE_STEPS * grid.step).then_some(grid)
}

/// Whether the grid is the whole numbers.
pub(super) fn is_count(grid: Grid) -> bool {
    grid == Grid { origin: 0.0, step: 1.0 }
}

pub(super) fn describe(grid: Grid) -> String {
    match grid.origin {
        _ if is_count(grid) => "whole numbers".into(),
        0.0 => format!("steps of {}", number(grid.step)),
        origin => format!("steps of {} from {}", number(grid.step), number(origin)),
    }
}

fn resolves(values: &TargetValues, step: f64) -> bool {
    values.range().is_none_or(|(least, most)| least.abs().max(most.abs()) < MOST_CELLS * step)
}

/// A grid with this step that holds every value, through 0 if it can be.
fn with_step(values: &TargetValues, step: f64) -> Option<Grid> {
    let (least, _) = values.range()?;
    let mut grids = [0.0, shorten(least, 6), least].map(|origin| Grid { origin, step }).into_iter();
    grids.find(|grid| values.distinct().all(|(y, _)| grid.cell(y).is_some()))
}

/// Rounds to a number of significant digits.
fn shorten(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
