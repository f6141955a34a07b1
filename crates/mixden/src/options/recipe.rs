//! The recipes: the value of every option that was left unset.

use mixden_data::{InputLayout, Scaling};
use mixden_dist::Family;
use mixden_kernel::Activation;

use crate::options::choices::{
    AutoOr, CenterSampling, CovarianceType, Directions, Effort, GuideChoice, ModelKind, Optimizer,
    Recipe, Support,
};
use crate::options::config::{Config, Settings};
use crate::options::tactics::Tactics;

/// What a recipe may know of the training data.
#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    pub rows: usize,
    pub dims: usize,
    pub inputs: InputLayout,
    /// Whether some targets are known only to lie in an interval.
    pub has_intervals: bool,
    pub has_bounds: bool,
    /// The targets that are uncorrelated with the others within a component.
    pub apart: usize,
    /// How many scales the farthest target lies from the centre, if targets are normalised.
    pub reach: f64,
    /// For a count family, the share of the rows whose count isn't 0.
    pub counted_share: Option<f64>,
}

/// The periodic features of each continuous input, where the auto recipe gives any.
pub(crate) const USUAL_FREQUENCIES: usize = 4;
/// From this many rows, a table has few members with wider layers.
const LARGE_TABLE: usize = 6_000;
/// From this many rows, the usual networks grow no further.
const HUGE_TABLE: usize = 1_000_000;
/// Growth may spend the plain networks' work once for each so many rows past that. Those networks
/// are about half of a fit, so its time stays linear.
const ROWS_PER_GROWTH: f64 = 520_000.0;
/// Past this many targets, a matrix for each component and row costs more than it gives.
const MOST_FULL_TARGETS: usize = 8;
/// A target that lies farther out than this shows a heavy tail.
const HEAVY_REACH: f64 = 12.0;
/// Counts are rare if less than this share of the rows have any.
const RARE_COUNTS: f64 = 0.1;
/// A batch of rare counts grows until it has as many that aren't 0 as this share of a usual one.
const COUNTED_IN_BATCH: f64 = 0.3;
/// A kernel so narrow that it holds fewer rows than this only fits their noise.
const ROWS_PER_KERNEL: usize = 3;
/// A reach, and the scale of the kernels that a KMN adds past it. Without them its tails end at the
/// farthest centre; kernels as wide as the reach would double its expected shortfall.
const TAIL_KERNELS: [(f64, f64); 5] =
    [(4.0, 1.0), (6.0, 2.5), (30.0, 9.0), (150.0, 50.0), (1e3, 300.0)];
/// With three targets or more, the most scales of a KMN before those, and their limit.
const LADDER_RUNGS: usize = 13;
const LADDER_TOP: f64 = 3.4;

impl Facts {
    /// Student-t components are slow on intervals, and would pile density up against a bound.
    fn suits_student_t(&self) -> bool {
        !(self.has_intervals || self.has_bounds)
    }
}

const MOST_HELD_OUT: f64 = 20_000.0;

/// The share of the rows that a member holds out for early stopping.
pub(crate) fn held_out_share(rows: usize) -> f64 {
    let rows = rows as f64;
    // The few members of a large table need more each, for the finish to have rows enough.
    let most = if rows < LARGE_TABLE as f64 { 400.0 } else { 1_000.0 };
    let held_out = (0.1 * rows).clamp(25.0, most).max(0.04 * rows).min(MOST_HELD_OUT);
    (held_out / rows).min(0.25)
}

/// The same for dated rows. It stays a tenth of a large table, since a stretch tells no more for
/// having more rows, and a short one is much like its neighbours.
pub(crate) fn dated_share(rows: usize) -> f64 {
    held_out_share(rows).max((MOST_HELD_OUT / rows as f64).min(0.1))
}

impl Settings {
    /// The options of `config`, with the rest from its recipe.
    pub fn new(config: &Config, facts: &Facts) -> Self {
        let recipe = match config.recipe.unwrap_or_default() {
            Recipe::Classic => classic(config),
            Recipe::Auto => auto(config, facts),
        };
        let recipe = if facts.counted_share.is_some() { recipe.for_counts() } else { recipe };
        let guide =
            config.guide.filter(|&guide| guide != GuideChoice::Auto).unwrap_or(recipe.guide);
        let mut settings = Self { guide, ..recipe.with(config) };
        settings.reconcile_scales(config);
        settings
    }

    /// These settings, for a target that has been given to a count family.
    fn for_counts(self) -> Self {
        Self {
            family: Family::NegativeBinomial,
            // So that even a count of millions can have the Poisson's variance.
            min_scale: 1e-5,
            support: Support::Auto,
            point_masses: AutoOr::Auto,
            resolution: AutoOr::Auto,
            ..self
        }
    }

    /// The settings that say how a table is read, which depend on no facts about it.
    pub fn for_reading(config: &Config) -> Self {
        Self::new(config, &Facts::default())
    }

    pub fn scaling(&self) -> Scaling {
        if self.data_normalization { self.tactics.scaling } else { Scaling::None }
    }

    /// The settings of networks that have only the guide's value, and model what it leaves over.
    pub fn upon_guide(&self) -> Self {
        let hidden_sizes = self.hidden_sizes.iter().take(2).map(|&size| size.min(24)).collect();
        Self { hidden_sizes, n_training_epochs: self.n_training_epochs.div_ceil(2), ..self.clone() }
    }

    /// The settings of the mixture that ignores the inputs.
    pub fn baseline(facts: &Facts, min_scale: f64) -> Self {
        let config = Config { early_stopping: Some(false), ..Config::default() };
        let (batch_size, usual) = (256, Self::new(&config, facts));
        let family = match usual.family {
            family if family.is_count() => family,
            _ if facts.suits_student_t() => Family::StudentT,
            _ => Family::Normal,
        };
        Self {
            // It is fitted without validation, so each component needs rows enough.
            n_centers: (facts.rows / (60 * facts.dims)).clamp(1, 8),
            min_scale,
            family,
            n_training_epochs: 400_usize.div_ceil(facts.rows.div_ceil(batch_size)),
            batch_size,
            learning_rate: 0.1,
            optimizer: Optimizer::Adam,
            y_noise_std: 0.0,
            // Without validation, the couplings would undo the shrinkage of their frame.
            tactics: Tactics { learns_couplings: false, ..usual.tactics },
            ..usual
        }
    }
}

fn classic(config: &Config) -> Settings {
    let model = config.model_kind();
    Settings {
        model,
        n_centers: if model == ModelKind::Mdn { 10 } else { 50 },
        min_scale: 1e-3,
        covariance_type: CovarianceType::Diagonal,
        family: Family::Normal,
        center_sampling_method: CenterSampling::KMeans,
        keep_edges: true,
        init_scales: vec![0.7, 0.3],
        train_scales: true,
        hidden_sizes: vec![16, 16],
        hidden_nonlinearity: Activation::Tanh,
        weight_normalization: false,
        data_normalization: true,
        n_frequencies: 0,
        monotone: Directions::new(),
        recipe: Recipe::Classic,
        effort: Effort::Normal,
        guide: GuideChoice::None,
        n_members: 1,
        n_training_epochs: 1000,
        batch_size: 256,
        learning_rate: 1e-3,
        optimizer: Optimizer::Adam,
        early_stopping: false,
        random_state: config.seed(),
        n_jobs: -1,
        x_noise_std: 0.0,
        y_noise_std: 0.0,
        dropout: 0.0,
        weight_decay: 0.0,
        l1_reg: 0.0,
        l2_reg: 0.0,
        entropy_reg_coef: 0.0,
        support: Support::Real,
        point_masses: AutoOr::Given(Vec::new()),
        resolution: AutoOr::Given(0.0),
        tactics: Tactics {
            scaling: Scaling::ZScore,
            shares_shift: false,
            whitens: false,
            centers_middle: false,
            pools_outputs: false,
            learns_couplings: true,
            kinds: 3,
            guides: 1,
            growth: 1.0,
            finishes: false,
            anneals: false,
            square_decay: 0.999,
            longest_gradient: f32::INFINITY,
            embedding_pace: 1.0,
            looks_up_values: false,
            smooths_kernels: false,
            magnifies_rare_inputs: false,
            greatest_regulation: 0.0,
            regulates_x_noise: false,
            regulates_dropout: false,
        },
    }
}

fn auto(config: &Config, facts: &Facts) -> Settings {
    let (rows, is_mdn) = (facts.rows.max(1), config.model_kind() == ModelKind::Mdn);
    let (batch_size, width, n_members) = match rows {
        ..2_500 => (64, 48, 6),
        2_500..LARGE_TABLE => (128, 48, 4),
        LARGE_TABLE..HUGE_TABLE => (256, 64, 2),
        HUGE_TABLE.. => (1024, 64, 2),
    };
    let effort = config.effort.unwrap_or_default();
    // Shares come from held-out rows, and a guide would smooth away noise that was asked for.
    let is_noisy =
        [config.x_noise_std, config.y_noise_std].into_iter().flatten().any(|std| std > 0.0);
    // A guide is fitted by least squares, to which rare counts look like wild values.
    let is_rare = facts.counted_share.is_some_and(|share| share < RARE_COUNTS);
    let is_guided =
        effort != Effort::Quick && config.early_stopping != Some(false) && !is_noisy && !is_rare;
    // A large table's networks still gain from more steps, for which a guided fit has the time.
    let pace = if is_guided && rows >= LARGE_TABLE { 70 } else { 35 };
    let steps = (pace * rows.isqrt()).clamp(1000.min(200 + 5 * rows), 20_000);
    // Rare counts make a batch's gradient mostly noise, and are soon learnt by heart. So the work goes
    // into larger batches, half the passes and more members, as far as enough steps are left.
    let growth = facts
        .counted_share
        .filter(|_| is_rare)
        .map_or(1, |share| ((COUNTED_IN_BATCH / share) as usize).min(steps / 2_000).clamp(1, 8));
    let (batch_size, steps, n_members) = match growth {
        1 => (batch_size, steps, n_members),
        _ => (growth * batch_size, steps / (2 * growth), 3 * n_members),
    };
    let batches = rows.div_ceil(config.batch_size.unwrap_or(batch_size));
    let n_centers = config.n_centers.unwrap_or(match (is_mdn, facts.dims) {
        (true, _) if is_rare => 2,
        (true, _) if rows < 100 => 3,
        (true, 2..=4) if rows >= 5_000 => 24,
        (true, _) => 8,
        (false, ..=1) => 64,
        (false, 2) => 200,
        // Centres can't fill a space of more targets, and each then only holds its own rows' noise.
        (false, dims) => (rows / (8 * dims)).clamp(12, if dims <= 4 { 200 } else { 32 }),
    });
    let reach = if config.data_normalization == Some(false) { 0.0 } else { facts.reach };
    // On very few rows, the tails must also allow for all that is still unknown.
    let is_heavy = (reach > HEAVY_REACH || rows < 100) && facts.suits_student_t();
    let covariance_type = match facts.dims {
        dims if facts.apart > 0 && dims <= facts.apart + 1 => CovarianceType::Diagonal,
        _ if config.family == Some(Family::Laplace) => CovarianceType::Diagonal,
        ..=MOST_FULL_TARGETS => CovarianceType::Full,
        _ => CovarianceType::Shared,
    };
    // Muon's cost grows with the cube of a layer's width.
    let is_narrow = config.hidden_sizes.iter().flatten().all(|&size| size <= 256);
    let n_training_epochs = steps.div_ceil(batches).max(2);
    // Two passes over a huge table already take more than the usual steps.
    let growth_steps = steps as f64 * rows.saturating_sub(HUGE_TABLE) as f64 / ROWS_PER_GROWTH;
    let may_grow = effort != Effort::Quick
        && config.hidden_sizes.is_none()
        && config.n_training_epochs.is_none();
    Settings {
        n_centers,
        covariance_type,
        family: if is_heavy { Family::StudentT } else { Family::Normal },
        init_scales: kernel_scales(
            n_centers.min(rows.div_ceil(ROWS_PER_KERNEL)),
            facts.dims,
            reach,
        ),
        keep_edges: facts.dims <= 2,
        // Members whose scales stay equal share their kernels, which makes queries far quicker.
        train_scales: config.data_normalization == Some(false),
        hidden_sizes: vec![width; 3],
        hidden_nonlinearity: Activation::Silu,
        n_frequencies: if facts.inputs.continuous <= 50 { USUAL_FREQUENCIES } else { 0 },
        recipe: Recipe::Auto,
        guide: if is_guided { GuideChoice::Kernel } else { GuideChoice::None },
        n_members: n_members * if effort == Effort::Thorough { 3 } else { 1 },
        n_training_epochs,
        batch_size,
        learning_rate: 0.012,
        optimizer: if is_narrow { Optimizer::Muon } else { Optimizer::Adam },
        early_stopping: true,
        weight_decay: if rows < LARGE_TABLE { 0.01 } else { 0.03 },
        support: Support::Auto,
        point_masses: AutoOr::Auto,
        resolution: AutoOr::Auto,
        tactics: Tactics {
            scaling: Scaling::Robust,
            shares_shift: true,
            // A frame knows nothing of added noise, which could swamp its narrow directions.
            whitens: facts.dims > facts.apart + 1
                && config.y_noise_std.is_none_or(|std| std == 0.0),
            centers_middle: facts.dims > 2,
            pools_outputs: true,
            learns_couplings: true,
            kinds: if effort == Effort::Thorough { 4 } else { 3 },
            // On few rows a guide is quick, and much depends on where its search happens to end.
            guides: if effort == Effort::Thorough && rows < 2_500 { 3 } else { 1 },
            growth: if may_grow {
                growth_steps / (n_training_epochs * batches) as f64
            } else {
                1.0
            },
            finishes: true,
            anneals: true,
            square_decay: 0.99,
            longest_gradient: 1.0,
            embedding_pace: 3.0,
            // Where there is less noise, other inputs make too many seem rough.
            looks_up_values: is_rare && !is_noisy,
            smooths_kernels: true,
            magnifies_rare_inputs: config.data_normalization != Some(false)
                && config.weight_normalization != Some(true),
            greatest_regulation: 2.0,
            regulates_x_noise: config.x_noise_std.is_none(),
            regulates_dropout: config.dropout.is_none(),
        },
        ..classic(config)
    }
}

/// From about half the distance between centres upward; for a long tail, toward its reach.
fn kernel_scales(centers: usize, dims: usize, reach: f64) -> Vec<f64> {
    let dims = dims.max(1) as f64;
    let finest = (2.0 / dims / (centers as f64).powf(1.0 / dims)).clamp(0.005, 0.25);
    let mut scales = vec![finest, 3.3 * finest, (13.0 * finest).clamp(0.4, 1.5)];
    if dims > 2.0 {
        // The more targets, the more sharply a row tells its kernel's scale, so the rungs close up.
        let step = (2.4 / dims).max(0.22);
        // One of them is 1, the size of the whitened targets themselves.
        let top = (LADDER_TOP.ln() / step).floor();
        let rungs = (0..LADDER_RUNGS).rev().map(|rung| (step * (top - rung as f64)).exp());
        scales = rungs.filter(|&scale| scale > 0.7 * finest).collect();
    }
    let wider =
        TAIL_KERNELS.into_iter().filter(|&(least, _)| reach > least).map(|(_, scale)| scale);
    let widest = scales[scales.len() - 1];
    scales.extend(wider.filter(|&scale| scale > 1.5 * widest));
    scales
}
