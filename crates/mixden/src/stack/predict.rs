//! From rows to the mixture of all the networks' mixtures.

use std::ops::Range;
use std::sync::Arc;

use mixden_data::{Inputs, Observed, Result};
use mixden_dist::{Components, Distribution, Family, Scales, SharedFactors, TargetSpace, Values};
use mixden_kernel::{Finish, Isa, Left, Matrix};
use rayon::prelude::*;

use crate::likelihood::counts::rates::into_means;
use crate::likelihood::decode::MemberFrame;
use crate::likelihood::head::{HeadKind, ScaleForm};
use crate::likelihood::{exact::log_likelihoods, mdn::Mdn, tile::TILE_ROWS};
use crate::limits;
use crate::network::pass::Workspace;
use crate::stack::ensemble::{Ensemble, Part, Stack};
use crate::stack::finishing::Finishing;
use crate::stack::guidance::{Footing, Readings};
use crate::stack::monotone::{EndMasses, lifts};

/// The parameters that one chunk of predictions should hold.
const CHUNK_VALUES: usize = 1 << 21;
/// Enough to share among threads. Larger chunks leave the cache, and their memory is paged in anew.
const CHUNK_ROWS: usize = 80 * TILE_ROWS;

/// The parameters of some rows' mixtures: weights, point masses, locations and scales.
type Parameters<T> = [T; 4];

/// Where one network's components lie among a row's.
struct Seat<'a> {
    stack: usize,
    part: &'a Part,
    member: usize,
    columns: Range<usize>,
    /// Whether an earlier seat has these columns: a KMN with the same kernels adds its weights.
    is_shared: bool,
}

impl Seat<'_> {
    fn free_parameters(&self) -> &[f32] {
        self.part.network.free_parameters(&self.part.members[self.member])
    }

    fn dofs(&self) -> impl Iterator<Item = f64> {
        Mdn::dofs(&self.free_parameters()[..self.part.network.head.shape_parameters()])
    }
}

/// One call's work.
struct Prediction<'a> {
    stacks: &'a [Stack],
    finishing: &'a Finishing,
    seats: Vec<(Seat<'a>, Option<MemberFrame>)>,
    form: ScaleForm,
    /// One for each stack.
    readings: Vec<Readings>,
    /// For each row; 0 for locations or scales that all rows share.
    widths: Parameters<usize>,
}

impl Ensemble {
    fn seats(&self) -> (Vec<Seat<'_>>, usize) {
        let (mut seats, mut count) = (Vec::<Seat>::new(), 0);
        for (stack, own) in self.stacks.iter().enumerate() {
            for (part, member) in own
                .parts
                .iter()
                .flat_map(|part| (0..part.members.len()).map(move |member| (part, member)))
            {
                let head = &part.network.head;
                let mut seat = Seat {
                    stack,
                    part,
                    member,
                    columns: count..count + head.components(),
                    is_shared: false,
                };
                let same = seats.last().filter(|last| {
                    matches!(head.mixture, HeadKind::Kmn(_))
                        && (last.stack == stack || own.guidance.is_none())
                        && last.part.footing.is_residual() == part.footing.is_residual()
                        && last.free_parameters() == seat.free_parameters()
                        && (member > 0 || last.part.network.head == *head)
                });
                if let Some(same) = same {
                    (seat.columns, seat.is_shared) = (same.columns.clone(), true);
                }
                count = seat.columns.end;
                seats.push(seat);
            }
        }
        (seats, count)
    }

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
            tiles.into_par_iter().for_each(decode)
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

impl Prediction<'_> {
    /// Turns a network's locations and scales into the latent target's, but for each row's shift.
    fn rescale(&self, seat: &Seat, locations: &mut [f64], scales: &mut [f64]) {
        let guidance = self.stacks[seat.stack].guidance.as_ref();
        let unit = guidance.filter(|_| seat.part.footing.is_residual()).map_or(1.0, |it| it.unit);
        locations.iter_mut().for_each(|it| *it = *it * unit + self.finishing.shift);
        let factor = unit * self.finishing.spread;
        // Correlated scales come in pairs, whose product counts.
        let factor = if self.form == ScaleForm::Correlated { factor.sqrt() } else { factor };
        scales.iter_mut().for_each(|it| *it *= factor);
    }

    fn factors(&self) -> SharedFactors {
        let (mut factors, mut chosen) = (Vec::new(), Vec::new());
        for (seat, frame) in self.seats.iter().filter(|(seat, _)| !seat.is_shared) {
            chosen.resize(seat.columns.end, factors.len());
            factors.extend(frame.as_ref().map(|frame| frame.factor.square()));
        }
        SharedFactors { factors, chosen }
    }

    /// The locations and scales of a KMN's kernels.
    fn kernels(&self) -> [Vec<f64>; 2] {
        let (mut locations, mut scales) = (Vec::new(), Vec::new());
        for (seat, frame) in self.seats.iter().filter(|(seat, _)| !seat.is_shared) {
            let (head, first) = (&seat.part.network.head, [locations.len(), scales.len()]);
            if let HeadKind::Kmn(kmn) = &head.mixture {
                kmn.decode(
                    head,
                    frame.as_ref(),
                    seat.free_parameters(),
                    &mut locations,
                    &mut scales,
                );
                self.rescale(seat, &mut locations[first[0]..], &mut scales[first[1]..]);
            }
        }
        [locations, scales]
    }

    /// Writes one tile, whose rows start at the call's row `first`.
    fn decode(
        &self,
        inputs: &Inputs,
        first: usize,
        rows: &[u32],
        kernels: &[Vec<f64>; 2],
        out: Parameters<&mut [f64]>,
    ) {
        let (isa, [weights, masses, locations, scales]) = (Isa::active(), out);
        for (out, shared) in [&mut *locations, &mut *scales]
            .into_iter()
            .zip(kernels)
            .filter(|(_, it)| !it.is_empty())
        {
            out.chunks_exact_mut(shared.len()).for_each(|row| row.copy_from_slice(shared));
        }
        let members: usize = self.stacks.iter().map(Stack::members).sum();
        let (chosen, places) = (
            Vec::from_iter(rows.iter().map(|&row| row as usize)),
            Vec::from_iter(0..rows.len() as u32),
        );
        let mut scratch = Vec::new();
        for seats in self.seats.chunk_by(|a, b| std::ptr::eq(a.0.part, b.0.part)) {
            let leader = &seats[0].0;
            let (stack, readings) = (&self.stacks[leader.stack], &self.readings[leader.stack]);
            let Part { footing, share, ref network, members: ref all } = *leader.part;
            let (head, layer) = (&network.head, network.output_layer());
            let mut own = inputs.select(&chosen);
            stack.fence(&mut own);
            if let Some(guidance) = stack.guidance.as_ref().filter(|_| footing != Footing::Plain) {
                own = guidance.inputs(
                    footing,
                    &own,
                    &readings.values[first * head.dims..][..rows.len() * head.dims],
                );
            }
            // A KMN's spread lies in its weights. As a power of a normal density, this widens it.
            // They are never sharpened: rows that want narrow kernels would get narrow intervals.
            // Nor are they flattened where that would move the chances of several targets' zeros.
            let has_jumps = head.axes.iter().any(|axis| axis.is_apart || axis.masses > 0);
            let sharpness = if kernels[0].is_empty() || has_jumps {
                1.0
            } else {
                self.finishing.spread.max(1.0).powi(-2)
            };
            let mut workspace = Workspace::new(network, rows.len());
            let mut outputs = Matrix::zeros(rows.len(), head.outputs());
            for (seat, frame) in seats {
                let member = &all[seat.member];
                let below = workspace.forward(isa, network, member, &own, &places, None);
                isa.product(
                    Left::Plain(below),
                    layer.weights.view(member),
                    outputs.view_mut(),
                    Finish::Bias(&member[layer.bias.range()]),
                );
                let Matrix { data, shape } = &mut outputs;
                let add = |row: usize, output, value| data[row * shape.stride() + output] += value;
                network.add_slopes(member, (&own, &places), add);
                let each = self.widths.map(|width| width / self.widths[0]);
                for row in 0..rows.len() {
                    let place = |it: usize| {
                        row * self.widths[it] + seat.columns.start * each[it]
                            ..row * self.widths[it] + seat.columns.end * each[it]
                    };
                    let outputs = outputs.view().row(row);
                    if head.dims > 1 && !seat.is_shared {
                        head.chances(outputs, &mut masses[place(1)]);
                    }
                    let masses = &mut masses[row * self.widths[1]..][..self.widths[1]];
                    head.add_weights(
                        outputs,
                        share / members as f64,
                        sharpness,
                        &mut scratch,
                        &mut weights[place(0)],
                        masses,
                    );
                    let (locations, scales) = (&mut locations[place(2)], &mut scales[place(3)]);
                    if let HeadKind::Mdn(mdn) = &head.mixture {
                        mdn.decode(head, frame.as_ref(), outputs, locations, scales);
                        self.rescale(seat, locations, scales);
                    }
                    if !seat.is_shared {
                        readings.apply(
                            footing,
                            frame.as_ref().filter(|_| self.form == ScaleForm::Correlated),
                            (first + row) * head.dims..(first + row + 1) * head.dims,
                            locations,
                            scales,
                        );
                    }
                }
            }
        }
    }
}

impl Readings {
    /// Moves and widens one row's components, by its values at `places`.
    fn apply(
        &self,
        footing: Footing,
        correlated: Option<&MemberFrame>,
        places: Range<usize>,
        locations: &mut [f64],
        scales: &mut [f64],
    ) {
        let dims = places.len();
        let values = footing.is_residual().then(|| &self.values[places.clone()]);
        for shifts in values.into_iter().chain(self.trends.get(places.clone())) {
            locations
                .iter_mut()
                .zip(shifts.iter().cycle())
                .for_each(|(it, &shift)| *it += f64::from(shift));
        }
        let Some(doubts) = self.doubts.get(places).filter(|all| all.iter().any(|&it| it > 0.0))
        else {
            return;
        };
        if let Some(MemberFrame { factor, .. }) = correlated {
            for (outer, inner) in scales.chunks_exact_mut(2 * dims).map(|it| it.split_at_mut(dims))
            {
                for ((scale, row), &doubt) in outer.iter_mut().zip(&factor.0).zip(doubts) {
                    let size: f64 = row.iter().zip(&*inner).map(|(a, b)| (a * b).powi(2)).sum();
                    *scale = (*scale * *scale + f64::from(doubt) / size).sqrt();
                }
            }
            return;
        }
        // A Cholesky factor takes it on its diagonal.
        let each = scales.len() * dims / locations.len();
        for scales in scales.chunks_exact_mut(each) {
            let diagonal = scales.iter_mut().step_by(if each > dims { dims + 1 } else { 1 });
            diagonal
                .zip(doubts)
                .for_each(|(scale, &doubt)| *scale = (*scale * *scale + f64::from(doubt)).sqrt());
        }
    }
}
