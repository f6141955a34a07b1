//! Refuses rows that a target's space can't hold, naming the option that helps.

use mixden_data::{Dataset, Error, Result};
use mixden_dist::{Censoring, LatentOutcome, TargetKind, TargetSpace};

use crate::target::resolution;

/// Fails on the first row to which every distribution on `space` gives zero probability.
pub(crate) fn check(space: &TargetSpace, data: &Dataset, names: &[String]) -> Result<()> {
    let windowed = data.observed.windowed(space);
    let observed = windowed.as_ref().map_or(&data.observed, |it| &it.outcomes);
    for row in 0..observed.rows() {
        let censoring = observed.censoring_of(row);
        for (target, (kind, &y)) in space.kinds.iter().zip(observed.target(row)).enumerate() {
            if kind.observe(y, censoring) == LatentOutcome::Impossible {
                let problem = explain(kind, y, censoring);
                return Err(Error::cell(data.source_rows[row] as usize, &names[target], problem));
            }
        }
    }
    Ok(())
}

fn explain(kind: &TargetKind, y: f64, censoring: Censoring) -> String {
    let (lower, upper) = kind.map.support();
    let side = if y <= lower { "below" } else { "above" };
    match (censoring, kind.grid) {
        (Censoring::Right, _) => {
            format!("is censored at {y}, but the support has nothing above that; widen `support`")
        }
        (Censoring::Left, _) => {
            format!("is censored at {y}, but the support has nothing below that; widen `support`")
        }
        (Censoring::Until(end), _) if end <= y => {
            format!("is at most {end}, but is truncated below that, which leaves it no value")
        }
        (Censoring::Until(end), _) => format!(
            "lies above {y} and is at most {end}, but the target has no such value; widen \
             `support`, or change `resolution` (0 is continuous)"
        ),
        (_, Some(grid)) if grid.cell(y).is_none() => format!(
            "{y} is not on the grid of {}; round it, or change `resolution` (0 is continuous)",
            resolution::describe(grid)
        ),
        (_, None) if y == lower || y == upper => format!(
            "{y} is on a bound of the support, where it has no density; add it to \
             `point_masses`, or widen `support`"
        ),
        _ => format!("{y} is {side} the support; correct it, or widen `support`"),
    }
}
