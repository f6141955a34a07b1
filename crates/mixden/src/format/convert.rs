//! Between the engine's types and those of the newest format.

use std::sync::Arc;

use mixden_data::cells::date::DateOrder;
use mixden_data::cells::number::DecimalMark;
use mixden_data::schema::{Categorical, Cycle, Date, Encoding, Numeric};
use mixden_data::{Input, Result, Roles, Scaling, Schema, Slots};
use mixden_dist::{Family, Grid, TailLaw, TargetKind, TargetMap, TargetSpace, TruncatedSide};
use mixden_kernel::{Activation, Buffer};
use safetensors::SafeTensors;

use crate::finish::validation::{Validation, ValidationErrors};
use crate::format::alike::{Convert, alike};
use crate::format::guide::GuideV2;
use crate::format::tensors::{Tensor, bad};
use crate::format::v1::*;
use crate::format::v2::*;
use crate::likelihood::head::{Head, HeadKind, Kmn, ScaleRange};
use crate::likelihood::mdn::Mdn;
use crate::likelihood::mixed::axes::HeadAxis;
use crate::model::calibration::Calibration;
use crate::model::fitted::Model;
use crate::model::summary::Summary;
use crate::network::architecture::{Architecture, Embedding};
use crate::network::lookup::Lookup;
use crate::network::parameters::Network;
use crate::options::choices::CovarianceType;
use crate::options::config::Config;
use crate::stack::ensemble::{Ensemble, Part, Stack};
use crate::stack::finishing::{Finishing, FittedTail};
use crate::stack::guidance::{Footing, Guidance};
use crate::stack::monotone::{MonotoneEffect, MonotoneSlot};
use crate::train::curve::Curve;

const BASELINE: &str = "baseline";

alike! {
    RolesV2 = Roles { targets, ignore, categorical, weight, frequency, time, group, right_censored, left_censored, event, interval_end, truncated_below, truncated_above, exposure, offset }
    SlotsV1 = Slots { continuous, other, code }
    EncodingV2 = Encoding [Numeric(it), Categorical(it), Date(it)]
    NumericV2 = Numeric { scaling, center, scale, least, median, most, has_gaps, has_minus_infinity, has_infinity, mark }
    DecimalMarkV2 = DecimalMark [Point, Comma]
    ScalingV1 = Scaling [None, ZScore, Robust]
    CategoricalV2 = Categorical { levels, counts, rows, embedded, merges_spellings }
    DateV2 = Date { trend, cycles, order }
    DateOrderV2 = DateOrder [DayFirst, MonthFirst]
    CycleV1 = Cycle [Day, Week, Year]
    SpaceV2 = TargetSpace { kinds, horizon, truncation }
    TruncatedSideV2 = TruncatedSide { outermost, is_strict }
    KindV2 = TargetKind { map, point_masses, grid }
    MapV2 = TargetMap { lower, upper, knee, shift, scale, rims }
    GridV1 = Grid { origin, step }
    ArchitectureV2 = Architecture { numeric, continuous, frequencies, embeddings, lookups, hidden_sizes, activation }
    LookupV2 = Lookup { slot, values }
    EmbeddingV1 = Embedding { levels, width }
    ActivationV1 = Activation [Tanh, Relu, Elu, Silu, Identity]
    HeadV2 = Head { dims, masses, axes, scales, mixture }
    AxisV2 = HeadAxis { masses, is_rounded, is_apart }
    ScaleRangeV1 = ScaleRange { ln_min, ln_max }
    MixtureV2 = HeadKind [Mdn(it), Kmn(it)]
    MdnV2 = Mdn { components, family, covariance, shared_shift, is_whitened, has_slopes }
    FamilyV2 = Family [Normal, StudentT, Laplace, Poisson, NegativeBinomial]
    CovarianceV2 = CovarianceType [Isotropic, Diagonal, Shared, Full]
    KmnV2 = Kmn { centers, scales, train_scales, mass_logits, frame }
    SummaryV2 = Summary { rows, cases, without_target, without_weight, without_exposure, censored, weights, target, validation, guide_gain, notes }
    ValidationV2 = Validation { rows, nll, baseline_nll, errors }
    ErrorsV2 = ValidationErrors { standard_error, gain_error, units }
    FootingV2 = Footing [Plain, Beside, Upon, Both]
    MonotoneV2 = MonotoneEffect { slot, knots, heights, rows }
    MonotoneSlotV2 = MonotoneSlot { index, is_squashed, is_falling }
    FinishV2 = Finishing { spread, shift, tails }
    TailV2 = FittedTail { law, shape_error, rows }
    LawV2 = TailLaw { probability, scale, shape }
    CurveV1 = Curve { epochs, training, validation, best_epoch }
}

impl DescriptionV2 {
    /// Adds the weights to `tensors`.
    pub fn of(model: &Model, tensors: &mut Vec<Tensor>) -> Self {
        let stacks = model.ensemble.stacks.iter().enumerate();
        Self {
            format: FORMAT_VERSION,
            config: model.config.to_map(),
            schema: SchemaV2::of(&model.schema),
            space: TargetSpace::clone(&model.space).convert(),
            stacks: stacks.map(|(index, stack)| StackV2::of(stack, index, tensors)).collect(),
            finish: model.ensemble.finishing.convert(),
            monotone: model.ensemble.effects.clone().convert(),
            baseline: EnsembleV2::of(&model.baseline.stacks[0].parts[0], BASELINE, tensors),
            summary: model.summary.clone().convert(),
            curves: model.curves.clone().convert(),
            calibration_rows: Some(model.calibration.rows()).filter(|&rows| rows > 0),
        }
    }

    /// The model, with each part checked by itself.
    pub fn into_model(self, tensors: &SafeTensors) -> Result<Model> {
        let config = Config::from_map(self.config).map_err(bad)?;
        config.check().map_err(bad)?;
        let space: TargetSpace = self.space.convert();
        space.validate().map_err(bad)?;
        let calibration =
            self.calibration_rows.map(|rows| Calibration::read(tensors, space.dims(), rows));
        let schema = self.schema.into_schema()?;
        let stacks =
            self.stacks.into_iter().enumerate().map(|(index, it)| it.fill(index, &schema, tensors));
        let ensemble = Ensemble {
            stacks: stacks.collect::<Result<_>>()?,
            finishing: self.finish.convert(),
            effects: self.monotone.convert(),
        };
        let (network, members) = self.baseline.fill(BASELINE, tensors)?;
        Ok(Model {
            config,
            schema,
            space: Arc::new(space),
            ensemble,
            baseline: Ensemble::plain(network, members),
            summary: self.summary.convert(),
            curves: self.curves.convert(),
            calibration: calibration.transpose()?.unwrap_or_default(),
        })
    }
}

impl SchemaV2 {
    fn of(schema: &Schema) -> Self {
        let input = |input: &Input| InputV2 {
            name: input.name.clone(),
            encoding: input.encoding.clone().convert(),
            slots: input.slots().clone().convert(),
        };
        let offered = Some(schema.offered()).filter(|all| all.len() > schema.inputs().len());
        Self {
            roles: schema.roles().clone().convert(),
            inputs: schema.inputs().iter().map(input).collect(),
            left_out: schema.left_out().to_vec(),
            constants: schema.constants().to_vec(),
            offered: offered.into_iter().flatten().map(String::from).collect(),
        }
    }

    fn into_schema(self) -> Result<Schema> {
        let part =
            |InputV2 { name, encoding, slots }| (Input::new(name, encoding.convert()), slots);
        let (inputs, slots): (_, Vec<_>) = self.inputs.into_iter().map(part).unzip();
        let schema = Schema::from_parts(
            self.roles.convert(),
            inputs,
            self.left_out,
            self.constants,
            self.offered,
        )?;
        let found = schema.inputs().iter().map(|input| input.slots().clone());
        let is_in_place = found.eq(slots.into_iter().map(Convert::<Slots>::convert));
        if is_in_place {
            Ok(schema)
        } else {
            Err(bad("the inputs' slots don't suit their encodings"))
        }
    }
}

/// The start of the names of a part's tensors. The first part's is that of format 1.
fn prefix(stack: usize, part: usize) -> String {
    if stack + part == 0 { "ensemble".into() } else { format!("ensemble.{stack}.{part}") }
}

impl StackV2 {
    fn of(stack: &Stack, index: usize, tensors: &mut Vec<Tensor>) -> Self {
        let guidance = stack.guidance.as_ref().map(|guidance| {
            let (guide, own) = GuideV2::of(&guidance.guide, &format!("guide.{index}"));
            tensors.extend(own);
            GuidanceV2 { guide, unit: guidance.unit, rows: guidance.rows }
        });
        let parts = stack.parts.iter().enumerate().map(|(at, part)| PartV2 {
            footing: part.footing.convert(),
            share: part.share,
            networks: EnsembleV2::of(part, &prefix(index, at), tensors),
        });
        Self { guidance, parts: parts.collect() }
    }

    fn fill(self, index: usize, schema: &Schema, tensors: &SafeTensors) -> Result<Stack> {
        let guidance = self.guidance.map(|GuidanceV2 { guide, unit, rows }| {
            guide
                .fill(&format!("guide.{index}"), tensors)
                .map(|guide| Arc::new(Guidance { guide, unit, rows }))
        });
        let parts =
            self.parts.into_iter().enumerate().map(|(at, PartV2 { footing, share, networks })| {
                let (network, members) = networks.fill(&prefix(index, at), tensors)?;
                Ok(Part { footing: footing.convert(), share, network, members })
            });
        let fences = schema.fences(guidance.is_some()).into();
        Ok(Stack { guidance: guidance.transpose()?, fences, parts: parts.collect::<Result<_>>()? })
    }
}

impl EnsembleV2 {
    fn of(part: &Part, prefix: &str, tensors: &mut Vec<Tensor>) -> Self {
        tensors.extend(part.tensors(prefix));
        let Network { architecture, head, .. } = part.network.clone();
        Self {
            architecture: architecture.convert(),
            head: head.convert(),
            members: part.members.len(),
        }
    }

    fn fill(self, prefix: &str, tensors: &SafeTensors) -> Result<(Network, Vec<Buffer>)> {
        let network = Network::new(self.architecture.convert(), self.head.convert())?;
        let members = network.read_members(tensors, prefix, self.members)?;
        Ok((network, members))
    }
}
