//! The training of an ensemble: its network, each member's split, and the members in parallel.

use mixden_kernel::{Buffer, Isa};
use rayon::prelude::*;

use crate::config::Settings;
use crate::data::{holdouts, show::number};
use crate::ensemble::Ensemble;
use crate::head::{Head, Mixture};
use crate::network::{Architecture, Network};
use crate::problem::Problem;
use crate::progress::Task;
use crate::recipe::held_out_share;
use crate::seed::{Seed, Stream};
use crate::train::{Evaluator, Job, Trained};
use crate::{Config, Curve, Error, Result, Split, limits};

const FEWEST_ROWS_TO_SPLIT: usize = 5;
/// The rows that the mixture which ignores the inputs is fitted to.
const BASELINE_ROWS: usize = 100_000;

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

/// A trained ensemble, with what was learnt along the way.
pub(crate) struct Fitted {
    pub ensemble: Ensemble,
    pub settings: Settings,
    pub curves: Vec<Curve>,
    pub held_out: Option<HeldOut>,
    pub notes: Vec<String>,
}

/// The members' validation rows, and their mean loss.
pub(crate) struct HeldOut {
    /// One for each member, or one for all where they hold out the same rows.
    pub folds: Vec<Vec<u32>>,
    pub nll: f64,
}

impl HeldOut {
    pub fn distinct_rows(&self) -> usize {
        self.folds.iter().flatten().collect::<std::collections::HashSet<_>>().len()
    }
}

impl Fitting<'_> {
    /// Trains new members, or those of an `earlier` ensemble further.
    pub fn members(
        self,
        config: &Config,
        earlier: Option<&Ensemble>,
        task: Task,
    ) -> Result<Fitted> {
        let mut settings = Settings::new(config, &self.problem.facts(self.rows.len()));
        settings.reconcile_scales(config);
        let seed = Seed(settings.random_state);
        let network = match earlier {
            Some(ensemble) => ensemble.network.clone(),
            None => self.network(&settings)?,
        };
        limits::WEIGHTS.check(network.size.saturating_mul(settings.n_members))?;
        let at_once = settings.n_members.min(rayon::current_num_threads());
        let copies = settings.n_members + WORKING_COPIES * at_once;
        limits::TRAINING_MEMORY.check::<f32>(network.size * copies)?;
        let mut notes = Vec::new();
        let splits = self.splits(&mut settings, config, &mut notes)?;
        let task = task.part(1.0 / splits.len() as f64);
        let trained = splits.par_iter().with_max_len(1).enumerate().map(|(index, split)| {
            let start = earlier.map(|ensemble| &ensemble.members[index]);
            self.train(&network, &settings, split, seed.part(index), start, task)
        });
        let trained = trained.collect::<Result<Vec<_>>>()?;

        let slowest = trained.iter().map(|member| member.learning_rate).fold(f64::MAX, f64::min);
        if slowest < settings.learning_rate {
            notes.push(format!(
                "training diverged, and was started again with `learning_rate` lowered to {}",
                number(slowest)
            ));
        }
        let held_out = self.held_out(&splits, &trained);
        let (members, curves) =
            trained.into_iter().map(|member| (member.parameters, member.curve)).unzip();
        Ok(Fitted { ensemble: Ensemble { network, members }, settings, curves, held_out, notes })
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

    /// A mixture that ignores the inputs.
    pub fn baseline(self, settings: &Settings, task: Task) -> Result<Ensemble> {
        let seed = Seed(settings.random_state);
        let network = Network::new(
            Architecture::blind(),
            Head::new(settings, self.problem, self.rows, seed)?,
        )?;
        let train =
            self.rows.iter().copied().step_by(self.rows.len().div_ceil(BASELINE_ROWS)).collect();
        let trained =
            self.train(&network, settings, &Split { train, test: Vec::new() }, seed, None, task)?;
        Ok(Ensemble { network, members: vec![trained.parameters] })
    }

    /// The mean loss of `rows` under an ensemble's first member, in the targets' own units.
    pub fn loss(self, ensemble: &Ensemble, rows: &[u32]) -> f64 {
        self.member_loss(&ensemble.network, &ensemble.members[0], rows)
    }

    fn member_loss(self, network: &Network, parameters: &[f32], rows: &[u32]) -> f64 {
        let Problem { data, targets, .. } = self.problem;
        let mut evaluator = Evaluator::new(Isa::active(), network, &data.inputs, targets);
        evaluator.mean_loss(parameters, rows) + targets.loss_offset(rows)
    }

    fn train(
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
        let fresh = || {
            network.initial_parameters(
                targets,
                &split.train,
                &settings.init_scales,
                &mut seed.stream(Stream::Initialisation),
            )
        };
        let job = Job {
            isa: Isa::active(),
            network,
            inputs: &data.inputs,
            targets,
            settings,
            split,
            seed,
        };
        let mut trained = job.train(&start.cloned().unwrap_or_else(fresh), task)?;
        // An earlier fit has widened its members already.
        let factor = if start.is_some() { 1.0 } else { settings.widening(split.train.len()) };
        if let (Mixture::Mdn(mdn), true) = (&network.head.mixture, factor > 1.0) {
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
    ) -> Result<Vec<Split>> {
        let count = settings.n_members;
        if settings.early_stopping && self.validation.is_empty() {
            let share = held_out_share(self.rows.len());
            let rng = &mut Seed(settings.random_state).stream(Stream::Splits);
            let splits = match self.rows.len() {
                ..FEWEST_ROWS_TO_SPLIT => Err(Error::BadTable(format!(
                    "early stopping needs {FEWEST_ROWS_TO_SPLIT} rows"
                ))),
                _ => holdouts(&self.problem.data.observed, self.rows, count, share, rng),
            };
            match splits {
                Err(reason) if config.early_stopping.is_none() => {
                    notes.push(format!("no rows were held out: {reason}"))
                }
                splits => return splits,
            }
            settings.early_stopping = false;
        }
        Ok(vec![Split { train: self.rows.to_vec(), test: self.validation.to_vec() }; count])
    }

    fn held_out(self, splits: &[Split], trained: &[Trained]) -> Option<HeldOut> {
        let weight = |split: &Split| self.problem.targets.total_weight(&split.test);
        let losses = splits
            .iter()
            .zip(trained)
            .map(|(split, member)| Some(weight(split) * member.validation?));
        let nll = losses.sum::<Option<f64>>()? / splits.iter().map(weight).sum::<f64>();
        let mut folds = Vec::from_iter(splits.iter().map(|split| split.test.clone()));
        folds.dedup();
        Some(HeldOut { folds, nll })
    }
}
