//! From a lineup to a finished ensemble: the guide, the networks, their shares and the finish.

use std::ops::Range;
use std::sync::Arc;

use mixden_data::{Result, Split, text::number};

use crate::finish::{clustering, held_out::Fold, shares, steps::finish};
use crate::fit::monotone::slots::slots;
use crate::fit::{fitting::Fitting, kinds::TrainedStack, lineup::Lineup};
use crate::options::choices::GuideChoice;
use crate::progress::Task;
use crate::seed::Seed;
use crate::stack::ensemble::{Ensemble, Stack};
use crate::stack::{finishing::Finishing, guidance::Footing};
use crate::train::curve::Curve;

/// About the share of a fit's time that a new guide takes.
const GUIDE_TIME: f64 = 0.5;
/// And that the pilots take.
const PILOT_TIME: f64 = 0.2;

/// What was learnt along the way.
#[derive(Default)]
pub(crate) struct Findings {
    /// For each member, that of its network with the largest share.
    pub curves: Vec<Curve>,
    /// Each member's held-out rows, or one set for all, with members that can be scored on them.
    pub scored: Vec<Vec<Fold>>,
    /// The held-out log-likelihood that a row gains from a new guide.
    pub guide_gain: Option<f64>,
    /// The nats by which the held-out rows flatter the model for each target: through its guide, and
    /// by being less than independent.
    pub optimism: f64,
    pub notes: Vec<String>,
}

impl TrainedStack {
    fn fold(&self, team: Stack, rows: &[u32]) -> Fold {
        let left_out = self.guided.as_ref().map(|it| it.left_out.clone());
        let team = Ensemble { effects: self.effects.clone(), ..Ensemble::of(team) };
        Fold { left_out, ..Fold::new(Arc::new(team), rows.to_vec()) }
    }

    /// Both halves of each split's held-out rows. Members with the same rows predict them together.
    fn folds(&self, shares: &[f64], splits: &[Split]) -> Vec<Fold> {
        let (mut folds, mut mates): (_, Range<usize>) = (Vec::new(), 0..0);
        for same in splits.chunk_by(|a, b| a.test == b.test).filter(|same| !same[0].test.is_empty())
        {
            mates = mates.end..mates.end + same.len();
            folds.extend([0, 1].map(|half| {
                let team = self.team(shares, mates.clone(), |it| &it.halves[half].parameters);
                self.fold(team, &self.kinds[0].2[mates.start].halves[half].rows)
            }));
        }
        folds
    }
}

impl<'a> Fitting<'a> {
    /// Trains new members, or those of an `earlier` ensemble further. `odd_job` runs beside the
    /// first networks.
    pub fn members(
        self,
        lineup: &Lineup,
        earlier: Option<&'a Ensemble>,
        task: Task,
        odd_job: impl FnOnce() + Send,
    ) -> Result<(Ensemble, Findings)> {
        let Lineup { settings, splits, notes, .. } = lineup;
        let mut findings = Findings { notes: notes.clone(), ..Findings::default() };
        let (mut stacks, mut folds) = (Vec::new(), Vec::new());
        let (effects, task) = match &slots(&settings.monotone, &self.problem.schema)?[..] {
            [] => (Vec::new(), task),
            slots => {
                let before = earlier.map_or(&[][..], |it| &it.effects);
                (
                    self.effects(slots, settings, before, task.part(PILOT_TIME))?,
                    task.part(1.0 - PILOT_TIME),
                )
            }
        };
        let remainder =
            (!effects.is_empty()).then(|| self.problem.without(&effects)).transpose()?;
        let training = Fitting { problem: remainder.as_ref().unwrap_or(self.problem), ..self };
        let guides = if settings.guide == GuideChoice::None
            || !splits.len().is_multiple_of(settings.tactics.guides)
        {
            1
        } else {
            settings.tactics.guides
        };
        let starts = earlier.map_or(vec![None; guides], |it| it.stacks.iter().map(Some).collect());
        let (mut odd_job, mut slowest, mut has_moved) =
            (Some(odd_job), settings.learning_rate, false);
        let stack_count = starts.len();
        for start in starts {
            let (first, count) =
                (findings.curves.len(), start.map_or(splits.len() / stack_count, Stack::members));
            let (own, mut task) =
                (&splits[first..first + count], task.part(count as f64 / splits.len() as f64));
            let guided = match start {
                Some(stack) => stack
                    .guidance
                    .as_ref()
                    .map(|it| training.earlier_guide(it, lineup, first, task.part(0.0)))
                    .transpose()?,
                None if settings.guide == GuideChoice::None => None,
                None => {
                    let own = task.part(GUIDE_TIME);
                    task = task.part(1.0 - GUIDE_TIME);
                    training.new_guide(lineup, first, own)?
                }
            };
            let seeds = (first..).map(|index| Seed(settings.random_state).part(index));
            let all = Vec::from_iter(seeds.zip(own));
            let odd_job = odd_job.take();
            let mut trained = training.train_stack(settings, &all, guided, start, task, || {
                odd_job.map_or((), |job| job())
            })?;
            trained.effects.clone_from(&effects);
            let shares = match start {
                Some(stack) => stack.parts.iter().map(|part| part.share).collect(),
                None => self.shares(&trained, own, &mut findings)?,
            };
            let guided =
                trained.kinds.iter().zip(&shares).filter(|(kind, _)| kind.0 != Footing::Plain);
            findings.optimism = guided.map(|(_, share)| share).sum::<f64>()
                * trained.guided.as_ref().map_or(0.0, |it| it.optimism);
            stacks.push(trained.team(&shares, 0..count, |it| &it.parameters));
            folds.extend(trained.folds(&shares, own));
            let leader =
                (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap_or(0);
            findings.curves.extend(trained.kinds[leader].2.iter().map(|it| it.curve.clone()));
            for network in trained.kinds.iter().flat_map(|kind| &kind.2) {
                slowest = slowest.min(network.learning_rate);
                has_moved |= network.curve.best_epoch > 0.0;
            }
        }
        // The effects have seen the held-out rows. About half their knots are free to follow those.
        findings.optimism += effects
            .iter()
            .map(|it| 0.5 * it.knots.len() as f64 / it.rows.max(4 * it.knots.len()) as f64)
            .sum::<f64>();
        if slowest < settings.learning_rate {
            findings.notes.push(format!(
                "training diverged, and was started again with `learning_rate` lowered to {}",
                number(slowest)
            ));
        }

        let (ensemble, mut held_out) = (
            Arc::new(Ensemble { stacks, finishing: Finishing::NONE, effects }),
            self.judged(folds),
        );
        let whole = self.judged(vec![Fold::new(ensemble.clone(), self.rows.to_vec())]);
        // A finish on the clean targets would undo the noise that was asked for.
        let is_finished =
            settings.tactics.finishes && settings.early_stopping && settings.y_noise_std == 0.0;
        let before = earlier.map(|it| it.finishing);
        let finishing = match before {
            Some(before) if !has_moved => {
                let note = "nothing changed in the networks: no further training improved the \
                            held-out score, so the earlier weights were kept";
                findings.notes.push(note.into());
                before
            }
            _ if !is_finished => before.unwrap_or(Finishing::NONE),
            _ => {
                // The rows settle the spread, and all the shares but one.
                if let Some(clusters) = self.problem.clusters() {
                    let settled = ensemble.stacks[0].parts.len() as f64;
                    findings.optimism += settled * clustering::flattery(&held_out, &clusters)?;
                }
                finish(&mut held_out, &whole, before, findings.optimism, task)?
            }
        };
        drop(whole);
        findings.scored = held_out.folds.chunks(2).map(<[Fold]>::to_vec).collect();
        Ok((Ensemble { finishing, ..Arc::unwrap_or_clone(ensemble) }, findings))
    }

    /// Equal, if no row was held out.
    fn shares(
        self,
        trained: &TrainedStack,
        splits: &[Split],
        findings: &mut Findings,
    ) -> Result<Vec<f64>> {
        let kinds = trained.kinds.len();
        if kinds == 1 || splits[0].test.is_empty() {
            return Ok(vec![1.0 / kinds as f64; kinds]);
        }
        let alone = Vec::from_iter((0..kinds).map(|kind| {
            let shares = Vec::from_iter((0..kinds).map(|other| f64::from(other == kind)));
            self.judged(trained.folds(&shares, splits)).thinned(shares::MOST_ROWS)
        }));
        let likelihoods = alone.iter().map(|rows| rows.log_likelihoods(&Finishing::NONE));
        let (shares, gain) =
            shares::settle(&likelihoods.collect::<Result<Vec<_>>>()?, &alone[0].weights());
        findings.guide_gain = Some(gain);
        Ok(shares)
    }
}
