//! From a gradient to the next parameters, and their moving average.

use mixden_data::{Error, Result};
use mixden_kernel::{AdamStep, Buffer, Isa};
use serde::{Deserialize, Serialize};

use crate::likelihood::head::HeadKind;
use crate::network::parameters::{Layer, WeightBlock};
use crate::options::choices::Optimizer;
use crate::options::tactics::Tactics;
use crate::train::job::TrainingJob;
use crate::train::magnifier::Magnifier;
use crate::train::muon::Muon;
use crate::train::objective::batch_parts;
use crate::train::pooling::Pooling;
use crate::train::smoothing::Smoothing;
use crate::train::weight_norm::WeightNorm;

/// The inputs' weights are shrunk only this often, by as much more.
const SHRINKAGE_INTERVAL: usize = 4;

/// Adam's running means of a gradient and of its square.
struct AdamState {
    means: Buffer,
    squares: Buffer,
}

impl AdamState {
    fn new(size: usize) -> Self {
        Self { means: Buffer::zeros(size), squares: Buffer::zeros(size) }
    }
}

/// How one block of parameters takes its steps.
enum StepRule {
    Adam,
    Muon(Box<Muon>),
    Smooth(Box<Smoothing>),
    Pooled(Box<Pooling>),
}

impl StepRule {
    fn apply(&mut self, isa: Isa, step: AdamStep, block: BlockState) {
        let BlockState { weights, gradient, means, squares } = block;
        match self {
            Self::Adam => isa.adam(step, weights, gradient, means, squares),
            Self::Muon(muon) => muon.step(isa, step, weights, gradient, means),
            Self::Smooth(smoothing) => smoothing.step(isa, step, weights, gradient),
            Self::Pooled(pooling) => pooling.step(isa, step, weights, gradient, [means, squares]),
        }
    }
}

/// A run of parameters, with all that a step reads and writes for them.
struct BlockState<'a> {
    weights: &'a mut [f32],
    gradient: &'a [f32],
    means: &'a mut [f32],
    squares: &'a mut [f32],
}

impl BlockState<'_> {
    /// Splits off the first `len` parameters.
    fn take(&mut self, len: usize) -> Self {
        let [weights, means, squares] = [&mut self.weights, &mut self.means, &mut self.squares]
            .map(|all| all.split_off_mut(..len).expect("blocks lie within the parameters"));
        let gradient;
        (gradient, self.gradient) = self.gradient.split_at(len);
        Self { weights, gradient, means, squares }
    }
}

/// Steps each layer's weights by its rule, on several threads if `is_shared`.
fn step_layers(
    isa: Isa,
    step: AdamStep,
    (layers, rules): (&[Layer], &mut [StepRule]),
    mut block: BlockState,
    is_shared: bool,
) {
    if let [rule] = rules {
        return rule.apply(isa, step, block);
    }
    let (lower, upper) = layers.split_at(layers.len() / 2);
    let (below, above) = rules.split_at_mut(lower.len());
    let first = block.take(lower.iter().map(|layer| layer.weights.range().len()).sum());
    let first = || step_layers(isa, step, (lower, below), first, is_shared);
    let second = || step_layers(isa, step, (upper, above), block, is_shared);
    if is_shared {
        rayon::join(first, second)
    } else {
        (first(), second())
    };
}

/// What the steps need to know of all the training rows.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Bearings {
    /// The steps over which the weights are averaged, if they are.
    pub averaging: Option<f32>,
    pub magnifier: Magnifier,
    pub rows: usize,
    /// As [`Smoothing::new`] takes it.
    pub measured: f32,
}

/// The parameters in training, with the optimiser's state.
pub(super) struct Stepper<'a> {
    job: TrainingJob<'a>,
    /// Under weight normalisation, the layers' weights here are only directions.
    raw: Buffer,
    moments: AdamState,
    /// For each layer's weights, and for the last one's bias.
    rules: Vec<StepRule>,
    bias_rule: StepRule,
    magnifier: Magnifier,
    weight_norm: Option<(WeightNorm, AdamState)>,
    /// The moving average, and the steps that it spans.
    average: Option<(Buffer, f32)>,
    steps: usize,
}

impl<'a> Stepper<'a> {
    /// It reads none of the job's rows, which differ from shard to shard.
    pub fn new(job: TrainingJob<'a>, start: &Buffer, bearings: &Bearings) -> Self {
        let Bearings { averaging, magnifier, rows, measured } = bearings.clone();
        let TrainingJob { isa, network, settings, .. } = job;
        let hidden = network.layers[..network.layers.len() - 1].iter().map(|layer| match settings
            .optimizer
        {
            Optimizer::Adam => StepRule::Adam,
            Optimizer::Muon => {
                StepRule::Muon(Box::new(Muon::new(layer.weights.shape, settings.batch_size)))
            }
        });
        let pooled = |block: WeightBlock| match &network.head.mixture {
            HeadKind::Mdn(mdn) if mdn.is_whitened && settings.tactics.pools_outputs => {
                StepRule::Pooled(Box::new(Pooling::new(isa, &network.head, mdn, block.shape)))
            }
            _ => StepRule::Adam,
        };
        let output = match &network.head.mixture {
            HeadKind::Kmn(kmn) if settings.tactics.smooths_kernels => {
                StepRule::Smooth(Box::new(Smoothing::new(
                    isa,
                    &network.head,
                    kmn,
                    &settings.init_scales,
                    network.output_layer().weights.shape,
                    rows,
                    measured,
                )))
            }
            _ => pooled(network.output_layer().weights),
        };
        let weight_norm =
            || (WeightNorm::new(isa, network, start), AdamState::new(network.biases().len()));
        Self {
            job,
            raw: start.clone(),
            moments: AdamState::new(network.size),
            magnifier,
            rules: hidden.chain([output]).collect(),
            bias_rule: pooled(network.output_layer().bias),
            weight_norm: settings.weight_normalization.then(weight_norm),
            average: averaging.map(|span| (start.clone(), span)),
            steps: 0,
        }
    }

    /// All that one step leaves for the next, so that training can go on in another place.
    pub fn memory(&mut self) -> (Vec<&mut [f32]>, &mut usize) {
        let mut all = vec![&mut self.raw[..], &mut self.moments.means, &mut self.moments.squares];
        for rule in self.rules.iter_mut().chain([&mut self.bias_rule]) {
            match rule {
                StepRule::Adam => {}
                StepRule::Muon(muon) => all.extend(muon.memory()),
                StepRule::Smooth(smoothing) => all.extend(smoothing.memory()),
                StepRule::Pooled(pooling) => all.extend(pooling.groups.memory()),
            }
        }
        if let Some((norm, AdamState { means, squares })) = &mut self.weight_norm {
            all.extend(norm.memory().into_iter().chain([&mut means[..], squares]));
        }
        all.extend(self.average.as_mut().map(|(average, _)| &mut average[..]));
        (all, &mut self.steps)
    }

    pub fn parameters(&self) -> &[f32] {
        self.weight_norm.as_ref().map_or(&self.raw, |(norm, _)| &norm.effective)
    }

    /// The parameters to predict with.
    pub fn averaged(&self) -> &[f32] {
        self.average.as_ref().map_or(self.parameters(), |(average, _)| average)
    }

    pub fn step(&mut self, gradient: &mut [f32], rate: f32, input_shrinkage: f32) -> Result<()> {
        let TrainingJob { isa, network, settings, .. } = self.job;
        if let Some((norm, _)) = &mut self.weight_norm {
            norm.pull_back(isa, network, &self.raw, gradient);
        }
        if !settings.tactics.learns_couplings {
            gradient[network.free.row(0)][network.head.couplings()].fill(0.0);
        }
        self.magnifier.enter(&mut self.raw, gradient);
        let length = isa.squared_norm(gradient).sqrt();
        if !length.is_finite() {
            return Err(Error::Diverged);
        }
        self.steps += 1;
        let Tactics { square_decay, longest_gradient, .. } = settings.tactics;
        let gradient_scale = (longest_gradient / length).min(1.0);
        let shrink = (1.0 - rate * settings.weight_decay as f32).max(0.0);
        let step = AdamStep {
            gradient_scale,
            shrink,
            ..AdamStep::new(rate, [0.9, square_decay], self.steps)
        };
        self.apply_rules(step, gradient);
        self.raw[network.rises.range()].iter_mut().for_each(|rise| *rise = rise.max(0.0));
        if input_shrinkage > 0.0 && self.steps.is_multiple_of(SHRINKAGE_INTERVAL) {
            self.shrink_inputs(SHRINKAGE_INTERVAL as f32 * rate * input_shrinkage);
        }
        self.magnifier.leave(&mut self.raw);

        if let Some((norm, moments)) = &mut self.weight_norm {
            isa.adam(
                step,
                &mut norm.lengths,
                &norm.by_length,
                &mut moments.means,
                &mut moments.squares,
            );
            norm.refresh(isa, network, &self.raw);
        }
        if let Some((average, span)) = &mut self.average {
            let current = self.weight_norm.as_ref().map_or(&self.raw, |(norm, _)| &norm.effective);
            // Early on the span is shorter, so that the starting weights are soon forgotten.
            let take = 1.0 / span.min(1.0 + self.steps as f32 / 4.0);
            // Rounding would move fixed scales, and the members would no longer share kernels.
            let end = match &network.head.mixture {
                HeadKind::Kmn(kmn) if !kmn.train_scales => network.free.range().start,
                _ => network.size,
            };
            isa.blend(&mut average[..end], 1.0 - take, current, take);
        }
        Ok(())
    }

    /// Only the layers' weights and the embeddings decay.
    fn apply_rules(&mut self, step: AdamStep, gradient: &[f32]) {
        let (TrainingJob { isa, network, settings, .. }, AdamState { means, squares }) =
            (self.job, &mut self.moments);
        let mut rest = BlockState { weights: &mut self.raw, gradient, means, squares };
        let weights = rest.take(network.weights_end());
        let is_shared = batch_parts(network, settings.batch_size) > 1;
        step_layers(isa, step, (&network.layers, &mut self.rules), weights, is_shared);
        let (biases, last) = (network.biases().start, network.output_layer().bias.range());
        let rate = step.rate * settings.tactics.embedding_pace;
        let tables = rest.take(biases - network.weights_end());
        StepRule::Adam.apply(isa, AdamStep { rate, ..step }, tables);
        let step = AdamStep { shrink: 1.0, ..step };
        StepRule::Adam.apply(isa, step, rest.take(last.start - biases));
        self.bias_rule.apply(isa, step, rest.take(last.len()));
        StepRule::Adam.apply(isa, step, rest);
    }

    /// The group lasso's proximal step: each feature's weights lose `amount` of their mean size.
    fn shrink_inputs(&mut self, amount: f32) {
        let (isa, block) = (self.job.isa, self.job.network.layers[0].weights);
        for weights in self.raw[block.range()].chunks_exact_mut(block.shape.stride()) {
            let size = (isa.squared_norm(weights) / block.shape.cols as f32).sqrt();
            isa.scale(weights, (1.0 - amount / size).max(0.0));
        }
    }
}
