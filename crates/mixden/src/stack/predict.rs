//! From rows to the mixture of all the networks' mixtures.

use std::sync::Arc;

use mixden_data::{Inputs, Observed, Result};
use mixden_dist::watch::each_job;
use mixden_dist::{Components, Distribution, Family, Scales, TargetSpace, Values};
use rayon::prelude::*;

use crate::likelihood::counts::rates::into_means;
use crate::likelihood::decode::MemberFrame;
use crate::likelihood::head::{HeadKind, ScaleForm};
use crate::likelihood::{exact::log_likelihoods, tile::TILE_ROWS};
use crate::limits;
use crate::stack::ensemble::{Ensemble, Stack};
use crate::stack::finishing::Finishing;
use crate::stack::guidance::Readings;
use crate::stack::monotone::{EndMasses, lifts};
use crate::stack::tiles::{Parameters, Prediction};

/// The parameters that one chunk of predictions should hold.
const CHUNK_VALUES: usize = 1 << 21;
/// Enough to share among threads. Larger chunks leave the cache, and their memory is paged in anew.
const CHUNK_ROWS: usize = 80 * TILE_ROWS;

impl Ensemble {
    /// The values that a row's `count` components take, if any row is past the training range or not.
    fn widths(&self, count: usize, is_past: bool) -> Parameters<usize> {
        let head = self.head();
        let each = count * head.dims;
        let own_scales = each * head.scale_form().width(head.dims);
        let (locations, scales) = match &head.mixture {
            HeadKind::Mdn(_) => (each, own_scales),
            HeadKind::Kmn(_) if is_past => (each, own_scales),
            HeadKind::Kmn(_) if !self.effects.is_empty() => (each, 0),
            HeadKind::Kmn(_) if self.parts().any(|part| part.footing.is_residual()) => (each, 0),
            HeadKind::Kmn(_) => (0, 0),
        };
        [count, head.masses * if head.dims > 1 { count } else { 1 }, locations, scales]
    }

    /// The most parameters that a row's distribution can have.
    pub fn row_size(&self) -> usize {
        let is_guided = self.stacks.iter().any(|stack| stack.guidance.is_some());
        self.widths(self.seats().1, is_guided).iter().sum()
    }

    /// How many rows to predict at a time, for memory to stay small.
    pub fn chunk_rows(&self) -> usize {
        (CHUNK_VALUES / self.row_size()).clamp(1, CHUNK_ROWS)
    }

    /// The distribution of each of `rows`.
    pub fn predict(
        &self,
        space: &Arc<TargetSpace>,
        inputs: &Inputs,
        rows: &[u32],
    ) -> Result<Distribution> {
        self.predict_as(&self.finishing, None, space, inputs, rows)
    }

    /// The same, under another finish, and perhaps with a lone guide's values for all of `inputs` given.
    pub fn predict_as(
        &self,
        finishing: &Finishing,
        left_out: Option<&[f32]>,
        space: &Arc<TargetSpace>,
        inputs: &Inputs,
        rows: &[u32],
    ) -> Result<Distribution> {
        let (dims, (seats, count)) = (space.dims(), self.seats());
        let (given, hidden) = ((inputs, rows), self.hide_monotone(inputs, rows));
        let (inputs, rows) = hidden.as_ref().map_or(given, |(inputs, rows)| (inputs, rows));
        let read =
            |stack: &Stack| match (&stack.guidance, left_out.filter(|_| self.stacks.len() == 1)) {
                (None, _) => Readings::default(),
                (Some(guidance), None) => guidance.read(inputs, rows, |it| stack.fence(it)),
                (_, Some(all)) => {
                    let values =
                        given.1.iter().flat_map(|&row| &all[row as usize * dims..][..dims]);
                    Readings { values: values.copied().collect(), ..Readings::default() }
                }
            };
        let readings = Vec::from_iter(self.stacks.iter().map(read));
        let widths = self.widths(count, readings.iter().any(|it| !it.trends.is_empty()));
        limits::PREDICTED_VALUES.check(rows.len().saturating_mul(widths.iter().sum()))?;
        let framed = seats.into_iter().map(|seat| {
            let frame = MemberFrame::of(&seat.part.network.head, seat.free_parameters());
            (seat, frame)
        });
        let (seats, form) = (framed.collect(), self.head().scale_form());
        let prediction =
            Prediction { stacks: &self.stacks, finishing, seats, form, readings, widths };
        let kernels = prediction.kernels();

        let mut all = widths.map(|width| vec![0.0; rows.len() * width]);
        let mut rest = all.each_mut().map(|values| &mut values[..]);
        let tiles = rows.chunks(TILE_ROWS).enumerate().map(|(tile, rows)| {
            let take =
                |it: usize| rest[it].split_off_mut(..rows.len() * widths[it]).expect("sized above");
            (tile * TILE_ROWS, rows, std::array::from_fn(take))
        });
        let tiles = Vec::from_iter(tiles);
        let decode = |(first, rows, out)| prediction.decode(inputs, first, rows, &kernels, out);
        if tiles.len() > 1 {
            each_job("predicting", tiles.into_par_iter(), || (), |(), tile| decode(tile))
        } else {
            tiles.into_iter().for_each(decode)
        }

        if hidden.is_some() {
            let [_, masses, locations, _] = &mut all;
            EndMasses::of(space).apply(&lifts(&self.effects, given.0, given.1), locations, masses);
        }

        let ([weights, masses, locations, scales], [shared_locations, shared_scales]) =
            (all, kernels);
        let locs = if widths[2] > 0 {
            Values::PerRow(locations)
        } else {
            Values::Shared(shared_locations)
        };
        let scales =
            if widths[3] > 0 { Values::PerRow(scales) } else { Values::Shared(shared_scales) };
        let scales = match form {
            ScaleForm::Vector => Scales::Diagonal(scales),
            ScaleForm::Factor => Scales::Cholesky(scales),
            ScaleForm::Correlated => Scales::Correlated(scales, Arc::new(prediction.factors())),
        };
        let family = self.head().family();
        let dofs = || prediction.seats.iter().flat_map(|(seat, _)| seat.dofs());
        let dof = (family == Family::StudentT).then(|| Values::Shared(dofs().collect()));
        let components =
            Components { family, rows: rows.len(), count, dims, weights, locs, scales, dof };
        let known = inputs.known.as_ref().map(|all| move |row: usize| all[rows[row] as usize]);
        let components = match known {
            _ if family.is_count() => into_means(components, |row| known.map_or(1.0, |of| of(row))),
            Some(offset) => shifted(components, |row| offset(row) / space.first().map.scale),
            None => components,
        };
        Ok(Distribution::with_space(components, Arc::clone(space), masses)?
            .with_tails(finishing.laws())?)
    }

    /// If the model has monotone inputs, these rows with those hidden, and their new places.
    fn hide_monotone(&self, inputs: &Inputs, rows: &[u32]) -> Option<(Inputs, Vec<u32>)> {
        (!self.effects.is_empty()).then(|| {
            let mut own = inputs.select(&Vec::from_iter(rows.iter().map(|&row| row as usize)));
            self.effects.iter().for_each(|effect| effect.slot.hide(&mut own));
            (own, (0..rows.len() as u32).collect())
        })
    }

    /// The log-likelihood of each of `rows`.
    pub fn log_likelihoods(
        &self,
        space: &Arc<TargetSpace>,
        inputs: &Inputs,
        observed: &Observed,
        rows: &[u32],
    ) -> Result<Vec<f64>> {
        let mut values = Vec::with_capacity(rows.len());
        for rows in rows.chunks(self.chunk_rows()) {
            let observed = observed.select(&Vec::from_iter(rows.iter().map(|&row| row as usize)));
            values.extend(log_likelihoods(&self.predict(space, inputs, rows)?, &observed)?);
        }
        Ok(values)
    }
}

/// Adds a shift for each row to the locations of one target.
fn shifted(components: Components, shift: impl Fn(usize) -> f64) -> Components {
    let of_row = |row: usize| {
        let shift = shift(row);
        components.locs.row(row, components.count).iter().map(move |location| location + shift)
    };
    Components {
        locs: Values::PerRow((0..components.rows).flat_map(of_row).collect()),
        ..components
    }
}
