//! Finds where censored or truncated rows say nothing of their target.

use mixden_data::{Observed, text::number};
use mixden_dist::{Censoring, TargetSpace, TruncatedSide, Truncation};

/// Gives a space of one target its horizon and its truncated sides, and says what they are.
pub(super) fn settle(space: &mut TargetSpace, tables: &[&Observed]) -> Vec<String> {
    space.horizon = horizon(tables[0]);
    space.truncation = [0, 1].map(|side| truncated_side(space, tables, side));
    let mut reasons = Vec::from_iter(space.horizon.map(|horizon| {
        format!("horizon: {}, the longest follow-up; the data say nothing past it", number(horizon))
    }));
    let has_jumps = !space.first().is_continuous();
    for (side, word) in space.truncation.into_iter().zip(["below", "above"]) {
        let Some(TruncatedSide { outermost, is_strict }) = side else { continue };
        let reach = match outermost.map(number) {
            Some(limit) => format!(
                "the data say nothing {word} {limit}, so the probability there is a guess, and so \
                 is any that isn't conditional on lying within that limit"
            ),
            None => "some rows could have had any value there".into(),
        };
        let edge = match (has_jumps, is_strict) {
            (false, _) => "",
            (true, true) => "; no value is on its limit, so one there is taken to go unrecorded",
            (true, false) => "; some values are on their limits, so those count as recorded",
        };
        reasons.push(format!("truncated {word}: {reach}{edge}"));
    }
    reasons
}

/// The longest follow-up, if any row is censored on the right.
fn horizon(observed: &Observed) -> Option<f64> {
    observed.censoring.as_ref()?.contains(&Censoring::Right).then_some(())?;
    let ends = (0..observed.rows()).flat_map(|row| observed.range(row));
    Some(ends.filter(|end| end.is_finite()).reduce(f64::max)? + 0.0)
}

/// `side` is 0 for the lower.
fn truncated_side(space: &TargetSpace, tables: &[&Observed], side: usize) -> Option<TruncatedSide> {
    let (observed, outward) = (tables[0], [-1.0, 1.0][side]);
    let limit = |table: &Observed, row| {
        let Truncation { below, above } = table.observation(row).truncation;
        [below, above][side]
    };
    observed.truncated_rows().find(|&row| limit(observed, row).is_finite())?;
    let is_on_limit = |table: &&Observed| {
        (0..table.rows()).any(|row| match table.censoring_of(row) {
            Censoring::None => table.targets[row] == limit(table, row),
            _ if side == 0 => table.range(row)[1] == limit(table, row),
            _ => table.range(row)[0] >= space.value_before(limit(table, row)),
        })
    };
    let is_strict = !tables.iter().any(is_on_limit);
    let limits = (0..observed.rows()).map(|row| outward * limit(observed, row));
    let mut outermost = outward * limits.reduce(f64::max)? + 0.0;
    let (kind, (lower, upper)) = (space.first(), space.first().map.support());
    if let Some(grid) = kind.grid.filter(|_| is_strict) {
        outermost = grid.cell(outermost).map_or(outermost, |cell| grid.value(cell - outward));
    }
    // A limit hides nothing if the target has no value past it. A grid ends half a step out.
    let margin = kind.grid.map_or(0.0, |grid| 0.501 * grid.step);
    let hides_some = outward * ([lower, upper][side] - outermost) > margin
        || is_strict && kind.point_masses.contains(&outermost);
    Some(TruncatedSide { outermost: hides_some.then_some(outermost), is_strict })
}
