//! From a problem to a model: its members, its baseline, and the score of both.

use std::collections::HashSet;
use std::sync::Arc;

use mixden_data::empirical::sample::evenly;
use mixden_data::{Error, Result};

use crate::finish::{
    held_out::Fold,
    validation::{RowScore, Validation},
};
use crate::fit::lineup::{Lineup, Rehearsal};
use crate::fit::problem::Problem;
use crate::fit::{fitting::Fitting, members::Findings};
use crate::likelihood::{dependence::estimate::FrameEstimate, head::HeadKind};
use crate::model::{calibration::Calibration, fitted::Model, summary::Summary};
use crate::options::config::{Config, Settings};
use crate::progress::Task;
use crate::stack::ensemble::Ensemble;
use crate::stack::finishing::Finishing;

/// A fit is noted as poor if, on up to this many training rows, it trails the baseline by this
/// much for each target.
const COMPARED_ROWS: usize = 2048;
const FAR_WORSE: f64 = 0.5;
/// About the share of a fit's time that a rehearsal takes.
const REHEARSAL_TIME: f64 = 0.3;

impl Problem {
    /// Trains on all the rows, afresh or from the weights of `start`.
    pub(crate) fn fit(
        &self,
        config: &Config,
        start: Option<&Ensemble>,
        task: Task,
    ) -> Result<Model> {
        let (rows, validation) = (self.all_training_rows(), self.given_validation_rows());
        let fitting = Fitting { problem: self, rows: &rows, validation: &validation };
        let lineup = fitting.lineup(config)?;
        let folds = lineup.folds();
        let (mut blind, mut forward) = (Err(Error::Cancelled), None);
        let rehearsing = if lineup.rehearsal.is_some() { REHEARSAL_TIME } else { 0.0 };
        let fitted = fitting.members(&lineup, start, task.part(1.0 - rehearsing), || {
            let rehearsal = lineup.rehearsal.as_ref();
            forward = rehearsal.map(|it| rehearse(fitting, &lineup, it, task.part(rehearsing)));
            blind = fitting.baseline(config, task.part(0.0)).and_then(|baseline| {
                let others = match &validation[..] {
                    [] => {
                        let n_centers = baseline.head().components();
                        let settings = Settings { n_centers, ..fitting.full_baseline(config) };
                        fitting.blind_fits(&settings, &folds, task.part(0.0))?
                    }
                    _ => vec![baseline.clone()],
                };
                Ok((baseline, others))
            });
        });
        let (
            (ensemble, Findings { curves, scored, guide_gain, optimism, mut notes }),
            (baseline, blind),
        ) = (fitted?, blind?);
        let optimism = optimism * self.targets.measured(&rows);
        let framing = frame_optimism(fitting, &ensemble);
        // Each number that the held-out rows settled flatters them by about a nat in all (Akaike).
        let settled = ensemble.stacks[0].parts.len() - 1 + ensemble.finishing.freedom();
        let held_out = scored.iter().flatten().map(|fold| fold.rows.len()).sum::<usize>();
        let (finishing, scored, flattery) = match forward.transpose()? {
            Some(fold) => (fold.team.finishing, vec![vec![fold]], 0.0),
            None => (
                ensemble.finishing,
                scored,
                optimism + framing + settled as f64 / held_out.max(1) as f64,
            ),
        };
        let validation = validate(fitting, &finishing, scored, blind)?;
        let validation = validation.map(|it| Validation { nll: it.nll + flattery, ..it });
        let guide_gain = guide_gain.map(|gain| gain - optimism);
        let sample = evenly(&rows, COMPARED_ROWS);
        let ensemble = Arc::new(ensemble);
        let own = fitting.judged(vec![Fold::new(ensemble.clone(), sample.clone())]);
        let own = own.log_likelihoods(&ensemble.finishing)?;
        let excess =
            -self.targets.mean(&sample, |at, _| own[at]) - fitting.loss(&baseline, &sample)?;
        if excess > FAR_WORSE * self.targets.dims as f64 {
            notes.push(
                "the training rows are fitted worse than by a model that ignores the inputs; \
                 lower `learning_rate` or the regularisers, or train for longer"
                    .into(),
            );
        }
        let mut summary =
            Summary { validation, guide_gain, weights: ensemble.weights(), ..self.summary() };
        summary.notes.extend(notes);
        Ok(Model {
            config: lineup.settings.to_saved_config(),
            schema: self.schema.clone(),
            space: self.space.clone(),
            ensemble: Arc::unwrap_or_clone(ensemble),
            baseline,
            summary,
            curves,
            calibration: Calibration::default(),
        })
    }
}

/// The nats by which held-out rows flatter a KMN, whose frame was estimated with them.
fn frame_optimism(fitting: Fitting, ensemble: &Ensemble) -> f64 {
    let is_framed = matches!(&ensemble.head().mixture, HeadKind::Kmn(kmn) if !kmn.frame.is_empty());
    if !is_framed || !fitting.validation.is_empty() {
        return 0.0;
    }
    let (_, points, weights) = FrameEstimate::sample(&fitting.problem.targets, fitting.rows);
    FrameEstimate::of(points, &weights, &fitting.problem.targets.axes).optimism
}

/// The latest rows, with a fresh model whose guide, networks and finish have seen none of them.
fn rehearse(fitting: Fitting, lineup: &Lineup, rehearsal: &Rehearsal, task: Task) -> Result<Fold> {
    let Rehearsal { split, latest } = rehearsal;
    let mut rows = [&split.train[..], &split.test].concat();
    rows.sort_unstable();
    let settings = Settings { n_members: 1, ..lineup.settings.clone() };
    let alone = Lineup { settings, splits: vec![split.clone()], rehearsal: None, notes: vec![] };
    let (ensemble, _) = Fitting { rows: &rows, ..fitting }.members(&alone, None, task, || ())?;
    Ok(Fold::new(Arc::new(ensemble), latest.clone()))
}

/// Scores each set of folds, beside the baseline that was fitted without it.
fn validate(
    fitting: Fitting,
    finishing: &Finishing,
    scored: Vec<Vec<Fold>>,
    baselines: Vec<Ensemble>,
) -> Result<Option<Validation>> {
    let blind = scored.iter().zip(baselines).map(|(folds, baseline)| Fold {
        team: Arc::new(baseline),
        widening: 1.0,
        left_out: None,
        rows: folds.iter().flat_map(|fold| fold.rows.clone()).collect(),
    });
    let (blind, own) = (fitting.judged(blind.collect()), fitting.judged(scored.concat()));
    let values =
        own.log_likelihoods(finishing)?.into_iter().zip(blind.log_likelihoods(&Finishing::NONE)?);
    let clusters = fitting.problem.clusters();
    let scores =
        own.rows().zip(own.weights()).zip(values).map(|((row, weight), values)| RowScore {
            unit: clusters.as_ref().and_then(|all| all.get(row as usize).copied()).unwrap_or(row),
            weight,
            values: values.into(),
        });
    let rows = own.rows().collect::<HashSet<_>>().len();
    Ok((rows > 0).then(|| Validation::of(rows, &Vec::from_iter(scores))))
}
