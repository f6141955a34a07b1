//! The loss of a batch with its gradient, and the plain loss of any rows.

use mixden_data::empirical::sample::evenly;
use mixden_data::{Inputs, Result};
use mixden_kernel::{Buffer, Isa, MAX_LANES, Matrix, Noise};
use rand::Rng;
use rayon::prelude::*;

use crate::likelihood::loss::HeadScratch;
use crate::likelihood::loss::LossRequest;
use crate::likelihood::targets::Targets;
use crate::likelihood::tile::{TILE_ROWS, TileTargets};
use crate::network::features::Perturbation;
use crate::network::output::OutputLayer;
use crate::network::parameters::Network;
use crate::network::pass::{Transposes, Workspace};
use crate::options::config::Settings;
use crate::progress::Task;
use crate::seed::Stream;
use crate::train::{added::Added, job::TrainingJob};

/// The multiply-adds of a forward pass that repay handing part of a batch to another thread.
const SHARD_WORK: usize = 6_000_000;
const MOST_SHARDS: usize = 16;
/// The floats that all the shards' gradients may take.
const SHARD_MEMORY: usize = 1 << 26;
/// Held-out rows are taken over again until they give this many noisy targets.
const JUDGED_DRAWS: usize = 2_000;

/// Takes tiles of rows through a network and its head.
pub(crate) struct LossPass<'a> {
    isa: Isa,
    network: &'a Network,
    inputs: &'a Inputs,
    targets: &'a Targets,
    workspace: Workspace,
    last: OutputLayer,
    tile: TileTargets,
    scratch: HeadScratch,
    losses: Buffer,
    added: Added<'a>,
}

impl<'a> LossPass<'a> {
    pub fn new(job: TrainingJob<'a>) -> Self {
        let TrainingJob { isa, network, inputs, targets, added, .. } = job;
        Self {
            added,
            isa,
            network,
            inputs,
            targets,
            workspace: Workspace::new(network, TILE_ROWS),
            last: OutputLayer::new(network),
            tile: TileTargets::new(TILE_ROWS, targets),
            scratch: HeadScratch::new(&network.head),
            losses: Buffer::zeros(TILE_ROWS),
        }
    }

    /// The weighted mean of the rows' latent losses, with no noise and no penalty.
    pub fn mean_loss(&mut self, parameters: &[f32], rows: &[u32]) -> f64 {
        let (mut sum, mut total) = (0.0, 0.0);
        for rows in rows.chunks(TILE_ROWS) {
            self.forward(parameters, rows, None);
            self.tile.gather(self.targets, rows, 1.0);
            sum += f64::from(self.head_loss(parameters, rows.len(), 0.0, None));
            total += self.targets.total_weight(rows);
        }
        sum / total
    }

    /// [`Self::mean_loss`] with the target noise and the entropy term that training has, or the
    /// choice of a checkpoint would undo them. Every call draws the same noise.
    pub fn judged_loss(&mut self, parameters: &[f32], rows: &[u32], settings: &Settings) -> f64 {
        let (std, entropy) = (settings.y_noise_std as f32, settings.entropy_reg_coef as f32);
        let draws = if std > 0.0 { JUDGED_DRAWS.div_ceil(rows.len()) } else { 1 };
        let (mut sum, mut noise) = (0.0, Noise::new(settings.random_state));
        for rows in (0..draws).flat_map(|_| rows.chunks(TILE_ROWS)) {
            self.forward(parameters, rows, None);
            self.tile.gather(self.targets, rows, 1.0);
            if std > 0.0 {
                self.tile.jitter(self.isa, &mut noise, std);
            }
            sum += f64::from(self.head_loss(parameters, rows.len(), entropy, None));
        }
        sum / (draws as f64 * self.targets.total_weight(rows))
    }

    /// The latent loss that one row in ten exceeds, among a tile of evenly spaced `rows`.
    pub fn high_loss(&mut self, parameters: &[f32], rows: &[u32]) -> f64 {
        let sample = evenly(rows, TILE_ROWS);
        self.mean_loss(parameters, &sample);
        let losses = &mut self.losses[..sample.len()];
        (*losses.select_nth_unstable_by(sample.len() * 9 / 10, f32::total_cmp).1).into()
    }

    fn forward(&mut self, parameters: &[f32], rows: &[u32], noise: Option<&mut Perturbation>) {
        let Self { isa, network, inputs, .. } = *self;
        let below = self.workspace.forward(isa, network, parameters, inputs, rows, noise);
        self.last.forward(isa, network, parameters, below);
        self.added.forward(network, parameters, rows, &mut self.last.outputs);
        let Matrix { data, shape } = &mut self.last.outputs;
        let add = |row, output: usize, value| data[output * shape.stride() + row] += value;
        network.add_slopes(parameters, (inputs, rows), add);
    }

    fn head_loss(
        &mut self,
        parameters: &[f32],
        rows: usize,
        entropy: f32,
        gradient: Option<&mut [f32]>,
    ) -> f32 {
        let free_parameters = self.network.free_parameters(parameters);
        let request = LossRequest {
            rows,
            targets: &self.tile,
            free_parameters,
            entropy,
            losses: &mut self.losses,
            gradient,
        };
        self.network.head.loss(self.isa, &mut self.last.outputs, &mut self.scratch, request)
    }
}

/// A fixed part of every batch, with a gradient and noise of its own, so that the thread that
/// takes it can't change the result.
struct BatchPart<'a> {
    evaluator: LossPass<'a>,
    perturbation: Perturbation,
    gradient: Buffer,
    loss: f32,
}

impl BatchPart<'_> {
    fn evaluate(
        &mut self,
        job: TrainingJob,
        parameters: &[f32],
        transposes: &Transposes,
        rows: &[u32],
        scale: f32,
        task: Task,
    ) -> Result<()> {
        let Self { evaluator, perturbation, gradient, loss } = self;
        let TrainingJob { isa, network, settings, .. } = job;
        *loss = 0.0;
        gradient[if rows.is_empty() { 0 } else { network.weights_end() }..].fill(0.0);
        for (index, rows) in rows.chunks(TILE_ROWS).enumerate() {
            task.check_cancelled()?;
            evaluator.forward(parameters, rows, Some(perturbation));
            evaluator.tile.gather(job.targets, rows, scale);
            if settings.y_noise_std > 0.0 {
                evaluator.tile.jitter(isa, &mut perturbation.noise, settings.y_noise_std as f32);
            }
            let by_free = &mut gradient[network.free.row(0)];
            *loss += evaluator.head_loss(
                parameters,
                rows.len(),
                settings.entropy_reg_coef as f32,
                Some(by_free),
            );
            let LossPass { workspace, last, .. } = evaluator;
            job.added.backward(network, rows, &last.outputs, gradient);
            let by_outputs =
                last.backward(isa, network, workspace.top(rows.len()), index == 0, gradient);
            workspace.backward(isa, network, transposes, by_outputs, index == 0, gradient);
        }
        if !rows.is_empty() {
            evaluator.last.finish(isa, network, gradient);
        }
        Ok(())
    }
}

/// The mean loss of a batch, with every regulariser.
pub(super) struct Objective<'a> {
    job: TrainingJob<'a>,
    transposes: Transposes,
    shards: Vec<BatchPart<'a>>,
}

impl<'a> Objective<'a> {
    pub fn new(job: TrainingJob<'a>, batch_rows: usize) -> Self {
        let TrainingJob { network, settings, .. } = job;
        let worthwhile =
            (network.weights_end() * batch_rows / SHARD_WORK).min(batch_rows.div_ceil(TILE_ROWS));
        let count = worthwhile.min(SHARD_MEMORY / network.size).clamp(1, MOST_SHARDS);
        let shard = |index| {
            let mut rng = job.seed.part(index).stream(Stream::Noise);
            let (x_std, dropout) = (settings.x_noise_std as f32, settings.dropout as f32);
            let perturbation =
                Perturbation { noise: Noise::new(rng.next_u64()), rng, x_std, dropout };
            BatchPart {
                evaluator: LossPass::new(job),
                perturbation,
                gradient: network.zeros(),
                loss: 0.0,
            }
        };
        // A power of two divides evenly among the usual numbers of cores.
        Self {
            job,
            transposes: Transposes::new(network),
            shards: (0..1 << count.ilog2()).map(shard).collect(),
        }
    }

    /// Returns the loss, and leaves its gradient for [`Self::gradient`].
    pub fn evaluate(&mut self, parameters: &[f32], rows: &[u32], task: Task) -> Result<f32> {
        let Self { job, transposes, shards } = self;
        transposes.refresh(job.isa, job.network, parameters);
        let (count, scale) = (shards.len(), 1.0 / rows.len() as f32);
        let each = rows.len().div_ceil(count).next_multiple_of(MAX_LANES);
        let evaluate = |(index, shard): (usize, &mut BatchPart)| {
            let part = &rows[rows.len().min(index * each)..rows.len().min((index + 1) * each)];
            shard.evaluate(*job, parameters, transposes, part, scale, task)
        };
        match &mut shards[..] {
            [only] => evaluate((0, only))?,
            several => several.par_iter_mut().enumerate().try_for_each(evaluate)?,
        }
        let (total, others) = shards.split_first_mut().expect("there is a shard");
        for other in others {
            job.isa.blend(&mut total.gradient, 1.0, &other.gradient, 1.0);
            total.loss += other.loss;
        }
        Ok(total.loss + add_penalties(*job, parameters, &mut total.gradient))
    }

    pub fn perturb(&mut self, x_std: f32, dropout: f32) {
        for BatchPart { perturbation, .. } in &mut self.shards {
            (perturbation.x_std, perturbation.dropout) = (x_std, dropout);
        }
    }

    pub fn gradient(&mut self) -> &mut [f32] {
        &mut self.shards[0].gradient
    }
}

/// Returns λ₁Σ|w| + λ₂Σw² over the layers' weights, and adds its gradient.
fn add_penalties(job: TrainingJob, parameters: &[f32], gradient: &mut [f32]) -> f32 {
    let (l1, l2) = (job.settings.l1_reg as f32, job.settings.l2_reg as f32);
    let weights = &parameters[..job.network.weights_end()];
    let mut penalty = 0.0;
    if l1 > 0.0 {
        for (slope, &weight) in gradient.iter_mut().zip(weights) {
            *slope += if weight == 0.0 { 0.0 } else { l1.copysign(weight) };
        }
        penalty += l1 * weights.iter().map(|weight| weight.abs()).sum::<f32>();
    }
    if l2 > 0.0 {
        job.isa.blend(&mut gradient[..weights.len()], 1.0, weights, 2.0 * l2);
        penalty += l2 * job.isa.squared_norm(weights);
    }
    penalty
}
