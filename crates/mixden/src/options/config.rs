//! The one source of option names and descriptions, for every front.

use mixden_data::{Error, Result};
use mixden_dist::Family;
use mixden_kernel::Activation;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::options::choices::{
    AutoOr, CenterSampling, CovarianceType, Directions, Effort, GuideChoice, ModelKind, Optimizer,
    Recipe, Support,
};
use crate::options::tactics::Tactics;

/// What a front needs to know to offer an option.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct OptionInfo {
    /// The name, in snake case.
    pub name: &'static str,
    /// The heading under which it is listed.
    pub group: &'static str,
    /// The only model that takes it, if both don't.
    pub only_for: Option<ModelKind>,
    /// The form of its value: `N`, `X`, `BOOL`, `NAME`, or a list such as `N,...`.
    pub value: &'static str,
    /// What it does.
    pub help: &'static str,
}

impl OptionInfo {
    /// A value as the command line spells it.
    fn read(&self, text: &str) -> Value {
        let (name, form) = (self.name, self.value);
        let scalar =
            |text: &str| match (text.parse::<i64>(), text.parse::<u64>(), text.parse::<f64>()) {
                (Ok(whole), ..) => Value::from(whole),
                (_, Ok(whole), _) => Value::from(whole),
                (.., Ok(number)) if number.is_finite() => Value::from(number),
                (.., Ok(number)) if number.is_infinite() && name == "support" => Value::Null,
                _ => text.parse::<bool>().map_or_else(|_| Value::from(text), Value::from),
            };
        let text = text.trim().trim_start_matches('[').trim_end_matches(']');
        let is_list = text.contains(',') || (form.ends_with("...") && text != "auto");
        match text {
            "" | "none" if is_list => Value::Array(Vec::new()),
            _ if is_list => text.split(',').map(|item| scalar(item.trim())).collect(),
            _ => scalar(text),
        }
    }
}

macro_rules! options {
    ($($group:literal $only:expr => { $($(#[doc = $help:literal])+ $name:ident: $type:ty = $value:literal,)+ })+) => {
        /// The options of a fit. The recipe fills in those left unset.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct Config {
            $($(
                $(#[doc = $help])+
                #[serde(default, skip_serializing_if = "Option::is_none")]
                pub $name: Option<$type>,
            )+)+
        }

        /// The options of a fit, every one filled in.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub(crate) struct Settings {
            $($(pub $name: $type,)+)+
            pub tactics: Tactics,
        }

        impl Settings {
            /// These settings, overridden by the options that `config` sets.
            pub fn with(self, config: &Config) -> Self {
                Self { $($($name: config.$name.clone().unwrap_or(self.$name),)+)+ tactics: self.tactics }
            }

            /// The settings that apply to the model, as options.
            fn to_config(&self) -> Config {
                let applies = |only: Option<ModelKind>| only.is_none_or(|only| only == self.model);
                Config { $($($name: applies($only).then(|| self.$name.clone()),)+)+ }
            }
        }

        impl Config {
            /// Every option, in the order in which they are documented.
            pub const OPTIONS: &[OptionInfo] = &[$($(OptionInfo {
                name: stringify!($name),
                group: $group,
                only_for: $only,
                value: $value,
                help: concat!($($help),+).trim_ascii(),
            },)+)+];

            /// These options, with the unset ones taken from `fallback`.
            pub fn or(&self, fallback: &Self) -> Self {
                Self { $($($name: self.$name.clone().or_else(|| fallback.$name.clone()),)+)+ }
            }

            fn set_known(&mut self, name: &str, value: Value) -> serde_json::Result<()> {
                $($(if name == stringify!($name) {
                    return serde_json::from_value(value).map(|value| self.$name = value);
                })+)+
                Ok(())
            }
        }
    };
}

options! {
    "Mixture" None => {
        /// The model: mdn (the default) or kmn.
        model: ModelKind = "NAME",
        /// Components of an MDN, or centres of a KMN.
        n_centers: usize = "N",
        /// The smallest scale of a component, in standard deviations of the target.
        min_scale: f64 = "X",
    }
    "Mixture" Some(ModelKind::Mdn) => {
        /// With several targets: isotropic, diagonal, shared or full.
        covariance_type: CovarianceType = "NAME",
        /// The components: normal, student_t or laplace; for counts, poisson or negative_binomial.
        family: Family = "NAME",
    }
    "Mixture" Some(ModelKind::Kmn) => {
        /// How centres are chosen: all, random, k_means, agglomerative or distance.
        center_sampling_method: CenterSampling = "NAME",
        /// Keep the extreme targets as centres.
        keep_edges: bool = "BOOL",
        /// The scales of the kernels at each centre, in standard deviations of the target.
        init_scales: Vec<f64> = "X,...",
        /// Learn the scales along with the weights.
        train_scales: bool = "BOOL",
    }
    "Network" None => {
        /// The width of each hidden layer.
        hidden_sizes: Vec<usize> = "N,...",
        /// The activation: tanh, relu, elu, silu or identity.
        hidden_nonlinearity: Activation = "NAME",
        /// Learn the length of each unit's weights apart from their direction.
        weight_normalization: bool = "BOOL",
        /// Centre and scale the inputs and targets.
        data_normalization: bool = "BOOL",
        /// Learnt periodic features for each numeric input; 0 for none.
        n_frequencies: usize = "N",
        /// Numeric inputs with which every quantile and the mean may only rise (1) or fall (-1).
        monotone: Directions = "COLUMN=1|-1,...",
    }
    "Training" None => {
        /// What fills in the options left unset: auto (the default) or classic.
        recipe: Recipe = "NAME",
        /// How much work a fit does: quick (plain networks alone), normal or thorough.
        effort: Effort = "NAME",
        /// The model of the mean that networks stand on: auto, none, linear, kernel, or exact,
        /// which keeps training rows in the model.
        guide: GuideChoice = "NAME",
        /// Members of the ensemble. With a guide, each has a network of every kind.
        n_members: usize = "N",
        /// Passes over the training rows; with early stopping, the most allowed.
        n_training_epochs: usize = "N",
        /// Rows in one training step.
        batch_size: usize = "N",
        /// The optimiser's step size; under the auto recipe, its peak.
        learning_rate: f64 = "X",
        /// The optimiser: adam or muon.
        optimizer: Optimizer = "NAME",
        /// Hold out validation rows, keep the weights that score best on them, and stop when
        /// they no longer improve.
        early_stopping: bool = "BOOL",
        /// The seed of every random choice; 0 if unset.
        random_state: u64 = "N",
        /// Threads; all cores if unset or -1, all but one if -2. The model doesn't depend on it.
        n_jobs: i64 = "N",
    }
    "Regularisers" None => {
        /// Gaussian noise added to the standardised numeric inputs, afresh for every batch. If
        /// unset, the auto recipe lets validation set it.
        x_noise_std: f64 = "X",
        /// Gaussian noise added to the standardised targets, afresh for every batch.
        y_noise_std: f64 = "X",
        /// The chance that a hidden unit is dropped in training. If unset, the auto recipe lets
        /// validation set it.
        dropout: f64 = "X",
        /// Decoupled decay: each step shrinks the weights by this times the learning rate.
        weight_decay: f64 = "X",
        /// Adds this multiple of the sum of absolute weights to the loss.
        l1_reg: f64 = "X",
        /// Adds this multiple of the sum of squared weights to the loss.
        l2_reg: f64 = "X",
        /// Adds this multiple of the entropy of the mixture weights to the loss.
        entropy_reg_coef: f64 = "X",
    }
    "Target" None => {
        /// The values a target can take: auto, real, positive, or two bounds. Like the next two, it
        /// can be a list with an entry for each target, which a command line parts by semicolons.
        support: Support = "NAME|X,X",
        /// Values with a probability of their own: auto, or a list (which may be empty).
        point_masses: AutoOr<Vec<f64>> = "auto|X,...",
        /// The step to which the target is rounded: auto, or a number; 0 is continuous.
        resolution: AutoOr<f64> = "auto|X",
    }
}

impl Settings {
    /// Keeps a KMN's kernels at or above `min_scale`, by moving whichever of the two was unset.
    pub fn reconcile_scales(&mut self, config: &Config) {
        if self.model != ModelKind::Kmn {
            return;
        }
        if config.min_scale.is_none() {
            self.min_scale = self.init_scales.iter().copied().fold(self.min_scale, f64::min);
        } else if config.init_scales.is_none() {
            self.init_scales.iter_mut().for_each(|scale| *scale = scale.max(self.min_scale));
            self.init_scales.dedup();
        }
    }

    /// The options that give this model again.
    pub fn to_saved_config(&self) -> Config {
        let takes_all =
            self.model == ModelKind::Kmn && self.center_sampling_method == CenterSampling::All;
        Config {
            n_jobs: None,
            monotone: (!self.monotone.is_empty()).then(|| self.monotone.clone()),
            n_centers: (!takes_all).then_some(self.n_centers),
            x_noise_std: (!self.tactics.regulates_x_noise).then_some(self.x_noise_std),
            dropout: (!self.tactics.regulates_dropout).then_some(self.dropout),
            ..self.to_config()
        }
    }
}

/// Reads `age=1,price=-1`. A name may have commas of its own.
fn directions(text: &str) -> Result<Directions> {
    let (mut read, mut item) = (Directions::new(), String::new());
    for piece in text.split_inclusive(',').filter(|_| text != "none") {
        item.push_str(piece);
        let pair = item.trim_end_matches(',').rsplit_once('=');
        if let Some((name, Ok(direction))) = pair.map(|(name, it)| (name.trim(), it.trim().parse()))
        {
            if read.insert(name.into(), direction).is_some() {
                return Err(Error::option("monotone", format!("names `{name}` twice")));
            }
            item.clear();
        }
    }
    let problem =
        || format!("can't be `{text}`: give each column a direction, as in age=1,price=-1");
    if item.is_empty() { Ok(read) } else { Err(Error::option("monotone", problem())) }
}

impl Config {
    /// Reads options by name, as TOML files and Python keywords give them. Null means unset.
    pub fn from_map(options: Map<String, Value>) -> Result<Self> {
        let mut config = Self::default();
        options.into_iter().try_for_each(|(name, value)| config.set(&name, value))?;
        Ok(config)
    }

    /// The options that are set, by name.
    pub fn to_map(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(options)) => options,
            _ => unreachable!("a struct serialises to an object"),
        }
    }

    /// Sets one option by name. Null unsets it.
    pub fn set(&mut self, name: &str, value: Value) -> Result<()> {
        let form = Self::info(name)?.value;
        let shown = value.to_string();
        self.set_known(name, value).map_err(|error| {
            let problem = if form.starts_with("auto|") {
                format!(
                    "expected {}, or one of those for each target",
                    form.replace('|', " or ")
                        .replace("X,...", "a list of numbers")
                        .replace('X', "a number")
                )
            } else if name == "monotone" {
                "expected 1 or -1 for each column's name, as in {\"age\": 1, \"price\": -1}".into()
            } else {
                error
                    .to_string()
                    .replace("usize", "a whole number, 0 or more")
                    .replace("u64", "a whole number, 0 or more")
                    .replace("i64", "a whole number")
                    .replace("f64", "a number")
            };
            Error::option(name, format!("can't be {shown}: {problem}"))
        })
    }

    /// Sets one option from the command line's form: lists have commas, and `none` is an empty one.
    /// Semicolons part the entries for several targets.
    pub fn set_text(&mut self, name: &str, text: &str) -> Result<()> {
        let option = Self::info(name)?;
        if name == "monotone" {
            return directions(text).map(|read| self.monotone = Some(read));
        }
        let value = match option.group == "Target" && text.contains(';') {
            true => text.split(';').map(|entry| option.read(entry)).collect(),
            false => option.read(text),
        };
        self.set(name, value)
    }

    /// The model to fit.
    pub fn model_kind(&self) -> ModelKind {
        self.model.unwrap_or_default()
    }

    /// The seed of every random choice.
    pub fn seed(&self) -> u64 {
        self.random_state.unwrap_or(0)
    }

    fn info(name: &str) -> Result<&'static OptionInfo> {
        Self::OPTIONS.iter().find(|option| option.name == name).ok_or_else(|| {
            let known: Vec<_> = Self::OPTIONS.iter().map(|option| option.name).collect();
            Error::UnknownOption { name: name.into(), known: known.join(", ") }
        })
    }
}
