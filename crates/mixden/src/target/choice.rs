//! Settles what kind of values the targets take, once, from the training and validation rows.

use mixden_data::{Dataset, Error, Observed, Result};
use mixden_dist::{Censoring, TargetKind, TargetMap, TargetSpace};

use crate::options::choices::{AutoOr, Support};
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
    let mut choice = match names {
        [name] => choose_one(tables, name, support, masses, resolution)?,
        _ => choose_several(tables, names, support, masses, resolution)?,
    };
    check(&choice.space, data, names)?;
    for target in 0..names.len() {
        let is_guessed = support == Support::Auto;
        choice.space.kinds[target].map =
            map::fit(&choice.space, &data.observed, target, is_guessed, normalize);
    }
    choice.space.validate()?;
    Ok(choice)
}

fn choose_one(
    tables: &[&Observed],
    name: &str,
    support: Support,
    masses: &AutoOr<Vec<f64>>,
    resolution: AutoOr<f64>,
) -> Result<TargetChoice> {
    let observed = tables[0];
    let all = |side| (0..observed.rows()).all(|row| observed.censoring_of(row) == side);
    if all(Censoring::Right) || all(Censoring::Left) {
        let problem = "every row is censored, so nothing shows where the target lies; \
                       the flag must be 1 for a censored row and 0 for an observed one";
        return Err(Error::column(name, problem));
    }
    let values = TargetValues::of(tables, 0);
    let given = match masses {
        AutoOr::Auto => None,
        AutoOr::Given(masses) => Some(masses::tidy(masses)?),
    };
    let (grid, why_grid) = resolution::choose(&values, resolution, given.as_deref())?;
    if let (None, Some(given)) = (grid, &given) {
        masses::check_precision(&values, given)?;
    }
    let (bounds, why_bounds) = support::choose(&values, support, grid, given.as_deref())?;
    let (point_masses, why_masses) = masses::choose(&values, given, bounds, grid);
    let mut reasons = vec![
        format!("support: {why_bounds}"),
        format!("point masses: {why_masses}"),
        format!("resolution: {why_grid}"),
    ];
    let mut space = TargetSpace::of([TargetKind { map: bounds.to_map(grid)?, point_masses, grid }]);
    reasons.extend(silence::settle(&mut space, tables));
    Ok(TargetChoice { space, reasons })
}

fn choose_several(
    tables: &[&Observed],
    names: &[String],
    support: Support,
    masses: &AutoOr<Vec<f64>>,
    resolution: AutoOr<f64>,
) -> Result<TargetChoice> {
    let refuse = |option| {
        let problem = "isn't supported with several targets; fit a model for each";
        Err(Error::option(option, problem))
    };
    match (masses, resolution) {
        (AutoOr::Given(masses), _) if !masses.is_empty() => return refuse("point_masses"),
        (_, AutoOr::Given(step)) if step > 0.0 => return refuse("resolution"),
        _ => {}
    }
    let (mut maps, mut reasons) = (Vec::<TargetMap>::new(), Vec::new());
    for (target, name) in names.iter().enumerate() {
        let values = TargetValues::of(tables, target);
        let (bounds, why) = support::choose(&values, support, None, Some(&[]))?;
        maps.push(bounds.to_map(None)?);
        reasons.push(format!("support of `{name}`: {why}"));
        let lost = if resolution == AutoOr::Auto && resolution::infer(&values).is_some() {
            "is coarsely rounded"
        } else if *masses == AutoOr::Auto && !masses::infer(&values).is_empty() {
            "has a point mass"
        } else {
            continue;
        };
        reasons.push(format!(
            "`{name}` {lost}, but is fitted as continuous, since there are several targets"
        ));
    }
    Ok(TargetChoice { space: TargetSpace::continuous(maps), reasons })
}
