//! The loss of a batch with its gradient, and the plain loss of any rows.

use std::sync::{LazyLock, Mutex, PoisonError};

use mixden_data::empirical::sample::evenly;
use mixden_data::{Inputs, Result};
use mixden_kernel::{Buffer, MAX_LANES, Matrix, Noise};
use rand::Rng;
use rayon::prelude::*;

use crate::likelihood::loss::HeadScratch;
use crate::likelihood::loss::LossRequest;
use crate::likelihood::tile::{TILE_ROWS, TileTargets};
use crate::network::features::Perturbation;
use crate::network::output::OutputLayer;
use crate::network::parameters::Network;
use crate::network::pass::{Transposes, Workspace};
use crate::options::config::Settings;
use crate::progress::Task;
use crate::seed::Stream;
use crate::train::job::TrainingJob;

/// Handing a part of a batch to another thread costs about as much as this many multiply-adds of
/// a forward pass, and adding up its gradient this many for each parameter.
const HANDOVER_WORK: usize = 150_000;
const SUMMING_WORK: usize = 12;
/// The products are slow on fewer rows.
const LEAST_PART_ROWS: usize = 64;
const MOST_PARTS: usize = 16;
/// The floats that all the parts' gradients may take.
const PARTS_MEMORY: usize = 1 << 26;
/// Held-out rows are taken over again until they give this many noisy targets.
const JUDGED_DRAWS: usize = 2_000;

/// The rows of a table that holds one tile.
static IN_ORDER: LazyLock<Vec<u32>> = LazyLock::new(|| (0..TILE_ROWS as u32).collect());

/// Takes tiles of rows through a network and its head.
pub(crate) struct LossPass<'a> {
    job: TrainingJob<'a>,
    /// The tile's inputs, if they come from two places.
    joined: Inputs,
    workspace: Workspace,
    last: OutputLayer,
    tile: TileTargets,
    scratch: HeadScratch,
    losses: Buffer,
}

impl<'a> LossPass<'a> {
    pub fn new(job: TrainingJob<'a>) -> Self {
        let TrainingJob { network, targets, .. } = job;
        Self {
            job,
            joined: Inputs::default(),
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
            self.tile.gather(self.job.targets, rows, 1.0);
            sum += f64::from(self.head_loss(parameters, rows.len(), 0.0, None));
            total += self.job.targets.total_weight(rows);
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
            self.tile.gather(self.job.targets, rows, 1.0);
            if std > 0.0 {
                self.tile.jitter(self.job.isa, &mut noise, std);
            }
            sum += f64::from(self.head_loss(parameters, rows.len(), entropy, None));
        }
        sum / (draws as f64 * self.job.targets.total_weight(rows))
    }

    /// The latent loss that one row in ten exceeds, among a tile of evenly spaced `rows`.
    pub fn high_loss(&mut self, parameters: &[f32], rows: &[u32]) -> f64 {
        let sample = evenly(rows, TILE_ROWS);
        self.mean_loss(parameters, &sample);
        let losses = &mut self.losses[..sample.len()];
        (*losses.select_nth_unstable_by(sample.len() * 9 / 10, f32::total_cmp).1).into()
    }

    fn forward(&mut self, parameters: &[f32], rows: &[u32], noise: Option<&mut Perturbation>) {
        let TrainingJob { isa, network, inputs, leading, added, .. } = self.job;
        let (inputs, places) = if leading.is_empty() {
            (inputs, rows)
        } else {
            self.job.join_inputs(rows, &mut self.joined);
            (&self.joined, &IN_ORDER[..rows.len()])
        };
        let below = self.workspace.forward(isa, network, parameters, inputs, places, noise);
        self.last.forward(isa, network, parameters, below);
        added.forward(network, parameters, rows, &mut self.last.outputs);
        let Matrix { data, shape } = &mut self.last.outputs;
        let add = |row, output: usize, value| data[output * shape.stride() + row] += value;
        network.add_slopes(parameters, (inputs, places), add);
    }

    fn head_loss(
        &mut self,
        parameters: &[f32],
        rows: usize,
        entropy: f32,
        gradient: Option<&mut [f32]>,
    ) -> f32 {
        let free_parameters = self.job.network.free_parameters(parameters);
        let request = LossRequest {
            rows,
            targets: &self.tile,
            free_parameters,
            entropy,
            losses: &mut self.losses,
            gradient,
        };
        self.job.network.head.loss(self.job.isa, &mut self.last.outputs, &mut self.scratch, request)
    }
}

/// A fixed part of every batch, with a gradient and noise of its own, so that the thread that
/// takes it can't change the result.
struct BatchPart {
    perturbation: Perturbation,
    gradient: Buffer,
    loss: f32,
}

impl BatchPart {
    fn evaluate(
        &mut self,
        evaluator: &mut LossPass,
        parameters: &[f32],
        transposes: &Transposes,
        rows: &[u32],
        scale: f32,
        task: Task,
    ) -> Result<()> {
        let (Self { perturbation, gradient, loss }, job) = (self, evaluator.job);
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

/// How many parts a batch has. More are each quicker, but take longer to gather.
pub(super) fn batch_parts(network: &Network, rows: usize) -> usize {
    let cost = HANDOVER_WORK.max(SUMMING_WORK * network.size);
    let quickest = (network.weights_end().saturating_mul(rows) / cost).isqrt();
    let count = quickest.min(rows.div_ceil(LEAST_PART_ROWS)).min(PARTS_MEMORY / network.size);
    // A power of two divides evenly among the usual numbers of cores.
    1 << count.clamp(1, MOST_PARTS).ilog2()
}

/// The mean loss of a batch, with every regulariser.
pub(super) struct Objective<'a> {
    job: TrainingJob<'a>,
    transposes: Transposes,
    parts: Vec<BatchPart>,
    /// One for each thread that takes a part, so that its activations stay in that core's cache.
    passes: Vec<Mutex<Option<LossPass<'a>>>>,
}

impl<'a> Objective<'a> {
    pub fn new(job: TrainingJob<'a>, batch_rows: usize) -> Self {
        let TrainingJob { network, settings, .. } = job;
        let count = batch_parts(network, batch_rows);
        let threads = if count > 1 { rayon::current_num_threads() } else { 1 };
        let part = |index| {
            let mut rng = job.seed.part(index).stream(Stream::Noise);
            let (x_std, dropout) = (settings.x_noise_std as f32, settings.dropout as f32);
            let perturbation =
                Perturbation { noise: Noise::new(rng.next_u64()), rng, x_std, dropout };
            BatchPart { perturbation, gradient: network.zeros(), loss: 0.0 }
        };
        Self {
            job,
            transposes: Transposes::new(network),
            parts: (0..count).map(part).collect(),
            passes: (0..threads).map(|_| Mutex::default()).collect(),
        }
    }

    /// Returns the loss, and leaves its gradient for [`Self::gradient`].
    pub fn evaluate(&mut self, parameters: &[f32], rows: &[u32], task: Task) -> Result<f32> {
        let Self { job, transposes, parts, passes } = self;
        transposes.refresh(job.isa, job.network, parameters);
        let (count, scale) = (parts.len(), 1.0 / rows.len() as f32);
        let each = rows.len().div_ceil(count).next_multiple_of(MAX_LANES);
        let evaluate = |(index, part): (usize, &mut BatchPart)| {
            let rows_of_part =
                &rows[rows.len().min(index * each)..rows.len().min((index + 1) * each)];
            let thread = rayon::current_thread_index().unwrap_or(0) % passes.len();
            let mut pass = passes[thread].lock().unwrap_or_else(PoisonError::into_inner);
            let pass = pass.get_or_insert_with(|| LossPass::new(*job));
            part.evaluate(pass, parameters, transposes, rows_of_part, scale, task)
        };
        match &mut parts[..] {
            [only] => evaluate((0, only))?,
            several => several.par_iter_mut().enumerate().try_for_each(evaluate)?,
        }
        let (total, others) = parts.split_first_mut().expect("there is a part");
        for other in others {
            job.isa.blend(&mut total.gradient, 1.0, &other.gradient, 1.0);
            total.loss += other.loss;
        }
        Ok(total.loss + add_penalties(*job, parameters, &mut total.gradient))
    }

    pub fn perturb(&mut self, x_std: f32, dropout: f32) {
        for BatchPart { perturbation, .. } in &mut self.parts {
            (perturbation.x_std, perturbation.dropout) = (x_std, dropout);
        }
    }

    pub fn gradient(&mut self) -> &mut [f32] {
        &mut self.parts[0].gradient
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
