//! Settles what kind of values the targets take, once, from the training and validation rows.

use mixden_data::{Dataset, Error, Observed, Result};
use mixden_dist::{Censoring, TargetKind, TargetSpace};

use crate::options::choices::{AutoOr, PerTarget, Support};
use crate::target::check::check;
use crate::target::values::TargetValues;
use crate::target::{map, masses, resolution, silence, support};

/// The kind of each target, and why it was chosen.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TargetChoice {
    /// The bounds, maps, point masses, grid and horizon.
    pub space: TargetSpace,
    /// One line for each choice, such as "support: from 0 up, since the target counts things".
    pub reasons: Vec<String>,
}

/// Settles the options left at `auto`, fits the maps, and checks every row against the result.
///
/// `validation` rows have a say in the kind, so that they are possible, but none in the maps or the
/// horizon, which describe what is trained on. Without `normalize` the maps neither shift nor scale.
pub(crate) fn choose(
    data: &Dataset,
    validation: Option<&Observed>,
    names: &[String],
    support: Support,
    masses: &AutoOr<Vec<f64>>,
    resolution: AutoOr<f64>,
    normalize: bool,
) -> Result<TargetChoice> {
    let tables = &Vec::from_iter([&data.observed].into_iter().chain(validation));
    let lists = [
        ("support", support.list().map(<[_]>::len)),
        ("point_masses", masses.list().map(<[_]>::len)),
        ("resolution", resolution.list().map(<[_]>::len)),
    ];
    for (option, count) in lists {
        if let Some(count) = count.filter(|&count| count != names.len()) {
            let targets = names.join("`, `");
            let problem = format!("needs an entry for each target (`{targets}`), but has {count}");
            return Err(Error::option(option, problem));
        }
    }
    let mut choice = TargetChoice { space: TargetSpace::of([]), reasons: Vec::new() };
    for target in 0..names.len() {
        let asked =
            (support.of_target(target), masses.of_target(target), resolution.of_target(target));
        let own = choose_one(tables, names, target, asked).map_err(|error| match names {
            [_] => error,
            _ => of_target(error, &names[target]),
        })?;
        choice.reasons.extend(own.reasons);
        choice.space.kinds.extend(own.space.kinds);
        choice.space = TargetSpace { kinds: choice.space.kinds, ..own.space };
    }
    check(&choice.space, data, names)?;
    for target in 0..names.len() {
        let is_guessed = *support.of_target(target) == Support::Auto;
        choice.space.kinds[target].map =
            map::fit(&choice.space, &data.observed, target, is_guessed, normalize);
    }
    choice.space.validate()?;
    Ok(choice)
}

/// Says which of several targets an option doesn't suit.
fn of_target(error: Error, target: &str) -> Error {
    match error {
        Error::BadOption { name, problem } => {
            Error::option(&name, format!("for `{target}`, {problem}"))
        }
        Error::Conflict { first, second, reason } => {
            Error::conflict(&first, &second, format!("for `{target}`, {reason}"))
        }
        other => other,
    }
}

fn choose_one(
    tables: &[&Observed],
    names: &[String],
    target: usize,
    (support, masses, resolution): (&Support, &AutoOr<Vec<f64>>, &AutoOr<f64>),
) -> Result<TargetChoice> {
    let name = &names[target];
    let observed = tables[0];
    let all = |side| (0..observed.rows()).all(|row| observed.censoring_of(row) == side);
    if all(Censoring::Right) || all(Censoring::Left) {
        let problem = "every row is censored, so nothing shows where the target lies; \
                       the flag must be 1 for a censored row and 0 for an observed one";
        return Err(Error::column(name, problem));
    }
    let values = TargetValues::of(tables, target);
    let given = match masses {
        AutoOr::Given(masses) => Some(masses::tidy(masses)?),
        _ => None,
    };
    let (grid, why_grid) = resolution::choose(&values, resolution, given.as_deref())?;
    if let (None, Some(given)) = (grid, &given) {
        masses::check_precision(&values, given)?;
    }
    let (bounds, why_bounds) = support::choose(&values, support, grid, given.as_deref())?;
    let (point_masses, why_masses) = masses::choose(&values, given, bounds, grid);
    let of = if names.len() > 1 { format!(" of `{name}`") } else { String::new() };
    let mut reasons = vec![format!("support{of}: {why_bounds}")];
    // Of several targets, only what they have is worth a line.
    if names.len() == 1 || !point_masses.is_empty() {
        reasons.push(format!("point masses{of}: {why_masses}"));
    }
    if names.len() == 1 || grid.is_some() {
        reasons.push(format!("resolution{of}: {why_grid}"));
    }
    let mut space = TargetSpace::of([TargetKind { map: bounds.to_map(grid)?, point_masses, grid }]);
    reasons.extend(silence::settle(&mut space, tables));
    Ok(TargetChoice { space, reasons })
}
