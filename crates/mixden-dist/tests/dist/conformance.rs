//! What must hold between the queries, for every family and kind of target.

use mixden_dist::{Components, Distribution, Draws, Scales, Tail, Values};

use crate::support::{ReferenceCase, assert_close, cases, is_close, mean, midpoints};

#[test]
fn the_pdf_adds_up_to_the_cdf() {
    for ReferenceCase { name, batch, .. } in cases() {
        let ends = batch.quantiles(&[0.3, 0.97]).unwrap();
        let found = if batch.space().first().grid.is_some() {
            let cells = (ends[0] as i32 + 1..=ends[1] as i32).map(f64::from);
            batch.pdf(&cells.collect::<Vec<_>>()).unwrap().iter().sum()
        } else {
            let curve = batch.pdf(&midpoints(ends[0], ends[1], 40_000)).unwrap();
            let masses =
                batch.space().first().point_masses.iter().zip(batch.mass_probabilities().unwrap());
            let held: f64 =
                masses.filter(|(y, _)| ends[0] < **y && **y <= ends[1]).map(|(_, p)| p).sum();
            mean(curve.into_iter()) * (ends[1] - ends[0]) + held
        };
        let cdf = batch.cdf(&ends).unwrap();
        assert!((found - (cdf[1] - cdf[0])).abs() < 1e-6, "{name}: {found} {cdf:?}");
        assert_eq!(batch.cdf(&[f64::NEG_INFINITY, f64::INFINITY]).unwrap(), [0.0, 1.0], "{name}");
    }
}

#[test]
fn quantiles_invert_the_cdf() {
    let levels = midpoints(0.0, 1.0, 199);
    for ReferenceCase { name, batch, .. } in cases() {
        let ys = batch.quantiles(&levels).unwrap();
        assert_close(&ys, &batch.ppf(&levels).unwrap(), 1e-10);
        let (before, through) = (batch.cdf_left(&ys).unwrap(), batch.cdf_grid(&ys).unwrap());
        let pdf = batch.pdf_grid(&ys).unwrap();
        for (i, level) in levels.iter().enumerate() {
            assert!(
                before[i] - 1e-12 <= *level && *level <= through[i] + 1e-12,
                "{name} at {level}"
            );
            let jumps = batch.space().first().grid.is_some()
                || batch.space().first().point_masses.contains(&ys[i]);
            let jump = if jumps { pdf[i] } else { 0.0 };
            assert!((through[i] - before[i] - jump).abs() < 1e-12, "{name} at {level}");
            if jumps {
                assert_eq!(batch.ppf(&[through[i]]).unwrap(), [ys[i]], "{name} at {level}");
            }
        }
        assert_close(&batch.median().unwrap(), &[ys[99]], 1e-10);
        let risks = [Tail::Lower, Tail::Upper]
            .map(|tail| batch.value_at_risk(&[levels[9]], tail).unwrap()[0]);
        assert_close(&risks, &[ys[9], ys[189]], 1e-10);
        assert_close(&batch.interval(&[1.0 - 2.0 * levels[9]]).unwrap(), &risks, 1e-10);
    }
}

#[test]
fn samples_follow_the_cdf_and_the_moments() {
    const DRAWS: usize = 20_000;
    for ReferenceCase { name, batch, .. } in cases() {
        let drawn = batch.sample(DRAWS, 7, 0).unwrap();
        assert!(batch.logpdf(&drawn).unwrap().iter().all(|ln| ln.is_finite()), "{name}");
        for y in batch.quantiles(&midpoints(0.0, 1.0, 20)).unwrap() {
            let share = mean(drawn.iter().map(|&draw| f64::from(draw <= y)));
            assert!((share - batch.cdf(&[y]).unwrap()[0]).abs() < 0.012, "{name} at {y}");
        }
        let error = mean(drawn.into_iter()) - batch.mean().unwrap()[0];
        assert!(error.abs() < 4.0 * batch.std().unwrap()[0] / (DRAWS as f64).sqrt(), "{name}");
    }
}

#[test]
fn the_modes_are_the_peaks_of_the_pdf() {
    for ReferenceCase { name, batch, .. } in cases() {
        let ends = batch.interval(&[0.99]).unwrap();
        let ys = match batch.space().first().grid {
            Some(_) => (-1..80.max(ends[1] as i32)).map(f64::from).collect(),
            None => midpoints(ends[0], ends[1], 20_000),
        };
        let pdf = batch.pdf(&ys).unwrap();
        let tops = (1..ys.len() - 1).filter(|&i| pdf[i - 1] < pdf[i] && pdf[i] >= pdf[i + 1]);
        let tops: Vec<usize> = tops.collect();
        let mut modes = batch.modes().unwrap().remove(0);
        let highest = modes.iter().max_by(|a, b| a.density.total_cmp(&b.density)).unwrap();
        assert_eq!(batch.mode().unwrap(), [highest.value], "{name}");
        modes.retain(|mode| ys[1] <= mode.value && mode.value < ys[ys.len() - 2]);
        assert_eq!(modes.len(), tops.len(), "{name}: {modes:?}");
        for (mode, top) in modes.iter().zip(tops) {
            assert!((mode.value - ys[top]).abs() < ys[1] - ys[0], "{name}: {mode:?}");
            assert!(mode.density >= pdf[top] * (1.0 - 1e-12), "{name}: {mode:?}");
            assert_close(&batch.pdf(&[mode.value]).unwrap(), &[mode.density], 1e-10);
        }
    }
}

#[test]
fn hazards_add_up_to_the_cumulative_hazard() {
    for ReferenceCase { name, batch, .. } in cases() {
        let (kind, ends) = (batch.space().first(), batch.quantiles(&[0.3, 0.8]).unwrap());
        let hazards = |ys: Vec<f64>| batch.hazard(&ys).unwrap().into_iter();
        let (jumps, curve) = if kind.grid.is_some() {
            ((ends[0] as i32 + 1..=ends[1] as i32).map(f64::from).collect(), 0.0)
        } else {
            let masses = kind.point_masses.iter().copied().filter(|&y| ends[0] < y && y <= ends[1]);
            (
                masses.collect(),
                mean(hazards(midpoints(ends[0], ends[1], 10_000))) * (ends[1] - ends[0]),
            )
        };
        let found = curve - hazards(jumps).map(|hazard| (-hazard).ln_1p()).sum::<f64>();
        let cumulative = batch.cumulative_hazard(&ends).unwrap();
        assert!(
            is_close(cumulative[0] + found, cumulative[1], 1e-4),
            "{name}: {found} {cumulative:?}"
        );
    }
}

#[test]
fn layers_add_up_and_agree_with_the_restricted_mean_and_the_shortfall() {
    for ReferenceCase { name, batch, .. } in cases() {
        let mut cuts = batch.quantiles(&[1e-6, 0.2, 0.6, 0.99]).unwrap();
        let (scale, capped) = (cuts[3] - cuts[0], batch.restricted_mean(&cuts).unwrap());
        cuts.push(f64::INFINITY);
        let layers = batch.layer(&cuts[..4], &cuts[1..]).unwrap();
        for (layer, pair) in layers.iter().zip(capped.windows(2)) {
            assert!((layer - (pair[1] - pair[0])).abs() <= 1e-10 * scale, "{name}: {layers:?}");
        }
        assert_close(&batch.layer(&cuts[..1], &cuts[4..]).unwrap(), &[layers.iter().sum()], 1e-10);
        let shortfall = batch.expected_shortfall(&[0.01], Tail::Upper).unwrap();
        assert_close(&[cuts[3] + 100.0 * layers[3]], &shortfall, 1e-9);
        assert_eq!(batch.layer(&cuts[1..2], &cuts[1..2]).unwrap(), [0.0], "{name}");
    }
}

#[test]
fn totals_are_the_sums_of_the_samples() {
    for ReferenceCase { batch, .. } in cases() {
        let rows = batch.select(&[0; 37]).unwrap();
        let drawn = rows.sample(5, 3, 11).unwrap();
        let sums = Vec::from_iter(drawn.chunks(37).map(|draw| draw.iter().sum::<f64>()));
        assert_close(&rows.sample_total(5, 3, 11).unwrap(), &sums, 1e-12);
    }
}

fn summary(batch: &Distribution) -> Vec<Vec<f64>> {
    let y = &batch.select(&[batch.len() - 1]).unwrap().ppf(&[0.7]).unwrap();
    let answers = [
        batch.logpdf(y),
        batch.cdf(y),
        batch.ppf(&[0.9]),
        batch.mean(),
        batch.var(),
        batch.skewness(),
        batch.kurtosis(),
        batch.crps(y),
        batch.energy_score(y, Draws::default()),
        batch.expected_shortfall(&[0.05], Tail::Upper),
        batch.hazard(y),
        batch.cumulative_hazard(y),
        batch.layer(y, &[f64::INFINITY]),
        batch.entropy(Draws::default()),
    ];
    answers.map(Result::unwrap).to_vec()
}

#[test]
fn sharing_batching_and_reloading_change_no_answer() {
    for ReferenceCase { name, batch, .. } in cases() {
        let (one, masses) = (batch.components(), batch.mass_weights());
        let shared = |values: &Values| Values::Shared(values.as_slice().to_vec());
        let Scales::Diagonal(scales) = &one.scales else { unreachable!() };
        let components = Components {
            rows: 3,
            weights: [&[0.0, 0.3, 0.7], &[0.9, 0.1, 0.0], &one.weights[..]].concat(),
            locs: shared(&one.locs),
            scales: Scales::Diagonal(shared(scales)),
            dof: one.dof.as_ref().map(shared),
            ..*one
        };
        let three =
            Distribution::with_space(components, batch.space().clone(), masses.repeat(3)).unwrap();
        let three = three.with_tails(batch.tails()).unwrap();
        let last: Vec<f64> = summary(&three).iter().map(|answers| answers[2]).collect();
        let alone = three.select(&[2]).unwrap();
        assert_eq!(alone.components().locs, three.components().locs, "{name}");
        assert_eq!(summary(&alone).concat(), last, "{name}");
        assert_close(&last[2..], &summary(&batch).concat()[2..], 1e-10);
        let reloaded: Distribution =
            serde_json::from_str(&serde_json::to_string(&three).unwrap()).unwrap();
        assert_eq!(reloaded, three, "{name}");
    }
}
