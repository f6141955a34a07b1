//! Learns the effects of monotone inputs, before the guide and the members.
//!
//! A *pilot* is a plain MDN of the other inputs, trained together with the effects so that each
//! gets the credit that is its own. Only the effects are kept.

use mixden_data::empirical::{sample::evenly, spread::Sorted};
use mixden_data::{Inputs, Result};
use mixden_kernel::Isa;
use rayon::prelude::*;

use crate::fit::{fitting::Fitting, lineup::Lineup, problem::Problem};
use crate::guide::columns::Extent;
use crate::limits;
use crate::options::choices::{Effort, ModelKind};
use crate::options::config::{Config, Settings};
use crate::progress::Task;
use crate::seed::Seed;
use crate::stack::monotone::{EndMasses, MonotoneEffect, MonotoneSlot, locate};
use crate::train::added::{Added, RampedInput, Ramps};
use crate::train::job::TrainingJob;

const MOST_PILOTS: usize = 3;
const KNOT_ROWS: usize = 20_000;
const MOST_PIECES: f64 = 48.0;

impl Fitting<'_> {
    /// An effect for each slot, pooled with any `earlier` ones.
    pub fn effects(
        self,
        slots: &[MonotoneSlot],
        settings: &Settings,
        earlier: &[MonotoneEffect],
        task: Task,
    ) -> Result<Vec<MonotoneEffect>> {
        let Problem { data, targets, .. } = self.problem;
        let config = Config {
            effort: Some(Effort::Quick),
            family: (settings.model == ModelKind::Mdn).then_some(settings.family),
            data_normalization: Some(settings.data_normalization),
            random_state: Some(settings.random_state),
            ..Config::default()
        };
        let Lineup { settings, splits, .. } = &self.lineup(&config)?;
        // A copy of the table, and each monotone input's values and its places among the knots.
        let copied = data.inputs.numeric.len() + data.inputs.codes.len();
        limits::ROW_MEMORY.check::<f32>(copied + 2 * slots.len() * data.inputs.rows)?;
        let (knots, ramps) = self.ramps(slots)?;
        let network = &self.plain_network(settings)?.with_rises(ramps.pieces());
        let (mut inputs, clusters) = (data.inputs.clone(), self.problem.clusters());
        let remote =
            self.problem.hide(&Vec::from_iter(slots.iter().map(|it| it.index)), &mut inputs);

        let splits = &splits[..splits.len().min(MOST_PILOTS)];
        let fly = |(index, split)| {
            let job = TrainingJob {
                isa: Isa::active(),
                network,
                inputs: &inputs,
                leading: &[],
                targets,
                settings,
                split,
                seed: Seed(settings.random_state).part(usize::MAX / 4 + index),
                clusters: clusters.as_deref(),
                added: Added::Ramps(&ramps),
                remote: remote.as_ref(),
            };
            let trained = job.train(None, task.part(1.0 / splits.len() as f64))?;
            let each = slots.iter().zip(&knots).zip(ramps.heights(network, &trained.parameters));
            let rows = self.rows.len().div_ceil(splits.len());
            let effect = |((&slot, knots), heights): ((_, &Vec<_>), _)| MonotoneEffect {
                slot,
                knots: knots.clone(),
                heights,
                rows,
            };
            Ok(Vec::from_iter(each.map(effect)))
        };
        let flown = splits.par_iter().enumerate().map(fly).collect::<Result<Vec<_>>>()?;
        let mut effects = MonotoneEffect::pooled(&Vec::from_iter(flown.iter().map(Vec::as_slice)));
        // Networks that go on from earlier ones expect the earlier level.
        for effect in &mut effects {
            if let Some(old) = earlier.iter().find(|it| it.slot == effect.slot) {
                effect.raise(old.middle(), old.at(old.middle()));
            }
        }
        Ok(MonotoneEffect::pooled(&[earlier, &effects]))
    }

    /// Each slot's knots, and the ramps between them.
    pub(crate) fn ramps(self, slots: &[MonotoneSlot]) -> Result<(Vec<Vec<f64>>, Ramps)> {
        let Problem { space, targets, .. } = self.problem;
        let values = self.problem.slots(&Vec::from_iter(slots.iter().map(|it| it.index)))?;
        let (knots, inputs) = (0..)
            .zip(slots)
            .map(|(index, &slot)| {
                let slot = MonotoneSlot { index, ..slot };
                let knots = self.knots(slot, &values);
                let place = |row| {
                    let (piece, share) = locate(&knots, slot.read(&values, row));
                    (piece as f64 + share) as f32
                };
                let places = Vec::from_iter((0..values.rows as u32).map(place));
                let mean = |piece| {
                    let ramp = |_, row| RampedInput::ramp(places[row as usize], piece).into();
                    targets.mean(self.rows, ramp) as f32
                };
                let means = (0..knots.len() - 1).map(mean).collect();
                (knots, RampedInput { places, means })
            })
            .unzip();
        Ok((knots, Ramps { inputs, masses: EndMasses::of(space) }))
    }

    /// Quantiles that crowd toward the ends of the range, wild values aside. They are of the distinct
    /// values too, or one that most rows have would take most of them.
    fn knots(self, slot: MonotoneSlot, inputs: &Inputs) -> Vec<f64> {
        let value = |&row: &u32| slot.read(inputs, row) as f32;
        let sample = Vec::from_iter(evenly(self.rows, KNOT_ROWS).iter().map(value));
        let Extent { least, most, .. } = Extent::of(sample.clone(), self.rows.iter().map(value));
        if least == most {
            return vec![least.into(), f64::from(least) + 1.0];
        }
        let values = sample.into_iter().chain([least, most]).map(|it| it.clamp(least, most).into());
        let all = Sorted::of(values).0;
        let mut distinct = all.clone();
        distinct.dedup();
        // Error from a bend within a piece falls about as fast as that from too few rows rises.
        let pieces = (2.0 * (self.rows.len() as f64).cbrt()).min(MOST_PIECES) as usize;
        let quantiles = |sorted: &[f64], offset: f64| {
            Vec::from_iter((0..=pieces / 2).map(|step| {
                let angle =
                    (step as f64 + offset) / (pieces / 2) as f64 * std::f64::consts::FRAC_PI_2;
                sorted[(angle.sin().powi(2) * (sorted.len() - 1) as f64).round() as usize]
            }))
        };
        let mut knots = Sorted::of([quantiles(&all, 0.0), quantiles(&distinct, 0.5)].concat()).0;
        knots.dedup();
        knots
    }
}
