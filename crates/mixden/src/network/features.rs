//! The first layer's inputs: periodic features, embeddings, lookups and the numeric inputs themselves.

use mixden_data::Inputs;
use mixden_kernel::{Buffer, Finish, Isa, Left, MAX_LANES, Matrix, Noise, View, prefetch};
use rand::RngExt;

use crate::network::lookup::LOOKUP_WIDTH;
use crate::network::parameters::Network;
use crate::options::recipe::USUAL_FREQUENCIES;
use crate::seed::Generator;

/// The chance that training sees the fallback in a level's place, which is how that gets learnt.
const LEVEL_DROPOUT: f32 = 0.03;

#[inline(always)]
fn repeat(values: impl Iterator<Item = f32>, times: usize, out: &mut [f32]) {
    out.chunks_exact_mut(times).zip(values).for_each(|(copies, value)| copies.fill(value));
}

/// The randomness that training adds to a forward pass.
#[derive(Clone)]
pub(crate) struct Perturbation {
    pub noise: Noise,
    pub rng: Generator,
    pub x_std: f32,
    pub dropout: f32,
}

/// The features of one tile of rows.
pub(super) struct Features {
    pub values: Matrix,
    /// The learnt features' slopes, which the backward pass turns into their gradients.
    slopes: Matrix,
    /// Each continuous input, repeated for each of its periodic features.
    repeated: Matrix,
    codes: Vec<u32>,
    /// Lookups × rows: where each value lies among the listed ones.
    places: Vec<(usize, f32)>,
    noise: Buffer,
}

impl Features {
    pub fn new(network: &Network, rows: usize) -> Self {
        let architecture = &network.architecture;
        Self {
            values: Matrix::zeros(rows, network.layers[0].weights.shape.rows),
            slopes: Matrix::zeros(rows, architecture.learnt_features()),
            repeated: Matrix::zeros(rows, architecture.periodic_features()),
            codes: vec![0; rows * architecture.embeddings.len()],
            places: Vec::with_capacity(rows * architecture.lookups.len()),
            noise: Buffer::zeros((rows * architecture.continuous).next_multiple_of(MAX_LANES)),
        }
    }

    pub fn gather(
        &mut self,
        isa: Isa,
        network: &Network,
        parameters: &[f32],
        inputs: &Inputs,
        rows: &[u32],
        mut perturbation: Option<&mut Perturbation>,
    ) {
        let architecture = &network.architecture;
        let (numeric, continuous) = (architecture.numeric, architecture.continuous);
        let input = |row: u32| &inputs.numeric[row as usize * numeric..][..numeric];
        if numeric > 1 {
            rows.iter().for_each(|&row| prefetch(input(row)));
        }
        let mut is_noisy = false;
        if let Some(perturbation) = perturbation.as_mut().filter(|given| given.x_std > 0.0) {
            let used = (rows.len() * continuous).next_multiple_of(MAX_LANES);
            isa.fill_normal(&mut perturbation.noise, &mut self.noise[..used], perturbation.x_std);
            is_noisy = true;
        }
        let noise = &*self.noise;

        if architecture.periodic_features() > 0 {
            for (index, (repeated, &row)) in self.repeated.rows_mut().zip(rows).enumerate() {
                let given = input(row).iter().zip(&noise[index * continuous..][..continuous]);
                let values =
                    given.map(|(&value, noise)| if is_noisy { value + noise } else { value });
                // With the constant, each input's copies take one store.
                match architecture.frequencies {
                    USUAL_FREQUENCIES => repeat(values, USUAL_FREQUENCIES, repeated),
                    frequencies => repeat(values, frequencies, repeated),
                }
            }
            let count = rows.len();
            isa.periodic(
                self.repeated.top(count),
                network.waves.view(parameters),
                self.values.top_mut(count),
                self.slopes.top_mut(count),
            );
        }

        let start = architecture.learnt_features();
        let tile = self.values.rows_mut().zip(rows);
        if numeric == 1 {
            // A call to copy one value would show in the smallest networks.
            tile.for_each(|(features, &row)| features[start] = inputs.numeric[row as usize]);
        } else {
            tile.for_each(|(features, &row)| {
                features[start..][..numeric].copy_from_slice(input(row))
            });
        }
        if is_noisy {
            for (index, features) in self.values.rows_mut().take(rows.len()).enumerate() {
                let noise = &noise[index * continuous..][..continuous];
                features[start..].iter_mut().zip(noise).for_each(|(value, noise)| *value += noise);
            }
        }

        let columns = architecture.embeddings.len();
        let mut start = architecture.periodic_features();
        for (column, (table, embedding)) in
            network.tables.iter().zip(&architecture.embeddings).enumerate()
        {
            let (table, width) = (&parameters[table.row(0)], embedding.width);
            let tile = self.values.rows_mut().zip(self.slopes.rows_mut());
            for (index, ((features, slopes), &row)) in tile.zip(rows).enumerate() {
                let is_hidden = perturbation
                    .as_mut()
                    .is_some_and(|given| given.rng.random::<f32>() < LEVEL_DROPOUT);
                let code =
                    if is_hidden { 0 } else { inputs.codes[row as usize * columns + column] };
                self.codes[index * columns + column] = code;
                features[start..][..width]
                    .copy_from_slice(&table[code as usize * width..][..width]);
                slopes[start..][..width].fill(1.0);
            }
            start += width;
        }

        self.places.clear();
        for (table, lookup) in network.tables[columns..].iter().zip(&architecture.lookups) {
            let (vectors, _) = parameters[table.row(0)].as_chunks::<LOOKUP_WIDTH>();
            for ((features, slopes), &row) in
                self.values.rows_mut().zip(self.slopes.rows_mut()).zip(rows)
            {
                let (below, share) = lookup.locate(input(row)[lookup.slot]);
                self.places.push((below, share));
                let ends = vectors[below].iter().zip(&vectors[below + 1]);
                for (feature, (low, high)) in features[start..].iter_mut().zip(ends) {
                    *feature = low + share * (high - low);
                }
                slopes[start..][..LOOKUP_WIDTH].fill(1.0);
            }
            start += LOOKUP_WIDTH;
        }
    }

    /// Adds the gradients of the waves and the tables, given the first layer's `deltas`.
    pub fn backward(
        &mut self,
        isa: Isa,
        network: &Network,
        deltas: Left,
        transposed: View,
        rows: usize,
        gradient: &mut [f32],
    ) {
        let architecture = &network.architecture;
        if architecture.learnt_features() == 0 {
            return;
        }
        isa.product(deltas, transposed, self.slopes.top_mut(rows), Finish::Multiply);

        let mut start = architecture.periodic_features();
        let by_phase = self.slopes.view().corner(rows, start);
        let (frequencies, phases) =
            gradient[network.waves.range()].split_at_mut(network.waves.shape.stride());
        isa.add_row_products(by_phase, self.repeated.top(rows), frequencies);
        isa.add_rows(by_phase, phases);
        // The last vector ran on into the embeddings' columns.
        phases[start..].fill(0.0);

        let columns = architecture.embeddings.len();
        for (column, (table, embedding)) in
            network.tables.iter().zip(&architecture.embeddings).enumerate()
        {
            let (table, width) = (&mut gradient[table.row(0)], embedding.width);
            for (index, by_feature) in self.slopes.rows_mut().take(rows).enumerate() {
                let sums =
                    &mut table[self.codes[index * columns + column] as usize * width..][..width];
                sums.iter_mut().zip(&by_feature[start..]).for_each(|(sum, term)| *sum += term);
            }
            start += width;
        }

        for (table, places) in network.tables[columns..].iter().zip(self.places.chunks(rows)) {
            let (vectors, _) = gradient[table.row(0)].as_chunks_mut::<LOOKUP_WIDTH>();
            for (by_feature, &(below, share)) in self.slopes.rows_mut().zip(places) {
                for (sums, part) in vectors[below..].iter_mut().zip([1.0 - share, share]) {
                    sums.iter_mut()
                        .zip(&by_feature[start..])
                        .for_each(|(sum, term)| *sum += part * term);
                }
            }
            start += LOOKUP_WIDTH;
        }
    }
}
