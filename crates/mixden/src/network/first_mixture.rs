//! The mixture that training starts from, which is the same for every row.
//!
//! Where the inputs say little, training stops early, before a tail's few rows could teach it. So
//! the start already has the targets' tails.

use std::cmp::Reverse;

use mixden_data::empirical::sample::evenly;
use mixden_data::empirical::spread::Sorted;
use mixden_kernel::{Buffer, Isa, Matrix};

use crate::likelihood::dependence::{
    estimate::FrameEstimate,
    frame::PackedFrame,
    slopes::{SlopedInputs, regress},
};
use crate::likelihood::head::{Head, HeadKind};
use crate::likelihood::loss::HeadScratch;
use crate::likelihood::loss::LossRequest;
use crate::likelihood::mdn::{LEAST_DOF, Mdn};
use crate::likelihood::mixed::axes::mass_ranges;
use crate::likelihood::targets::Targets;
use crate::likelihood::tile::{TILE_ROWS, TileTargets};

/// Rows that place an MDN's components, and that weigh a KMN's kernels.
const PLACING_ROWS: usize = 32_768;
const WEIGHING_ROWS: usize = 8_192;
const STARTING_DOF: f32 = 8.0;
const LEAST_SPREAD: f64 = 0.3;
/// Rows this many spreads from the median get a component, if there are enough of them.
const FAR_SPREADS: f64 = 4.0;
const FEWEST_FAR_ROWS: usize = 3;
/// Kernels are weighed as if at least this wide, or narrow ones would start with their rows' noise.
const BLURRED_SCALE: f32 = 0.3;
/// Up to this many centres of a discrete target have rows enough to be weighed unblurred.
const FEW_CENTERS: usize = 16;
/// One interval, or one kernel among many targets, can hold most of the rows, which a single round
/// of EM is far from showing.
const SLOW_ROUNDS: usize = 10;
/// The range of the components' first log-odds of a mass, with several targets.
const CHANCE_RANGE: f64 = 3.0;
/// The rows, the rounds and the longest step with which truncation is undone.
const UNDOING_ROWS: usize = 2_048;
const UNDOING_ROUNDS: usize = 24;
const UNDOING_STEP: f32 = 0.2;
/// The pull of the recorded rows on that, which holds it where the likelihood is nearly flat.
const UNDOING_PULL: f32 = 0.01;

impl Head {
    /// Sets the output layer's `bias` and the `free` parameters from the targets of `rows`, and
    /// returns the slopes on the `inputs`, if those are given.
    pub fn start(
        &self,
        (inputs, targets): (Option<SlopedInputs>, &Targets),
        rows: &[u32],
        kernel_scales: &[f64],
        bias: &mut [f32],
        free: &mut [f32],
    ) -> Vec<Vec<f64>> {
        let (placing, mut slopes) = (evenly(rows, PLACING_ROWS), Vec::new());
        match (&self.mixture, &targets.rates) {
            (HeadKind::Mdn(mdn), Some(rates)) => {
                mdn.place_counts(rates.first_component(targets, rows), bias);
            }
            (HeadKind::Mdn(mdn), None) => {
                let picked = targets.in_proportion(&placing, PLACING_ROWS);
                let mut points = targets.filled_points(&targets.off_masses(&picked), true);
                if mdn.is_whitened {
                    let (sample, mut errors, weights) = FrameEstimate::sample(targets, rows);
                    if let Some(inputs) = inputs {
                        slopes = regress(&mut errors, &weights, inputs, &sample);
                        points.clone_from(&errors);
                    }
                    let factor = FrameEstimate::of(errors, &weights, &self.axes).factor;
                    points.chunks_exact_mut(self.dims).for_each(|point| factor.forward(point));
                    slopes.iter_mut().for_each(|slopes| factor.forward(slopes));
                    free[self.own_frame()].copy_from_slice(&PackedFrame::pack(&factor));
                }
                mdn.place(self, &points, bias);
                free[..self.shape_parameters()].fill((STARTING_DOF - LEAST_DOF).ln());
            }
            (HeadKind::Kmn(kmn), _) => {
                free.iter_mut()
                    .zip(kernel_scales)
                    .for_each(|(raw, scale)| *raw = scale.ln() as f32);
                let rows = evenly(rows, WEIGHING_ROWS);
                let is_sharp = targets.has_intervals && kmn.centers.len() <= FEW_CENTERS;
                let blur = |&raw: &f32| if is_sharp { raw } else { raw.max(BLURRED_SCALE.ln()) };
                let ln_scales = Vec::from_iter(free.iter().map(blur));
                let is_slow = targets.has_intervals
                    || targets.windows.is_some()
                    || !self.axes.is_empty()
                    || self.dims > 2;
                for _ in 0..if is_slow { SLOW_ROUNDS } else { 1 } {
                    self.reweigh(targets, &rows, bias, &ln_scales);
                }
            }
        }
        match &self.mixture {
            _ if self.dims == 1 => self.weigh_masses(targets, &placing, bias),
            HeadKind::Mdn(mdn) => {
                self.grade_chances(targets, &placing, &mut bias[mdn.components..])
            }
            HeadKind::Kmn(_) => {}
        }
        if let (HeadKind::Mdn(mdn), Some(_)) = (&self.mixture, &targets.windows) {
            self.undo_truncation(mdn, targets, &evenly(rows, UNDOING_ROWS), bias, free);
        }
        slopes
    }

    /// Moves and widens the recorded rows' mixture as a whole, and reweighs its masses, toward the
    /// likeliest untruncated one. A few held-out rows would stop training well short of that.
    fn undo_truncation(
        &self,
        mdn: &Mdn,
        targets: &Targets,
        rows: &[u32],
        bias: &mut [f32],
        free: &[f32],
    ) {
        let (layout, count) = (mdn.layout(1, self.masses), mdn.components);
        let blocks = [layout.locations, layout.scales].map(|first| first..first + count);
        let blocks = blocks.into_iter().chain((count..self.logits()).map(|mass| mass..mass + 1));
        // Each block's distance so far, and its last step, which halves when it turns back.
        let mut moves = Vec::from_iter(blocks.map(|block| (block, 0.0, UNDOING_STEP)));
        for _ in 0..UNDOING_ROUNDS {
            let slopes = self.slopes(targets, rows, &bias[..self.outputs()], free);
            for (block, moved, step) in &mut moves {
                let slope = slopes[block.clone()].iter().sum::<f32>() + UNDOING_PULL * *moved;
                *step *= if slope * *step > 0.0 { -0.5 } else { 1.2 };
                *step = step.clamp(-UNDOING_STEP, UNDOING_STEP);
                *moved += *step;
                bias[block.clone()].iter_mut().for_each(|value| *value += *step);
            }
        }
    }

    /// Spreads the components' log-odds of each mass around the rows' own, and alike for all the
    /// targets. Were they equal, the components would be slow to learn which masses go together.
    fn grade_chances(&self, targets: &Targets, rows: &[u32], logits: &mut [f32]) {
        let (count, least) = (self.components(), 0.5 / rows.len() as f64);
        for (axis, places) in mass_ranges(&self.axes).enumerate() {
            let shares =
                Vec::from_iter((0..places.len()).map(|mass| targets.mass_share(rows, axis, mass)));
            let rest = (1.0 - shares.iter().sum::<f64>()).max(least);
            for component in 0..count {
                let grade = CHANCE_RANGE * (0.5 - (component as f64 + 0.5) / count as f64);
                for (place, share) in places.clone().zip(&shares) {
                    logits[component * self.masses + place] =
                        ((share.max(least) / rest).ln() + grade) as f32;
                }
            }
        }
    }

    fn weigh_masses(&self, targets: &Targets, rows: &[u32], bias: &mut [f32]) {
        let shares = Vec::from_iter((0..self.masses).map(|mass| targets.mass_share(rows, 0, mass)));
        let (components, masses) = bias[..self.logits()].split_at_mut(self.components());
        let total: f64 = components.iter().map(|&logit| f64::from(logit).exp()).sum();
        let unit = (1.0 - shares.iter().sum::<f64>()).max(1e-12) / total;
        for (logit, share) in masses.iter_mut().zip(shares) {
            *logit = (share.max(0.5 / rows.len() as f64) / unit).ln() as f32;
        }
    }

    /// The mean loss's gradient in outputs that are the same for all `rows`.
    fn slopes(&self, targets: &Targets, rows: &[u32], bias: &[f32], free: &[f32]) -> Vec<f32> {
        let (isa, count) = (Isa::active(), bias.len());
        let (mut tile, mut scratch) =
            (TileTargets::new(TILE_ROWS, targets), HeadScratch::new(self));
        let (mut outputs, mut losses) = (Matrix::zeros(count, TILE_ROWS), Buffer::zeros(TILE_ROWS));
        let (mut slopes, mut by_free) = (vec![0.0; count], vec![0.0; free.len()]);
        let scale = (1.0 / targets.total_weight(rows)) as f32;
        for rows in rows.chunks(TILE_ROWS) {
            outputs.rows_mut().zip(bias).for_each(|(row, &value)| row.fill(value));
            tile.gather(targets, rows, scale);
            let request = LossRequest {
                rows: rows.len(),
                targets: &tile,
                free_parameters: free,
                entropy: 0.0,
                losses: &mut losses,
                gradient: Some(&mut by_free),
            };
            self.loss(isa, &mut outputs, &mut scratch, request);
            isa.add_row_totals(outputs.left(rows.len()), &mut slopes);
        }
        slopes
    }

    /// One round of EM on a KMN's logits, with one row's worth of weight spread over them all.
    fn reweigh(&self, targets: &Targets, rows: &[u32], logits: &mut [f32], ln_scales: &[f32]) {
        let count = self.logits();
        let slopes = self.slopes(targets, rows, &logits[..count], ln_scales);
        let total: f32 = logits.iter().map(|logit| logit.exp()).sum();
        let least = 1.0 / (rows.len() * count) as f32;
        // A logit's slope is its weight less its share of the rows.
        for (logit, slope) in logits.iter_mut().zip(slopes) {
            *logit = ((logit.exp() / total - slope).max(0.0) + least).ln();
        }
    }
}

fn sorted<'a>(points: impl Iterator<Item = &'a [f64]>, axis: usize) -> Sorted {
    Sorted::of(points.map(|point| point[axis]))
}

/// For a normal distribution, its standard deviation.
fn spread(values: &Sorted) -> f64 {
    (0.5 * (values.quantile(0.84) - values.quantile(0.16))).max(LEAST_SPREAD)
}

impl Mdn {
    /// Parts the variance of one count component between the locations and the scales of several.
    fn place_counts(&self, [location, scale]: [f64; 2], bias: &mut [f32]) {
        let layout = self.layout(1, 0);
        for component in 0..self.components {
            let place = (component as f64 + 0.5) / self.components as f64 - 0.5;
            bias[layout.locations + component] = (location + scale.min(1.0) * place) as f32;
            bias[layout.scales + component] = scale.ln() as f32;
        }
    }

    /// Gives up to a third of the components to far rows, and spreads the rest between the
    /// quartiles, with a range of scales.
    fn place(&self, head: &Head, points: &[f64], bias: &mut [f32]) {
        let (layout, points) =
            (self.layout(head.dims, head.masses), || points.chunks_exact(head.dims));
        let axes = Vec::from_iter((0..head.dims).map(|axis| sorted(points(), axis)));
        let mut tails = Vec::new();
        for (axis, values) in axes.iter().enumerate() {
            let (median, reach) = (values.quantile(0.5), FAR_SPREADS * spread(values));
            for side in [-1.0, 1.0] {
                tails.push(Vec::from_iter(
                    points().filter(|point| side * (point[axis] - median) > reach),
                ));
            }
        }
        tails.retain(|tail| tail.len() >= FEWEST_FAR_ROWS);
        tails.sort_by_key(|tail| Reverse(tail.len()));
        tails.truncate(self.components / 3);

        let central = self.components - tails.len();
        // Offsets along many axes add up, and would leave no component near the middle.
        let nearness = if self.is_whitened { 2.0 / head.dims as f64 } else { 1.0 };
        for (axis, values) in axes.iter().enumerate() {
            // The targets' scales stretch what is left once the shift is taken off.
            let shift = head.shared_layout().map_or(0.0, |_| values.quantile(0.5));
            if self.shared_shift {
                bias[layout.shifts + axis] = shift as f32;
            }
            let mut set = |component: usize, location: f64, ln_scale: f64| {
                bias[layout.locations + component * head.dims + axis] = (location - shift) as f32;
                bias[layout.scale(component, axis)] = ln_scale as f32;
            };
            for component in 0..central {
                let place = |offset: usize| {
                    (((component + offset) % central) as f64 + 0.5) / central as f64 - 0.5
                };
                set(
                    component,
                    values.quantile(0.5 + 0.5 * nearness * place(axis)),
                    spread(values).ln() + place(central / 2),
                );
            }
            for (component, tail) in (central..).zip(&tails) {
                let far = sorted(tail.iter().copied(), axis);
                // As wide as it is far, so that it also reaches the rows beyond those seen.
                let distance = (far.quantile(0.5) - values.quantile(0.5)).abs();
                set(
                    component,
                    far.quantile(0.5),
                    distance.max(spread(&far)).max(spread(values)).ln(),
                );
            }
        }
        for (logit, tail) in bias[central..].iter_mut().zip(&tails) {
            *logit = ((tail.len() * central) as f32 / points().len() as f32).ln();
        }
    }
}
