//! All that one network's training is given.

use mixden_data::{Inputs, Split};
use mixden_kernel::{Isa, prefetch};

use crate::likelihood::targets::Targets;
use crate::network::parameters::Network;
use crate::options::config::Settings;
use crate::remote::inputs::Remote;
use crate::seed::Seed;
use crate::train::added::Added;

/// What one network is trained on, and how.
#[derive(Clone, Copy)]
pub(crate) struct TrainingJob<'a> {
    pub isa: Isa,
    pub network: &'a Network,
    pub inputs: &'a Inputs,
    /// Rows × targets: values that come before the numeric `inputs`, which then need no second copy; or empty.
    pub leading: &'a [f32],
    pub targets: &'a Targets,
    pub settings: &'a Settings,
    pub split: &'a Split,
    pub seed: Seed,
    /// For each training row, a number that it shares with rows that may share its errors.
    pub clusters: Option<&'a [u32]>,
    pub added: Added<'a>,
    /// On a cluster, the inputs that follow those of `inputs`.
    pub remote: Option<&'a Remote>,
}

impl TrainingJob<'_> {
    /// A row's leading values, and its other numeric inputs.
    pub fn numeric(&self, row: u32) -> [&[f32]; 2] {
        let added = if self.leading.is_empty() { 0 } else { self.targets.dims };
        let own = self.network.architecture.numeric - added;
        [
            &self.leading[row as usize * added..][..added],
            &self.inputs.numeric[row as usize * own..][..own],
        ]
    }

    /// Makes `joined` hold all the inputs of `rows`.
    pub fn join_inputs(&self, rows: &[u32], joined: &mut Inputs) {
        let embedded = self.network.architecture.embeddings.len();
        rows.iter().flat_map(|&row| self.numeric(row)).for_each(prefetch);
        joined.numeric.clear();
        joined.codes.clear();
        for &row in rows {
            self.numeric(row).into_iter().for_each(|it| joined.numeric.extend_from_slice(it));
            joined
                .codes
                .extend_from_slice(&self.inputs.codes[row as usize * embedded..][..embedded]);
        }
        joined.rows = rows.len();
    }
}
