//! A fit's guide, and its value for each row as if that row were new.

use std::sync::Arc;

use mixden_data::Result;
use mixden_data::empirical::{sample::evenly, spread::Sorted};

use crate::fit::{fitting::Fitting, lineup::Lineup, problem::Problem};
use crate::guide::{cases::GuideRows, columns::squashed_slots, fit::GuideKind, predictor::Guide};
use crate::options::choices::{Effort, GuideChoice};
use crate::progress::Task;
use crate::seed::Seed;
use crate::stack::guidance::Guidance;

/// Rows from which the residuals' unit is found.
const UNIT_ROWS: usize = 20_000;
/// This share of a normal distribution lies within one standard deviation of its mean.
const WITHIN_ONE_DEVIATION: f64 = 0.683;
/// Errors below this share of the usual ones show that a guide has seen the rows.
const SEEN: f64 = 0.97;

pub(super) struct Guided {
    pub guidance: Arc<Guidance>,
    /// All the problem's rows × targets.
    pub left_out: Arc<[f32]>,
    /// The log of the factor by which those values' errors are too small.
    pub optimism: f64,
}

impl Fitting<'_> {
    /// `index` tells it from the model's other guides.
    pub(super) fn new_guide(
        self,
        lineup: &Lineup,
        index: usize,
        task: Task,
    ) -> Result<Option<Guided>> {
        let (Problem { schema, space, data, targets, .. }, settings) =
            (self.problem, &lineup.settings);
        let kind = match settings.guide {
            GuideChoice::Auto | GuideChoice::None => return Ok(None),
            GuideChoice::Linear => GuideKind::Linear,
            GuideChoice::Kernel => GuideKind::Kernel,
            GuideChoice::Exact => GuideKind::Exact,
        };
        let ((stand_ins, weights), clusters) = (targets.responses(space), self.problem.clusters());
        let given = GuideRows {
            inputs: &data.inputs,
            layout: &schema.layout(),
            squashed: &squashed_slots(schema),
            targets: &stand_ins,
            dims: targets.dims,
            maps: &Vec::from_iter(
                space.kinds.iter().map(|it| it.map).filter(|_| !space.is_of_counts()),
            ),
            weights: weights.as_deref(),
            clusters: clusters.as_deref(),
            rows: self.rows,
            remote: self.problem.remote.as_ref(),
        };
        let is_thorough = settings.effort == Effort::Thorough;
        let (guide, own) =
            Guide::fit(kind, is_thorough, given, Seed(settings.random_state).part(index), task)?;
        let mut guidance = Guidance { guide, unit: 1.0, rows: self.rows.len() };
        let mut left_out = vec![0.0; stand_ins.len()];
        self.place(self.rows, &own.values, &mut left_out);
        self.place(self.validation, &guidance.values(&data.inputs, self.validation), &mut left_out);
        guidance.unit = self.error(&stand_ins, &left_out).max(settings.min_scale);
        Ok(Some(Guided {
            guidance: Arc::new(guidance),
            left_out: left_out.into(),
            optimism: own.optimism.into(),
        }))
    }

    /// The guide of an earlier fit. If it has seen these rows, its errors are too small to teach
    /// the networks a new row's; so it is fitted again, unless the rows are far fewer than it had.
    pub(super) fn earlier_guide(
        self,
        guidance: &Arc<Guidance>,
        lineup: &Lineup,
        index: usize,
        task: Task,
    ) -> Result<Guided> {
        let Problem { space, data, targets, .. } = self.problem;
        let values = guidance.values(&data.inputs, &Vec::from_iter(0..data.inputs.rows as u32));
        let is_seen = self.error(&targets.stand_ins(space), &values) < SEEN * guidance.unit;
        if is_seen
            && 2 * self.rows.len() > guidance.rows
            && let Some(mut again) = self.new_guide(lineup, index, task)?
        {
            Arc::make_mut(&mut again.guidance).unit = guidance.unit;
            return Ok(again);
        }
        Ok(Guided { guidance: guidance.clone(), left_out: values.into(), optimism: 0.0 })
    }

    fn place(self, rows: &[u32], values: &[f32], all: &mut [f32]) {
        let dims = self.problem.targets.dims;
        for (&row, values) in rows.iter().zip(values.chunks(dims)) {
            all[row as usize * dims..][..dims].copy_from_slice(values);
        }
    }

    /// A robust standard deviation of the residuals.
    fn error(self, targets: &[f32], values: &[f32]) -> f64 {
        let dims = self.problem.targets.dims;
        let places = evenly(self.rows, UNIT_ROWS)
            .into_iter()
            .flat_map(|row| row as usize * dims..(row as usize + 1) * dims);
        Sorted::of(places.map(|at| (targets[at] - values[at]).abs().into()))
            .quantile(WITHIN_ONE_DEVIATION)
    }
}
