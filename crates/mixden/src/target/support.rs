//! Chooses a target's bounds.

use mixden_data::empirical::spread::{Bulk, extremes};
use mixden_data::text::{number, percent};
use mixden_data::{Error, Result};
use mixden_dist::{Grid, TargetMap};

use crate::options::choices::Support;
use crate::target::resolution;
use crate::target::values::TargetValues;

/// The only upper bounds that are inferred for positive values: those of shares and of percentages.
const UPPER_BOUNDS: [f64; 2] = [1.0, 100.0];
/// A value within this many reaches of a bound is close to it.
const CLOSE_REACHES: f64 = 0.25;
/// The number of rows that is evidence of a bound, and the share too for a lower one.
const LEAST_ROWS: usize = 6;
const LEAST_SHARE: f64 = 0.01;
/// The greatest values, whose spread shows how far the next may pass them.
const TOP_ROWS: usize = 20;
/// Whole numbers whose median is within this many reaches of 0 are taken for counts.
const COUNT_REACHES: f64 = 8.0;
/// Zeros and ones are yes or no if a Poisson count would have shown this many twos. The chance
/// that it shows none is then below 0.1%.
const MISSING_TWOS: f64 = 7.0;

/// Values are measured from their bounds, so one of those must lie within this many reaches.
const FARTHEST_REACHES: f64 = 1e12;

/// The least and greatest values that a target can take.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bounds {
    pub lower: Option<f64>,
    pub upper: Option<f64>,
}

impl Bounds {
    /// Whether `y` is within the bounds or on one.
    pub fn admit(self, y: f64) -> bool {
        self.lower.is_none_or(|lower| lower <= y) && self.upper.is_none_or(|upper| y <= upper)
    }

    pub fn ends(self) -> impl Iterator<Item = f64> {
        self.lower.into_iter().chain(self.upper)
    }

    /// An unfitted map. On a grid, its bounds are the outer edges of the end cells.
    pub fn to_map(self, grid: Option<Grid>) -> Result<TargetMap> {
        let Some(grid) = grid else {
            return Ok(TargetMap { lower: self.lower, upper: self.upper, ..TargetMap::IDENTITY });
        };
        let edge = |bound: f64, inwards: fn(f64) -> f64, outwards: f64| {
            let cell = grid.cell(bound).unwrap_or(inwards((bound - grid.origin) / grid.step));
            grid.origin + (cell + outwards) * grid.step
        };
        let lower = self.lower.map(|bound| edge(bound, f64::ceil, -0.5));
        let upper = self.upper.map(|bound| edge(bound, f64::floor, 0.5));
        if lower.zip(upper).is_some_and(|(lower, upper)| lower >= upper) {
            let reason = "no value of the grid lies within the bounds";
            return Err(Error::conflict("support", "resolution", reason));
        }
        Ok(TargetMap { lower, upper, ..TargetMap::IDENTITY })
    }

    fn describe(self) -> String {
        match (self.lower.map(number), self.upper.map(number)) {
            (None, None) => "the real line".into(),
            (Some(lower), None) => format!("from {lower} up"),
            (None, Some(upper)) => format!("up to {upper}"),
            (Some(lower), Some(upper)) => format!("from {lower} to {upper}"),
        }
    }
}

/// The bounds, and why. `masses` are the point masses, unless more may yet be added.
pub(super) fn choose(
    values: &TargetValues,
    support: &Support,
    grid: Option<Grid>,
    masses: Option<&[f64]>,
) -> Result<(Bounds, String)> {
    let bounds = match *support {
        Support::Real => Bounds::default(),
        Support::Positive => Bounds { lower: Some(0.0), upper: None },
        Support::Between(lower, upper) => Bounds { lower, upper },
        _ => {
            let (bounds, why) = infer(values, grid, masses);
            return Ok((bounds, format!("{}, since {why}", bounds.describe())));
        }
    };
    let nearest = |bulk: Bulk| {
        bounds.ends().map(|end| (end - bulk.median).abs() / bulk.reach).reduce(f64::min)
    };
    if values.bulk.and_then(nearest).is_some_and(|reaches| reaches > FARTHEST_REACHES) {
        let problem = "its bounds are so far from the values that rounding would merge those; \
                       for no bound, give `inf` or `-inf`";
        return Err(Error::option("support", problem));
    }
    match masses.unwrap_or_default().iter().find(|&&mass| !bounds.admit(mass)) {
        Some(mass) => {
            let reason = format!("{mass} is outside the support, which is {}", bounds.describe());
            Err(Error::conflict("point_masses", "support", reason))
        }
        None => Ok((bounds, format!("{}, as asked", bounds.describe()))),
    }
}

fn infer(values: &TargetValues, grid: Option<Grid>, masses: Option<&[f64]>) -> (Bounds, String) {
    let unbounded = |why: &str| (Bounds::default(), why.into());
    let given = masses.unwrap_or_default().iter().copied();
    let ranges = [values.range(), values.left, values.right].into_iter().flatten();
    let (least, most) = extremes(&Vec::from_iter(ranges.flat_map(<[f64; 2]>::from).chain(given)));
    if least < 0.0 && most > 0.0 {
        return unbounded("the values have both signs");
    }
    let is_negative = least < 0.0;
    let outward = if is_negative { values.right } else { values.left };
    if outward.is_some_and(|(least, most)| least == 0.0 || most == 0.0) {
        return unbounded("some values are censored past 0");
    }
    // A continuous target can lie on a bound only where a point mass stands.
    let can_hold = |bound: f64| {
        grid.is_some()
            || values.count(bound, bound) == 0
            || masses.is_none_or(|masses| masses.contains(&bound))
    };
    if !can_hold(0.0) {
        return unbounded("some values are exactly 0, and no point mass stands there");
    }
    let positive = Bounds { lower: Some(0.0), upper: None };
    if !is_negative && values.right.is_some() {
        return (positive, "no value is negative, and censored ones are taken for times".into());
    }
    // Where truncation explains why the values end, they are no evidence of a bound.
    let is_cut = |side: usize, at: f64| grid.is_none() && values.shared_limits[side] == Some(at);
    if is_cut(usize::from(is_negative), 0.0) {
        return unbounded("the values end at 0 only because every row is truncated there");
    }
    let Some(bulk) = values.bulk else { return unbounded("the observed values don't vary") };
    if is_negative && reaches(values, bulk, 0.0) {
        let why = "no value is positive and the greatest reach 0";
        return (Bounds { lower: None, upper: Some(0.0) }, why.into());
    } else if is_negative {
        return unbounded("the values don't reach 0, though none is positive");
    }
    if grid.is_some_and(resolution::is_count) && most == 1.0 {
        let [zeros, ones] = [0.0, 1.0].map(|y| values.count(y, y) as f64);
        if ones * ones < 2.0 * zeros * MISSING_TWOS {
            let why = "only 0 and 1 occur, but too few are 1 to rule out a count of 2; \
                       for yes or no, give `support` the bounds 0 and 1";
            return (positive, why.into());
        }
        let why = "only 0 and 1 occur, so 2 or more is taken to be impossible; \
                   for a count, set `support` to positive";
        return (Bounds { upper: Some(1.0), ..positive }, why.into());
    }
    let upper = UPPER_BOUNDS.into_iter().find(|&bound| most <= bound).filter(|&it| !is_cut(1, it));
    if let Some(upper) = upper.filter(|&bound| can_hold(bound) && reaches(values, bulk, bound)) {
        let why = format!("every value is in that range and the greatest reach {upper}");
        return (Bounds { upper: Some(upper), ..positive }, why);
    }
    if grid.is_some_and(resolution::is_count) && bulk.median <= COUNT_REACHES * bulk.reach {
        return (positive, "the values look like counts".into());
    }
    match pressure(values, bulk) {
        Some(evidence) => (positive, format!("no value is negative and {evidence}")),
        None => unbounded("the values don't press against 0, though none is negative"),
    }
}

/// Whether the values run up to an upper bound: several are close to it, and the gap that they
/// leave is no wider than the spread of the greatest. A tail that ends or fades sooner is no
/// evidence, however skewed.
fn reaches(values: &TargetValues, bulk: Bulk, bound: f64) -> bool {
    let top = &values.sorted[values.sorted.len().saturating_sub(TOP_ROWS)..];
    let greatest = top[top.len() - 1];
    values.count(bound - CLOSE_REACHES * bulk.reach, bound) >= LEAST_ROWS
        && bound - greatest <= greatest - top[0]
}

/// The evidence that values, none of them negative, press against 0.
///
/// Either they crowd down to it, or the upper tail is so long that its mirror image would pass it.
fn pressure(values: &TargetValues, bulk: Bulk) -> Option<String> {
    let close = values.count(0.0, CLOSE_REACHES * bulk.reach);
    let far = values.sorted.len() - values.count(0.0, 2.0 * bulk.median);
    let enough = |count| count >= LEAST_ROWS && values.share(count) >= LEAST_SHARE;
    if enough(close) {
        Some(format!("{} lie at or close to 0", percent(values.share(close))))
    } else {
        enough(far).then(|| "they are skewed away from 0".into())
    }
}
