//! The recipes: the value of every option that was left unset.

use mixden_dist::Family;
use mixden_kernel::Activation;

use crate::config::Settings;
use crate::{AutoOr, CenterSampling, Config, CovarianceType, InputLayout, ModelKind, Optimizer, Recipe, Scaling, Support, knob};

/// What a recipe may know of the training data.
#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    pub rows: usize,
    pub dims: usize,
    pub inputs: InputLayout,
    /// Whether some targets are known only to lie in an interval.
    pub has_intervals: bool,
}

impl Settings {
    /// The options of `config`, with the rest from its recipe.
    pub fn new(config: &Config, facts: &Facts) -> Self {
        match config.recipe.unwrap_or_default() {
            Recipe::Classic => classic(config),
            Recipe::Auto => auto(config, facts),
        }
        .with(config)
    }

    /// The settings that say how a table is read, which depend on no facts about it.
    pub fn for_reading(config: &Config) -> Self {
        Self::new(config, &Facts::default())
    }

    pub fn scaling(&self) -> Scaling {
        match (self.data_normalization, self.recipe) {
            (false, _) => Scaling::None,
            (true, Recipe::Classic) => Scaling::ZScore,
            (true, Recipe::Auto) => Scaling::Robust,
        }
    }

    /// The settings of the mixture that ignores the inputs.
    pub fn baseline(facts: &Facts, min_scale: f64) -> Self {
        let config = Config { early_stopping: Some(false), ..Config::default() };
        let batch_size = 256;
        Self {
            // It is fitted without validation, so each component needs rows enough.
            n_centers: (facts.rows / (60 * facts.dims)).clamp(1, 8),
            min_scale,
            family: if facts.has_intervals { Family::Normal } else { Family::StudentT },
            n_training_epochs: 400_usize.div_ceil(facts.rows.div_ceil(batch_size)),
            batch_size,
            learning_rate: 0.1,
            optimizer: Optimizer::Adam,
            y_noise_std: 0.0,
            ..Self::new(&config, facts)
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
        recipe: Recipe::Classic,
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
    }
}

fn auto(config: &Config, facts: &Facts) -> Settings {
    let rows = facts.rows.max(1);
    let batch_size = config.batch_size.unwrap_or(if rows < 3000 { 64 } else { 256 });
    let steps = knob("steps", (60.0 * (rows as f64).sqrt()).clamp(2000.0, 30_000.0)) as usize;
    let is_full = facts.dims <= 8 && config.family != Some(Family::Laplace);
    let is_mdn = config.model_kind() == ModelKind::Mdn;
    Settings {
        n_centers: if is_mdn { 5 } else { 50 },
        covariance_type: if is_full { CovarianceType::Full } else { CovarianceType::Diagonal },
        init_scales: vec![0.3, 0.1, 0.03],
        train_scales: false,
        hidden_sizes: vec![64; 3],
        hidden_nonlinearity: Activation::Silu,
        n_frequencies: if facts.inputs.continuous <= 100 { 4 } else { 0 },
        recipe: Recipe::Auto,
        n_members: if rows < 20_000 { 6 } else { 4 },
        n_training_epochs: steps.div_ceil(rows.div_ceil(batch_size)),
        batch_size,
        learning_rate: 5e-3,
        early_stopping: true,
        weight_decay: 0.01,
        support: Support::Auto,
        point_masses: AutoOr::Auto,
        resolution: AutoOr::Auto,
        ..classic(config)
    }
}
