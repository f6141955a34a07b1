//! The description in a file of format 1. These types are frozen, whatever the engine's become.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Declares plain types that are read and written by the names of their fields and variants.
macro_rules! saved {
    ($($item:item)+) => { $(#[derive(Serialize, Deserialize)] #[serde(rename_all = "snake_case")] $item)+ };
}
pub(super) use saved;

saved! {
    #[serde(deny_unknown_fields)]
    pub(super) struct DescriptionV1 {
        pub format: u64,
        /// Options by their public names, which don't change.
        pub config: Map<String, Value>,
        pub schema: SchemaV1,
        pub space: SpaceV1,
        pub ensemble: EnsembleV1,
        pub baseline: EnsembleV1,
        pub summary: SummaryV1,
        pub curves: Vec<CurveV1>,
        pub calibration_rows: Option<usize>,
    }

    pub(super) struct SchemaV1 {
        pub roles: RolesV1,
        pub inputs: Vec<InputV1>,
        pub left_out: Vec<(String, String)>,
        /// Empty unless these are more than the inputs.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub offered: Vec<String>,
    }
    pub(super) struct RolesV1 {
        pub targets: Vec<String>,
        pub ignore: Vec<String>,
        pub categorical: Vec<String>,
        pub weight: Option<String>,
        pub time: Option<String>,
        pub group: Option<String>,
        pub right_censored: Option<String>,
        pub left_censored: Option<String>,
    }
    pub(super) struct InputV1 { pub name: String, pub encoding: EncodingV1, pub slots: SlotsV1 }
    pub(super) struct SlotsV1 {
        pub continuous: Option<usize>,
        pub other: Range<usize>,
        pub code: Option<usize>,
    }
    pub(super) enum EncodingV1 { Numeric(NumericV1), Categorical(CategoricalV1), Date(DateV1) }
    pub(super) struct NumericV1 {
        pub scaling: ScalingV1,
        pub center: f64,
        pub scale: f64,
        pub least: f64,
        pub median: f64,
        pub most: f64,
        pub has_gaps: bool,
    }
    pub(super) enum ScalingV1 { None, ZScore, Robust }
    pub(super) struct CategoricalV1 {
        pub levels: Vec<String>,
        pub counts: Vec<u64>,
        pub rows: u64,
        pub embedded: bool,
    }
    pub(super) struct DateV1 { pub trend: NumericV1, pub cycles: Vec<CycleV1> }
    pub(super) enum CycleV1 { Day, Week, Year }

    pub(super) struct SpaceV1 {
        pub maps: Vec<MapV1>,
        pub point_masses: Vec<f64>,
        pub grid: Option<GridV1>,
        pub horizon: Option<f64>,
    }
    pub(super) struct MapV1 {
        pub lower: Option<f64>,
        pub upper: Option<f64>,
        pub knee: f64,
        pub shift: f64,
        pub scale: f64,
    }
    pub(super) struct GridV1 { pub origin: f64, pub step: f64 }

    #[serde(deny_unknown_fields)]
    pub(super) struct EnsembleV1 {
        pub architecture: ArchitectureV1,
        pub head: HeadV1,
        pub members: usize,
    }
    pub(super) struct ArchitectureV1 {
        pub numeric: usize,
        pub continuous: usize,
        pub frequencies: usize,
        pub embeddings: Vec<EmbeddingV1>,
        pub hidden_sizes: Vec<usize>,
        pub activation: ActivationV1,
    }
    pub(super) struct EmbeddingV1 { pub levels: usize, pub width: usize }
    pub(super) enum ActivationV1 { Tanh, Relu, Elu, Silu, Identity }
    pub(super) struct HeadV1 {
        pub dims: usize,
        pub masses: usize,
        pub scales: ScaleRangeV1,
        pub mixture: MixtureV1,
    }
    pub(super) struct ScaleRangeV1 { pub ln_min: f32, pub ln_max: f32 }
    pub(super) enum MixtureV1 { Mdn(MdnV1), Kmn(KmnV1) }
    pub(super) struct MdnV1 {
        pub components: usize,
        pub family: FamilyV1,
        pub covariance: CovarianceV1,
        pub shared_shift: bool,
    }
    pub(super) enum FamilyV1 { Normal, StudentT, Laplace }
    pub(super) enum CovarianceV1 { Isotropic, Diagonal, Full }
    pub(super) struct KmnV1 { pub centers: Vec<f32>, pub scales: usize, pub train_scales: bool }

    pub(super) struct SummaryV1 {
        pub rows: usize,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub is_of_counts: bool,
        pub without_target: usize,
        pub without_weight: usize,
        pub censored: usize,
        pub weights: usize,
        pub target: Vec<String>,
        pub validation: Option<ValidationV1>,
        pub notes: Vec<String>,
    }
    pub(super) struct ValidationV1 { pub rows: usize, pub nll: f64, pub baseline_nll: f64 }
    pub(super) struct CurveV1 {
        pub epochs: Vec<f64>,
        pub training: Vec<f64>,
        pub validation: Vec<f64>,
        pub best_epoch: f64,
    }
}
