//! The training of an ensemble: its network, each member's split, and the members in parallel.

use mixden_data::{Error, Result, Split};
use mixden_data::{
    split::{holdouts, latest},
    text::number,
};
use mixden_kernel::{Buffer, Isa};

use crate::fit::problem::Problem;
use crate::likelihood::head::{Head, HeadKind};
use crate::limits;
use crate::model::ensemble::Ensemble;
use crate::network::architecture::Architecture;
use crate::network::parameters::Network;
use crate::options::config::{Config, Settings};
use crate::progress::Task;
use crate::seed::{Seed, Stream};
use crate::train::curve::Curve;
use crate::train::descent::Trained;
use crate::train::job::TrainingJob;
use crate::train::objective::LossPass;

const FEWEST_ROWS_TO_SPLIT: usize = 5;

/// Copies of a member's weights, besides the kept one, for as long as it trains.
const WORKING_COPIES: usize = 6;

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
    /// The mean loss of the members' validation rows, if they had any.
    pub held_out_nll: Option<f64>,
    pub notes: Vec<String>,
}

impl Fitting<'_> {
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
        let held_out_nll = match rehearsal {
            Some(Rehearsal { latest, .. }) => {
                trained.pop().map(|it| self.member_loss(network, &it.parameters, latest))
            }
            None => self.held_out_nll(splits, &trained),
        };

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
        let ensemble = Ensemble { network: network.clone(), members };
        Ok(Fitted { ensemble, curves, held_out_nll, notes })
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
        self.member_loss(&ensemble.network, &ensemble.members[0], rows)
    }

    fn member_loss(self, network: &Network, parameters: &[f32], rows: &[u32]) -> f64 {
        let Problem { data, targets, .. } = self.problem;
        let mut evaluator = LossPass::new(Isa::active(), network, &data.inputs, targets);
        evaluator.mean_loss(parameters, rows) + targets.loss_offset(rows)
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
        let job = TrainingJob {
            isa: Isa::active(),
            network,
            inputs: &data.inputs,
            targets,
            settings,
            split,
            seed,
        };
        let mut trained = job.train(&start.cloned().unwrap_or_else(|| job.fresh_start()), task)?;
        // An earlier fit has widened its members already.
        let factor = if start.is_some() { 1.0 } else { settings.widening(split.train.len()) };
        if let (HeadKind::Mdn(mdn), true) = (&network.head.mixture, factor > 1.0) {
            let bias = &mut trained.parameters[network.output_layer().bias.range()];
            mdn.widen(&network.head, bias, factor);
            let loss = |_| self.member_loss(network, &trained.parameters, &split.test);
            trained.validation = trained.validation.map(loss);
        }
        Ok(trained)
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
        let (observed, share) =
            (&self.problem.data.observed, self.problem.held_out_share(self.rows.len()));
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

    fn held_out_nll(self, splits: &[Split], trained: &[Trained]) -> Option<f64> {
        let weight = |split: &Split| self.problem.targets.total_weight(&split.test);
        let losses = splits
            .iter()
            .zip(trained)
            .map(|(split, member)| Some(weight(split) * member.validation?));
        Some(losses.sum::<Option<f64>>()? / splits.iter().map(weight).sum::<f64>())
    }
}
