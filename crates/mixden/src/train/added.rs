//! Terms that monotone inputs add to a network's outputs while it trains.

use mixden_kernel::Matrix;
use serde::{Deserialize, Serialize};

use crate::likelihood::head::HeadKind;
use crate::network::parameters::Network;
use crate::stack::monotone::{EndMasses, Lift};

/// What is added to the outputs.
#[derive(Clone, Copy, Default)]
pub(crate) enum Added<'a> {
    #[default]
    Nothing,
    /// Rows × point masses, for their logits.
    Logits(&'a [f32]),
    /// Effects that are still to be learnt, by an MDN with a shared shift.
    Ramps(&'a Ramps),
}

/// One input, as a ramp from 0 to 1 over each piece between its knots.
#[derive(Serialize, Deserialize)]
pub(crate) struct RampedInput {
    /// For every row, the pieces below it, and the share of its own.
    pub places: Vec<f32>,
    /// The training rows' mean of each ramp, which is left to the network's bias.
    pub means: Vec<f32>,
}

/// The features that the network's `rises` multiply: a row of those for each part of a [`Lift`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Ramps {
    pub inputs: Vec<RampedInput>,
    pub masses: EndMasses,
}

impl RampedInput {
    pub fn ramp(place: f32, piece: usize) -> f32 {
        (place - piece as f32).clamp(0.0, 1.0)
    }

    fn centred(&self, place: f32) -> impl Iterator<Item = f32> {
        self.means.iter().enumerate().map(move |(piece, mean)| Self::ramp(place, piece) - mean)
    }
}

impl Ramps {
    pub fn pieces(&self) -> usize {
        self.inputs.iter().map(|input| input.means.len()).sum()
    }

    /// For each input, its effect at each knot.
    pub fn heights(&self, network: &Network, parameters: &[f32]) -> Vec<Vec<Lift>> {
        let mut first = 0;
        let of = |input: &RampedInput| {
            let height = |knot: usize, part: usize| {
                let terms =
                    input.centred(knot as f32).zip(&parameters[network.rises.row(part)][first..]);
                terms.map(|(ramp, &rise)| f64::from(ramp) * f64::from(rise.max(0.0))).sum()
            };
            let knots = 0..=input.means.len();
            let heights =
                knots.map(|knot| std::array::from_fn(|part| height(knot, part))).collect();
            first += input.means.len();
            heights
        };
        self.inputs.iter().map(of).collect()
    }

    fn features(&self, row: u32) -> impl Iterator<Item = f32> {
        self.inputs.iter().flat_map(move |input| input.centred(input.places[row as usize]))
    }

    /// Each output that moves, the row of `rises` that moves it, and in which direction.
    fn links(&self, network: &Network) -> impl Iterator<Item = (usize, usize, f32)> {
        let (head, first) = (&network.head, network.head.components());
        let HeadKind::Mdn(mdn) = &head.mixture else { unreachable!("a pilot is an MDN") };
        let lowest = self.masses.lowest.clone().map(move |mass| (first + mass, 1, -1.0));
        let highest = self.masses.highest.clone().map(move |mass| (first + mass, 2, 1.0));
        [(mdn.layout(head.dims, head.masses).shifts, 0, 1.0)]
            .into_iter()
            .chain(lowest)
            .chain(highest)
    }
}

impl Added<'_> {
    /// `outputs` has a column for each of `rows`.
    pub fn forward(
        self,
        network: &Network,
        parameters: &[f32],
        rows: &[u32],
        outputs: &mut Matrix,
    ) {
        let (head, stride) = (&network.head, outputs.shape.stride());
        let mut add = |output: usize, term: &dyn Fn(u32) -> f32| {
            outputs.data[output * stride..]
                .iter_mut()
                .zip(rows)
                .for_each(|(it, &row)| *it += term(row))
        };
        match self {
            Self::Nothing => {}
            Self::Logits(all) => (0..head.masses).for_each(|mass| {
                add(head.components() + mass, &|row| all[row as usize * head.masses + mass])
            }),
            Self::Ramps(ramps) => ramps.links(network).for_each(|(output, part, sign)| {
                let rises = &parameters[network.rises.row(part)];
                add(output, &|row| {
                    sign * ramps.features(row).zip(rises).map(|(a, b)| a * b).sum::<f32>()
                })
            }),
        }
    }

    /// Adds the gradient of the `rises`, given that of the outputs.
    pub fn backward(
        self,
        network: &Network,
        rows: &[u32],
        by_outputs: &Matrix,
        gradient: &mut [f32],
    ) {
        let Self::Ramps(ramps) = self else { return };
        for (output, part, sign) in ramps.links(network) {
            let by_rises = &mut gradient[network.rises.row(part)];
            for (&row, slope) in rows.iter().zip(by_outputs.view().row(output)) {
                let terms = ramps.features(row).zip(by_rises.iter_mut());
                terms.for_each(|(ramp, sum)| *sum += sign * slope * ramp);
            }
        }
    }
}
