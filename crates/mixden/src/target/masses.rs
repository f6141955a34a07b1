//! Chooses the values that have a probability of their own.

use mixden_data::text::{exactly, percent};
use mixden_data::{Error, Observed, Result};
use mixden_dist::{Grid, MAX_POINT_MASSES, TargetKind, TargetSpace};

use crate::target::support::Bounds;
use crate::target::values::TargetValues;

/// The share of the rows, and the number, that an inferred point mass needs.
const LEAST_SHARE: f64 = 0.002;
const LEAST_ROWS: usize = 5;
/// It must also be this many times as common as the values around it, which rounding repeats too.
const LEAST_EXCESS: usize = 5;
/// With this share of the rows, the first value of a grid may be a mode of its own.
const CROWDED_SHARE: f64 = 0.1;
/// The distinct values on each side with which it is compared.
const NEIGHBOURS: usize = 5;

/// Given point masses, in order and without repeats.
pub(super) fn tidy(masses: &[f64]) -> Result<Vec<f64>> {
    let mut masses: Vec<f64> = masses.iter().map(|mass| mass + 0.0).collect();
    masses.sort_unstable_by(f64::total_cmp);
    masses.dedup();
    if masses.len() > MAX_POINT_MASSES {
        let problem =
            format!("takes at most {MAX_POINT_MASSES} values; for a grid, set `resolution`");
        return Err(Error::option("point_masses", problem));
    }
    Ok(masses)
}

/// Refuses a given mass that the rows miss only because they were stored as 32-bit floats.
pub(super) fn check_precision(values: &TargetValues, masses: &[f64]) -> Result<()> {
    for &mass in masses {
        let stored = f64::from(mass as f32);
        let rows = values.count(stored, stored);
        if values.count(mass, mass) == 0 && rows >= LEAST_ROWS {
            let problem = format!(
                "no row is exactly {}, but {rows} are {}, as a 32-bit float stores it; give that \
                 value, or round the target",
                exactly(mass),
                exactly(stored)
            );
            return Err(Error::option("point_masses", problem));
        }
    }
    Ok(())
}

/// The point masses, and why.
pub(super) fn choose(
    values: &TargetValues,
    given: Option<Vec<f64>>,
    bounds: Bounds,
    grid: Option<Grid>,
) -> (Vec<f64>, String) {
    let list = |masses: &[f64]| {
        let shown = masses.iter().map(|&mass| match values.count(mass, mass) {
            1 => format!("{} (1 row)", exactly(mass)),
            rows => format!("{} ({} of rows)", exactly(mass), percent(values.share(rows))),
        });
        if masses.is_empty() { "none".into() } else { shown.collect::<Vec<_>>().join(", ") }
    };
    if let Some(masses) = given {
        let why = format!("{}, as asked", list(&masses));
        return (masses, why);
    }
    if grid.is_some() {
        return (Vec::new(), "none, since every value of the grid has a probability".into());
    }
    let mut masses = infer(values);
    masses.retain(|&mass| bounds.admit(mass));
    let repeated = masses.len();
    for bound in bounds.ends() {
        if values.count(bound, bound) > 0 && !masses.contains(&bound) {
            masses.push(bound);
        }
    }
    let why = match (repeated, masses.len() - repeated) {
        (0, 0) => "no value stands out at 0 or at an extreme",
        (_, 0) if values.bulk.is_none() => "the target is constant",
        (_, 0) => "far more rows lie exactly there than nearby",
        (0, _) => "a value on a bound has no density",
        _ => "rows pile up there or lie on a bound",
    };
    masses.sort_unstable_by(f64::total_cmp);
    let why = format!("{}, since {why}", list(&masses));
    (masses, why)
}

/// The first value of one target's grid, if it lies at a bound and many rows have it.
pub(crate) fn crowded_start(space: &TargetSpace, observed: &Observed) -> Option<f64> {
    let [TargetKind { map, grid: Some(grid), .. }] = &space.kinds[..] else { return None };
    let values = TargetValues::of(&[observed], 0);
    let (least, rows) = values.distinct().next()?;
    let is_crowded = rows >= LEAST_ROWS && values.share(rows) >= CROWDED_SHARE;
    (is_crowded && least < map.lower? + grid.step && !space.is_of_counts()).then_some(least)
}

/// Those of 0 and the two extremes at which rows pile up.
fn infer(values: &TargetValues) -> Vec<f64> {
    let Some((least, most)) = values.range() else { return Vec::new() };
    if least == most {
        let is_censored = values.right.or(values.left).is_some();
        return Vec::from_iter(
            (!is_censored || values.sorted.len() >= LEAST_ROWS).then_some(least),
        );
    }
    let inner_zero = (least < 0.0 && 0.0 < most).then_some(0.0);
    let candidates = [Some(least), inner_zero, Some(most)].into_iter().flatten();
    candidates.filter(|&value| stands_out(values, value)).collect()
}

fn stands_out(values: &TargetValues, value: f64) -> bool {
    let rows = values.count(value, value);
    if rows < LEAST_ROWS || values.share(rows) < LEAST_SHARE {
        return false;
    }
    let below = values.distinct().rev().skip_while(|&(y, _)| y >= value).take(NEIGHBOURS);
    let above = values.distinct().skip_while(|&(y, _)| y <= value).take(NEIGHBOURS);
    let mut nearby: Vec<usize> = below.chain(above).map(|(_, count)| count).collect();
    nearby.sort_unstable();
    rows >= LEAST_EXCESS * nearby[(nearby.len() - 1) / 2]
}
