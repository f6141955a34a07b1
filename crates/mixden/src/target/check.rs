//! Refuses rows that a target's space can't hold, naming the option that helps.

use mixden_data::{Dataset, Error, Result};
use mixden_dist::{Censoring, LatentOutcome, TargetSpace};

use crate::target::resolution;

/// Fails on the first row to which every distribution on `space` gives zero probability.
pub(crate) fn check(space: &TargetSpace, data: &Dataset, names: &[String]) -> Result<()> {
    let windowed = data.observed.windowed(space);
    let observed = windowed.as_ref().map_or(&data.observed, |it| &it.outcomes);
    for row in 0..observed.rows() {
        let censoring = observed.censoring_of(row);
        let plain = censoring == Censoring::None && space.first().grid.is_none();
        for (target, &y) in observed.target(row).iter().enumerate() {
            let possible = (plain && space.kinds[target].map.reading(y).is_some())
                || (space.dims() == 1
                    && space.first().observe(y, censoring) != LatentOutcome::Impossible);
            if !possible {
                let problem = explain(space, target, y, censoring);
                return Err(Error::cell(data.source_rows[row] as usize, &names[target], problem));
            }
        }
    }
    Ok(())
}

fn explain(space: &TargetSpace, target: usize, y: f64, censoring: Censoring) -> String {
    let (lower, upper) = space.kinds[target].map.support();
    let side = if y <= lower { "below" } else { "above" };
    match (censoring, space.first().grid) {
        (Censoring::Right, _) => {
            format!("is censored at {y}, but the support has nothing above that; widen `support`")
        }
        (Censoring::Left, _) => {
            format!("is censored at {y}, but the support has nothing below that; widen `support`")
        }
        (Censoring::Until(end), _) => format!(
            "lies above {y} and is at most {end}, but the target has no such value; widen \
             `support`, or change `resolution` (0 is continuous)"
        ),
        (_, Some(grid)) if grid.cell(y).is_none() => format!(
            "{y} is not on the grid of {}; round it, or change `resolution` (0 is continuous)",
            resolution::describe(grid)
        ),
        (_, None) if (y == lower || y == upper) && space.dims() == 1 => format!(
            "{y} is on a bound of the support, where it has no density; add it to \
             `point_masses`, or widen `support`"
        ),
        (_, None) if y == lower || y == upper => format!(
            "{y} is on a bound of the support, where it has no density, and `point_masses` \
             isn't supported with several targets; widen `support`"
        ),
        _ => format!("{y} is {side} the support; correct it, or widen `support`"),
    }
}
