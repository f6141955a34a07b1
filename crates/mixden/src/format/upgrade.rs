//! From format 1 to format 2.

use crate::format::alike::{Convert, alike};
use crate::format::v1::*;
use crate::format::v2::*;

alike!(@ SchemaV1 => SchemaV2 { roles, inputs, left_out, offered; constants: Vec::new() });
alike!(@ RolesV1 => RolesV2 { targets, ignore, categorical, weight, time, group, right_censored, left_censored; frequency: None, event: None, interval_end: None, truncated_below: None, truncated_above: None, exposure: None, offset: None });
alike!(@ SummaryV1 => SummaryV2 { rows, without_target, without_weight, censored, weights, target, validation, notes; cases: None, without_exposure: 0, guide_gain: None });
alike!(@ MapV1 => MapV2 { lower, upper, knee, shift, scale; rims: [None; 2] });
alike!(@ InputV1 => InputV2 { name, encoding, slots });
alike!(@ EncodingV1 => EncodingV2 [Numeric(it), Categorical(it), Date(it)]);
// Format 1 took an infinity for the greatest or least value, and `01` for the level `1`.
alike!(@ NumericV1 => NumericV2 { scaling, center, scale, least, median, most, has_gaps; has_minus_infinity: false, has_infinity: false, mark: None });
alike!(@ CategoricalV1 => CategoricalV2 { levels, counts, rows, embedded; merges_spellings: true });
alike!(@ DateV1 => DateV2 { trend, cycles; order: None });
alike!(SlotsV1, ScalingV1, CycleV1);
alike!((String, String));
alike!(@ ValidationV1 => ValidationV2 { rows, nll, baseline_nll; errors: None });

impl Convert<SpaceV2> for SpaceV1 {
    /// Only a lone target had point masses or a grid.
    fn convert(mut self) -> SpaceV2 {
        let kind = |map: MapV1| KindV2 {
            map: map.convert(),
            point_masses: std::mem::take(&mut self.point_masses),
            grid: self.grid.take(),
        };
        SpaceV2 {
            kinds: self.maps.into_iter().map(kind).collect(),
            horizon: self.horizon,
            truncation: [None, None],
        }
    }
}
alike!(@ EnsembleV1 => EnsembleV2 { architecture, head, members });
alike!(@ HeadV1 => HeadV2 { dims, masses, scales, mixture; axes: Vec::new() });
alike!(@ MixtureV1 => MixtureV2 [Mdn(it), Kmn(it)]);
alike!(@ MdnV1 => MdnV2 { components, family, covariance, shared_shift; is_whitened: false, has_slopes: false });
alike!(@ CovarianceV1 => CovarianceV2 [Isotropic, Diagonal, Full]);
alike!(@ KmnV1 => KmnV2 { centers, scales, train_scales; mass_logits: Vec::new(), frame: Vec::new() });
alike!(@ FamilyV1 => FamilyV2 [Normal, StudentT, Laplace]);
alike!(@ ArchitectureV1 => ArchitectureV2 { numeric, continuous, frequencies, embeddings, hidden_sizes, activation; lookups: Vec::new() });
alike!(EmbeddingV1, ActivationV1, ScaleRangeV1);

impl DescriptionV1 {
    pub fn upgrade(self) -> DescriptionV2 {
        let mut schema: SchemaV2 = self.schema.convert();
        if self.summary.is_of_counts {
            schema.roles.frequency = schema.roles.weight.take();
        }
        let part =
            PartV2 { footing: FootingV2::Plain, share: 1.0, networks: self.ensemble.convert() };
        let mut config = self.config;
        config.insert("guide".into(), "none".into());
        DescriptionV2 {
            format: FORMAT_VERSION,
            config,
            schema,
            space: self.space.convert(),
            stacks: vec![StackV2 { guidance: None, parts: vec![part] }],
            finish: FinishV2 { spread: 1.0, shift: 0.0, tails: [None, None] },
            monotone: Vec::new(),
            baseline: self.baseline.convert(),
            summary: self.summary.convert(),
            curves: self.curves,
            calibration_rows: self.calibration_rows,
        }
    }
}
