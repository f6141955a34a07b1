//! The guide against dense solutions, refits, finite differences and simple truths.

use mixden_data::{Error, InputLayout, Inputs};
use mixden_kernel::Matrix;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::guide::cases::{Cases, GuideRows};
use crate::guide::fit::GuideKind;
use crate::guide::learn::{Hyperparameters, draw};
use crate::guide::posterior::centers::centers;
use crate::guide::predictor::Guide;
use crate::guide::prior::Prior;
use crate::guide::ridge::Ridge;
use crate::progress::{Monitor, Observer, Progress, supervise};
use crate::seed::{Generator, Seed, Stream};

fn rng() -> Generator {
    Seed(1).stream(Stream::Guide)
}

fn normal(rng: &mut Generator) -> f32 {
    rng.sample(StandardNormal)
}

fn squash(z: f32) -> f32 {
    z / (1.0 + z * z / 9.0).sqrt()
}

fn distance(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let squares = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2));
    (squares.sum::<f32>() / found.len() as f32).sqrt()
}

/// A table whose first `rows` are for training.
pub(crate) struct Specimen {
    inputs: Inputs,
    pub layout: InputLayout,
    squashed: Vec<bool>,
    targets: Vec<f32>,
    weights: Option<Vec<f32>>,
    clusters: Option<Vec<u32>>,
    rows: Vec<u32>,
}

impl Specimen {
    /// `row` gives the unsquashed inputs and the targets.
    fn new(
        training: u32,
        all: usize,
        mut row: impl FnMut(usize, &mut Generator) -> (Vec<f32>, Vec<f32>),
    ) -> Self {
        let rng = &mut rng();
        let (inputs, targets): (Vec<_>, Vec<_>) = (0..all).map(|at| row(at, rng)).unzip();
        let (width, numeric) = (inputs[0].len(), inputs.concat().into_iter().map(squash).collect());
        Self {
            inputs: Inputs { rows: all, numeric, codes: vec![], known: None },
            layout: InputLayout { continuous: width, numeric: width, levels: vec![] },
            squashed: vec![true; width],
            targets: targets.concat(),
            weights: None,
            clusters: None,
            rows: (0..training).collect(),
        }
    }

    /// Two targets, curved in three numbers and a category, with weights.
    pub fn curved(training: u32) -> Self {
        let all = training as usize + 40;
        let mut table = Self::new(training, all, |at, rng| {
            let x = [0; 3].map(|_| rng.random_range(-1.7f32..1.7));
            let means = [(2.0 * x[0]).sin() + 0.3 * (at % 3) as f32, x[0] * x[1]];
            (x.into(), means.map(|mean| mean + 0.2 * normal(rng)).into())
        });
        table.layout.levels = vec![4];
        table.inputs.codes = (0..all as u32).map(|at| 1 + at % 3).collect();
        table.weights = Some((0..all).map(|at| 0.5 + (at % 4) as f32).collect());
        table
    }

    fn given(&self) -> GuideRows<'_> {
        GuideRows {
            maps: &[],
            remote: None,
            inputs: &self.inputs,
            layout: &self.layout,
            squashed: &self.squashed,
            targets: &self.targets,
            dims: self.targets.len() / self.inputs.rows,
            weights: self.weights.as_deref(),
            clusters: self.clusters.as_deref(),
            rows: &self.rows,
        }
    }

    pub fn fit(&self, kind: GuideKind) -> (Guide, Vec<f32>) {
        let (guide, left_out) =
            Guide::fit(kind, false, self.given(), Seed(0), Monitor::default().task()).unwrap();
        (guide, left_out.values)
    }

    fn new_rows(&self) -> Vec<u32> {
        (self.rows.len() as u32..self.inputs.rows as u32).collect()
    }

    fn new_targets(&self) -> &[f32] {
        &self.targets[self.rows.len() * self.given().dims..]
    }

    pub fn predicted(&self, guide: &Guide) -> Vec<f32> {
        let mut values = vec![0.0; self.new_targets().len()];
        guide.predict(&self.inputs, &self.new_rows(), &mut values);
        values
    }

    fn doubts(&self, guide: &Guide) -> Vec<f32> {
        let mut values = vec![0.0; self.new_targets().len()];
        guide.doubt(&self.inputs, &self.new_rows(), &mut values);
        values
    }

    /// The cases, and parameters away from their start.
    fn setting(&self) -> (Cases<'_>, Ridge, Hyperparameters, Vec<f32>) {
        let rng = &mut rng();
        let cases = Cases::new(self.given(), rng);
        let ridge = Ridge::learn(&cases, rng, Monitor::default().task()).unwrap();
        let layout = Hyperparameters::new(&cases, &ridge, rng);
        let values = layout.start.iter().map(|value| value + 0.2 * normal(rng)).collect();
        (cases, ridge, layout, values)
    }
}

/// Gauss–Jordan elimination on a positive definite matrix with its right sides appended.
fn eliminated(mut rows: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    for at in 0..rows.len() {
        let pivot = Vec::from_iter(rows[at].iter().map(|value| value / rows[at][at]));
        for row in &mut rows {
            let factor = row[at];
            row.iter_mut().zip(&pivot).for_each(|(value, own)| *value -= factor * own);
        }
        rows[at] = pivot;
    }
    rows.iter().map(|row| row[rows.len()..].to_vec()).collect()
}

/// The latent posterior means at `rows`, given the cases `known`, by the textbook's formula in f64.
fn dense_means(
    cases: &Cases,
    ridge: &Ridge,
    prior: &Prior,
    known: &[usize],
    rows: &[u32],
) -> Vec<f32> {
    let all = [&cases.rows_of(known), rows].concat();
    let (kernels, points) =
        (prior.kernels.as_ref().unwrap(), cases.columns.on_axes(cases.inputs, &all, all.len()));
    let placed = kernels.place(kernels.warp(points.clone()).view());
    let features = ridge.features(cases, &all, all.len());
    let covariance = |a: usize, b: usize| {
        let sum = |of: &Matrix, term: fn(f64, f64) -> f64| -> f64 {
            of.view()
                .row(a)
                .iter()
                .zip(of.view().row(b))
                .map(|(&a, &b)| term(a.into(), b.into()))
                .sum()
        };
        let [smooth, rough] = placed.each_ref().map(|it| sum(it, |a, b| (a - b).powi(2)).sqrt());
        1.0 + f64::from(prior.linear) * sum(&features, |a, b| a * b)
            + f64::from(kernels.amplitudes[0]) * (1.0 + smooth) * (-smooth).exp()
            + f64::from(kernels.amplitudes[1]) * (-rough).exp()
    };
    let system = known.iter().enumerate().map(|(a, &case)| {
        let mut row = Vec::from_iter((0..known.len()).map(|b| covariance(a, b)));
        row[a] += f64::from(
            prior.noise * prior.noise_swing(points.view().row(a)).exp() / cases.weights[case],
        );
        row.extend(cases.targets_of(case).iter().map(|&target| f64::from(target)));
        row
    });
    let (weights, mut means) = (eliminated(system.collect()), vec![]);
    for a in known.len()..all.len() {
        for (dim, extent) in cases.extents.iter().enumerate() {
            let mean: f64 =
                weights.iter().enumerate().map(|(b, it)| it[dim] * covariance(a, b)).sum();
            means.push(extent.center + extent.scale * mean as f32);
        }
    }
    means
}

#[test]
fn with_all_rows_for_centres_it_is_the_dense_process_and_leaving_out_is_refitting() {
    let mut table = Specimen::curved(260);
    // Alone, several to a panel, two panels, and large enough to be taken out of the sums.
    let sizes = [1, 1, 5, 20, 70, 163].into_iter().zip(0..);
    table.clusters = Some(sizes.flat_map(|(size, id)| vec![id; size]).collect());
    let (cases, ridge, layout, values) = table.setting();
    let (prior, monitor) = (layout.prior(&values), Monitor::default());
    let centers = centers(&cases, prior.kernels.as_ref().unwrap(), 260, true, &mut rng());
    // As a ridge on those centres, and by the exact solve.
    for centers in [Some(centers), None] {
        let (guide, left_out) =
            Guide::solved(&cases, &ridge, prior.clone(), centers, (true, None), monitor.task())
                .unwrap();
        let expected =
            dense_means(&cases, &ridge, &prior, &Vec::from_iter(0..260), &table.new_rows());
        assert!(distance(&table.predicted(&guide), &expected) < 2e-3);
        for cluster in cases.clusters() {
            let (others, rows) = (
                Vec::from_iter((0..260).filter(|it| !cluster.contains(it))),
                &cases.rows[cluster.clone()],
            );
            let found = Vec::from_iter(
                rows.iter().flat_map(|&row| &left_out[2 * row as usize..][..2]).copied(),
            );
            let gap = distance(&found, &dense_means(&cases, &ridge, &prior, &others, rows));
            assert!(gap < 3e-3, "{cluster:?}: {gap}");
        }
    }
}

#[test]
fn gradients_match_finite_differences() {
    for is_clustered in [false, true] {
        let mut table = Specimen::curved(100);
        table.clusters = is_clustered.then(|| (0..100).map(|row| row / 7).collect());
        let (cases, ridge, layout, values) = table.setting();
        let (batch, monitor) = (draw(&cases, &ridge, 256, &mut rng()), Monitor::default());
        let judge = |values: &[f32]| batch.judge(&layout.prior(values), monitor.task()).unwrap();
        let gradient = layout.gradient(&values, &layout.prior(&values), &batch, &judge(&values));
        for (at, found) in gradient.into_iter().enumerate() {
            let [above, below] = [0.03, -0.03].map(|step| {
                let mut moved = values.clone();
                moved[at] += step;
                judge(&moved).loss
            });
            let expected = ((above - below) / 0.06) as f32;
            assert!(
                (found - expected).abs() < 0.03 + 0.01 * expected.abs(),
                "{is_clustered}, {at}: {found} for {expected}"
            );
        }
    }
}

#[test]
fn it_learns_curves_and_its_left_out_errors_are_those_of_new_rows() {
    let table = Specimen::new(300, 2300, |_, rng| {
        let x = [0; 8].map(|_| rng.random_range(-1.7f32..1.7));
        (x.into(), vec![(2.0 * (x[0] + x[1])).sin() + 0.3 * normal(rng)])
    });
    let (guide, left_out) =
        Guide::fit(GuideKind::Kernel, false, table.given(), Seed(0), Monitor::default().task())
            .unwrap();
    let error = distance(&table.predicted(&guide), table.new_targets());
    let ratio = left_out.optimism.exp() * distance(&left_out.values, &table.targets[..300]) / error;
    assert!(error < 0.37 && (0.88..1.12).contains(&ratio), "{error}, {ratio}");
}

#[test]
fn linear_truths_get_the_ridge_that_knows_the_variances() {
    for (rows, width) in [(50, 5), (200, 40), (60, 300)] {
        let (mut slopes, mut all) = (vec![], vec![]);
        let table = Specimen::new(rows as u32, rows + 500, |_, rng| {
            slopes.resize_with(width, || normal(rng) / (width as f32).sqrt());
            let x = Vec::from_iter((0..width).map(|_| normal(rng)));
            all.push(x.clone());
            let mean: f32 = x.iter().zip(&slopes).map(|(x, slope)| x * slope).sum();
            (x, vec![mean + 0.5 * normal(rng)])
        });
        let covariance = |a: usize, b: usize| {
            1.0 + f64::from(all[a].iter().zip(&all[b]).map(|(a, b)| a * b).sum::<f32>())
                / width as f64
        };
        let system = (0..rows).map(|a| {
            let row = (0..rows).map(|b| covariance(a, b) + 0.25 * f64::from(a == b));
            row.chain([table.targets[a].into()]).collect()
        });
        let weights = eliminated(system.collect());
        let best = (rows..all.len())
            .map(|a| (0..rows).map(|b| weights[b][0] * covariance(a, b)).sum::<f64>() as f32);
        let best = distance(&Vec::from_iter(best), table.new_targets());
        let guide = table.fit(GuideKind::Kernel).0;
        let error = distance(&table.predicted(&guide), table.new_targets());
        assert!(guide.expansion.is_none() && error < 1.04 * best, "{width}: {error} for {best}");
    }
}

#[test]
fn a_faint_difference_between_collinear_inputs_is_found() {
    let table = Specimen::new(100, 200, |_, rng| {
        let (level, signal) = (rng.random_range(-1.7f32..1.7), normal(rng));
        let x = (0..30).map(|at| level + 1e-3 * signal * (at as f32).sin() + 1e-5 * normal(rng));
        (x.collect(), vec![signal + 0.05 * normal(rng)])
    });
    let error = distance(&table.predicted(&table.fit(GuideKind::Kernel).0), table.new_targets());
    assert!(error < 0.07, "{error}");
}

#[test]
fn a_line_goes_on_and_a_sine_is_doubted() {
    let beyond = |mean: fn(f32) -> f32| {
        let table = Specimen::new(200, 203, |at, rng| match at.checked_sub(200) {
            None => (
                vec![at as f32 / 50.0 - 2.0],
                vec![mean(at as f32 / 50.0 - 2.0) + 0.1 * normal(rng)],
            ),
            Some(at) => (vec![[0.0, 3.0, 1e9][at]], vec![0.0]),
        });
        let guide = table.fit(GuideKind::Kernel).0;
        (table.predicted(&guide), table.doubts(&guide))
    };
    let (means, doubts) = beyond(|x| x);
    assert!((means[1] - 3.0).abs() < 0.05 && means[2] < 7.0, "{means:?}");
    assert!(doubts[0] == 0.0 && doubts[1] < 1e-3 && doubts[2] > 1.0, "{doubts:?}");
    let (means, doubts) = beyond(|x| (4.0 * x).sin());
    assert!(doubts[0] == 0.0 && doubts[1] > 0.5 && means[2].abs() < 4.0, "{means:?}, {doubts:?}");
}

#[test]
fn wild_values_leave_the_others_alone() {
    let table = Specimen::new(100, 200, |at, rng| {
        let x = normal(rng);
        (
            vec![if at == 3 { 1e9 } else { x }],
            vec![if at == 9 { 1e15 } else { x + 0.1 * normal(rng) }],
        )
    });
    let error = distance(&table.predicted(&table.fit(GuideKind::Kernel).0), table.new_targets());
    assert!(error < 0.12, "{error}");
}

#[test]
fn tables_with_next_to_nothing_give_values_among_the_targets() {
    for kind in [GuideKind::Linear, GuideKind::Kernel, GuideKind::Exact] {
        for (rows, width, spread) in
            [(1, 2, 1.0), (2, 1, 1.0), (5, 3, 1.0), (40, 0, 1.0), (40, 2, 0.0), (5, 3000, 1.0)]
        {
            let table = Specimen::new(rows, 50, |_, rng| {
                (
                    (0..width).map(|_| normal(rng)).collect(),
                    vec![7.0 + spread * rng.random::<f32>()],
                )
            });
            let (guide, left_out) = table.fit(kind);
            let values = [table.predicted(&guide), left_out].concat();
            assert!(
                values.iter().all(|it| (it - 7.0).abs() <= 2.0 * spread),
                "{rows} × {width}: {values:?}"
            );
        }
    }
}

#[test]
fn repeats_are_left_out_together_and_no_centre_is_a_row() {
    let table = Specimen::new(300, 301, |at, _| {
        let x = (at % 100) as f32 / 30.0 - 1.7;
        (
            vec![x],
            vec![(3.0 * x).sin() + 0.3 * normal(&mut Seed(at as u64 % 100).stream(Stream::Noise))],
        )
    });
    let (guide, left_out) = table.fit(GuideKind::Kernel);
    assert_eq!(left_out[..100], left_out[100..200]);
    assert!(distance(&left_out, &table.targets[..300]) > 0.25);
    let expansion = guide.expansion.unwrap();
    let rows =
        Vec::from_iter(table.inputs.numeric.iter().map(|&x| expansion.kernels.warps[0].at(x)));
    assert!(
        (0..expansion.centers.shape.rows)
            .all(|at| !rows.contains(&expansion.centers.view().row(at)[0]))
    );
}

#[test]
fn what_clusters_share_spoils_no_new_ones() {
    // Twenty days, each with a level of its own that the time gives away.
    let mut table = Specimen::new(800, 1200, |at, rng| {
        let (x, level) = (
            rng.random_range(-1.7f32..1.7),
            normal(&mut Seed(at as u64 / 40).stream(Stream::Noise)),
        );
        (
            vec![at as f32 / 230.0 - 1.7, x],
            vec![(3.0 * x).sin() + if at < 800 { 0.5 * level } else { 0.0 }],
        )
    });
    table.clusters = Some((0..1200).map(|row| row / 40).collect());
    let (guide, left_out) = table.fit(GuideKind::Kernel);
    let errors =
        Vec::from_iter(table.predicted(&guide).iter().zip(table.new_targets()).map(|(a, b)| a - b));
    // The curve must survive. The last days' level may be carried on, but no more than a day's usual.
    let level = errors.iter().sum::<f32>() / 400.0;
    let misshape = distance(&errors, &[level; 400]);
    assert!(misshape < 0.15 && level.abs() < 0.5, "{misshape}, {level}");
    assert!(distance(&left_out, &table.targets[..800]) > 0.35);
}

#[test]
fn neither_threads_nor_other_rows_change_a_value() {
    let table = Specimen::curved(200);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| table.fit(GuideKind::Kernel))
    });
    assert_eq!((table.predicted(&one.0), &one.1), (table.predicted(&three.0), &three.1));
    let mut alone = [0.0; 2];
    one.0.predict(&table.inputs, &[200], &mut alone);
    assert_eq!(alone, table.predicted(&one.0)[..2]);
}

#[test]
fn a_fit_can_be_cancelled() {
    struct Impatient;
    impl Observer for Impatient {
        fn progress(&mut self, _: &Progress) -> bool {
            false
        }
    }
    let (table, mut outcome) = (Specimen::curved(3000), None);
    let fit = |task: crate::progress::Task| {
        outcome = Guide::fit(GuideKind::Exact, true, table.given(), Seed(0), task).err();
        Ok(())
    };
    assert!(supervise(Some(1), &mut Impatient, fit).is_err());
    assert!(matches!(outcome, Some(Error::Cancelled)));
}
