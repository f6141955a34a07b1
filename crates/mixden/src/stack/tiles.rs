//! Runs the networks on a tile of rows, and writes their components in latent units.

use std::ops::Range;

use mixden_data::Inputs;
use mixden_dist::SharedFactors;
use mixden_kernel::{Finish, Isa, Left, Matrix};

use crate::likelihood::decode::MemberFrame;
use crate::likelihood::head::{HeadKind, ScaleForm};
use crate::network::pass::Workspace;
use crate::stack::ensemble::{Part, Stack};
use crate::stack::finishing::Finishing;
use crate::stack::guidance::{Footing, Readings};
use crate::stack::seats::Seat;

/// The parameters of some rows' mixtures: weights, point masses, locations and scales.
pub(super) type Parameters<T> = [T; 4];

/// One call's work.
pub(super) struct Prediction<'a> {
    pub stacks: &'a [Stack],
    pub finishing: &'a Finishing,
    pub seats: Vec<(Seat<'a>, Option<MemberFrame>)>,
    pub form: ScaleForm,
    /// One for each stack.
    pub readings: Vec<Readings>,
    /// For each row; 0 for locations or scales that all rows share.
    pub widths: Parameters<usize>,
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

    pub fn factors(&self) -> SharedFactors {
        let (mut factors, mut chosen) = (Vec::new(), Vec::new());
        for (seat, frame) in self.seats.iter().filter(|(seat, _)| !seat.is_shared) {
            chosen.resize(seat.columns.end, factors.len());
            factors.extend(frame.as_ref().map(|frame| frame.factor.square()));
        }
        SharedFactors { factors, chosen }
    }

    /// The locations and scales of a KMN's kernels.
    pub fn kernels(&self) -> [Vec<f64>; 2] {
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
    pub fn decode(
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
