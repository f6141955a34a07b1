//! The values of options that are more than a number.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Which of the two models to fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelKind {
    /// A mixture density network: the network places, scales and weights the components.
    #[default]
    Mdn,
    /// A kernel mixture network: the network weights kernels that stand at fixed centres.
    Kmn,
}

/// What fills in the options left unset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipe {
    /// The best that we know for the data at hand.
    #[default]
    Auto,
    /// The papers' plain model.
    Classic,
}

/// How much work a fit does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    /// Plain networks alone.
    Quick,
    /// A guide, and networks that stand on it too.
    #[default]
    Normal,
    /// A larger guide and more members, in up to ten times as long.
    Thorough,
}

/// The model of the targets' mean that networks stand on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuideChoice {
    /// What the recipe and the effort call for.
    Auto,
    /// No guide.
    None,
    /// A ridge regression.
    Linear,
    /// That, plus kernels at blends of training rows.
    Kernel,
    /// That, plus kernels at the training rows, which the model then holds.
    Exact,
}

/// The shape of an MDN's components when there are several targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CovarianceType {
    /// One scale a component.
    Isotropic,
    /// One scale for each component and target.
    Diagonal,
    /// One learnt correlation matrix for all components and rows, within scales that depend on x.
    Shared,
    /// A whole matrix a component.
    Full,
}

/// How a KMN takes its centres from the training targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CenterSampling {
    /// Every distinct target.
    All,
    /// A random choice of distinct targets.
    Random,
    /// The means of k-means clusters.
    KMeans,
    /// The means of complete-linkage clusters.
    Agglomerative,
    /// Farthest point first.
    Distance,
}

/// The rule that turns gradients into steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Optimizer {
    /// Adam for every weight.
    Adam,
    /// Orthogonalised momentum for the hidden matrices, and Adam for the rest.
    Muon,
}

/// For some inputs, by name: 1 if the target rises with it, −1 if it falls, or 0 for either.
pub type Directions = BTreeMap<String, i64>;

/// The values that a target can take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Support {
    /// Inferred from the training targets.
    Auto,
    /// The whole real line.
    Real,
    /// From zero up.
    Positive,
    /// Between a lower and an upper bound; `None` leaves that side open.
    Between(Option<f64>, Option<f64>),
    /// One of the others for each target.
    Each(Vec<Support>),
}

impl TryFrom<Value> for Support {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value.as_str() {
            Some("auto") => Ok(Self::Auto),
            Some("real") => Ok(Self::Real),
            Some("positive") => Ok(Self::Positive),
            _ => Deserialize::deserialize(&value)
                .map(|(lower, upper)| Self::Between(lower, upper))
                .or_else(|_| Deserialize::deserialize(&value).map(Self::Each))
                .map_err(|_| "expected `auto`, `real`, `positive` or two bounds, or one of those for each target"),
        }
    }
}

impl From<Support> for Value {
    fn from(support: Support) -> Self {
        match support {
            Support::Auto => json!("auto"),
            Support::Real => json!("real"),
            Support::Positive => json!("positive"),
            Support::Between(lower, upper) => json!([lower, upper]),
            Support::Each(entries) => json!(entries),
        }
    }
}

/// A value that is either given or inferred from the training targets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AutoOr<T> {
    /// Inferred.
    Auto,
    /// Given.
    #[serde(untagged)]
    Given(T),
    /// One of the others for each target.
    #[serde(untagged)]
    Each(Vec<AutoOr<T>>),
}

/// An option that is one value for all the targets, or a list with an entry for each.
pub(crate) trait PerTarget: Sized {
    fn list(&self) -> Option<&[Self]>;

    /// The entries of the list, or else the one value.
    fn entries(&self) -> &[Self] {
        self.list().unwrap_or(std::slice::from_ref(self))
    }

    fn of_target(&self, target: usize) -> &Self {
        self.list().map_or(self, |entries| &entries[target])
    }
}

impl PerTarget for Support {
    fn list(&self) -> Option<&[Self]> {
        if let Self::Each(entries) = self { Some(entries) } else { None }
    }
}

impl<T> PerTarget for AutoOr<T> {
    fn list(&self) -> Option<&[Self]> {
        if let Self::Each(entries) = self { Some(entries) } else { None }
    }
}
