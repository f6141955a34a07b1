//! A KMN's centres where several targets have point masses, and each centre's chances of those.

use mixden_data::Result;

use crate::fit::head::centers::nearest;
use crate::likelihood::mixed::axes::mass_ranges;
use crate::likelihood::targets::Targets;

/// To lie on a mass or not sets two rows this far apart, in latent units.
const MASS_DISTANCE: f64 = 3.0;
/// The rows from which the chances are counted.
const MOST_ROWS: usize = 20_000;
/// The weights, in rows, that are tried for the whole table's shares against a centre's own.
const PRIOR_ROWS: [f64; 7] = [0.25, 1.0, 4.0, 16.0, 64.0, 256.0, 4096.0];

/// The centres that `choose` takes from `places`, which has the latent values of `rows`, and each
/// one's logits. Rows are clustered by their masses too, so a centre can stand for those alone.
pub(super) fn with_masses(
    targets: &Targets,
    rows: &[u32],
    places: &[f64],
    choose: impl FnOnce(&[f64], usize) -> Result<Vec<f64>>,
) -> Result<(Vec<f64>, Vec<f32>)> {
    let (dims, ranges) = (targets.dims, Vec::from_iter(mass_ranges(&targets.axes)));
    let masses = ranges.last().map_or(0, |last| last.end);
    if masses == 0 {
        return Ok((choose(places, dims)?, Vec::new()));
    }
    let mut points = Vec::with_capacity(rows.len() * (dims + masses));
    for (&row, place) in rows.iter().zip(places.chunks_exact(dims)) {
        points.extend(place);
        for (axis, own) in ranges.iter().enumerate() {
            let on = targets.mass_of(row, axis);
            points.extend((0..own.len()).map(|mass| MASS_DISTANCE * f64::from(on == Some(mass))));
        }
    }
    let centers = choose(&points, dims + masses)?;
    let sample =
        rows.iter().zip(points.chunks_exact(dims + masses)).step_by(rows.len().div_ceil(MOST_ROWS));
    let owners = Vec::from_iter(sample.map(|(&row, point)| (row, nearest(&centers, point))));

    let count = centers.len() / (dims + masses);
    let mut logits = vec![0.0; count * masses];
    for (axis, own) in ranges.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
        // The last state is to lie on no mass.
        let mut tallies = vec![vec![0.0; own.len() + 1]; count];
        for &(row, center) in &owners {
            tallies[center][targets.mass_of(row, axis).unwrap_or(own.len())] += 1.0;
        }
        let prior = best_prior(&tallies);
        for (tally, logits) in tallies.iter().zip(logits.chunks_exact_mut(masses)) {
            let weight = |state: usize| tally[state] + prior[state];
            for (state, logit) in logits[own.clone()].iter_mut().enumerate() {
                *logit = (weight(state) / weight(own.len())).ln() as f32;
            }
        }
    }
    let latent = centers.chunks_exact(dims + masses).flat_map(|center| &center[..dims]);
    Ok((latent.copied().collect(), logits))
}

/// The rows to add to each centre's tally, under which its own are likeliest when each is left out.
fn best_prior(tallies: &[Vec<f64>]) -> Vec<f64> {
    let states = 0..tallies[0].len();
    let totals =
        Vec::from_iter(states.map(|at| 0.5 + tallies.iter().map(|it| it[at]).sum::<f64>()));
    let all: f64 = totals.iter().sum();
    let ln_likelihood = |rows: f64| -> f64 {
        let of_center = |tally: &Vec<f64>| {
            let others = tally.iter().sum::<f64>() - 1.0 + rows;
            let seen = tally.iter().zip(&totals).filter(|(own, _)| **own > 0.0);
            seen.map(|(own, total)| own * ((own - 1.0 + rows * total / all) / others).ln())
                .sum::<f64>()
        };
        tallies.iter().map(of_center).sum()
    };
    let best =
        PRIOR_ROWS.into_iter().max_by(|&a, &b| ln_likelihood(a).total_cmp(&ln_likelihood(b)));
    totals.iter().map(|total| best.unwrap_or(1.0) * total / all).collect()
}
