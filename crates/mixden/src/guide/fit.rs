//! Fits a guide, within a budget of work that depends on the table's size alone.

use mixden_data::Result;
use mixden_kernel::{Matrix, SIDE};

use crate::guide::cases::{Cases, GuideRows};
use crate::guide::learn::learn;
use crate::guide::posterior::centers::centers;
use crate::guide::posterior::{exact, sparse::Basis, summed};
use crate::guide::predictor::{Expansion, Guide, restore};
use crate::guide::prior::Prior;
use crate::guide::ridge::Ridge;
use crate::guide::trend::Trends;
use crate::limits;
use crate::progress::Task;
use crate::remote::inputs::Remote;
use crate::seed::{Seed, Stream};

/// Without clusters, this many rows with the same inputs have their fitted value. Each has little
/// say in it, and new rows will have those inputs too: left out, they would get another value.
const COMMON_ROWS: u8 = 16;

/// About how many matrices of a batch's cases by its cases a learning step holds.
const LEARNING_SQUARES: usize = 6;

/// The terms that a guide may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GuideKind {
    Linear,
    /// Also kernels, on blends of training rows.
    Kernel,
    /// Also kernels, on training rows: all of them, if the budget allows.
    Exact,
}

/// A guide's values for its training rows, as if they were new.
pub(crate) struct LeftOut {
    /// Rows × targets.
    pub values: Vec<f32>,
    /// The log of the factor by which their errors are too small, since the prior saw all the rows.
    pub optimism: f32,
}

/// All that cases in shards have, since each fold's sums must travel.
const FEWEST_FOLDS: usize = 10;

/// Of a few hundred cases each. Those of a very large table are quicker if few.
fn folds(cases: usize) -> usize {
    if cases > 32_000 { 32 } else { cases.div_ceil(320).max(FEWEST_FOLDS) }
}

/// How much work a fit does.
struct Budget {
    steps: usize,
    batch: usize,
    centers: usize,
    /// Up to this many cases can all be centres.
    exact: usize,
}

impl Budget {
    fn new(cases: usize, thorough: bool) -> Self {
        let cases = cases as f64;
        // A step's time goes with the cube of its batch, which is 768 cases at first and grows to 1,280.
        let batch =
            (768.0 * (cases / 768.0).powf(0.31)).min(1280.0) * if thorough { 1.6 } else { 1.0 };
        // More steps only overfit, unless each sees other cases.
        let steps = if thorough && batch < cases { 100 } else { 60 };
        // Cases × centres², which a solve takes about four times in operations.
        let work = (6e10 + 1.8e5 * cases) * if thorough { 8.0 } else { 1.0 };
        let most = if thorough { (3.0 * cases).min(6144.0) } else { (2.0 * cases).min(2048.0) };
        let [batch, centers] =
            [batch, (work / cases).sqrt().min(most)].map(|it| (it as usize).next_multiple_of(SIDE));
        Self { steps, batch, centers, exact: if thorough { 20_480 } else { 6_144 } }
    }

    /// The share of the time that goes on learning the prior.
    fn learning_share(&self, cases: usize) -> f64 {
        let learning = self.steps as f64 * (self.batch.min(cases) as f64).powi(3);
        learning / (learning + (self.centers as f64).powi(2) * (4 * cases + self.centers) as f64)
    }
}

/// Gives each fold back its say in the overall level of the rows' left-out `values`. Without its
/// clusters that level moves against theirs, and a network would read their level from the move.
fn restore_level(folded: &Cases, values: &mut [f32]) {
    let (dims, total) =
        (folded.dims(), folded.weights.iter().map(|&it| f64::from(it)).sum::<f64>());
    let mut of_cases = vec![0.0; folded.count()];
    for (dim, extent) in folded.extents.iter().enumerate() {
        let places = || folded.of_rows.iter().map(|&case| case as usize).zip((dim..).step_by(dims));
        places().for_each(|(case, at)| of_cases[case] = values[at]);
        for fold in folded.clusters() {
            let error = |case: usize| {
                let target = restore(extent, folded.targets_of(case)[dim]);
                f64::from(folded.weights[case] * (target - of_cases[case]))
            };
            let shift = (fold.clone().map(error).sum::<f64>() / total) as f32;
            of_cases[fold].iter_mut().for_each(|value| *value += shift);
        }
        places().for_each(|(case, at)| values[at] = of_cases[case]);
    }
}

impl Guide {
    /// The guide, and its values for `given.rows`, each with a whole fold left out.
    ///
    /// Left out alone, a row would move its value against its own target, and a network that had
    /// learnt the guide's curve could read the target from that. A fold holds whole clusters or,
    /// without those, all the rows that have the same inputs.
    pub fn fit(
        kind: GuideKind,
        thorough: bool,
        given: GuideRows,
        seed: Seed,
        task: Task,
    ) -> Result<(Self, LeftOut)> {
        let rng = &mut seed.stream(Stream::Guide);
        let all = match given.remote {
            None => Cases::new(given, rng),
            Some(remote) => Cases::in_shards(given, remote, rng)?,
        };
        let (budget, is_exact) = (Budget::new(all.count(), thorough), kind == GuideKind::Exact);
        let is_each_a_center = is_exact && all.count() <= budget.exact;
        // The prior and the centres come from the cases whose inputs are here.
        let fetch = |remote: &Remote| {
            let picked = match is_each_a_center {
                true => Vec::from_iter(0..all.count()),
                false => remote.sample_positions(&all.rows),
            };
            remote.fetch(&all.rows_of(&picked)).map(|inputs| (picked, inputs))
        };
        let fetched = given.remote.map(fetch).transpose()?;
        let sample = fetched.as_ref().map(|(picked, inputs)| all.only(picked, inputs));
        let cases = sample.as_ref().unwrap_or(&all);
        let ridge = Ridge::learn(cases, rng, task)?;
        let (mut prior, mut learnt) = (Prior::linear_only(ridge.noise), 0.0);
        if kind != GuideKind::Linear && cases.columns.width() > 0 {
            limits::GUIDE_MEMORY
                .check::<[f32; LEARNING_SQUARES]>(budget.batch.min(cases.count()).pow(2))?;
            learnt = budget.learning_share(all.count());
            prior = learn(cases, &ridge, budget.steps, budget.batch, rng, task.part(learnt))?;
        }
        let centers = match &prior.kernels {
            Some(_) if is_each_a_center => None,
            Some(kernels) => Some(centers(cases, kernels, budget.centers, is_exact, rng)),
            None => Some(Matrix::zeros(0, 0)),
        };
        if prior.kernels.is_some() && centers.as_ref().is_some_and(|it| it.shape.rows == 0) {
            prior = Prior::linear_only(ridge.noise);
        }
        // The prior flatters only the cases that it saw, but a sample sees something of every cluster.
        let seen = if all.is_clustered() { 1.0 } else { cases.count() as f32 / all.count() as f32 };
        let (repeats, optimism) = (all.repeats(), seen * prior.optimism);
        let is_common = |case: usize| given.clusters.is_none() && repeats[case] >= COMMON_ROWS;
        let remote = given.remote.filter(|_| cases.count() < all.count());
        let folded = match remote {
            None => cases.folded(folds(cases.count()), is_common),
            Some(_) => all.folded(FEWEST_FOLDS, is_common),
        };
        let (mut guide, mut values) = Self::solved(
            &folded,
            &ridge,
            prior,
            centers,
            (given.clusters.is_some(), remote),
            task.part(1.0 - learnt),
        )?;
        if all.is_clustered() {
            restore_level(&folded, &mut values);
        }
        if guide.expansion.is_some() {
            guide.trends = Trends::with_kernels(&guide, cases, given.maps, rng);
        }
        Ok((guide, LeftOut { values, optimism }))
    }

    /// With no `centers`, every case is one.
    pub(super) fn solved(
        cases: &Cases,
        ridge: &Ridge,
        prior: Prior,
        centers: Option<Matrix>,
        (is_clustered, remote): (bool, Option<&Remote>),
        task: Task,
    ) -> Result<(Self, Vec<f32>)> {
        let repeats = cases.repeats();
        let stays = |case: usize| !is_clustered && repeats[case] >= COMMON_ROWS;
        let (centers, solution) = match centers {
            Some(centers) => {
                let solution = match remote {
                    None => Basis::new(cases, ridge, &prior, &centers, task)?.solve(stays, task)?,
                    Some(remote) => {
                        summed::solve(cases, (ridge, &prior, &centers), stays, remote, task)?
                    }
                };
                (centers, solution)
            }
            None => exact::solve(cases, ridge, &prior, stays, task)?,
        };
        let values = cases.of_rows.iter().flat_map(|&case| {
            let own = &solution.left_out[case as usize * cases.dims()..];
            cases.extents.iter().zip(own).map(|(extent, &value)| restore(extent, value))
        });
        let values = values.collect();
        let guide = Self {
            columns: cases.columns.clone(),
            extents: cases.extents.clone(),
            intercepts: solution.intercepts,
            trends: Trends::linear(
                &solution.slopes,
                cases.columns.extents.len(),
                prior.noise / cases.of_rows.len() as f32,
            ),
            slopes: solution.slopes,
            expansion: prior
                .kernels
                .map(|kernels| Expansion::new(kernels, centers, &solution.weights)),
        };
        Ok((guide, values))
    }
}
