//! The description in a file of format 2, which is frozen: a change needs a new format.
//!
//! Parts that haven't changed keep the types of format 1.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::format::guide::GuideV2;
use crate::format::v1::*;

/// The newest format that this release reads, and the one that it writes.
pub const FORMAT_VERSION: u64 = 2;

saved! {
    #[serde(deny_unknown_fields)]
    pub(super) struct DescriptionV2 {
        pub format: u64,
        /// Options by their public names, which don't change.
        pub config: Map<String, Value>,
        pub schema: SchemaV2,
        pub space: SpaceV2,
        pub stacks: Vec<StackV2>,
        pub finish: FinishV2,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub monotone: Vec<MonotoneV2>,
        pub baseline: EnsembleV2,
        pub summary: SummaryV2,
        pub curves: Vec<CurveV1>,
        pub calibration_rows: Option<usize>,
    }

    pub(super) struct SchemaV2 {
        pub roles: RolesV2,
        pub inputs: Vec<InputV2>,
        pub left_out: Vec<(String, String)>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub constants: Vec<(String, String)>,
        /// Empty unless these are more than the inputs.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub offered: Vec<String>,
    }

    pub(super) struct InputV2 { pub name: String, pub encoding: EncodingV2, pub slots: SlotsV1 }
    pub(super) enum EncodingV2 { Numeric(NumericV2), Categorical(CategoricalV2), Date(DateV2) }
    pub(super) struct NumericV2 {
        pub scaling: ScalingV1,
        pub center: f64,
        pub scale: f64,
        pub least: f64,
        pub median: f64,
        pub most: f64,
        pub has_gaps: bool,
        pub has_minus_infinity: bool,
        pub has_infinity: bool,
        pub mark: Option<DecimalMarkV2>,
    }
    pub(super) enum DecimalMarkV2 { Point, Comma }
    pub(super) struct CategoricalV2 {
        pub levels: Vec<String>,
        pub counts: Vec<u64>,
        pub rows: u64,
        pub embedded: bool,
        pub merges_spellings: bool,
    }
    pub(super) struct DateV2 { pub trend: NumericV2, pub cycles: Vec<CycleV1>, pub order: Option<DateOrderV2> }
    pub(super) enum DateOrderV2 { DayFirst, MonthFirst }

    pub(super) struct RolesV2 {
        pub targets: Vec<String>,
        pub ignore: Vec<String>,
        pub categorical: Vec<String>,
        pub weight: Option<String>,
        pub frequency: Option<String>,
        pub time: Option<String>,
        pub group: Option<String>,
        pub right_censored: Option<String>,
        pub left_censored: Option<String>,
        pub event: Option<String>,
        pub interval_end: Option<String>,
        pub truncated_below: Option<String>,
        pub truncated_above: Option<String>,
        pub exposure: Option<String>,
        pub offset: Option<String>,
    }

    pub(super) struct SpaceV2 { pub kinds: Vec<KindV2>, pub horizon: Option<f64>, pub truncation: [Option<TruncatedSideV2>; 2] }
    pub(super) struct TruncatedSideV2 { pub outermost: Option<f64>, pub is_strict: bool }
    pub(super) struct KindV2 { pub map: MapV2, pub point_masses: Vec<f64>, pub grid: Option<GridV1> }

    pub(super) struct MapV2 {
        pub lower: Option<f64>,
        pub upper: Option<f64>,
        pub knee: f64,
        pub shift: f64,
        pub scale: f64,
        pub rims: [Option<f64>; 2],
    }

    pub(super) struct SummaryV2 {
        pub rows: usize,
        pub cases: Option<u64>,
        pub without_target: usize,
        pub without_weight: usize,
        pub without_exposure: usize,
        pub censored: usize,
        pub weights: usize,
        pub target: Vec<String>,
        pub validation: Option<ValidationV2>,
        pub guide_gain: Option<f64>,
        pub notes: Vec<String>,
    }
    pub(super) struct ValidationV2 {
        pub rows: usize,
        pub nll: f64,
        pub baseline_nll: f64,
        pub errors: Option<ErrorsV2>,
    }
    pub(super) struct ErrorsV2 { pub standard_error: f64, pub gain_error: f64, pub units: usize }

    pub(super) struct StackV2 { pub guidance: Option<GuidanceV2>, pub parts: Vec<PartV2> }
    pub(super) struct GuidanceV2 { pub guide: GuideV2, pub unit: f64, pub rows: usize }
    pub(super) struct PartV2 { pub footing: FootingV2, pub share: f64, pub networks: EnsembleV2 }
    pub(super) enum FootingV2 { Plain, Beside, Upon, Both }

    #[serde(deny_unknown_fields)]
    pub(super) struct EnsembleV2 {
        pub architecture: ArchitectureV2,
        pub head: HeadV2,
        pub members: usize,
    }
    pub(super) struct ArchitectureV2 {
        pub numeric: usize,
        pub continuous: usize,
        pub frequencies: usize,
        pub embeddings: Vec<EmbeddingV1>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub lookups: Vec<LookupV2>,
        pub hidden_sizes: Vec<usize>,
        pub activation: ActivationV1,
    }
    pub(super) struct LookupV2 { pub slot: usize, pub values: Vec<f32> }
    pub(super) struct HeadV2 {
        pub dims: usize,
        pub masses: usize,
        pub axes: Vec<AxisV2>,
        pub scales: ScaleRangeV1,
        pub mixture: MixtureV2,
    }
    pub(super) struct AxisV2 { pub masses: usize, pub is_rounded: bool, pub is_apart: bool }
    pub(super) enum MixtureV2 { Mdn(MdnV2), Kmn(KmnV2) }
    pub(super) struct MdnV2 {
        pub components: usize,
        pub family: FamilyV2,
        pub covariance: CovarianceV2,
        pub shared_shift: bool,
        pub is_whitened: bool,
        pub has_slopes: bool,
    }
    pub(super) enum CovarianceV2 { Isotropic, Diagonal, Shared, Full }
    pub(super) struct KmnV2 { pub centers: Vec<f32>, pub scales: usize, pub train_scales: bool, pub mass_logits: Vec<f32>, pub frame: Vec<f32> }
    pub(super) enum FamilyV2 { Normal, StudentT, Laplace, Poisson, NegativeBinomial }

    pub(super) struct MonotoneV2 { pub slot: MonotoneSlotV2, pub knots: Vec<f64>, pub heights: Vec<[f64; 3]>, pub rows: usize }
    pub(super) struct MonotoneSlotV2 { pub index: usize, pub is_squashed: bool, pub is_falling: bool }

    pub(super) struct FinishV2 { pub spread: f64, pub shift: f64, pub tails: [Option<TailV2>; 2] }
    pub(super) struct TailV2 { pub law: LawV2, pub shape_error: f64, pub rows: usize }
    pub(super) struct LawV2 { pub probability: f64, pub scale: f64, pub shape: f64 }
}
