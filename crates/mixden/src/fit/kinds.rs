//! The kinds of network in a stack, each with its own view of the rows, and their training.

use std::borrow::Cow;
use std::sync::Arc;

use mixden_data::{Error, Inputs, Result, Split};
use mixden_kernel::{Buffer, Isa};

use crate::fit::{fitting::Fitting, guiding::Guided, problem::Problem};
use crate::likelihood::{targets::Targets, tile::TILE_ROWS};
use crate::limits;
use crate::network::lookup::{Lookup, Responses};
use crate::network::{architecture::Architecture, parameters::Network};
use crate::options::config::Settings;
use crate::progress::Task;
use crate::remote::rows::{first_rows, of_rows};
use crate::seed::Seed;
use crate::stack::ensemble::{Part, Stack};
use crate::stack::{guidance::Footing, monotone::MonotoneEffect};
use crate::train::{
    added::Added, curve::Curve, descent::Trained, growth, job::TrainingJob, pooling::Pooling,
};

/// Copies of a network's weights, besides the kept ones, for as long as it trains.
const WORKING_COPIES: usize = 6;
/// Tiles of its outputs that a network holds as it trains: for its batches, its checkpoints and a
/// KMN's smooth steps.
const WORKING_TILES: usize = 10;
/// Copies that are kept until the finish: the best, and those of both halves, twice.
const KEPT_COPIES: usize = 5;

/// One kind, ready to train.
#[derive(Clone)]
struct Kind<'a> {
    footing: Footing,
    network: Network,
    inputs: Cow<'a, Inputs>,
    /// As in a [`TrainingJob`].
    leading: Vec<f32>,
    targets: Cow<'a, Targets>,
    settings: Settings,
    starts: &'a [Buffer],
}

/// Every network of a stack, before the shares are known.
pub(super) struct TrainedStack {
    pub guided: Option<Guided>,
    pub effects: Vec<MonotoneEffect>,
    fences: Arc<[(usize, [f32; 2])]>,
    /// For each kind, one network for each split.
    pub kinds: Vec<(Footing, Network, Vec<Trained>)>,
}

impl TrainedStack {
    /// A stack of some `members`, with the weights that `pick` takes. Kinds with no share are left out.
    pub fn team(
        &self,
        shares: &[f64],
        members: std::ops::Range<usize>,
        pick: impl Fn(&Trained) -> &Buffer,
    ) -> Stack {
        let parts = self.kinds.iter().zip(shares).filter(|(_, share)| **share > 0.0).map(
            |((footing, network, trained), &share)| {
                let members = trained[members.clone()].iter().map(|it| pick(it).clone()).collect();
                Part { footing: *footing, share, network: network.clone(), members }
            },
        );
        Stack {
            guidance: self.guided.as_ref().map(|it| it.guidance.clone()),
            fences: self.fences.clone(),
            parts: parts.collect(),
        }
    }
}

impl<'a> Fitting<'a> {
    /// `earlier` has the networks to go on from.
    fn kinds(
        self,
        settings: &Settings,
        guided: Option<&Guided>,
        empty: &Stack,
        earlier: Option<&'a Stack>,
    ) -> Result<Vec<Kind<'a>>> {
        let (problem, layout) = (self.problem, self.problem.schema.layout());
        let mut plain = Cow::Borrowed(&problem.data.inputs);
        if !self.validation.is_empty() && !empty.fences.is_empty() {
            empty.fence(plain.to_mut());
        }
        let footings = match (earlier, guided) {
            (Some(stack), _) => stack.parts.iter().map(|part| part.footing).collect(),
            (_, Some(_)) => Footing::ALL[..settings.tactics.kinds].to_vec(),
            (_, None) => vec![Footing::Plain],
        };
        let lookups = if earlier.is_none() { self.lookups(settings)? } else { Vec::new() };
        let mut kinds = Vec::<Kind>::new();
        for footing in footings {
            let mut settings =
                if footing == Footing::Upon { settings.upon_guide() } else { settings.clone() };
            let mut targets = Cow::Borrowed(&problem.targets);
            let guided = guided.filter(|_| footing != Footing::Plain);
            if let Some(Guided { guidance, left_out, .. }) =
                guided.filter(|_| footing.is_residual())
            {
                targets = Cow::Owned(targets.residuals(left_out, guidance.unit));
                settings.min_scale =
                    (settings.min_scale / guidance.unit).min(settings.min_scale.max(1.0));
                settings.y_noise_std /= guidance.unit;
            }
            let part =
                earlier.and_then(|stack| stack.parts.iter().find(|part| part.footing == footing));
            let layout = footing.layout(&layout, targets.dims);
            let mut network = match (part, kinds.first()) {
                (Some(part), _) => part.network.clone(),
                // With the plain head, a KMN's kernels are shared.
                (_, Some(Kind { network, .. })) if footing == Footing::Beside => {
                    let Architecture { frequencies, ref hidden_sizes, activation, .. } =
                        network.architecture;
                    Network::new(
                        Architecture::new(&layout, frequencies, hidden_sizes, activation),
                        network.head.clone(),
                    )?
                }
                _ => self.network(&settings, &layout, &targets)?,
            };
            if !lookups.is_empty() && footing != Footing::Upon {
                // The guide's values come before the inputs.
                let added = footing.added_inputs(targets.dims);
                let moved = lookups.iter().map(|it| Lookup { slot: it.slot + added, ..it.clone() });
                let architecture =
                    Architecture { lookups: moved.collect(), ..network.architecture };
                network = Network::new(architecture, network.head)?;
            }
            let guide_inputs =
                |it: &Guided, footing| it.guidance.inputs(footing, &plain, &it.left_out);
            let (inputs, leading) = match guided {
                None => (plain.clone(), Vec::new()),
                // Slopes are fitted to whole rows, before training starts.
                Some(it) if footing == Footing::Upon || network.sloped(&plain).is_some() => {
                    (Cow::Owned(guide_inputs(it, footing)), Vec::new())
                }
                Some(it) => (plain.clone(), guide_inputs(it, Footing::Upon).numeric),
            };
            let starts = part.map_or(&[][..], |part| &part.members);
            kinds.push(Kind { footing, network, inputs, leading, targets, settings, starts });
        }
        Ok(kinds)
    }

    /// None where rows may share their errors: a value that stands for a group or a period would
    /// seem to have an effect of its own.
    fn lookups(self, settings: &Settings) -> Result<Vec<Lookup>> {
        let Problem { schema, space, data, targets, remote, .. } = self.problem;
        if !settings.tactics.looks_up_values || data.observed.has_clusters() {
            return Ok(Vec::new());
        }
        let (values, weights) = targets.responses(space);
        let find = |inputs: &Inputs, values: &[f32], weights: Option<&[f32]>, rows: &[u32]| {
            Lookup::find(inputs, schema.layout().continuous, Responses { values, weights }, rows)
        };
        let Some(remote) = remote else {
            return Ok(find(&data.inputs, &values, weights.as_deref(), self.rows));
        };
        let rows = &remote.sample(self.rows);
        let (values, weights) =
            (of_rows(&values, 1, rows), weights.map(|all| of_rows(&all, 1, rows)));
        Ok(find(&remote.fetch(rows)?, &values, weights.as_deref(), &first_rows(rows.len())))
    }

    /// Trains a network of each kind on each split. `odd_job` runs on the first thread to find none left.
    pub(super) fn train_stack(
        self,
        settings: &Settings,
        splits: &[(Seed, &Split)],
        guided: Option<Guided>,
        earlier: Option<&'a Stack>,
        task: Task,
        odd_job: impl FnOnce() + Send,
    ) -> Result<TrainedStack> {
        let fences: Arc<[_]> = self.problem.schema.fences(guided.is_some()).into();
        let empty = Stack { guidance: None, fences: fences.clone(), parts: Vec::new() };
        let mut kinds = self.kinds(settings, guided.as_ref(), &empty, earlier)?;
        let rungs = if earlier.is_none() { growth::rungs(settings) } else { Vec::new() };
        let work = kinds.len() as f64 + rungs.iter().map(|rung| rung.work).sum::<f64>();
        let mut trained =
            self.train_kinds(&kinds, splits, task.part(kinds.len() as f64 / work), odd_job)?;
        for rung in rungs {
            if !growth::is_still_learning(&curves(&trained[0])) {
                break;
            }
            let Network { architecture, head, .. } = kinds[0].network.clone();
            let hidden_sizes = rung.settings.hidden_sizes.clone();
            let network = Network::new(Architecture { hidden_sizes, ..architecture }, head)?;
            let larger = [Kind { network, settings: rung.settings, ..kinds[0].clone() }];
            let grown = self.train_kinds(&larger, splits, task.part(rung.work / work), || ())?;
            if growth::final_loss(&curves(&grown[0])) >= growth::final_loss(&curves(&trained[0])) {
                break;
            }
            trained.splice(..1, grown);
            [kinds[0]] = larger;
        }
        let kinds =
            kinds.into_iter().zip(trained).map(|(kind, own)| (kind.footing, kind.network, own));
        Ok(TrainedStack { kinds: kinds.collect(), guided, effects: Vec::new(), fences })
    }

    /// For each kind, a network for each split.
    fn train_kinds(
        self,
        kinds: &[Kind],
        splits: &[(Seed, &Split)],
        task: Task,
        odd_job: impl FnOnce() + Send,
    ) -> Result<Vec<Vec<Trained>>> {
        let size = kinds.iter().map(|kind| kind.network.size).sum::<usize>();
        limits::WEIGHTS.check(size.saturating_mul(kinds[0].settings.n_members))?;
        let at_once = splits.len().min(rayon::current_num_threads());
        let pooling = kinds.iter().map(|kind| Pooling::floats(&kind.network.head)).max();
        let working = rayon::current_num_threads().min(kinds.len() * splits.len());
        if kinds[0].settings.tactics.pools_outputs {
            limits::POOLING_MEMORY.check::<f32>(working * pooling.unwrap_or(0))?;
        }
        // That is also room enough to save the model, without which the fit would be lost.
        let weights = size * (KEPT_COPIES * splits.len() + WORKING_COPIES * at_once);
        let outputs = kinds.iter().map(|kind| kind.network.head.outputs()).max().unwrap_or(0);
        limits::TRAINING_MEMORY
            .check::<f32>(weights + working * WORKING_TILES * TILE_ROWS * outputs)?;

        let (clusters, task) =
            (self.problem.clusters(), task.part(1.0 / (kinds.len() * splits.len()) as f64));
        let mut outcomes =
            Vec::from_iter((0..kinds.len() * splits.len()).map(|_| Err(Error::Cancelled)));
        rayon::scope_fifo(|scope| {
            for (kind, outcomes) in kinds.iter().zip(outcomes.chunks_mut(splits.len())) {
                for (index, (&(seed, split), outcome)) in splits.iter().zip(outcomes).enumerate() {
                    let Kind { footing, network, inputs, leading, targets, settings, starts } =
                        kind;
                    let seed = if *footing == Footing::Plain {
                        seed
                    } else {
                        seed.part(usize::MAX / 2 + *footing as usize)
                    };
                    let job = TrainingJob {
                        isa: Isa::active(),
                        network,
                        inputs,
                        leading,
                        targets,
                        settings,
                        split,
                        seed,
                        clusters: clusters.as_deref(),
                        remote: self.problem.remote.as_ref().filter(|_| *footing != Footing::Upon),
                        added: self
                            .problem
                            .mass_logits
                            .as_deref()
                            .map_or(Added::Nothing, Added::Logits),
                    };
                    scope.spawn_fifo(move |_| *outcome = job.train(starts.get(index), task));
                }
            }
            scope.spawn_fifo(|_| odd_job());
        });
        let mut trained = outcomes.into_iter();
        kinds.iter().map(|_| trained.by_ref().take(splits.len()).collect()).collect()
    }
}

fn curves(trained: &[Trained]) -> Vec<&Curve> {
    trained.iter().map(|it| &it.curve).collect()
}
