//! The training of an ensemble: its network, each member's split, and the members in parallel.

use std::sync::Arc;

use mixden_data::{Error, Observed, Result, Split};
use mixden_data::{
    split::{holdouts, latest},
    text::number,
};
use mixden_dist::Censoring;
use mixden_kernel::{Buffer, Isa};

use crate::finish::{
    balance,
    held_out::{Fold, HeldOut},
    steps::finish,
};
use crate::fit::problem::Problem;
use crate::likelihood::head::Head;
use crate::limits;
use crate::network::architecture::Architecture;
use crate::network::parameters::Network;
use crate::options::config::{Config, Settings};
use crate::progress::Task;
use crate::seed::{Seed, Stream};
use crate::stack::ensemble::Ensemble;
use crate::stack::finishing::Finishing;
use crate::train::curve::Curve;
use crate::train::descent::Trained;
use crate::train::job::TrainingJob;
use crate::train::objective::LossPass;

const FEWEST_ROWS_TO_SPLIT: usize = 5;

/// Copies of a member's weights, besides the kept one, for as long as it trains.
const WORKING_COPIES: usize = 8;

/// Rows of a problem to fit on.
#[derive(Clone, Copy)]
pub(crate) struct Fitting<'a> {
    pub problem: &'a Problem,
    pub rows: &'a [u32],
    /// Rows to validate on; if there are none, each member holds out its own.
    pub validation: &'a [u32],
}

/// An ensemble that is ready to train.
pub(crate) struct Lineup {
    network: Network,
    pub settings: Settings,
    /// One for each member.
    splits: Vec<Split>,
    rehearsal: Option<Rehearsal>,
    notes: Vec<String>,
}

/// With times, one more network is fitted without the latest rows, only to be scored on them.
struct Rehearsal {
    /// The earlier rows, as a member would split them.
    split: Split,
    latest: Vec<u32>,
}

impl Lineup {
    /// For a fit whose validation score nobody reads.
    pub fn unscored(self) -> Self {
        Self { rehearsal: None, ..self }
    }

    /// The rows that give the validation score: each member's, or one set for all.
    pub fn folds(&self) -> Vec<&[u32]> {
        if let Some(rehearsal) = &self.rehearsal {
            return vec![&rehearsal.latest];
        }
        let tests = self.splits.iter().map(|split| &split.test[..]);
        let mut folds = Vec::from_iter(tests.filter(|rows| !rows.is_empty()));
        folds.dedup();
        folds
    }
}

/// A trained ensemble, with what was learnt along the way.
pub(crate) struct Fitted {
    pub ensemble: Ensemble,
    pub curves: Vec<Curve>,
    /// The rows of [`Lineup::folds`], in their order, with members that can be scored on them.
    pub scored: Vec<Vec<Fold>>,
    pub notes: Vec<String>,
}

impl<'a> Fitting<'a> {
    /// Settles the options, the network and the splits, for new members or an `earlier` ensemble's.
    pub fn lineup(self, config: &Config, earlier: Option<&Ensemble>) -> Result<Lineup> {
        let mut settings = Settings::new(config, &self.problem.facts(self.rows.len()));
        let network = match earlier {
            Some(ensemble) => ensemble.network.clone(),
            None => self.network(&settings)?,
        };
        limits::WEIGHTS.check(network.size.saturating_mul(settings.n_members))?;
        let at_once = settings.n_members.min(rayon::current_num_threads());
        // A fit that couldn't then be saved would be lost.
        let spare = (WORKING_COPIES * at_once).max(limits::SAVING_COPIES * settings.n_members);
        let copies = settings.n_members + spare;
        limits::TRAINING_MEMORY.check::<f32>(network.size * copies)?;
        let mut notes = Vec::new();
        let (splits, rehearsal) = self.splits(&mut settings, config, &mut notes)?;
        Ok(Lineup { network, settings, splits, rehearsal, notes })
    }

    /// Trains new members, or those of an `earlier` ensemble further. `odd_job` runs on the first
    /// thread to find no member left.
    pub fn members(
        self,
        lineup: &Lineup,
        earlier: Option<&Ensemble>,
        task: Task,
        odd_job: impl FnOnce() + Send,
    ) -> Result<Fitted> {
        let Lineup { network, settings, splits, rehearsal, notes } = lineup;
        let all = Vec::from_iter(splits.iter().chain(rehearsal.as_ref().map(|it| &it.split)));
        let (seed, task) = (Seed(settings.random_state), task.part(1.0 / all.len() as f64));
        let mut trained = Vec::from_iter(all.iter().map(|_| Err(Error::Cancelled)));
        rayon::scope_fifo(|scope| {
            for (index, (split, outcome)) in all.iter().zip(&mut trained).enumerate() {
                // The rehearsal starts afresh, for earlier members have seen the latest rows.
                let start = earlier.and_then(|ensemble| ensemble.members.get(index));
                scope.spawn_fifo(move |_| {
                    *outcome = self.train(network, settings, split, seed.part(index), start, task);
                });
            }
            scope.spawn_fifo(|_| odd_job());
        });
        let mut trained = trained.into_iter().collect::<Result<Vec<_>>>()?;
        let team = |members| Arc::new(Ensemble::new(network.clone(), members));
        let forward = rehearsal.as_ref().and_then(|Rehearsal { latest, .. }| {
            Some(Fold::new(team(vec![trained.pop()?.parameters]), latest.clone()))
        });
        // Members that held out the same rows predict them together.
        let members =
            Vec::from_iter(splits.iter().zip(&trained).filter(|(split, _)| !split.test.is_empty()));
        let folds = members.chunk_by(|a, b| a.0.test == b.0.test).map(|mates| {
            let half = |index: usize| Fold {
                team: team(
                    mates.iter().map(|(_, it)| it.halves[index].parameters.clone()).collect(),
                ),
                rows: mates[0].1.halves[index].rows.clone(),
                widening: 1.0,
            };
            [half(0), half(1)]
        });
        let mut held_out = self.judged(folds.flatten().collect());

        let mut notes = notes.clone();
        let slowest = trained.iter().map(|member| member.learning_rate).fold(f64::MAX, f64::min);
        if slowest < settings.learning_rate {
            notes.push(format!(
                "training diverged, and was started again with `learning_rate` lowered to {}",
                number(slowest)
            ));
        }
        let (members, curves) =
            trained.into_iter().map(|member| (member.parameters, member.curve)).unzip();
        let ensemble = team(members);
        let whole = self.judged(vec![Fold::new(ensemble.clone(), self.rows.to_vec())]);
        // A finish on the clean targets would undo the noise that was asked for.
        let is_finished =
            settings.tactics.finishes && settings.early_stopping && settings.y_noise_std == 0.0;
        let finishing = match earlier.filter(|it| !it.members.is_empty()) {
            _ if !is_finished => Finishing::NONE,
            // Members that go on may have seen the rows that they now hold out.
            Some(earlier) => balance::settle(&whole, earlier.finishing)?,
            None => finish(&mut held_out, &whole, task)?,
        };
        drop(whole);
        let ensemble = Ensemble { finishing, ..Arc::unwrap_or_clone(ensemble) };
        let scored = match forward {
            Some(fold) => vec![vec![Fold { widening: held_out.folds[0].widening, ..fold }]],
            None => held_out.folds.chunks(2).map(<[Fold]>::to_vec).collect(),
        };
        Ok(Fitted { ensemble, curves, scored, notes })
    }

    pub fn judged(self, folds: Vec<Fold>) -> HeldOut<'a> {
        HeldOut { space: &self.problem.space, data: &self.problem.data, folds }
    }

    /// The shape that all the members share.
    pub fn network(self, settings: &Settings) -> Result<Network> {
        let architecture = Architecture::new(
            &self.problem.schema.layout(),
            settings.n_frequencies,
            &settings.hidden_sizes,
            settings.hidden_nonlinearity,
        );
        let head = Head::new(settings, self.problem, self.rows, Seed(settings.random_state))?;
        Network::new(architecture, head)
    }

    /// The mean loss of `rows` under an ensemble's first member, in the targets' own units.
    pub fn loss(self, ensemble: &Ensemble, rows: &[u32]) -> f64 {
        let Problem { data, targets, .. } = self.problem;
        let mut evaluator = LossPass::new(Isa::active(), &ensemble.network, &data.inputs, targets);
        evaluator.mean_loss(&ensemble.members[0], rows) + targets.loss_offset(rows)
    }

    pub fn train(
        self,
        network: &Network,
        settings: &Settings,
        split: &Split,
        seed: Seed,
        start: Option<&Buffer>,
        task: Task,
    ) -> Result<Trained> {
        task.check_cancelled()?;
        let Problem { data, targets, .. } = self.problem;
        let clusters = if split.test.is_empty() { None } else { self.problem.clusters() };
        let job = TrainingJob {
            isa: Isa::active(),
            network,
            inputs: &data.inputs,
            targets,
            settings,
            split,
            seed,
            clusters: clusters.as_deref(),
        };
        job.train(&start.cloned().unwrap_or_else(|| job.fresh_start()), task)
    }

    fn splits(
        self,
        settings: &mut Settings,
        config: &Config,
        notes: &mut Vec<String>,
    ) -> Result<(Vec<Split>, Option<Rehearsal>)> {
        let count = settings.n_members;
        if settings.early_stopping && self.validation.is_empty() {
            let splits = match self.rows.len() {
                ..FEWEST_ROWS_TO_SPLIT => Err(Error::BadTable(format!(
                    "early stopping needs {FEWEST_ROWS_TO_SPLIT} rows"
                ))),
                _ => self.hold_out(count, Seed(settings.random_state), notes),
            };
            match splits {
                Err(reason) if config.early_stopping.is_none() => {
                    notes.push(format!("no rows were held out: {reason}"))
                }
                splits => return splits,
            }
            settings.early_stopping = false;
        }
        Ok((vec![Split { train: self.rows.to_vec(), test: self.validation.to_vec() }; count], None))
    }

    fn hold_out(
        self,
        count: usize,
        seed: Seed,
        notes: &mut Vec<String>,
    ) -> Result<(Vec<Split>, Option<Rehearsal>)> {
        let observed = &self.problem.data.observed;
        // Rare events are what a member stops on, so enough of those are held out too.
        let telling = telling_rows(observed, self.rows);
        let share = self.problem.held_out_share(self.rows.len()).max(self.problem.held_out_share(telling.max(1)));
        let rng = &mut seed.stream(Stream::Splits);
        let splits = holdouts(observed, self.rows, count, share, rng)?;
        if observed.times.is_none() {
            return Ok((splits, None));
        }
        let rehearsal =
            latest(observed, self.rows, share, rng).and_then(|Split { train, test }| {
                let split = holdouts(observed, &train, 1, share, rng).ok()?.remove(0);
                Some(Rehearsal { split, latest: test })
            });
        if rehearsal.is_none() {
            let note = "there are too few times or groups for the validation score to look forward";
            notes.push(note.into());
        }
        Ok((splits, rehearsal))
    }
}

/// The rows that are neither censored nor at the least value, which is most often 0.
fn telling_rows(observed: &Observed, rows: &[u32]) -> usize {
    let first = |&row: &u32| observed.target(row as usize)[0];
    let least = rows.iter().map(first).fold(f64::INFINITY, f64::min);
    rows.iter()
        .filter(|row| {
            first(row) > least && observed.censoring_of(**row as usize) == Censoring::None
        })
        .count()
}
